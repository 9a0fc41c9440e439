"""The shipped JPEG detector's features: ratios of counts, which depend little on the content.

An excess of one magnitude over the next is measured against what the reference, the other modes or
a textbook distribution would give at the same levels. F5 shifts it by about 0.3 on a log scale and
double compression by up to 7, so each is squashed to the range in which embedding shows.
"""

import numpy as np

from .jpeg_screen_counts import FREQUENCY, Counts

# Three bands of modes and all together; overlapping spans of levels; and all levels worth counting.
_BANDS = np.array([FREQUENCY < 3, abs(FREQUENCY - 4) <= 1, FREQUENCY > 5, FREQUENCY > 0], float)
_HALVES = np.array([FREQUENCY <= 5, FREQUENCY > 5, FREQUENCY > 0], float)
_LIMITS = (1, 4), (3, 6), (5, 8), (7, 10), (9, 12), (6, 12), (2, 12)
_SPANS = np.array([[low <= level < high for level in range(12)] for low, high in _LIMITS], float)
_CUTS = np.array([-0.6, -0.25, -0.08, 0.08, 0.2, 0.35, 0.6, 1.2])

# Two-sided geometric distributions of the magnitudes, with about the mean of each level.
_MEANS = np.array([0.01, 0.04, 0.09, 0.18, 0.33, 0.53, 0.8, 1.15, 1.7, 2.6, 4, 7])[:, None]
_TEXTBOOK = (_MEANS / (1 + np.hypot(1, _MEANS))) ** np.arange(6) * [1, 2, 2, 2, 2, 2]
_TEXTBOOK /= _TEXTBOOK.sum(axis=1, keepdims=True)


def screen_features(counts: Counts) -> np.ndarray:
    """Return the 1,000 features, as float32."""
    modes = counts.magnitudes.astype(float)
    bands = (_BANDS @ modes.reshape(3, 63, -1)).reshape(3, 4, *modes.shape[2:])
    nonzero = bands[:2, -1, :, 1:].sum(axis=(1, 2))
    blocks = modes[:2, 0].sum(axis=(1, 2))
    steps = counts.steps[0, [0, 1, 8, 9, 2, 18, 36, 63]], counts.steps[1, [0, 1, 18]]
    values, edges = _SPANS @ counts.values, counts.edges
    parts = [
        np.sqrt(bands[:2, :3, 1:].sum(axis=-1) / (nonzero + 50)[:, None, None]),
        *_by_band(*bands),
        *_by_mode(modes[0], modes[2]),
        np.tanh(3 * _contrast(values[..., 6:10], values[..., 4:0:-1], 20)),
        _contrast(edges[..., 6:], edges[..., 4::-1], 10),
        np.log1p(np.concatenate([nonzero, blocks, *steps])),
    ]
    return np.concatenate(parts, axis=None, dtype=np.float32)


def _by_band(luminance: np.ndarray, chroma: np.ndarray, reference: np.ndarray) -> list[np.ndarray]:
    plain = _excess(luminance, _TEXTBOOK, _SPANS)[0]
    return [
        np.tanh(_excess(luminance, reference + 2 * _TEXTBOOK, _SPANS)[0] / 0.4),
        np.tanh(plain / 0.6),
        np.tanh(np.diff(plain) / 0.6),
        np.tanh(_excess(chroma[[0, 1, 3]], _TEXTBOOK, _SPANS)[0][..., :3] / 0.6),
    ]


def _by_mode(modes: np.ndarray, reference: np.ndarray) -> list[np.ndarray]:
    """Tell how the excess varies over the modes: little for embedding, much for compression."""
    others = reference + 8 * _TEXTBOOK, modes.sum(axis=0) + 8 * _TEXTBOOK, _TEXTBOOK
    excess, precision = _excess(modes, np.stack(np.broadcast_arrays(*others)), _SPANS[-1])
    precision = np.minimum(precision[0], 60)  # No mode may speak for all.
    weights = _HALVES[..., None] * precision
    weights /= weights.sum(axis=1, keepdims=True) + 10

    above = np.tanh((excess[..., :3, None] - _CUTS) / 0.15)
    deviations = excess[:, None] - (weights * excess[:, None]).sum(axis=2, keepdims=True)
    low = np.tanh(excess[0, FREQUENCY <= 5, :3] / 0.5)
    return [
        low,
        low**2,
        np.einsum("hmk,omkc->ohkc", weights[..., :3], above),
        np.tanh((weights * precision * deviations**2).sum(axis=2) / 5),
    ]


def _excess(
    counts: np.ndarray, other: np.ndarray, spans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return how far the log-odds of magnitudes 0 to 3 against the next exceed the other's.

    Both are (..., levels, 6), and the other is scaled to the same number at each level before the
    levels of a span are added up. The second result is the inverse variance of the first.
    """
    expected = spans @ (other * (counts.sum(-1, keepdims=True) / other.sum(-1, keepdims=True)))
    logs = np.log((spans @ counts + 3) / (expected + 3))
    variances = 1 / (expected + 0.1)
    return logs[..., :4] - logs[..., 1:5], 1 / (variances[..., :4] + variances[..., 1:5])


def _contrast(first: np.ndarray, second: np.ndarray, caution: float) -> np.ndarray:
    return (first - second) / (first + second + caution)
