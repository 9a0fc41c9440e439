"""+-1 embedding with two layers of polar codes.

The layers are those of `layers.py`. Each is cut into blocks that are coded independently, by
threads if the cover is large.
"""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..threads import map_pieces
from . import polar
from .clustering import lattices
from .dealing import Deal
from .planes import Canvas
from .room import WHOLE, is_one_way, spare_share, stage_bits
from .sender import binary_entropy
from .staged import StagedEncoder

# A longer block would lose a little less, but leave threads idle.
_BLOCK_BITS = 1 << 15
_SAMPLE = 1 << 18  # Elements from which the costs' evenness is judged.


class Layout(NamedTuple):
    """What a receiver needs to know, beside the seed and the number of bits."""

    upper_share: int  # Of the bits, those in plane 1.
    spare_share: int  # Of the elements, those whose plane 0 is left for later.
    height: int
    cluster: bool
    evenness: int  # The steps of planes 0 and 1, in the low and the high four bits.

    def step(self, plane: int) -> int:
        return self.evenness >> 4 * plane & 15

    def split(self, bits: int, elements: int) -> tuple[int, int]:
        """Return how many bits plane 1 takes, and how many elements plane 0 uses."""
        return bits * self.upper_share // WHOLE, elements - elements * self.spare_share // WHOLE


def extract_bits(stego: np.ndarray, count: int, layout: Layout, *, seed: bytes) -> np.ndarray:
    """Return the `count` bits that `Encoder` embedded."""
    parts = lattices(stego.shape, layout.cluster)
    bits = []
    for stage, lattice in enumerate(parts):
        low = _low_bytes(stego[lattice].ravel(), seed + bytes([stage]))
        own = len(stage_bits(count, stage, len(parts)))
        upper, used = layout.split(own, low.size)
        bits += _read(low, 1, upper, layout) + _read(low[:used], 0, own - upper, layout)
    return np.concatenate(bits)


def _low_bytes(values: np.ndarray, seed: bytes) -> np.ndarray:
    deal = Deal(values.size, seed)
    return deal.arrange(lambda pick: pick(values).astype(np.uint8), np.empty(deal.size, np.uint8))


def _read(low: np.ndarray, plane: int, count: int, layout: Layout) -> list[np.ndarray]:
    def read(block: tuple[slice, slice]) -> np.ndarray:
        elements, bits = block
        values = (low[elements] & 1 << plane != 0).view(np.uint8)
        return polar.syndrome(values, bits.stop - bits.start, layout.step(plane), layout.height)

    return map_pieces(read, _blocks(low.size, count), samples=low.size)


def _blocks(elements: int, bits: int) -> list[tuple[slice, slice]]:
    """Return each block's elements and bits."""
    count = max(1, bits // _BLOCK_BITS)
    cuts = [(elements * block // count, bits * block // count) for block in range(count + 1)]
    return [(slice(start[0], stop[0]), slice(start[1], stop[1])) for start, stop in pairwise(cuts)]


class Encoder(StagedEncoder[Layout]):
    """`run` raises NoSolution if the payload needs nearly all the changes that the costs allow."""

    tolerance = 0.01  # The code fixes the payload, and the slope only guides its search.

    def __init__(
        self, bits: np.ndarray, seed: bytes, height: int, cluster: bool, spare_bits: int
    ) -> None:
        super().__init__(bits, seed, cluster, spare_bits)
        self.layout = Layout(0, 0, height, cluster, 0)

    def write_layers(self, stage: int, canvas: Canvas, bits: np.ndarray, spare_bits: float) -> None:
        self.canvas, self.deal = canvas, Deal(canvas.stego.size, self.seed + bytes([stage]))
        self.buffer = np.empty(self.deal.size, np.float32)  # For one layer after the other.
        upper = self._write_upper(stage, bits)
        used = self._write_lower(stage, bits[upper:], spare_bits)
        canvas.free &= self.deal.mask_from(used)

    def _write_upper(self, stage: int, bits: np.ndarray) -> int:
        """Write plane 1, and return how many bits it took."""
        if not self.layout.upper_share and (stage or is_one_way(self.canvas.costs)):
            return 0
        odds = self._odds(1)
        if stage == 0:
            # The order samples the cover evenly, so the elements of one block tell enough.
            sample = odds[_blocks(odds.size, bits.size)[0][0]]
            share = binary_entropy(sample) * odds.size / sample.size / max(bits.size, 1)
            self.layout = self.layout._replace(
                upper_share=max(1, int(WHOLE * min(share, 1))),
                evenness=polar.evenness_step(odds[:_SAMPLE]) << 4,
            )
        count, _ = self.layout.split(bits.size, odds.size)
        self._write(1, odds, bits[:count])
        return count

    def _write_lower(self, stage: int, bits: np.ndarray, spare_bits: float) -> int:
        """Write plane 0, and return how many elements it used."""
        odds = self._odds(0)
        if stage == 0:
            self.layout = self.layout._replace(
                spare_share=spare_share(spare_bits, bits.size, odds),
                evenness=self.layout.evenness | polar.evenness_step(odds[:_SAMPLE]),
            )
        _, used = self.layout.split(0, odds.size)
        self._write(0, odds[:used], bits)
        return used

    def _odds(self, plane: int) -> np.ndarray:
        odds = partial(self.canvas.odds, plane, alone=not self.layout.upper_share)
        return self.deal.arrange(odds, self.buffer)

    def _write(self, plane: int, odds: np.ndarray, message: np.ndarray) -> None:
        layout = self.layout

        def write(block: tuple[slice, slice]) -> None:
            elements, bits = block
            flips = polar.find_flips(
                odds[elements], message[bits], layout.step(plane), layout.height
            )
            places = self.deal.places(elements.start + flips)
            self.canvas.flip(places, plane, alone=not layout.upper_share)

        map_pieces(write, _blocks(odds.size, message.size), samples=odds.size)
