"""Co-occurrences of one family of residuals, at all its quantisation steps in one pass.

Quantising is monotone, so it commutes with minima. Each residual is therefore ranked once among
the thresholds of all steps, quadruples of ranks are counted, and the histogram of each step is
a sum over that one. The maximum of residuals enters as the minimum of their negatives, which is
the sign symmetry that the model applies anyway.
"""

from collections.abc import Iterator
from functools import reduce

import numpy as np

from ..kernels import quadruples, residuals
from ..threads import map_pieces, spans
from .srm_table import Family

Scan = tuple[tuple[int, int], tuple[int, int]]
"""Where the two pairs of a quadruple begin, as (across, along) the direction of the scan."""

STRAIGHT: tuple[Scan, ...] = (((0, 0), (0, 2)),)
D2: tuple[Scan, ...] = (((0, 0), (1, 2)), ((1, 0), (0, 2)))

TILE = 256  # Its planes stay in the second-level cache. The kernel's buffers hold no more.
_RUN = 12  # Tiles that a thread takes at a time, or more in a huge image.
_COLOUR_ROWS = 128  # Of a tile with three channels.
_HALF = 0.5 - 5e-6  # A decoded JPEG is full of exact halves, which must not round by the last bit.
_WORKING_TYPES = {np.uint8: np.int16, np.uint16: np.int32}


def cooccurrences(
    image: np.ndarray,
    family: Family,
    steps: list[float],
    scans: tuple[Scan, ...],
    probabilities: np.ndarray | None,
) -> dict[str, np.ndarray]:
    """Return, for each set of groups in the family's parts, its (2, steps, 625) histograms.

    They hold the scans along rows, then along columns, of an (H, W, C) image, up to a factor.
    """
    dtype = _WORKING_TYPES.get(image.dtype.type, np.float64)
    thresholds, values = _quantiser(family.order * np.array(steps), dtype)
    sets = {groups: _members(groups, family) for groups, _ in family.parts.values()}
    largest = 1 if probabilities is None else probabilities.max()
    windows = list(_tiles(image.shape, family.margin))

    def count_run(run: slice) -> np.ndarray:
        histograms, counter = np.zeros((len(sets), 2, len(steps), 625)), quadruples.Counter()
        for window in windows[run]:
            tile = np.ascontiguousarray(image[window], dtype)
            pitch = tile.shape[1]
            centre = family.margin * (pitch + 1)  # The pixel of the first residual.
            counter.aim(_places(scans, tile.shape, family.margin), pitch)
            if probabilities is not None:
                counter.weigh(probabilities[window].ravel()[centre:], largest)
            ranks = _ranks(tile, centre, family, thresholds)
            for members, bins in zip(sets.values(), histograms, strict=True):
                counter.count(ranks, members, values, bins)
        return histograms

    runs = spans(len(windows), max(_RUN, len(windows) // 128))
    totals = reduce(np.add, map_pieces(count_run, runs, samples=image.size))
    return dict(zip(sets, totals, strict=True))


def across_channels(planes: np.ndarray, family: Family, sets: list[str]) -> dict[str, np.ndarray]:
    """Return, for sets of groups, the 343 counts of the residuals of (3, H, W) at step 1."""
    dtype = _WORKING_TYPES.get(planes.dtype.type, np.float64)
    thresholds, _ = _quantiser(np.array([family.order]), dtype, 3)
    members = [_members(groups, family) for groups in sets]
    rim = 2 * family.margin

    def count_band(top: int) -> np.ndarray:
        counts = np.zeros((len(sets), 343), np.int64)
        for left in range(0, planes.shape[2] - rim, TILE):
            window = planes[:, top : top + _COLOUR_ROWS + rim, left : left + TILE + rim]
            _, height, pitch = window.shape
            tile = np.ascontiguousarray(window, dtype).reshape(-1, pitch)
            ranks = _ranks(tile, family.margin * (pitch + 1), family, thresholds, spare=64)
            for groups, bins in zip(members, counts, strict=True):
                residuals.count_across_channels(
                    ranks, groups, height - rim, pitch - rim, pitch, height * pitch, bins
                )
        return counts

    tops = range(0, planes.shape[1] - rim, _COLOUR_ROWS)
    bands = map_pieces(count_band, tops, samples=planes.size)
    return dict(zip(sets, np.sum(bands, axis=0), strict=True))


def _quantiser(steps: np.ndarray, dtype: type, top: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """Return the n sizes at which a rounded residual grows, and each step's 2n + 1 values + top."""
    limits = steps[:, None] * (np.arange(top) + _HALF)
    if dtype is not np.float64:
        limits = np.ceil(limits)
    thresholds = np.array(sorted(set(limits.flat)))
    sizes = (thresholds >= limits[:, :, None]).sum(axis=1)
    values = np.hstack([-sizes[:, ::-1], np.zeros((len(steps), 1)), sizes]) + top
    return thresholds.astype(dtype), values.astype(np.uint8)


def _members(groups: str, family: Family) -> np.ndarray:
    """Return, for each group, the rows of `_ranks` of which it is the minimum."""
    names = list(family.filters)
    rows = [[2 * names.index(name) for name in group.split("+")] for group in groups.split()]
    if "+" in groups:
        rows += [[row + 1 for row in group] for group in rows]
    return np.array(rows, np.intp)


def _tiles(shape: tuple[int, ...], margin: int) -> Iterator[tuple[slice, slice, int]]:
    """Yield the pixels behind the quadruples that begin in each square of TILE residuals."""
    height, width, channels = shape
    reach = TILE + 3 + 2 * margin
    for top in range(0, height - 2 * margin, TILE):
        for left in range(0, width - 2 * margin, TILE):
            for channel in range(channels):
                yield slice(top, top + reach), slice(left, left + reach), channel


def _ranks(
    tile: np.ndarray, centre: int, family: Family, thresholds: np.ndarray, spare: int = 0
) -> np.ndarray:
    """Return flat planes, with the tile's pitch, of each residual's ranks and its negative's."""
    pitch = tile.shape[1]
    size = tile.size - 2 * centre
    ranks = np.empty((2 * len(family.filters), size + spare), np.uint8)
    for k, weights in enumerate(family.filters.values()):
        taps = [(centre + y * pitch + x, weight) for (y, x), weight in weights.items()]
        both = ranks[2 * k, :size], ranks[2 * k + 1, :size]
        residuals.rank(tile.ravel(), np.array(taps, np.intp), thresholds, *both)
    return ranks


def _places(scans: tuple[Scan, ...], shape: tuple[int, ...], margin: int) -> np.ndarray:
    """Return each scan's axis, the offsets of its pairs, and the rows and columns that it fits."""
    height, pitch = shape
    places = []
    for axis, (across, along) in enumerate([(pitch, 1), (1, pitch)]):
        for scan in scans:
            thickness = max(aside for aside, _ in scan)
            down, right = (3, thickness) if axis else (thickness, 3)
            rows, columns = height - 2 * margin - down, pitch - 2 * margin - right
            if rows > 0 and columns > 0:
                offsets = [aside * across + ahead * along for aside, ahead in scan]
                places.append((axis, *offsets, min(rows, TILE), min(columns, TILE)))
    return np.array(places, np.intp).reshape(-1, 5)
