"""Fisher linear discriminants on bootstrap samples and nested subspaces, in single precision.

All products go through SciPy's BLAS. NumPy has its own, whose idle threads would spin against it.
"""

import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from ..errors import StegError, about
from . import training
from .training import Examples, class_shares, pieces

# Added to the scatter of features with unit variance: the first that makes it positive definite.
_RIDGES = (1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1.0)
_BAND = 4096  # Items in one table.
_SLAB = 64  # Features transposed at a time, so that the work stays in the cache.


class Learner(NamedTuple):
    """Votes stego where `standardised[subspace] @ weights` exceeds `threshold`."""

    subspace: np.ndarray
    weights: np.ndarray
    threshold: float


class TrainingSet(Examples):
    """Examples with a standardised copy in `tables`: one for each band of items, a feature a row.

    A learner then reads only its own features. A large copy is kept in a temporary file.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, sources: np.ndarray) -> None:
        super().__init__(features, labels, sources)
        self.bands = pieces(self.labels.size, _BAND)
        size = self.mean.size
        flat = self._on_disk() if 4 * features.size > training.MEMORY_BYTES else self._in_memory()
        self.tables = [flat[size * b.start : size * b.stop].reshape(size, -1) for b in self.bands]

    def bootstrap(self, rng: np.random.Generator) -> np.ndarray:
        """Draw sources with replacement. Return how often each item was drawn."""
        count = self.groups.max() + 1
        while True:
            draws = np.bincount(rng.integers(count, size=count), minlength=count)[self.groups]
            if draws[self.labels].any() and draws[~self.labels].any():
                return draws

    def fit(
        self, draws: np.ndarray, subspace: np.ndarray, sizes: list[int]
    ) -> tuple[list[Learner], np.ndarray]:
        """Fit a learner to the features `subspace[:size]` for each of the rising sizes.

        Return the learners and their margins on all items, of shape (sizes, N).
        """
        subspace = subspace[: sizes[-1]].copy()
        shares = class_shares(self.labels, draws).astype(np.float32)
        weights = _directions(*self._scatter(shares, subspace), sizes)
        projections = np.vstack([blas.sgemm(1, t[subspace].T, weights) for t in self.tables]).T
        bag = np.flatnonzero(draws)
        thresholds = _thresholds(projections[:, bag], np.where(self.labels, shares, -shares)[bag])
        learners = [
            Learner(subspace[:size], column[:size].copy(), threshold)
            for size, column, threshold in zip(sizes, weights.T, thresholds, strict=True)
        ]
        return learners, projections - thresholds[:, None]

    def _scatter(self, shares: np.ndarray, subspace: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lower triangle of the scatter within classes, and the gap of their means."""
        scatter = np.zeros((subspace.size, subspace.size), np.float32, order="F")
        means = np.zeros((subspace.size, 2), np.float32)
        for band, table in zip(self.bands, self.tables, strict=True):
            drawn = np.flatnonzero(shares[band])
            if not drawn.size:
                continue
            roots, labels = np.sqrt(shares[band][drawn]), self.labels[band][drawn]
            bag = table[subspace].take(drawn, axis=1)
            bag *= roots
            means += blas.sgemm(
                2, bag.T, np.stack([~labels, labels]).T * roots[:, None], trans_a=True
            )
            blas.ssyrk(1, bag.T, 1, scatter, trans=True, lower=True, overwrite_c=True)
        blas.ssyrk(-0.5, means, 1, scatter, lower=True, overwrite_c=True)
        return scatter, means[:, 1] - means[:, 0]

    def _transposed(self) -> Iterator[np.ndarray]:
        return (slab.T for band in self.bands for slab in self.slabs(_SLAB, band))

    def _in_memory(self) -> np.ndarray:
        flat, filled = np.empty(self.features.size, np.float32), 0
        for rows in self._transposed():
            flat[filled : filled + rows.size].reshape(rows.shape)[:] = rows
            filled += rows.size
        return flat

    def _on_disk(self) -> np.ndarray:
        # Written and then mapped: a full disk is an error for a write, and a crash for a mapping.
        with about(tempfile.gettempdir()), tempfile.TemporaryFile() as file:
            file.writelines(rows.tobytes() for rows in self._transposed())
            file.flush()
            return np.asarray(np.memmap(file, np.float32, "r"))


def _directions(scatter: np.ndarray, gap: np.ndarray, sizes: list[int]) -> np.ndarray:
    """Return, as columns, Fisher's direction for the first features, in each of the sizes.

    The Cholesky factor of a leading block is the leading block of the factor, so one scatter
    matrix and one factorisation serve all sizes. Projections have unit variance within a class.
    """
    factor = _cholesky(scatter)
    whitened = blas.strsv(factor, gap, lower=True)
    nested = whitened[:, None] * (np.arange(gap.size)[:, None] < sizes)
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
