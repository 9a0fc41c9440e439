"""What the learners on features share: checked examples, read in pieces, and their errors."""

from collections.abc import Iterator

import numpy as np

from ..errors import StegError

MEMORY_BYTES = 1 << 30  # Larger features are never copied into memory.
FOLDS = 5
_CACHED_VALUES = 1 << 17
_GRAM_FEATURES = 512


class Examples:
    """Features of shape (N, d) with a label and a source for each row. They may be a mapped file.

    `labels`, `groups` (the sources, numbered from 0) and `shares` (weights that sum to 1/2 in each
    class) list covers before stegos, whatever the order of the input: item i is row `order[i]`.
    """

    def __init__(self, features: np.ndarray, labels: np.ndarray, sources: np.ndarray) -> None:
        labels, sources = np.asarray(labels, bool), np.asarray(sources)
        if features.ndim != 2 or not labels.shape == sources.shape == features.shape[:1]:
            raise StegError("training needs features of shape (N, d), N labels and N sources")
        for name, members in (("covers", ~labels), ("stegos", labels)):
            if (count := np.unique(sources[members]).size) < 2:
                raise StegError(f"training needs {name} of at least 2 sources, but has {count}")
        self.features = np.asarray(features)
        self.order = np.lexsort((sources, labels))
        self.labels = labels[self.order]
        self.groups = np.unique(sources, return_inverse=True)[1][self.order]
        self.shares = class_shares(self.labels, np.ones(labels.size))
        self.mean, deviation = self._moments()
        varies = deviation >= np.finfo(np.float32).tiny
        if not varies.any():
            raise StegError("all items have the same features, so there is nothing to learn")
        self.varying = np.flatnonzero(varies).astype(np.int32)
        self.scale = np.where(varies, deviation, np.float32(1))

    def standardised(
        self, items: np.ndarray | slice = slice(None), columns: slice = slice(None)
    ) -> np.ndarray:
        """Return a float32 copy of some items and features, at zero mean and unit variance."""
        block = self.features[self.order[items], columns].astype(np.float32, copy=False)
        block -= self.mean[columns]
        block /= self.scale[columns]
        return block

    def slabs(self, width: int, items: np.ndarray | slice = slice(None)) -> Iterator[np.ndarray]:
        """Yield the standardised items, `width` features at a time."""
        return (self.standardised(items, columns) for columns in pieces(self.mean.size, width))

    def gram(self, items: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Return the inner products of standardised items, in float64."""
        from scipy.linalg import blas

        lower = np.zeros((self.order[items].size,) * 2, order="F")
        for slab in self.slabs(_GRAM_FEATURES, items):
            blas.dsyrk(1, slab.T, 1, lower, trans=True, lower=True, overwrite_c=True)
        for column in range(len(lower)):
            lower[column, column:] = lower[column:, column]
        return lower.T

    def folds(self, seed: int) -> np.ndarray:
        """Return each item's fold. A source lies in one fold, and each class in several."""
        rng = np.random.default_rng(seed)
        while True:
            folds = (rng.permutation(self.groups.max() + 1) % FOLDS)[self.groups]
            if np.ptp(folds[self.labels]) and np.ptp(folds[~self.labels]):
                return folds

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Return means and standard deviations in float32, from one pass over the features."""
        count, size = self.features.shape
        origin = self.features[self.order[0]].astype(np.float64)  # Makes constants exactly 0.
        sums, squares = np.zeros((2, size))
        with np.errstate(invalid="ignore", over="ignore"):
            for band in pieces(count, _CACHED_VALUES // max(size, 1) + 4):
                rows = self.features[self.order[band]].astype(np.float64)
                rows -= origin
                sums += rows.sum(axis=0)
                squares += np.einsum("nd,nd->d", rows, rows)
            mean = (origin + sums / count).astype(np.float32)
        if not (np.isfinite(mean).all() and (squares < 1e76).all()):
            raise StegError("the features hold NaN or infinite values, or values near 1e38")
        return mean, np.sqrt(np.maximum(squares - sums**2 / count, 0) / count).astype(np.float32)


def pieces(count: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def class_shares(labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Scale the items' weights so that each class has half of a total of 1."""
    return weights / (2 * np.bincount(labels, weights)[labels.astype(int)])


def error_rates(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of false alarms and misses for each row of scores. A 0 is half an error."""
    if labels.all() or not labels.any():
        return np.full(len(scores), 0.5)
    verdicts = np.sign(scores)
    return 0.5 + (verdicts[:, ~labels].mean(axis=1) - verdicts[:, labels].mean(axis=1)) / 4


def least(errors: np.ndarray) -> int:
    """Return the place of the least error, and the middle one of several.

    Easy tasks leave many settings without error, and the outer ones are nearest to failing.
    """
    tied = np.flatnonzero(errors == errors.min())
    return int(tied[(tied.size - 1) // 2])
