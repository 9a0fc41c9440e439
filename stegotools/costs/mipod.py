"""MiPOD: the changes that minimise the power of the optimal detector of a Gaussian model."""

import math
from functools import cache

import numpy as np

from ..checks import checked_pixels
from ..dct import cosines
from ..errors import StegError
from ..kernels import costs as kernel
from .covers import channels, empty_costs, finish, value_range
from .tiles import Scratch, filter_across, filter_both, filter_down, map_tiles

_BLOCK = 9
_LEAST_VARIANCE = 0.01
_SMOOTHING = np.full(7, 1 / 7, np.float32)

_KNOT_SHIFT = 17  # Leaves 6 bits of a float32's mantissa: 64 knots to the octave.
CAP = 80.0
_COST_RANGE = (1e-6, CAP)  # From all three outcomes alike, to no change ever.


def mipod(cover: np.ndarray, *, rate: float) -> np.ndarray:
    """Return the MiPOD costs (2, *cover.shape) of uint8 or uint16 pixels (H, W[, C]).

    At `rate` bits per sample, shared over the channels, MiPOD makes each of the two changes
    with a probability p. The cost is ln(1 / p - 2), which gives p back at slope 1.

    Sedighi, Cogranne, Fridrich: Content-adaptive steganography by minimizing statistical
    detectability, IEEE Transactions on Information Forensics and Security 2016.

    Args:
        cover: uint8 or uint16 pixels (H, W[, C]).

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.mipod(cover, rate=0.4).shape
    (2, 96, 128)
    """
    cover = checked_pixels(cover)
    if not 0 <= rate <= math.log2(3):
        raise StegError(f"MiPOD needs a rate between 0 and 1.58 bits per sample, not {rate}")
    costs = empty_costs(cover)
    # Until the end, the two halves of the result are the only full-size arrays needed.
    first, second = costs
    write_information(cover, second, spare=first)
    solve(cover, second, rate, first)
    return finish(cover, costs, cap=CAP)


def write_information(cover: np.ndarray, out: np.ndarray, *, spare: np.ndarray) -> None:
    """Write 1 / variance ** 2 of a checked cover. `out` and `spare` are float32 of its shape."""
    for plane, residual, variances in zip(*map(channels, (cover, spare, out)), strict=True):
        wiener_residual(plane, residual, variances)
    map_tiles(_fisher_information, spare, [out], margin=(7, 7))


def wiener_residual(plane: np.ndarray, out: np.ndarray, variances: np.ndarray) -> None:
    """Write what a 2x2 Wiener filter removes. As in Matlab's, the image is padded with zeros."""
    padded = np.zeros(np.add(plane.shape, 1), plane.dtype)
    padded[:-1, :-1] = plane
    kernel.local_moments(padded, out, variances)
    noise = max(float(variances.mean(dtype=np.float64)), 1e-8)
    out *= np.divide(noise, np.maximum(variances, noise, out=variances), out=variances)


def _fisher_information(tile: np.ndarray, scratch: Scratch) -> list[np.ndarray]:
    """Return the local mean of 1 / variance ** 2 for a tile of the residual."""
    energy, freedom = unexplained_energy(tile, _BLOCK, scratch)
    energy.clip(_LEAST_VARIANCE * freedom, np.inf, out=energy)
    precision = np.divide(freedom, energy, out=energy)
    return [filter_both(np.square(precision, out=precision), _SMOOTHING)]


def unexplained_energy(tile: np.ndarray, block: int, scratch: Scratch) -> tuple[np.ndarray, int]:
    """Return what a least-squares fit of low frequencies leaves in each square, and its freedom.

    The cosines are orthonormal, so that is the energy of the other modes, with k + l >= `block`.
    """
    basis = _cosines(block)
    energy = scratch("energy")[: 1 - block]
    energy[:] = 0
    for k in range(1, block):
        columns = filter_down(tile, basis[k], scratch("columns"))
        for cosine in basis[block - k :]:
            kernel.add_squares(filter_across(columns, cosine, scratch("mode")), energy)
    return energy, block * (block - 1) // 2


@cache
def _cosines(block: int) -> np.ndarray:
    return cosines(block).astype(np.float32)


def solve(cover: np.ndarray, information: np.ndarray, rate: float, out: np.ndarray) -> None:
    """Write the costs c with c * (exp(c) + 2) = multiplier * information that carry the rate.

    The rate is in bits per element, and the three arrays are contiguous.
    """
    bits = information.reshape(-1).view(np.int32)
    first, last = int(bits.min()) >> _KNOT_SHIFT, (int(bits.max()) >> _KNOT_SHIFT) + 1
    knots = (np.arange(first, last + 1, dtype=np.int32) << _KNOT_SHIFT).view(np.float32)
    log_knots = np.log(knots, dtype=np.float64)
    weights = np.zeros(len(knots))
    kernel.share_among_knots(bits, first, _KNOT_SHIFT, weights)

    # The left side and the entropy are explicit in c, so one table read backwards solves it.
    costs = np.geomspace(*_COST_RANGE, 8192)
    log_products = np.log(costs * (np.exp(costs) + 2))
    entropies = _entropy(costs, 2)

    low, high = log_products[0] - log_knots[-1], log_products[-1] - log_knots[0]
    while high - low > 1e-6:
        middle = (low + high) / 2
        payload = (weights * np.interp(middle + log_knots, log_products, entropies)).sum()
        low, high = (middle, high) if payload > rate * bits.size else (low, middle)
    two_way = np.interp(low + log_knots, log_products, costs)
    # A saturated sample has one way to go. It must still carry its share of the payload, or the
    # sender would make up for it by changing every other sample more often.
    one_way = np.interp(-_entropy(two_way, 2), -_entropy(costs, 1), costs)
    values = np.array([two_way, one_way], np.float32)
    kernel.interpolate_knots(
        bits, first, _KNOT_SHIFT, values, cover.reshape(-1), *value_range(cover), out.reshape(-1)
    )


def _entropy(costs: np.ndarray, ways: int) -> np.ndarray:
    """Return the bits that a sample carries at slope 1, if it can change in so many ways."""
    odds = ways * np.exp(-costs)
    return (np.log1p(odds) + costs * odds / (1 + odds)) / math.log(2)
