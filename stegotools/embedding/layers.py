"""+-1 embedding with two layers of syndrome-trellis codes (Filler, Judas, Fridrich 2011).

Each layer gets the share of the payload that the optimal sender would put into its bit plane.
"""

import math
from typing import NamedTuple

import numpy as np

from ..errors import StegError
from ..kernels import gibbs
from . import planes, stc
from .clustering import in_stages, lattices
from .order import permutation
from .sender import allowed_costs, find_slope

WHOLE = 0xFFFF  # Shares are counted in these parts.
_SPARE_MARGIN = 2.5  # Dry elements for each bit that is added afterwards.
# Bits per element, and changes per element, of the fullest trellis at equal costs and any height.
_FULL_RATE, _FULL_FLIPS = 0.92, 0.37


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


class Embedding(NamedTuple):
    stego: np.ndarray
    layout: Layout
    spare: np.ndarray  # Where plane 0 may still change without harm.
    slope: float


def embed_bits(
    cover: np.ndarray,
    costs: np.ndarray,
    bits: np.ndarray,
    *,
    seed: bytes,
    height: int = stc.DEFAULT_HEIGHT,
    cluster: bool = False,
    spare_bits: int = 0,
) -> Embedding:
    """Embed a uint8 vector of bits in an order drawn from `seed`, with room for `spare_bits`."""
    if height not in (*stc.HEIGHTS, stc.PLAIN):
        raise StegError(f"the height is from {stc.HEIGHTS[0]} to {stc.HEIGHTS[-1]}, not {height}")
    costs = allowed_costs(cover, costs)
    available = bit_capacity(cover, costs, cluster=cluster, spare_bits=spare_bits)
    if bits.size > max(available, 0):
        raise StegError(f"the payload is {bits.size} bits, but the code fits {max(available, 0)}")
    try:
        return _Encoder(bits, seed, height, cluster, spare_bits, crowded=False).run(cover, costs)
    except stc.NoSolution:
        return _Encoder(bits, seed, height, cluster, spare_bits, crowded=True).run(cover, costs)


def extract_bits(stego: np.ndarray, count: int, layout: Layout, *, seed: bytes) -> np.ndarray:
    """Return the `count` bits that `embed_bits` embedded."""
    parts = lattices(stego.shape, layout.cluster)
    bits = []
    for stage, lattice in enumerate(parts):
        values = stego[lattice].ravel()
        order = _order(values.size, seed, stage)
        own = len(_stage_bits(count, stage, len(parts)))
        upper, used = layout.split(own, order.size)
        bits.append(planes.read(values, 1, order, upper, layout.height_of(stage, 1)))
        bits.append(planes.read(values, 0, order[:used], own - upper, layout.height_of(stage, 0)))
    return np.concatenate(bits)


def bit_capacity(
    cover: np.ndarray, costs: np.ndarray, *, cluster: bool = False, spare_bits: int = 0
) -> int:
    """Return the most bits that `embed_bits` takes: a number that it reaches, not a bound.

    `costs` are checked ones. The result is negative if not even the spare bits fit.
    """
    parts = lattices(cover.shape, cluster)
    rooms = [_fullest(cover[part], costs[:, *part], spare_bits / len(parts)) for part in parts]
    upper, lower = np.min(rooms, axis=0)  # All stages carry the same, in the same shares.
    return len(parts) * int(upper + lower)


