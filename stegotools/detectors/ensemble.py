"""The ensemble of Fisher linear discriminants (Kodovsky, Fridrich, Holub 2012).

Each learner sees a bootstrap sample of the sources and a random subspace of the features. The
items that a learner has not seen give the out-of-bag error, which sets the size of the subspaces
and the number of learners.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ..errors import StegError
from .model import Model

if TYPE_CHECKING:
    from .fisher import Learner, TrainingSet

_FIRST_CEILING = 800
_SIZE_RATIO = 2 ** (1 / 3)
# The paper's rule: stop when 50 moving averages of 5 errors lie within 0.005 of each other.
_WINDOW, _SMOOTHING, _TUBE = 50, 5, 0.005
_MOST_LEARNERS = 500
_ARRAYS = ("mean", "scale", "subspaces", "weights", "thresholds")


def train_ensemble(
    features: np.ndarray,
    labels: np.ndarray,
    sources: np.ndarray,
    *,
    seed: int = 0,
    subspace: int | None = None,
    learners: int | None = None,
) -> Model:
    """Train on features of shape (N, d), with one label (True for a stego) and source a row.

    The items of a source enter or miss each bootstrap sample together, and both classes weigh the
    same. `subspace` and `learners` are searched for unless they are given.
    """
    from .fisher import TrainingSet  # It imports SciPy, which scoring does without.

    data = TrainingSet(features, labels, sources)
    if subspace is not None and not 1 <= subspace <= data.mean.size:
        raise StegError(f"a subspace holds 1 to {data.mean.size} features, not {subspace}")
    if learners is not None and learners < 1:
        raise StegError(f"an ensemble needs at least one learner, not {learners}")

    if subspace is None:
        members, error = _search(data, seed, learners)
    else:
        members, error = _grow(data, [min(subspace, data.varying.size)], seed, learners)
    subspaces, weights, thresholds = map(np.array, zip(*members, strict=True))
    settings = {
        "subspace": subspaces.shape[1],
        "learners": len(members),
        "oob_error": error,
        "seed": seed,
    }
    arrays = (data.mean, data.scale, subspaces, weights, thresholds)
    return Model("ensemble", settings, dict(zip(_ARRAYS, arrays, strict=True)))


def scorer(model: Model) -> Callable[[np.ndarray], float]:
    """Return the function that scores one feature vector.

    The score is the median of the learners' margins, in standard deviations within a class. Its
    sign is their majority vote, and unlike a count of votes it still ranks the unanimous cases.
    """
    mean, scale, subspaces, weights, thresholds = _checked_arrays(model)

    def score(vector: np.ndarray) -> float:
        if vector.shape != mean.shape:
            raise StegError(f"the model takes {mean.size} features, not shape {vector.shape}")
        if not np.isfinite(vector).all():
            raise StegError("the features hold NaN or infinite values")
        standard = (vector.astype(np.float64) - mean) / scale
        margins = np.sort(np.einsum("lk,lk->l", standard[subspaces], weights) - thresholds)
        return float(margins[(margins.size - 1) // 2] + margins[margins.size // 2]) / 2

    return score


def _search(data: "TrainingSet", seed: int, learners: int | None) -> "tuple[list[Learner], float]":
    """Try a ladder of subspace sizes at once, and extend it for as long as its top is best."""
    limit = min(data.varying.size, data.labels.size)
    ceiling = min(_FIRST_CEILING, limit)
    while True:
        rungs = np.arange(1 + np.log(ceiling) / np.log(_SIZE_RATIO))
        sizes = sorted({round(ceiling / _SIZE_RATIO**rung) for rung in rungs})
        members, error = _grow(data, sizes, seed, learners)
        if ceiling == limit or members[0].subspace.size < ceiling:
            return members, error
        ceiling = min(round(ceiling * _SIZE_RATIO**2), limit)


def _grow(
    data: "TrainingSet", sizes: list[int], seed: int, learners: int | None
) -> "tuple[list[Learner], float]":
    """Grow one ensemble for each subspace size. Return the best, and its out-of-bag error."""
    rng = np.random.default_rng(seed)
    votes = np.zeros((len(sizes), data.labels.size), np.int32)
    judged = np.zeros(data.labels.size, bool)
    rounds, errors = [], []
    for _ in range(learners or _MOST_LEARNERS):
        draws = data.bootstrap(rng)
        fitted, margins = data.fit(draws, rng.permutation(data.varying.size), sizes)
        unseen = draws == 0
        votes += np.sign(margins).astype(np.int32) * unseen
        judged |= unseen
        rounds.append(fitted)
        errors.append(_vote_errors(votes[:, judged], data.labels[judged]))
        # Easy tasks leave many sizes without error, and the outer ones are nearest to failing.
        tied = np.flatnonzero(errors[-1] == errors[-1].min())
        best = tied[(tied.size - 1) // 2]
        if learners is None and _settled([error[best] for error in errors]):
            break
    return [fitted[best] for fitted in rounds], float(errors[-1][best])


def _vote_errors(votes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean of false alarms and misses for each row of votes. A tie is half an error."""
    if labels.all() or not labels.any():
        return np.full(len(votes), 0.5)
    verdicts = np.sign(votes)
    return 0.5 + (verdicts[:, ~labels].mean(axis=1) - verdicts[:, labels].mean(axis=1)) / 4


def _settled(errors: list[float]) -> bool:
    span = _WINDOW + _SMOOTHING - 1
    if len(errors) < span:
        return False
    return bool(
        np.ptp(np.convolve(errors[-span:], np.ones(_SMOOTHING), "valid")) / _SMOOTHING < _TUBE
    )


def _checked_arrays(model: Model) -> list[np.ndarray]:
    if missing := [name for name in _ARRAYS if name not in model.arrays]:
        raise StegError(f"the model is damaged: it lacks {', '.join(missing)}")
    mean, scale, subspaces, weights, thresholds = arrays = [model.arrays[name] for name in _ARRAYS]
    reals = (mean, scale, weights, thresholds)
    if not (
        mean.ndim == 1
        and scale.shape == mean.shape
        and subspaces.ndim == 2
        and subspaces.size
        and weights.shape == subspaces.shape
        and thresholds.shape == subspaces.shape[:1]
    ):
        raise StegError("the model is damaged: the shapes of its arrays disagree")
    if not (
        all(array.dtype.kind == "f" and np.isfinite(array).all() for array in reals)
        and subspaces.dtype.kind in "iu"
        and 0 <= subspaces.min() <= subspaces.max() < mean.size
        and scale.min() > 0
    ):
        raise StegError("the model is damaged: its arrays hold impossible values")
    return arrays
