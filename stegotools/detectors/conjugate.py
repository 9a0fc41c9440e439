"""Ridge regression on any number of items, by preconditioned conjugate gradients.

One step is one pass over the features in the order in which they are stored, and serves all ridges
at once. Weights have one row for each ridge.
"""

from collections.abc import Iterator

import numpy as np

from .training import Examples, class_shares, error_rates, least, pieces

_SAMPLE_ITEMS, _SAMPLE_VALUES = 2048, 1 << 26
_BAND_VALUES = 1 << 21
_MOST_PASSES = 100
_TOLERANCE = 1e-2  # Of the residual, relative to the gap between the classes.


def solve_in_passes(
    data: Examples, ridges: np.ndarray, seed: int
) -> tuple[np.ndarray, float, float, float]:
    """Choose a ridge on one fold, then fit all items. Return weights, bias, ridge and error."""
    folds = data.folds(seed)
    rarer = data.labels == (data.labels.mean() < 0.5)
    held = folds == np.bincount(folds[rarer]).argmax()  # So that the fold has both classes.
    # Even without their labels, held items in the sample would flatter their own scores.
    sample = _Sample(data, np.random.default_rng(seed).permutation(np.flatnonzero(~held)))
    start = np.zeros((ridges.size, data.mean.size))
    for step in _descent(_Problem(data, ~held), sample, ridges, start):
        weights, scores, converged = step
        errors = error_rates(scores[:, held], data.labels[held])
        best = least(errors)
        if converged[max(best - 1, 0)]:  # Smaller ridges converge later, and might yet win.
            break
    whole = _Problem(data, np.ones_like(held))
    for step in _descent(whole, sample, ridges[[best]], weights[[best]]):
        weights, _, converged = step
        if converged[0]:
            break
    return weights[0], -float(weights[0] @ whole.centre), ridges[best], errors[best]


class _Problem:
    """The normal equations of the chosen items: (covariance + ridge) weights = `gap`."""

    def __init__(self, data: Examples, chosen: np.ndarray) -> None:
        self.data = data
        self.shares = np.empty(chosen.size)  # In the order of storage.
        self.shares[data.order] = shares = class_shares(data.labels, chosen)
        signed = np.empty_like(self.shares)
        signed[data.order] = np.where(data.labels, shares, -shares)
        mix = np.stack([self.shares, signed])
        self.centre, self.gap = (
            sum(mix[:, band] @ rows for band, rows in self._bands()) / data.scale
        )

    def apply(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the weights times the covariance, and their scores of all items."""
        unscaled = (weights / self.data.scale).astype(np.float32)
        bias = -weights @ self.centre
        scores = np.empty((self.shares.size, len(weights)), np.float32)
        product = np.zeros(weights.shape)
        for band, rows in self._bands():
            scores[band] = rows @ unscaled.T + bias
            product += (scores[band].T * self.shares[band]).astype(np.float32) @ rows
        return product / self.data.scale, scores[self.data.order].T

    def _bands(self) -> Iterator[tuple[slice, np.ndarray]]:
        features, mean = self.data.features, self.data.mean
        for band in pieces(len(features), _BAND_VALUES // mean.size + 1):
            yield band, np.subtract(features[band], mean, dtype=np.float32)


class _Sample:
    """The covariance of a few items, whose inverse evens out the strongest directions."""

    def __init__(self, data: Examples, shuffled: np.ndarray) -> None:
        # One item a source if there are enough: a stego adds little to its cover.
        is_first = np.zeros(shuffled.size, bool)
        is_first[np.unique(data.groups[shuffled], return_index=True)[1]] = True
        count = min(_SAMPLE_ITEMS, _SAMPLE_VALUES // data.mean.size + 1)
        items = np.r_[shuffled[is_first], shuffled[~is_first]][:count]
        self.rows = data.standardised(items)
        self.values, self.vectors = np.linalg.eigh(data.gram(items) / items.size)
        # Weaker directions than this are the sample's own noise, or that of float32.
        self.floor = max(np.median(self.values), 1e-5 * self.values[-1], 1e-5)

    def divide(self, residuals: np.ndarray, ridges: np.ndarray) -> np.ndarray:
        """Return the residuals over (covariance + floor + ridge), by Woodbury's identity."""
        loads = self.floor + ridges[:, None]
        mix = (residuals.astype(np.float32) @ self.rows.T) @ self.vectors
        mix = (mix / (self.values + loads)) @ self.vectors.T / len(self.rows)
        return (residuals - mix.astype(np.float32) @ self.rows) / loads


def _descent(
    problem: _Problem, sample: _Sample, ridges: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """After each pass, yield the weights, their scores of all items, and which have converged."""
    product, scores = problem.apply(weights)
    residuals = problem.gap - product - ridges[:, None] * weights
    gaps = np.broadcast_to(problem.gap, weights.shape)
    goals = _TOLERANCE**2 * _dots(gaps, sample.divide(gaps, ridges))
    directions = sample.divide(residuals, ridges)
    norms = _dots(residuals, directions)
    for _ in range(_MOST_PASSES):
        product, changes = problem.apply(directions)
        product += ridges[:, None] * directions
        lengths = _ratios(norms, _dots(directions, product))
        weights, scores = weights + lengths * directions, scores + lengths * changes
        residuals -= lengths * product
        divided = sample.divide(residuals, ridges)
        previous, norms = norms, _dots(residuals, divided)
        directions = divided + _ratios(norms, previous) * directions
        yield weights, scores, norms <= goals


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("rd,rd->r", first, second)


def _ratios(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Return a column of quotients, with 0 where a solution is already exact."""
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)[:, None]
