"""Running a search: budgets, restarts, and the choice of the result by validation."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ..costs.parametric import CostModel
from .objective import Objective
from .searches import probes


class Point(NamedTuple):
    """One theta that a search visited."""

    run: int
    evaluations: int  # Passes over the training covers so far, in all runs.
    seconds: float
    training: float
    validation: float | None  # Only where the run has reached a new low.
    is_best: bool
    theta: np.ndarray


class _Spent(Exception):
    """Ends a run."""


def fit(
    model: CostModel,
    training: Objective,
    validation: Objective | None = None,
    *,
    search: Callable[..., None] = probes,
    start: np.ndarray | None = None,
    evaluations: float = 300,
    seconds: float = math.inf,
    restarts: int = 0,
    seed: int = 0,
    on_point: Callable[[Point], None] | None = None,
) -> Point:
    """Return the best point by validation, or without it by training, of 1 + `restarts` runs.

    Each run gets an equal share of what is left of both budgets, and finishes the step that it is
    in. Only the first begins at `start`. Without `seconds`, the result follows from the seed.
    """
    began, before = time.monotonic(), training.evaluations
    best: Point | None = None
    least = run_low = math.inf

    def spent() -> tuple[int, float]:
        return training.evaluations - before, time.monotonic() - began

    def visit(theta: np.ndarray, value: float) -> None:
        nonlocal best, least, run_low
        checked, is_best = None, False
        if value < run_low:
            run_low = value
            checked = validation(theta) if validation else None
            score = value if checked is None else checked
            is_best, least = score < least, min(score, least)
        point = Point(run, *spent(), value, checked, is_best, theta.copy())
        best = point if is_best else best
        if on_point:
            on_point(point)
        if point.evaluations >= limits[0] or point.seconds >= limits[1]:
            raise _Spent

    for run in range(restarts + 1):
        budgets = zip(spent(), (evaluations, seconds), strict=True)
        limits = [used + (whole - used) / (restarts + 1 - run) for used, whole in budgets]
        run_low = math.inf
        with suppress(_Spent):
            rng = np.random.default_rng([seed, run])
            search(training, model, None if run else start, rng, visit)
    assert best is not None
    return best
