"""How well scores tell stegos from covers. Higher scores mean stego, and so does a True label."""

import numpy as np

from .errors import StegError

_RESAMPLES = 1000


def roc(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rates of false alarms and detections at every threshold, from (0, 0) to (1, 1)."""
    _, covers, stegos = _ranked(scores, labels)
    return covers / covers[-1], stegos / stegos[-1]


def evaluate(
    scores: np.ndarray, labels: np.ndarray, sources: np.ndarray, *, seed: int = 0
) -> dict[str, float | list[float]]:
    """Return the figures of a detector, from one score, label and source for each item.

    `pe` is the minimum over thresholds of the mean of false alarms and misses, and `pe_ci` its 95%
    bootstrap interval, for which the items of a source are drawn together. `md5` and `md1` are the
    misses at no more than 5% and 1% false alarms. `auc` counts a tie as half.
    """
    order, covers, stegos = _ranked(scores, labels)
    if np.shape(sources) != order.shape:
        raise StegError(f"there are {order.size} scores, but {np.size(sources)} sources")
    false_alarms, detections = covers / covers[-1], stegos / stegos[-1]
    groups = np.unique(sources, return_inverse=True)[1][order]
    is_stego = np.asarray(labels, bool)[order]
    errors = _resampled_errors(groups[~is_stego], groups[is_stego], covers, stegos, seed)
    misses = (stegos[-1] - stegos) / stegos[-1]
    return {
        "pe": _least_error(covers, stegos),
        "pe_ci": np.quantile(errors, [0.025, 0.975]).tolist(),
        "auc": float(np.trapezoid(detections, false_alarms)),
        "md5": float(misses[100 * covers <= 5 * covers[-1]].min()),
        "md1": float(misses[100 * covers <= covers[-1]].min()),
        "covers": int(covers[-1]),
        "stegos": int(stegos[-1]),
    }


def _ranked(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the order of falling scores, and the covers and stegos above each threshold."""
    scores, labels = np.asarray(scores, np.float64), np.asarray(labels, bool)
    if scores.ndim != 1 or scores.shape != labels.shape:
        raise StegError(f"scores have shape {scores.shape}, but labels {labels.shape}")
    if np.isnan(scores).any():
        raise StegError("the scores hold NaN")
    if labels.all() or not labels.any():
        missing = "covers" if labels.any() else "stegos"
        raise StegError(f"scoring needs covers and stegos, but there are no {missing}")
    order = np.argsort(-scores)
    ranked = scores[order]
    above = np.flatnonzero(np.r_[True, ranked[1:] != ranked[:-1], True])  # Ties are never parted.
    stegos = _running_total(labels[order])[above]
    return order, above - stegos, stegos


def _running_total(values: np.ndarray) -> np.ndarray:
    return np.concatenate(([0], np.cumsum(values)))


def _least_error(covers: np.ndarray, stegos: np.ndarray) -> float:
    """Return P_E from the counts above each threshold, in exact integers until the last step."""
    pairs = int(covers[-1] * stegos[-1])
    return (pairs + int((covers * stegos[-1] - stegos * covers[-1]).min())) / (2 * pairs)


def _resampled_errors(
    cover_groups: np.ndarray,
    stego_groups: np.ndarray,
    covers: np.ndarray,
    stegos: np.ndarray,
    seed: int,
) -> list[float]:
    """Return P_E for resamples of the sources. Drawing only reweights items: the order stays."""
    rng = np.random.default_rng(seed)
    count = 1 + max(cover_groups.max(), stego_groups.max())
    # A threshold can be best only if the next one down lets in a cover, or there is none.
    corners = np.r_[covers[1:] > covers[:-1], True]
    covers, stegos = covers[corners], stegos[corners]
    errors: list[float] = []
    while len(errors) < _RESAMPLES:
        draws = np.bincount(rng.integers(count, size=count), minlength=count)
        drawn_covers = _running_total(draws[cover_groups])[covers]
        drawn_stegos = _running_total(draws[stego_groups])[stegos]
        if drawn_covers[-1] and drawn_stegos[-1]:
            errors.append(_least_error(drawn_covers, drawn_stegos))
    return errors
