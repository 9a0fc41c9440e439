"""What steg-design does: reads the covers, runs the search, and reports on the way."""

import heapq
import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from typing import Any, BinaryIO

import numpy as np
from tqdm import tqdm

from ...costs.learned import encode_parameters
from ...design.fitting import Point
from ...design.objective import Trial
from ...errors import StegError, about
from ...io.images import decode_image
from ...operations.design import Problem, Search, cover_order, parted
from ...operations.features import feature_set
from ...registry import COST_MODELS, DEFAULT_FEATURES, SEARCHES
from ...splits import seed_of
from ..inputs import read_input
from ..items import Item
from ..outputs import Outputs
from ..parameters import read_learned
from ..runner import Run, write_line
from ..suffixes import check_name
from ..tasks import open_pool


class Covers:
    """The trials of a run. A cluster gets their files, which are far smaller, and prepares them."""

    def __init__(self, items: list[Item], problem: Problem) -> None:
        self._items, self._problem = items, problem
        self._trials: dict[int, Trial] = {}

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        items = (item.loaded() for item in self._items)
        images = [item._replace(members={"image": item.members["image"]}) for item in items]
        return Covers, (images, self._problem)

    def trial(self, place: int) -> Trial:
        if place not in self._trials:
            item = self._items[place]
            with about(item.name):
                self._trials[place] = self._problem.trial(decode_image(item.loaded().data("image")))
        return self._trials[place]

    def embed(self, task: tuple[int, np.ndarray]) -> np.ndarray:
        place, theta = task
        return self.trial(place).stego_features(theta)


def design(job: Run) -> bytes:
    """Return the file of parameters."""
    args = job.args
    resumes = finds_checkpoint(job)
    word = args.features or DEFAULT_FEATURES[COST_MODELS[args.method].takes]
    features = feature_set(word, chroma=args.chroma, learned=read_learned(args.params))
    settings = {
        "rate": args.rate,
        "features": features.name,
        "criterion": args.criterion,
        "seed": args.seed,
    }
    start = theta_in(args.start, args.method)
    if start is not None:
        settings["start"] = digest(start.tolist())
    if resumes:
        start = theta_in(args.checkpoint, args.method)
    problem = Problem(
        args.method,
        args.rate,
        features,
        delta=args.delta,
        start=start,
        seed=args.seed,
        chroma=args.chroma,
    )
    if args.delta not in (None, problem.model.delta):
        raise StegError(f"{args.checkpoint}: the checkpoint has delta {problem.model.delta}")
    search = Search(*(vars(args)[name] for name in Search._fields))
    items = chosen_covers(job)
    learning, held = parted([item.source for item in items], search.validation)
    covers = Covers(items, problem)
    trials = [covers.trial(place) for place in range(len(items))]
    settings |= {"training_covers": len(learning), "validation_covers": len(held)}
    settings["covers"] = digest(sorted(trial.seed for trial in trials))
    if resumes:
        settings = resumed(args.checkpoint, settings)
    embed = None
    if args.scheduler or args.jobs > 1:
        embed = job.enter_context(closing(open_pool(covers.embed, args, args.jobs))).map_all

    def encoded(point: Point) -> bytes:
        record = settings | {"search": args.search}
        record |= {name: getattr(point, name) for name in ("evaluations", "training", "validation")}
        return encode_parameters(args.method, point.theta, record)

    def on_point(point: Point) -> None:
        if trace:
            write_line(trace, _record(point))
        if point.is_best:
            value = point.training if point.validation is None else point.validation
            progress.set_postfix({"best": f"{value:.5g}"}, refresh=False)
            if args.checkpoint:
                save_checkpoint(args.checkpoint, encoded(point))
        progress.update(point.evaluations - progress.n)

    trace = open_trace(job)
    tqdm.monitor_interval = 0
    hidden = args.quiet or not sys.stderr.isatty()
    with tqdm(desc="steg-design", total=search.budget, leave=False, disable=hidden) as progress:
        best = problem.solve(trials, (learning, held), search, embed=embed, on_point=on_point)
    size = problem.model.size
    if best.evaluations <= 1:
        job.warn("nothing better than the start was found: give more covers or evaluations")
    elif SEARCHES[args.search].tries_each_parameter and search.budget <= size:
        job.warn(f"{args.search} needs over {size} evaluations for its first step")
    return encoded(best)


def finds_checkpoint(job: Run) -> bool:
    """Check the name of --checkpoint, and tell whether there is one to resume from."""
    path = job.args.checkpoint
    if path:
        job.outputs.reserve(path)
        check_name(path, ".jsonl")
    return bool(path) and path != job.args.start and os.path.exists(path)


def save_checkpoint(path: str, parameters: bytes) -> None:
    with Outputs(()).open(path, binary=False) as file:
        file.write(parameters)


def open_trace(job: Run) -> BinaryIO | None:
    if not job.args.trace:
        return None
    trace = job.outputs.open(job.args.trace, binary=False, log=True, holds=".jsonl")
    return job.enter_context(trace)


def theta_in(path: str | None, model: str) -> np.ndarray | None:
    learned = read_learned(path, model)
    return learned.fixed["theta"] if learned else None


def resumed(path: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings to record, or refuse a checkpoint that was made for another problem."""
    stored = json.loads(read_input(path)).get("design")
    stored = stored if isinstance(stored, dict) else {}
    if "covers" in stored:  # Files without it do not record their start either.
        stored.setdefault("start", None)
    for name, value in settings.items():
        if stored.get(name, value) != value:
            digests = {"covers": "other covers", "start": "another --start"}
            other = digests.get(name, f"{name.replace('_', ' ')} {stored[name]}, not {value}")
            raise StegError(
                f"{path}: the checkpoint was made with {other}: remove it, or give it as --start"
                " beside a new --checkpoint"
            )
    return settings | ({"start": stored["start"]} if stored.get("start") else {})


def digest(numbers: list[float]) -> str:
    return f"{seed_of(*numbers):014x}"


def _record(point: Point) -> dict[str, Any]:
    return {name: value for name, value in point._asdict().items() if name != "theta"}


def chosen_covers(job: Run) -> list[Item]:
    """Return --images covers, whatever their order."""

    def covers() -> Iterator[Item]:
        seen = set()
        for item in job.items():
            if item.error is not None:
                raise StegError(f"{item.name}: {item.error}")
            if item.label != "stego" and (item.name, item.sha256) not in seen:
                seen.add((item.name, item.sha256))
                yield item

    def rank(item: Item) -> tuple[float, str]:
        return cover_order(job.args.seed, item.source), item.stem

    return heapq.nsmallest(job.args.images, covers(), key=rank)
