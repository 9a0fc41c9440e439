"""Writing and reading one bit plane of integers with a syndrome-trellis code.

Of the changes +1 and -1, the near one flips only the lowest bit (plane 0), and the far one flips
the next bit (plane 1) too. So plane 1 is written first, with far changes, and plane 0 then with
near changes of the elements that are still untouched.
"""

from typing import NamedTuple

import numpy as np

from ..kernels import gibbs
from . import stc
from .order import shuffle_words, shuffled_bits, unshuffled_bits

_CHUNK = 1 << 18


class Order(NamedTuple):
    """The first `used` elements in the permutation of `seed`."""

    seed: bytes
    used: int


class Layer(NamedTuple):
    """One plane's bits and the log odds against flipping them, in the permutation of a seed."""

    plane: int
    bits: np.ndarray
    costs: np.ndarray
    alone: bool  # No other plane is in use, so either change serves.


class Canvas:
    """A stego in the making, for checked costs of shape (2, n) and the optimal sender's slope.

    The vectors `stego`, and `free` where it may still change, are updated in place.
    """

    def __init__(
        self, stego: np.ndarray, costs: np.ndarray, slope: float, free: np.ndarray
    ) -> None:
        self.stego, self.costs, self.slope, self.free = stego, costs, slope, free

    def layer(self, plane: int, seed: bytes, *, alone: bool = False) -> Layer:
        # Each bit travels as the sign of its cost, so that one shuffle moves both.
        signed = np.empty(self.stego.size, np.float32)
        low = self.stego.astype(np.uint8, copy=False)
        if plane:
            gibbs.upper_costs(self.costs, low, self.slope, signed)
        else:
            gibbs.lower_costs(self.costs, low, self.free.view(np.uint8), alone, self.slope, signed)
        bits = np.signbit(shuffle_words(signed, seed)).view(np.uint8)
        return Layer(plane, bits, np.abs(signed, out=signed), alone)

    def write(self, layer: Layer, order: Order, message: np.ndarray, height: int) -> None:
        """Make a layer's elements in `order` carry `message`, or raise NoSolution."""
        plane, bits, costs, alone = layer
        flips = stc.find_flips(bits[: order.used], costs[: order.used], message, height)
        flips = unshuffled_bits(flips, self.stego.size, order.seed)
        for start in range(0, flips.size, _CHUNK):
            places = start + np.flatnonzero(flips[start : start + _CHUNK])
            odd = (self.stego[places] & 1).astype(bool)
            plus, minus = self.costs[:, places]
            goes_far = np.where(odd, minus > plus, plus > minus) if alone else plane == 1
            self.stego[places[odd == goes_far]] += 1
            self.stego[places[odd != goes_far]] -= 1
            self.free[places] = False


def read(stego: np.ndarray, plane: int, order: Order, bits: int, height: int) -> np.ndarray:
    """Return the message that `Canvas.write` put into a plane."""
    values = np.bitwise_and(stego.ravel(), 1 << plane, dtype=np.uint8, casting="unsafe")
    return stc.syndrome(shuffled_bits(values, order.seed)[: order.used], bits, height)
