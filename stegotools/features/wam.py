"""WAM: absolute moments of the finest wavelet noise (Goljan, Fridrich, Holotyak 2006)."""

import numpy as np

from ..checks import checked_pixels
from ..costs.covers import channels
from ..costs.tiles import Scratch, filter_across, filter_both, filter_down, map_tiles
from ..dct import strips
from .submodels import columns

# Daubechies' orthonormal filter of 8 taps.
LOW_PASS = np.array([
    0.2303778133, 0.7148465706, 0.6308807679, -0.0279837694,
    -0.1870348117, 0.0308413818, 0.0328830117, -0.0105974018,
])  # fmt: skip
_LOW, _HIGH = LOW_PASS.astype("f"), (LOW_PASS[::-1] * (-1) ** np.arange(8)).astype("f")
_NOISE = 0.5  # The variance that LSB matching adds at 1 bit a pixel.
_WINDOWS = (3, 5, 7, 9)
_REACH = max(_WINDOWS) // 2
_MOMENTS = 9
_BANDS = ("horizontal", "vertical", "diagonal")


def wam(pixels: np.ndarray) -> np.ndarray:
    """Return the 27 features, as float32, of (H, W) or (H, W, C) pixels.

    They are the first nine absolute central moments of what a Wiener filter takes for noise, in
    each of three subbands. The moments of all channels are averaged.

    Args:
        pixels: uint8, uint16 or float pixels (H, W[, C]).

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.wam(cover).shape
    (27,)
    """
    planes = channels(checked_pixels(pixels, floats=True, least=2))
    moments = [[_moments(_noise(band)) for band in _subbands(plane)] for plane in planes]
    return np.mean(moments, axis=0).astype(np.float32).ravel()


def submodels() -> dict[str, range]:
    """Return the columns of each subband."""
    return columns({f"wam_{name}": _MOMENTS for name in _BANDS})


def _subbands(plane: np.ndarray) -> np.ndarray:
    def filtered(tile: np.ndarray, scratch: Scratch) -> list[np.ndarray]:
        low, high = filter_down(tile, _LOW, scratch("low")), filter_down(tile, _HIGH)
        horizontal = filter_across(high, _LOW, scratch("horizontal"))
        return [horizontal, filter_across(low, _HIGH), filter_across(high, _HIGH)]

    bands = np.empty((3, *plane.shape), np.float32)
    map_tiles(filtered, plane, bands, margin=(3, 4))
    return bands[:, ::2, ::2]


def _noise(band: np.ndarray) -> np.ndarray:
    """Shrink each coefficient by the least of the variances in the windows around it."""

    def shrunk(tile: np.ndarray, scratch: Scratch) -> list[np.ndarray]:
        squares = np.square(tile, out=scratch("squares"))
        rows, width = np.subtract(tile.shape, 2 * _REACH)
        least = np.full((rows, width), np.inf, np.float32)
        for side in _WINDOWS:
            means = filter_both(squares, np.full(side, 1 / side, np.float32), scratch("means"))
            start = _REACH - side // 2
            np.minimum(least, means[start : start + rows, start : start + width], out=least)
        return [tile[_REACH:-_REACH, _REACH:-_REACH] * _NOISE / np.maximum(least, _NOISE)]

    noise = np.empty(band.shape, np.float32)
    map_tiles(shrunk, band, [noise], margin=(_REACH, _REACH))
    return noise


def _moments(noise: np.ndarray) -> np.ndarray:
    sums, mean = np.zeros(_MOMENTS), noise.mean(dtype=np.float64)
    for strip in strips(noise):
        deviations = abs(noise[strip].ravel() - mean)
        power = np.ones_like(deviations)
        for order in range(_MOMENTS):
            power *= deviations
            sums[order] += power.sum()
    return sums / noise.size
