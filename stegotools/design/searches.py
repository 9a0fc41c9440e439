"""Searches for theta. Each calls `visit(theta, value)` after every evaluation that it makes of the
criterion, and runs until it converges or `visit` raises. `start` is None for its own choice."""

from collections.abc import Callable
from itertools import count

import numpy as np

from ..costs.parametric import CostModel
from .objective import Objective

Visit = Callable[[np.ndarray, float], None]

_PROBE = 0.3  # The deviation of each direction's share in a probe.
_STRIDE = 3.0
_RANGE = (1e-6, 1e6)  # Of the parameters' sizes.
_DIFFERENCE = 0.05  # Finer steps would move too few of the changes to show a slope.


def probes(
    objective: Objective,
    model: CostModel,
    start: np.ndarray | None,
    rng: np.random.Generator,
    visit: Visit,
) -> None:
    """Descend on log(theta ** 2), along a gradient to which every cover adds one random direction.

    The criterion's gradient by each stego's features is exact. So each cover can be embedded with
    its own probe added to theta and taken from it, and still tell what that does to the criterion:
    three evaluations give as many slopes as there are covers, with any features.
    """
    directions = _PROBE / 2 * model.directions()  # Halved, since theta is squared.
    theta = np.abs(model.start() if start is None else start).clip(*_RANGE)
    stride, last = _STRIDE, np.zeros_like(theta)
    for step in count():
        value, gradient = objective.with_gradient(theta)
        visit(theta, value)
        shifts = rng.standard_normal((len(gradient), len(directions))) @ directions
        ahead, behind = (objective.features(theta * np.exp(sign * shifts)) for sign in (1, -1))
        slopes = np.einsum("ij,ij->i", gradient, ahead - behind)
        if not slopes.any():
            return
        # The correlation of probes and slopes: it is small where the covers disagree.
        uphill = slopes @ shifts / np.sqrt(slopes @ slopes * len(slopes))
        heading = uphill / np.linalg.norm(uphill)
        stride, last = stride * 2 ** (heading @ last), heading  # Shorter steps after a turn.
        theta = (theta * np.exp(-min(stride, _STRIDE) / np.sqrt(1 + step / 10) * uphill)).clip(
            *_RANGE
        )


def nelder_mead(
    objective: Objective,
    model: CostModel,
    start: np.ndarray | None,
    rng: np.random.Generator,
    visit: Visit,
) -> None:
    """Reflect a simplex whose corners are at first uniform in [0, 1], or one of them `start`."""
    from scipy.optimize import minimize

    simplex = rng.random((model.size + 1, model.size))
    if start is not None:
        simplex[0] = start
    options = {"initial_simplex": simplex, "maxiter": np.inf, "maxfev": np.inf, "fatol": np.inf}
    minimize(_visiting(objective, visit), simplex[0], method="Nelder-Mead", options=options)


def descent(
    objective: Objective,
    model: CostModel,
    start: np.ndarray | None,
    rng: np.random.Generator,
    visit: Visit,
) -> None:
    """Descend on theta by forward differences, from a uniform point, halving steps that fail."""
    evaluate = _visiting(objective, visit)
    theta = rng.random(model.size) if start is None else start
    value, length = evaluate(theta), 0.25
    while size := np.abs(theta).max():
        nudges = (_DIFFERENCE * size * (np.arange(model.size) == k) for k in range(model.size))
        slopes = np.array([evaluate(theta + nudge) for nudge in nudges]) - value
        if not slopes.any():
            return
        downhill = -size * slopes / np.linalg.norm(slopes)
        while (lower := evaluate(theta + length * downhill)) >= value:
            length /= 2
            if length < 1e-3:
                return
        theta, value, length = theta + length * downhill, lower, min(2 * length, 0.5)


def _visiting(objective: Objective, visit: Visit) -> Callable[[np.ndarray], float]:
    def evaluate(theta: np.ndarray) -> float:
        visit(theta, value := objective(theta))
        return value

    return evaluate