class _Encoder:
    """One attempt. A `crowded` one gives up the costs of plane 1 to leave room in plane 0."""

    def __init__(
        self, bits: np.ndarray, seed: bytes, height: int, cluster: bool, spare: int, crowded: bool
    ) -> None:
        self.bits, self.seed, self.spare_bits, self.crowded = bits, seed, spare, crowded
        self.layout = Layout(0, 0, height, cluster, 0)

    def run(self, cover: np.ndarray, costs: np.ndarray) -> Embedding:
        self.parts = lattices(cover.shape, self.layout.cluster)
        self.spare = np.empty(cover.shape, bool)
        stego = in_stages(cover, costs, self._embed_stage, self.layout.cluster)
        return Embedding(stego, self.layout, self.spare, self.slope)

    def _embed_stage(self, stage: int, cover: np.ndarray, costs: np.ndarray) -> np.ndarray:
        own = _stage_bits(self.bits.size, stage, len(self.parts))
        bits = self.bits[own.start : own.stop]
        spare_bits = self.spare_bits / len(self.parts)
        costs = costs.reshape(2, -1)
        self.slope = find_slope(costs, bits.size + spare_bits) if bits.size else 1.0
        canvas = planes.Canvas(cover, costs, self.slope)
        order = _order(cover.size, self.seed, stage)
        upper = self._write_upper(stage, canvas, order, bits, spare_bits)
        alone = self.layout.upper_share == 0
        lower_costs = canvas.lower_costs(order, alone)
        if stage == 0 and spare_bits:
            dry = max(1, int(np.count_nonzero(lower_costs < np.inf)))
            fair = 0 if self.crowded else spare_bits / (spare_bits + bits.size - upper)
            share = min(1, max(fair, _SPARE_MARGIN * spare_bits / dry))
            self.layout = self.layout._replace(spare_share=math.ceil(WHOLE * share))
        _, used = self.layout.split(bits.size, order.size)
        self._write(stage, canvas, 0, order[:used], lower_costs[:used], bits[upper:], alone)
        spare = np.zeros(cover.size, bool)
        spare[order[used:]] = True
        self.spare[self.parts[stage]] = (spare & ~canvas.frozen).reshape(cover.shape)
        return canvas.stego.reshape(cover.shape)

    def _write_upper(
        self, stage: int, canvas: planes.Canvas, order: np.ndarray, bits: np.ndarray, spare: float
    ) -> int:
        """Write plane 1, and return how many bits it took. The first stage sets the share."""
        if not bits.size or (stage and not self.layout.upper_share) or _is_one_way(canvas.costs):
            if bits.size * self.layout.upper_share >= WHOLE:
                raise stc.NoSolution("the costs forbid too many changes in one sub-lattice")
            return 0
        costs = canvas.upper_costs(order)
        if self.crowded:
            costs[costs < np.inf] = 1
        if stage == 0:
            if self.crowded:
                upper, lower = _fullest(canvas.stego, canvas.costs, spare)
                share = upper / (upper + lower)
            else:
                share = _binary_entropy(costs) / bits.size
            self.layout = self.layout._replace(upper_share=max(1, int(WHOLE * min(share, 1))))
        count, _ = self.layout.split(bits.size, order.size)
        self._write(stage, canvas, 1, order, costs, bits[:count], False)
        return count

    def _write(
        self,
        stage: int,
        canvas: planes.Canvas,
        plane: int,
        order: np.ndarray,
        costs: np.ndarray,
        bits: np.ndarray,
        alone: bool,
    ) -> None:
        try:
            canvas.write(plane, order, costs, bits, self.layout.height, alone)
        except stc.NoSolution:
            canvas.write(plane, order, costs, bits, stc.DENSE, alone)
            self.layout = self.layout._replace(dense=self.layout.dense | 1 << 2 * stage + plane)


def _order(size: int, seed: bytes, stage: int) -> np.ndarray:
    return permutation(size, seed + bytes([stage]))


def _stage_bits(count: int, stage: int, stages: int) -> range:
    return range(count * stage // stages, count * (stage + 1) // stages)


def _is_one_way(costs: np.ndarray) -> bool:
    """Tell whether no element may change both ways, so that one layer does it all."""
    return not np.logical_and(costs[0] < np.inf, costs[1] < np.inf).any()


def _binary_entropy(log_odds: np.ndarray) -> float:
    never = np.full(min(log_odds.size, 1 << 16), np.inf, np.float32)
    chunks = (log_odds[at : at + never.size] for at in range(0, log_odds.size, never.size))
    return sum(gibbs.moments(chunk, never, 1.0)[0] for chunk in chunks) / math.log(2)


def _fullest(cover: np.ndarray, costs: np.ndarray, spare_bits: float) -> tuple[float, float]:
    """Return the bits of plane 1 and of plane 0 when both are as full as the codes allow."""
    plus, minus = costs < np.inf
    lopsided = plus ^ minus
    one_way = np.count_nonzero(lopsided)
    both = (np.count_nonzero(plus) + np.count_nonzero(minus) - one_way) // 2
    upper, lower_dry, bits_per_freed = 0.0, float(one_way), 1.0
    if both:
        far_only = np.count_nonzero(plus[lopsided] == cover[lopsided] & 1)
        upper_dry = int(both + far_only)
        if upper_dry >= 0.995 * cover.size:  # A trellis has room, and flips less.
            upper, flipped = _FULL_RATE * upper_dry, _FULL_FLIPS
        else:
            upper, flipped = stc.dense_capacity(upper_dry, cover.size), 0.5
        lower_dry = both * (1 - flipped) + one_way - far_only
        bits_per_freed = 2.5 * upper_dry / both
    lower = stc.dense_capacity(lower_dry, cover.size)
    # The spare elements take their part of plane 0, and the shares are rounded.
    taken = _SPARE_MARGIN * spare_bits + 2 * math.sqrt(lower_dry) + cover.size / WHOLE
    if lower < taken:  # A small cover: plane 1 must leave more elements untouched.
        return upper - bits_per_freed * (taken - lower), 0.0
    return upper, lower - taken
