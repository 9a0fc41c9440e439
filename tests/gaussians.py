"""Synthetic features for the learners, whose best possible error is known."""

import numpy as np

from stegotools.registry import LEARNERS


def paired(count, dimension, distance=2.0, seed=0):
    """Gaussian classes, `distance` apart, in which each stego stays near its cover."""
    covers, noise = np.random.default_rng(seed).standard_normal((2, count, dimension))
    stegos = 0.96 * covers + 0.28 * noise + distance / np.sqrt(dimension)
    features = np.r_[covers, stegos].astype(np.float32)
    return features, np.arange(2 * count) >= count, np.tile(np.arange(count), 2)


def scorer(model):
    return LEARNERS[model.learner].load("scorer")(model)


def scores_of(model, features):
    return np.array(list(map(scorer(model), features)))


def error_of(model, features, labels, _):
    stego = scores_of(model, features) > 0
    return (stego[~labels].mean() + 1 - stego[labels].mean()) / 2
