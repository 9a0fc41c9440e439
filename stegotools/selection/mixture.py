"""Zero-mean Gaussian mixtures of quantised data: fitting, sampling and Fisher information."""

import math
from typing import NamedTuple

import numpy as np

from ..embedding.sampling import Seed
from ..errors import StegError

QUANTISATION_NOISE = 1 / 12  # The variance of a rounding error.

_EPOCHS = 3
_BATCHES = 4  # In one epoch.
_POINTS_PER_DIMENSION = 4  # A component needs so many to estimate a covariance.
_PRIOR_POINTS = 12
_CHUNK_VALUES = 1 << 18


class Mixture(NamedTuple):
    """`weights` has shape (K,) and sums to 1; `covariances` has shape (K, d, d)."""

    weights: np.ndarray
    covariances: np.ndarray

    def sample(self, count: int, rng: Seed = 0) -> np.ndarray:
        """Return points of shape (count, d), grouped by component."""
        rng = np.random.default_rng(rng)
        parts = zip(
            rng.multinomial(count, self.weights), np.linalg.cholesky(self.covariances), strict=True
        )
        return np.vstack([rng.standard_normal((n, len(root))) @ root.T for n, root in parts])

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Return ln p(x) for points of shape (n, d)."""
        form = _quadratic_form(self)
        return np.concatenate([_normalise(form @ _products(part)) for part in _chunks(points)])

    def information(self, count: int = 10_000, rng: Seed = 0) -> float:
        """Return the trace of the Fisher information: the mean of |grad ln p|^2 over samples."""
        precisions, offsets = _precisions(self)
        components, size, _ = precisions.shape
        stacked = precisions.reshape(-1, size).T.astype(np.float32, order="C")
        total = 0.0
        for part in _chunks(self.sample(count, rng).astype(np.float32), components * size):
            slopes = (part @ stacked).reshape(len(part), components, size)
            logs = offsets.astype(np.float32) - (slopes @ part[:, :, None])[..., 0] / 2
            _normalise(logs.T)
            total += float(np.square(logs[:, None] @ slopes).sum())
        return total / count

    def entropy(self) -> float:
        """Return the entropy of the weights in nats: Wu's factor S."""
        return float(-self.weights @ np.log(self.weights)) + 0.0

    def energy(self) -> float:
        """Return the expected squared length of a point: Wu's factor E."""
        return float(self.weights @ np.trace(self.covariances, axis1=1, axis2=2))


def fit_mixture(points: np.ndarray, *, components: int = 100, rng: Seed = 0) -> Mixture:
    """Fit a mixture to float32 or float64 points (n, d) by incremental EM (Neal, Hinton 1998).

    There are fewer components than asked for if each would get under 4 d points. No variance, in
    any direction, is below the quantisation noise of a unit step.
    """
    if points.ndim != 2 or len(points) < _BATCHES or not np.isfinite(points).all():
        raise StegError(f"a mixture needs at least {_BATCHES} finite points, of shape (n, d)")
    count, size = points.shape
    components = max(1, min(components, count // (_POINTS_PER_DIMENSION * size)))
    # The components start as groups of like energy: contrast is what sets patches apart most.
    groups = np.array_split(points[np.argsort(np.square(points).sum(axis=1))], components)
    # Each batch has its own part of the statistics, and replaces it on every visit.
    counts = np.array([[len(group) for group in groups]] * _BATCHES) / _BATCHES
    scatters = np.array([[group.T @ group for group in groups]] * _BATCHES, np.float64) / _BATCHES

    # Sums of products are off by a share of their size, which must not make a variance negative.
    slack = 16 * float(np.finfo(points.dtype).eps)
    batches = np.array_split(np.random.default_rng(rng).permutation(points), _BATCHES)
    tables = [[_products(part) for part in _chunks(batch)] for batch in batches]
    for batch, table in [*enumerate(tables)] * _EPOCHS:
        weights, covariances = _maximise(counts.sum(axis=0), scatters.sum(axis=0))
        loading = QUANTISATION_NOISE + slack * np.trace(covariances, axis1=1, axis2=2)
        covariances += loading[:, None, None] * np.eye(size)
        counts[batch], scatters[batch] = _statistics(Mixture(weights, covariances), table)

    weights, covariances = _maximise(counts.sum(axis=0), scatters.sum(axis=0))
    variances, axes = np.linalg.eigh(covariances)
    floored = axes * np.maximum(variances, QUANTISATION_NOISE)[:, None]
    return Mixture(weights, floored @ axes.mT)


def _maximise(counts: np.ndarray, scatters: np.ndarray) -> Mixture:
    """Return the mixture for these statistics, with each shape drawn towards the mean shape.

    Without that, a component of few points has directions of almost no variance by chance, and
    they would make up most of the information.
    """
    energies = np.trace(scatters, axis1=1, axis2=2)
    shape = np.tensordot(counts / (energies + counts), scatters, 1)
    shape /= max(np.trace(shape), 1e-30)
    prior = (_PRIOR_POINTS * energies / counts)[:, None, None] * shape
    return Mixture(
        counts / counts.sum(), (scatters + prior) / (counts + _PRIOR_POINTS)[:, None, None]
    )


def _statistics(mixture: Mixture, table: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Return each component's expected count and scatter, for chunks of products."""
    form = _quadratic_form(mixture).astype(table[0].dtype)
    sums = np.zeros(form.shape)
    for products in table:
        shares = form @ products
        _normalise(shares)
        sums += shares @ products.T
    scatters = np.empty_like(mixture.covariances)
    rows, columns = np.triu_indices(scatters.shape[1])
    scatters[:, rows, columns] = scatters[:, columns, rows] = sums[:, :-1]
    return sums[:, -1], scatters


def _products(points: np.ndarray) -> np.ndarray:
    """Return a column for each point: x[i] * x[j] for i <= j, and a 1.

    Log densities and scatters are linear in these, so each step of EM is one matrix product.
    """
    values = np.ascontiguousarray(points.T)
    size = len(values)
    products = np.empty((size * (size + 1) // 2 + 1, len(points)), points.dtype)
    start = 0
    for i in range(size):
        np.multiply(values[i], values[i:], out=products[start : start + size - i])
        start += size - i
    products[-1] = 1
    return products


def _quadratic_form(mixture: Mixture) -> np.ndarray:
    """Return the matrix that takes a point's products to ln(weight * density) by component."""
    precisions, offsets = _precisions(mixture)
    rows, columns = np.triu_indices(precisions.shape[1])
    return np.c_[precisions[:, rows, columns] * np.where(rows == columns, -0.5, -1), offsets]


def _precisions(mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """Return the inverse covariances, and ln(weight * density) at the origin."""
    weights, covariances = mixture
    log_volumes = np.linalg.slogdet(2 * math.pi * covariances)[1] / 2
    return np.linalg.inv(covariances), np.log(weights) - log_volumes


def _normalise(logs: np.ndarray) -> np.ndarray:
    """Turn columns of logarithms into shares, in place. Return the logarithms of their totals."""
    peaks = logs.max(axis=0)
    logs -= peaks
    np.exp(logs.clip(-40, np.inf, out=logs), out=logs)  # Denormal numbers are slow.
    totals = logs.sum(axis=0)
    logs /= totals
    return peaks + np.log(totals)


def _chunks(points: np.ndarray, width: int | None = None) -> list[np.ndarray]:
    """Cut points into pieces that stay in the cache with `width` values each, or their products."""
    values = len(points) * (width or points.shape[1] ** 2 // 2)
    return np.array_split(points, min(1 + values // _CHUNK_VALUES, len(points)))
