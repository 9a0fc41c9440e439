"""Binary syndrome-trellis codes (Filler, Judas, Fridrich 2011).

The message is the product of a band matrix and the stego bits; the band's height sets how near
the code comes to the bound, and the work doubles with each step. Two more heights share the
receiver: PLAIN writes one bit into each element, and DENSE finds a solution, though not the
cheapest, when so few elements may change that no trellis has one.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ..errors import StegError
from ..kernels import band, trellis
from .order import keystream, permutation
from .submatrices import SEARCHED

HEIGHTS = range(7, 13)
DEFAULT_HEIGHT = 10
PLAIN = 1
DENSE = 64
_CHUNK = 1 << 16


class NoSolution(StegError):
    """The elements that may change cannot give this syndrome."""


class Matrix(NamedTuple):
    """Row r owns the elements from bounds[r] on; its k-th has column r * stride + k, cyclically."""

    bounds: np.ndarray
    columns: np.ndarray
    stride: int


def matrix(elements: int, rows: int, height: int) -> Matrix:
    # The first row takes a head start of half a band, and the last rows own nothing. So the
    # search has a choice from its first row on, and uses all of it up by the last.
    bounds = np.zeros(rows + 1, np.intc)
    for start in range(1, rows + 1, _CHUNK):
        part = bounds[start : start + _CHUNK]
        shifted = np.arange(part.size, dtype=np.int64) + (start + height // 2)
        part[:] = np.minimum(shifted * elements // rows, elements)
    return Matrix(bounds, columns(height), 67 * (height == DENSE))


@cache
def columns(height: int) -> np.ndarray:
    if height == PLAIN:
        return np.ones(1, np.ulonglong)
    if height == DENSE:
        return (np.frombuffer(keystream(b"dense", 8 * 4096), "<u8") | 1).astype(np.ulonglong)
    others = 1 << height - 1 | permutation(1 << height - 2, b"columns") << 1 | 1
    return np.array(list(dict.fromkeys([*SEARCHED[height], *others.tolist()])), np.ulonglong)


def syndrome(bits: np.ndarray, rows: int, height: int) -> np.ndarray:
    """Return the message of `rows` bits that the uint8 vector `bits` carries."""
    message = np.empty(rows, np.uint8)
    if rows:
        band.multiply(bits, *matrix(bits.size, rows, height), message)
    return message


def find_flips(bits: np.ndarray, costs: np.ndarray, message: np.ndarray, height: int) -> np.ndarray:
    """Return the mask of `bits` to flip so that they carry `message`, at the least total cost.

    `costs` is float32 log odds against each flip, not negative, and `inf` where a bit must stay.
    The search tells them apart in steps of 2**-14, up to 64.
    """
    if costs.shape != bits.shape or message.size > bits.size:
        raise NoSolution(f"{message.size} bits do not fit into {bits.size} elements")
    if not message.size:
        return np.zeros(bits.size, bool)
    target = message ^ syndrome(bits, message.size, height)
    if height == PLAIN and message.size == bits.size and not (target & (costs == np.inf)).any():
        return target != 0  # The matrix is the identity.
    code = matrix(bits.size, message.size, height)
    flips = np.zeros(bits.size, np.uint8)
    if height in HEIGHTS:
        solved = trellis.search(costs, target, code.bounds, code.columns, height, flips)
    else:
        # Elimination takes no notice of costs, so it is first offered only the cheap elements.
        enough = min(message.size * 5 // 4 + DENSE, costs.size - 1)
        dry = np.finfo(np.float32).max
        solved = any(
            band.solve((costs <= limit).view(np.uint8), target, *code, flips)
            for limit in sorted({min(np.partition(costs, enough)[enough], dry), dry})
        )
    if not solved:
        raise NoSolution("too few elements may change to carry this message")
    return flips.view(bool)


def dense_capacity(dry: float, elements: int) -> float:
    """Return how many bits the dense code nearly always fits, if `dry` random elements may change.

    Along the band, the surplus of dry elements is a random walk whose variance is the wet share.
    The margin makes a shortfall of a whole band's height rarer than once in ten million rows.
    """
    return max(0.0, dry / (1 + 0.17 * (1 - dry / max(elements, 1))) - 12)
