"""Clustered modification directions (Li, Wang, Li, Tan, Huang 2015).

The cover is embedded one of four sub-lattices at a time, and a change in the direction of its
neighbours' changes costs less. Changes that agree disturb the residuals less.
"""

from collections.abc import Callable

import numpy as np

from ..errors import StegError

_DISCOUNT = 9

Lattice = tuple[slice, ...]
# Maps the stage's number, its part of the cover and its costs to its part of the stego.
Embedder = Callable[[int, np.ndarray, np.ndarray], np.ndarray]


def lattices(shape: tuple[int, ...], cluster: bool) -> list[Lattice]:
    """Return the parts of a cover, in the order in which they are embedded."""
    if not cluster:
        return [(slice(None),)]
    if len(shape) < 2 or min(shape[:2]) < 2:
        raise StegError("clustered changes need an image of at least 2x2 pixels")
    corners = (0, 0), (0, 1), (1, 1), (1, 0)
    return [(slice(row, None, 2), slice(column, None, 2)) for row, column in corners]


def in_stages(cover: np.ndarray, costs: np.ndarray, embed: Embedder, cluster: bool) -> np.ndarray:
    """Return the stego that `embed` makes, of the whole cover or lattice by lattice."""
    if not cluster:
        return embed(0, cover, costs)
    stego = cover.copy()
    for stage, lattice in enumerate(lattices(cover.shape, cluster)):
        lean = _neighbour_sums(stego, cover)[lattice]
        discounted = np.array(costs[:, *lattice], np.float32, order="C")
        np.divide(discounted[0], _DISCOUNT, out=discounted[0], where=lean > 0)
        np.divide(discounted[1], _DISCOUNT, out=discounted[1], where=lean < 0)
        stego[lattice] = embed(stage, np.ascontiguousarray(cover[lattice]), discounted)
    return stego


def _neighbour_sums(stego: np.ndarray, cover: np.ndarray) -> np.ndarray:
    changes = (stego - cover).astype(np.int8)  # Unsigned -1 wraps, and wraps back.
    sums = np.zeros_like(changes)
    sums[1:] += changes[:-1]
    sums[:-1] += changes[1:]
    sums[:, 1:] += changes[:, :-1]
    sums[:, :-1] += changes[:, 1:]
    return sums
