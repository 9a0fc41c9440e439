"""Fisher linear discriminants on bootstrap samples and nested subspaces, in single precision."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ..errors import StegError

# Added to the scatter of features with unit variance: the first that makes it positive definite.
_RIDGES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_BAND = 256  # Items transposed at a time, so that the work stays in the cache.


class Learner(NamedTuple):
    """Votes stego where `standardised[subspace] @ weights` exceeds `threshold`."""

    subspace: np.ndarray
    weights: np.ndarray
    threshold: float


class TrainingSet:
    """Labelled features, standardised and stored one feature a row, covers before stegos.

    Constant features are left out: row i of `table` is feature `varying[i]`.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, sources: np.ndarray) -> None:
        labels, sources = np.asarray(labels, bool), np.asarray(sources)
        if features.ndim != 2 or not labels.shape == sources.shape == features.shape[:1]:
            raise StegError("training needs features of shape (N, d), N labels and N sources")
        for name, members in (("covers", ~labels), ("stegos", labels)):
            if (count := np.unique(sources[members]).size) < 2:
                raise StegError(f"training needs {name} of at least 2 sources, but has {count}")
        order = np.lexsort((sources, labels))
        self.labels = labels[order]
        self.groups = np.unique(sources, return_inverse=True)[1][order]
        self.table, self.varying, self.mean, self.scale = _standardised(features, order)

    def bootstrap(self, rng: np.random.Generator) -> np.ndarray:
        """Draw sources with replacement. Return how often each item was drawn."""
        count = self.groups.max() + 1
        while True:
            draws = np.bincount(rng.integers(count, size=count), minlength=count)[self.groups]
            if draws[self.labels].any() and draws[~self.labels].any():
                return draws

    def fit(
        self, draws: np.ndarray, rows: np.ndarray, sizes: list[int]
    ) -> tuple[list[Learner], np.ndarray]:
        """Fit a learner to `table[rows[:size]]` for each of the rising sizes.

        Return the learners and their margins on all items, of shape (sizes, N).
        """
        rows = rows[: sizes[-1]]
        block = self.table[rows]
        bag = np.flatnonzero(draws)
        labels = self.labels[bag]
        shares = (draws[bag] / np.bincount(labels, draws[bag])[labels.astype(int)]).astype("f4")
        weights = _directions(block.take(bag, axis=1), labels, shares, sizes)
        projections = blas.sgemm(1, block.T, weights).T
        thresholds = _thresholds(projections[:, bag], np.where(labels, shares, -shares))
        subspace = self.varying[rows]
        learners = [
            Learner(subspace[:size], column[:size].copy(), threshold)
            for size, column, threshold in zip(sizes, weights.T, thresholds, strict=True)
        ]
        return learners, projections - thresholds[:, None]


def _standardised(features: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the table, the features that its rows hold, and every feature's mean and scale."""
    table = np.empty(features.shape[::-1], np.float32)
    for start in range(0, len(order), _BAND):
        table[:, start : start + _BAND] = features[order[start : start + _BAND]].T
    mean, scale = np.empty((2, len(table)))
    filled = 0
    for feature, row in enumerate(table):
        if not np.isfinite(row).all():
            raise StegError("the features hold NaN or infinite values")
        centred = row.astype(np.float64)
        mean[feature] = centred.mean()
        centred -= mean[feature]
        scale[feature] = np.sqrt(centred @ centred / row.size)
        if scale[feature]:
            table[filled] = centred * (1 / scale[feature])
            filled += 1
    if not filled:
        raise StegError("all items have the same features, so there is nothing to learn")
    varying = np.flatnonzero(scale).astype(np.int32)
    return table[:filled], varying, mean, np.where(scale > 0, scale, 1)


def _directions(
    bag: np.ndarray, labels: np.ndarray, shares: np.ndarray, sizes: list[int]
) -> np.ndarray:
    """Return, as columns, Fisher's direction for the first rows of `bag`, which is overwritten.

    The Cholesky factor of a leading block is the leading block of the factor, so one scatter
    matrix and one factorisation serve all sizes. Projections have unit variance within a class.
    """
    means = blas.sgemm(
        1, bag.T, np.stack([shares * ~labels, shares * labels], axis=1), trans_a=True
    )
    covers = np.count_nonzero(~labels)
    bag[:, :covers] -= means[:, :1]
    bag[:, covers:] -= means[:, 1:]
    bag *= np.sqrt(shares)
    factor = _cholesky(blas.ssyrk(0.5, bag.T, trans=True, lower=True))
    whitened = blas.strsv(factor, means[:, 1] - means[:, 0], lower=True)
    nested = whitened[:, None] * (np.arange(len(bag))[:, None] < sizes)
    lengths = np.linalg.norm(nested, axis=0)
    return blas.strsm(
        1, factor, nested / np.where(lengths > 0, lengths, 1), lower=True, trans_a=True
    )


def _cholesky(scatter: np.ndarray) -> np.ndarray:
    for ridge in _RIDGES:
        loaded = scatter.copy(order="F")
        loaded[np.diag_indices_from(loaded)] += ridge
        factor, failed = lapack.spotrf(loaded, lower=True, clean=False, overwrite_a=True)
        if not failed:
            return factor
    raise StegError("the features' scatter matrix cannot be factorised")


def _thresholds(projections: np.ndarray, signed_shares: np.ndarray) -> np.ndarray:
    """Return the threshold of least error for each row. Covers have negative shares."""
    order = np.argsort(projections, axis=1)
    ranked = np.take_along_axis(projections, order, axis=1)
    errors = np.cumsum(signed_shares[order[:, :-1]], axis=1, dtype=np.float64)
    errors[ranked[:, :-1] == ranked[:, 1:]] = np.inf
    rows, below = np.arange(len(ranked)), errors.argmin(axis=1)
    return (ranked[rows, below].astype(np.float64) + ranked[rows, below + 1]) / 2
