"""+-1 embedding with two layers of syndrome-trellis codes (Filler, Judas, Fridrich 2011).

Each layer gets the share of the payload that the optimal sender would put into its bit plane.
Polar codes come through here too, since trellis codes take over where they find no solution.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..errors import StegError
from . import polar_layers, stc
from .clustering import lattices
from .order import unshuffled_bits
from .planes import Canvas, Embedding, Layer, Order, read
from .room import WHOLE, bit_capacity, fullest, is_one_way, spare_share, stage_bits
from .sender import allowed_costs, binary_entropy
from .staged import StagedEncoder

CODERS = ("polar", "stc")


class Layout(NamedTuple):
    """What a receiver needs to know, beside the seed and the number of bits."""

    upper_share: int  # Of the bits, those in plane 1.
    spare_share: int  # Of the elements, those whose plane 0 is left for later.
    height: int
    cluster: bool
    dense: int  # Bit 2 * stage + plane is set where the dense code replaced the trellis.

    def height_of(self, stage: int, plane: int) -> int:
        return stc.DENSE if self.dense >> 2 * stage + plane & 1 else self.height

    def split(self, bits: int, elements: int) -> tuple[int, int]:
        """Return how many bits plane 1 takes, and how many elements plane 0 uses."""
        used = elements - elements * self.spare_share // WHOLE
        if self.height == stc.PLAIN:
            used = min(bits, used)
        return bits * self.upper_share // WHOLE, used


AnyLayout = Layout | polar_layers.Layout


def embed_bits(
    cover: np.ndarray,
    costs: np.ndarray,
    bits: np.ndarray,
    *,
    seed: bytes,
    coder: str = "stc",
    height: int = stc.DEFAULT_HEIGHT,
    cluster: bool = False,
) -> Embedding[AnyLayout]:
    """Embed a uint8 vector of bits in an order drawn from `seed`."""
    costs = allowed_costs(cover, costs)
    available = bit_capacity(cover, costs, cluster=cluster)
    if bits.size > max(available, 0):
        raise StegError(f"the payload is {bits.size} bits, but the code fits {max(available, 0)}")
    return embed_fitting(cover, costs, bits, seed=seed, coder=coder, height=height, cluster=cluster)


def embed_fitting(
    cover: np.ndarray,
    costs: np.ndarray,
    bits: np.ndarray,
    *,
    seed: bytes,
    coder: str,
    height: int,
    cluster: bool,
    spare_bits: int = 0,
) -> Embedding[AnyLayout]:
    """Embed bits within the capacity of checked costs, and leave room for `spare_bits`."""
    if height not in (*stc.HEIGHTS, stc.PLAIN):
        raise StegError(f"the height is from {stc.HEIGHTS[0]} to {stc.HEIGHTS[-1]}, not {height}")
    if coder not in CODERS:
        raise StegError(f"the coder is {' or '.join(CODERS)}, not {coder!r}")
    if coder == "polar" and height != stc.PLAIN:
        with suppress(stc.NoSolution):
            return polar_layers.Encoder(bits, seed, height, cluster, spare_bits).run(cover, costs)
    try:
        return _Encoder(bits, seed, height, cluster, spare_bits, crowded=False).run(cover, costs)
    except stc.NoSolution:
        return _Encoder(bits, seed, height, cluster, spare_bits, crowded=True).run(cover, costs)


def extract_bits(stego: np.ndarray, count: int, layout: AnyLayout, *, seed: bytes) -> np.ndarray:
    """Return the `count` bits that `embed_bits` embedded."""
    if isinstance(layout, polar_layers.Layout):
        return polar_layers.extract_bits(stego, count, layout, seed=seed)
    parts = lattices(stego.shape, layout.cluster)
    bits = []
    for stage, lattice in enumerate(parts):
        values = stego[lattice].ravel()
        order = _order(values.size, seed, stage)
        own = len(stage_bits(count, stage, len(parts)))
        upper, used = layout.split(own, values.size)
        bits.append(read(values, 1, order, upper, layout.height_of(stage, 1)))
        order = order._replace(used=used)
        bits.append(read(values, 0, order, own - upper, layout.height_of(stage, 0)))
    return np.concatenate(bits)


class _Encoder(StagedEncoder[Layout]):
    """One attempt. A `crowded` one gives up the costs of plane 1 to leave room in plane 0."""

    def __init__(
        self, bits: np.ndarray, seed: bytes, height: int, cluster: bool, spare: int, crowded: bool
    ) -> None:
        super().__init__(bits, seed, cluster, spare)
        self.layout, self.crowded = Layout(0, 0, height, cluster, 0), crowded

    def write_layers(self, stage: int, canvas: Canvas, bits: np.ndarray, spare_bits: float) -> None:
        size = canvas.stego.size
        order = _order(size, self.seed, stage)
        upper = self._write_upper(stage, canvas, order, bits, spare_bits)
        layer = canvas.layer(0, order.seed, alone=self.layout.upper_share == 0)
        if stage == 0:
            body_bits = math.inf if self.crowded else bits.size - upper
            share = spare_share(spare_bits, body_bits, layer.costs)
            self.layout = self.layout._replace(spare_share=share)
        order = order._replace(used=self.layout.split(bits.size, size)[1])
        self._write(stage, canvas, layer, order, bits[upper:])
        del layer  # Large images need the memory.
        canvas.free &= ~unshuffled_bits(np.ones(order.used, bool), size, order.seed)

    def _write_upper(
        self, stage: int, canvas: Canvas, order: Order, bits: np.ndarray, spare: float
    ) -> int:
        """Write plane 1, and return how many bits it took. The first stage sets the share."""
        if not bits.size or (stage and not self.layout.upper_share) or is_one_way(canvas.costs):
            if bits.size * self.layout.upper_share >= WHOLE:
                raise stc.NoSolution("the costs forbid too many changes in one sub-lattice")
            return 0
        layer = canvas.layer(1, order.seed)
        if self.crowded:
            layer.costs[layer.costs < np.inf] = 1
        if stage == 0:
            if self.crowded:
                upper, lower = fullest(canvas.stego, canvas.costs, spare)
                share = upper / (upper + lower)
            else:
                share = binary_entropy(layer.costs) / bits.size
            self.layout = self.layout._replace(upper_share=max(1, int(WHOLE * min(share, 1))))
        count, _ = self.layout.split(bits.size, order.used)
        self._write(stage, canvas, layer, order, bits[:count])
        return count

    def _write(
        self, stage: int, canvas: Canvas, layer: Layer, order: Order, bits: np.ndarray
    ) -> None:
        try:
            canvas.write(layer, order, bits, self.layout.height)
        except stc.NoSolution:
            canvas.write(layer, order, bits, stc.DENSE)
            dense = self.layout.dense | 1 << 2 * stage + layer.plane
            self.layout = self.layout._replace(dense=dense)


def _order(size: int, seed: bytes, stage: int) -> Order:
    return Order(seed + bytes([stage]), size)
