"""The undecimated first-level Daubechies 8 decomposition behind WOW and the UNIWARDs."""

from collections.abc import Iterator

import numpy as np

from .tiles import Scratch, filter_across, filter_down

# Ten decimals, as in the authors' programs: more would change WOW in nearly flat regions.
HIGH_PASS = np.array([
    -0.0544158422, 0.3128715909, -0.6756307363, 0.5853546837,
    0.0158291053, -0.2840155430, -0.0004724846, 0.1287474266,
    0.0173693010, -0.0440882539, -0.0139810279, 0.0087460940,
    0.0048703530, -0.0003917404, -0.0006754494, -0.0001174768,
])  # fmt: skip
LOW_PASS = HIGH_PASS[::-1] * (-1) ** np.arange(16)

FILTERS = np.stack([LOW_PASS, HIGH_PASS])
REVERSED = np.ascontiguousarray(FILTERS[:, ::-1])
MAGNITUDES = np.abs(FILTERS).astype(np.float32)
LOW, HIGH = 0, 1
REACH = 15  # How far apart two samples can be and still share a wavelet coefficient.


def subbands(
    tile: np.ndarray, pair: np.ndarray, scratch: Scratch
) -> Iterator[tuple[int, int, np.ndarray]]:
    """Yield (vertical filter, horizontal filter, magnitudes) for the three detail subbands.

    `pair` is FILTERS to correlate or REVERSED to convolve. The tile is float64, because residuals
    in smooth regions are tiny differences of large numbers; it is overwritten. The magnitudes
    are float32, each in its own array, and what follows only adds positive terms.
    """
    low = filter_down(tile, pair[LOW], scratch("low", np.float64))
    high = filter_down(tile, pair[HIGH])
    for down, across, columns in (LOW, HIGH, low), (HIGH, LOW, high), (HIGH, HIGH, high):
        band = filter_across(columns, pair[across], scratch(f"band {down}{across}"))
        yield down, across, np.abs(band, out=band)


def reciprocal(band: np.ndarray, sigma: float) -> np.ndarray:
    """Replace magnitudes by 1 / (sigma + magnitude), UNIWARD's weight of a wavelet coefficient."""
    band += np.float32(sigma)
    return np.divide(1, band, out=band)
