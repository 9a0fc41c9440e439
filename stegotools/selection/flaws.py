"""Images that are no covers, whatever a measure would say of them."""

import numpy as np

from ..costs.covers import checked_coefficients, checked_pixels
from ..dct import decode

_LEAST_PIXELS, _LEAST_SIDE = 64 * 64, 16
_MOST_SATURATED = 1 / 2
_MOST_FLAT = 3 / 4
_MOST_ISOLATED = 1 / 2
_CROWDED = 8  # Samples of one value, beside which an empty value is no accident.


def flaw(cover: np.ndarray, *, table: np.ndarray | None = None) -> str | None:
    """Return "tiny", "saturated", "blank", "posterised" or None, for pixels or a JPEG's plane.

    Measures can favour all of them: black and white dots have the highest variance of all, and at a
    given rate a tiny image or an empty JPEG gets hardly any changes.
    """
    pixels = checked_pixels(cover) if table is None else decode(checked_coefficients(cover), table)
    height, width = pixels.shape[:2]
    if height * width < _LEAST_PIXELS or min(height, width) < _LEAST_SIDE:
        return "tiny"
    if _share((pixels == 0) | (pixels == np.iinfo(pixels.dtype).max)) > _MOST_SATURATED:
        return "saturated"
    corner = pixels[:-1, :-1]
    if _share((corner == pixels[1:, :-1]) & (corner == pixels[:-1, 1:])) > _MOST_FLAT:
        return "blank"
    if table is None and _isolated_share(pixels) > _MOST_ISOLATED:
        return "posterised"
    return None


def _isolated_share(pixels: np.ndarray) -> float:
    """Return the share of samples whose change by +-1 would give a value that no other has."""
    sample = pixels.ravel()[:: pixels.size // (1 << 20) | 1]
    counts = np.pad(np.bincount(sample), 1)
    own = counts[1:-1]
    return own[(own >= _CROWDED) & (counts[:-2] + counts[2:] == 0)].sum() / sample.size


def _share(mask: np.ndarray) -> float:
    return np.count_nonzero(mask) / mask.size
