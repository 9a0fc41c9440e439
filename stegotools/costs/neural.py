"""Costs that a small network has learned from covers, as corrections to hand-made ones."""

import math
from itertools import product

import numpy as np

from ..checks import checked_coefficients, checked_pixels
from ..dct import BASIS, decompress
from ..embedding.coefficients import rate_basis
from ..embedding.sender import find_slope, max_payload
from ..errors import StegError
from ..kernels import gibbs
from ..threads import Overlapping, map_pieces, one_blas_thread, overlapping
from .covers import channels
from .hill import hill
from .juniward import juniward
from .learned import shipped
from .neural_network import (
    CELL_REACH,
    MARGIN,
    Blocks,
    Corrections,
    Network,
    architecture_for,
    networks_of,
)

LEAST_COST = 0.05  # No change is more likely than none.
_LARGEST_SHIFT = 30  # Beyond any odds that matter, and within half precision.
_TILE = 512
_STRIP_LENGTH = 2048  # Of its rows of cells together, in pixels: a strip then stays in the cache.
_SAMPLE_SIZE = 1 << 15
_SLOPE_STEPS = 4


def neural(cover: np.ndarray, *, rate: float, theta: np.ndarray | None = None) -> np.ndarray:
    """Return HILL's costs (2, *cover.shape) as a network corrects them for a rate.

    Args:
        cover: uint8 pixels (H, W[, C]). For uint16, the result is plain HILL.
        rate: Bits per sample. The costs carry it at a slope of about 1.
        theta: Parameters from steg-design, in place of the shipped ones.

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.neural(cover, rate=0.4).shape
    (2, 96, 128)
    """
    cover = checked_pixels(cover)
    if cover.dtype != np.uint8:  # The network knows only the noise of 8-bit pictures.
        return hill(cover)
    return _corrected("neural", cover, None, rate, theta)


def jneural(
    coefficients: np.ndarray, *, table: np.ndarray, rate: float, theta: np.ndarray | None = None
) -> np.ndarray:
    """Return J-UNIWARD's costs (2, H, W) as a network corrects them for a rate.

    Args:
        coefficients: A plane (H, W) of quantised coefficients, with the 8x8 blocks in place.
        table: Its (8, 8) quantisation steps.
        rate: Bits per non-zero AC coefficient. The costs carry it at a slope of about 1.
        theta: Parameters from steg-design, in place of the shipped ones.

    >>> jpeg = stegotools.read_jpeg("photo.jpg")
    >>> stegotools.jneural(jpeg.coefficients[0], table=jpeg.tables[0], rate=0.4).shape
    (2, 120, 168)
    """
    return _corrected("jneural", checked_coefficients(coefficients), np.asarray(table), rate, theta)


def base_costs(cover: np.ndarray, table: np.ndarray | None) -> np.ndarray:
    """Return the costs that the network corrects."""
    return hill(cover) if table is None else juniward(cover, table=table)


def design_slope(costs: np.ndarray, bits: float) -> float:
    """Return the slope of costs (2, n), also for a payload of nothing or of more than fits."""
    available = max_payload(costs)
    return find_slope(costs, min(max(bits, 2.0), 0.9 * available)) if available else 1.0


def _corrected(
    model: str, cover: np.ndarray, table: np.ndarray | None, rate: float, theta: np.ndarray | None
) -> np.ndarray:
    if not 0 <= rate < math.inf:
        raise StegError(f"{model} needs a rate of 0 or more, not {rate}")
    shape = architecture_for(cover, table)
    weights = networks_of(model, shipped(model) if theta is None else theta)[shape]
    network = Network(shape, weights.astype(np.float32))
    costs, planes = base_costs(cover, table), list(channels(cover))
    shifts = np.empty(costs.shape, np.float16)

    def correct(tile: tuple[int, Overlapping, Overlapping]) -> None:
        channel, *spans = tile
        own, read, inner = zip(*spans, strict=True)
        seen = [plane[read] for plane in (planes[channel:] + planes[:channel])[: shape.planes]]
        found = Corrections(*_tile_corrections(network, seen, table)[:, *inner])
        place = (slice(None), *own, channel)[: costs.ndim]
        costs[place] = found.scaled(costs[place])
        shifts[place] = np.clip(found.shifts(), -_LARGEST_SHIFT, _LARGEST_SHIFT)

    reach = (CELL_REACH + 1) * shape.cell
    down, across = (overlapping(length, _TILE, reach) for length in cover.shape[:2])
    tiles = product(range(len(planes)), down, across)
    with one_blas_thread():
        map_pieces(correct, tiles, samples=cover.size)
    costs *= _slope(costs.reshape(2, -1), shifts.reshape(2, -1), rate * rate_basis(cover, table))
    costs -= shifts
    return costs.clip(LEAST_COST, np.inf, out=costs)


def _slope(costs: np.ndarray, shifts: np.ndarray, bits: float) -> float:
    """Return about the factor with which the shifted costs carry the payload at slope 1.

    The shifts are logarithms of odds, which hold at any payload, so they must not be scaled.
    """
    slope = design_slope(costs, bits)
    step = costs.shape[1] // _SAMPLE_SIZE | 1
    sample, sample_shifts = (np.array(part[:, ::step], np.float32) for part in (costs, shifts))
    # The sample's own payload, since a few cheap elements may carry all of a short message.
    bits = gibbs.moments(sample[0], sample[1], slope)[0] / math.log(2)
    for _ in range(_SLOPE_STEPS):
        slope *= design_slope(np.maximum(sample * slope - sample_shifts, LEAST_COST), bits)
    return slope


def _tile_corrections(
    network: Network, planes: list[np.ndarray], table: np.ndarray | None
) -> np.ndarray:
    """Return the first plane's Corrections, as one array (3, H, W) of whole cells."""
    cell = network.shape.cell
    pixels = np.array(planes, np.float32) if table is None else decompress(planes[0], table)[None]
    margins = [(MARGIN, MARGIN + -side % cell) for side in planes[0].shape]
    pixels = np.pad(pixels, [(0, 0), *margins], "edge")
    height, width = (side - 2 * MARGIN for side in pixels.shape[1:])
    rows = max(1, _STRIP_LENGTH // width) * cell
    tops = range(0, height, rows)

    def blocks(top: int) -> Blocks | None:
        if table is None:
            return None
        coefficients = planes[0][top : top + rows].astype(np.float32)
        steps = np.tile(table.astype(np.float32), (len(coefficients) // 8, width // 8))
        return Blocks(coefficients[None], steps[None], BASIS.astype(np.float32))

    strips = [network.describe(pixels[:, y : y + rows + 2 * MARGIN], blocks(y)) for y in tops]
    cells = network.surround(np.concatenate([strip.summary for strip in strips], 1))
    found = np.empty((3, height, width), np.float32)
    for top, strip in zip(tops, strips, strict=True):
        found[:, top : top + rows] = network.judge(
            strip, cells[:, top // cell :][:, : rows // cell]
        )
    return found
