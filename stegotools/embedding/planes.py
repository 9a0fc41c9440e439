"""Writing and reading one bit plane of integers with a syndrome-trellis code.

Of the changes +1 and -1, the near one flips only the lowest bit (plane 0), and the far one flips
the next bit (plane 1) too. So plane 1 is written first, with far changes, and plane 0 then with
near changes of the elements that are still untouched.
"""

from collections.abc import Iterator

import numpy as np

from ..kernels import gibbs
from . import stc

_CHUNK = 1 << 15
_HUGE = np.float32(1e30)


class Canvas:
    """A stego in the making, for checked costs of shape (2, n) and the optimal sender's slope."""

    def __init__(self, cover: np.ndarray, costs: np.ndarray, slope: float) -> None:
        self.stego = cover.flatten()
        self.costs = costs
        self.slope = slope
        self.frozen = np.zeros(cover.size, bool)

    def upper_costs(self, order: np.ndarray) -> np.ndarray:
        """Return the log odds against flipping plane 1."""
        costs = np.empty(order.size, np.float32)
        for start in range(0, order.size, _CHUNK):
            part = slice(start, start + _CHUNK)
            near, far = self._near_and_far(order[part])
            costs[part] = self._exponents(far)
            gibbs.upper_costs(near, costs[part], self.slope)
        return costs

    def lower_costs(self, order: np.ndarray, alone: bool) -> np.ndarray:
        """Return the same for plane 0. If it is `alone` in use, either change serves."""
        costs = np.full(order.size, np.inf, np.float32)
        for start in range(0, order.size, _CHUNK):
            places = order[start : start + _CHUNK]
            free = np.flatnonzero(~self.frozen.take(places))
            changes = self._near_and_far(places.take(free))
            costs[start + free] = self._exponents(np.minimum(*changes) if alone else next(changes))
        return costs

    def write(
        self,
        plane: int,
        order: np.ndarray,
        costs: np.ndarray,
        message: np.ndarray,
        height: int,
        alone: bool = False,
    ) -> None:
        """Make a plane of the elements in `order` carry `message`, or raise NoSolution."""
        places = order[stc.find_flips(_plane(self.stego, plane, order), costs, message, height)]
        goes_far = np.greater(*self._near_and_far(places)) if alone else plane == 1
        goes_up = (self.stego[places] & 1) == goes_far
        self.stego[places[goes_up]] += 1
        self.stego[places[~goes_up]] -= 1
        self.frozen[places] = True

    def _exponents(self, costs: np.ndarray) -> np.ndarray:
        """Return slope * costs, where only what is forbidden becomes infinite."""
        with np.errstate(over="ignore"):
            scaled = costs * np.float32(self.slope)
        return np.minimum(scaled, np.maximum(costs, _HUGE))

    def _near_and_far(self, places: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the two costs of each place, lazily: fetching them is the slow part."""
        size = self.stego.size
        minus_is_near = (self.stego.take(places) & 1).astype(np.intp) * size
        yield self.costs.take(places + minus_is_near)
        yield self.costs.take(places + size - minus_is_near)


def read(stego: np.ndarray, plane: int, order: np.ndarray, bits: int, height: int) -> np.ndarray:
    """Return the message that `Canvas.write` put into a plane."""
    return stc.syndrome(_plane(stego.ravel(), plane, order), bits, height)


def _plane(values: np.ndarray, plane: int, order: np.ndarray) -> np.ndarray:
    bits = np.empty(order.size, np.uint8)
    for start in range(0, order.size, _CHUNK):
        bits[start : start + _CHUNK] = values.take(order[start : start + _CHUNK]) >> plane & 1
    return bits
