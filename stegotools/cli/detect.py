"""steg-detect: images or features in, verdicts out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import StegError, about
from ..registry import LEARNERS
from .options import TYPE_CHECKING, Parser, summaries

if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..detectors.model import Model
    from ..io.items import Item

    # Returns the item as the model saw it, and its score.
    Judge = Callable[[Item], tuple[Item, float]]

DESCRIPTION = """\
Judge each input with a model from steg-train, and write one line of JSON for each.

The inputs are features, or images, from which the model's features are computed. A network
takes images, and judges each one alone. A higher score means stego; the verdict is stego
above 0. Pipe labelled verdicts into steg-score."""


def parser() -> Parser:
    parser = Parser(
        "detect",
        summary="judge images with a trained detector",
        description=DESCRIPTION,
        examples=[
            "steg-detect --model spam.model cover.png",
            "steg-detect --model spam.model --subset test pairs.tar > verdicts.jsonl",
        ],
        listing=summaries(LEARNERS),
    )
    parser.add_argument("--model", required=True, metavar="FILE", help="a model from steg-train")
    parser.add_argument(
        "--device", choices=("cpu", "cuda"), help="for a network (default: cuda when present)"
    )
    return parser


def run(args: Namespace) -> int:
    from ..io.inputs import display_name, read_input
    from ..io.models import decode_model
    from ..io.verdicts import with_count
    from .examples import SUFFIXES
    from .provenance import fingerprints, training_hashes
    from .runner import Run
    from .vectors import rows_as_items

    def detect(item: Item) -> list[Item]:
        item, score = judge(item)
        if not abs(score) < float("inf"):
            raise StegError("the model gives no finite score for this input")
        result = {
            "score": score,
            "verdict": "stego" if score > 0 else "cover",
            "in_training": not trained_on.isdisjoint(fingerprints(item)),
        }
        return [item._replace(result=result, members={})]

    with Run(args, suffixes=SUFFIXES, also_reads=[args.model]) as job:
        data = read_input(args.model)
        with about(display_name(args.model)):
            model = decode_model(data)
            if model.learner not in LEARNERS:
                raise StegError(f"the learner {model.learner} needs a newer release of stegotools")
            is_network = LEARNERS[model.learner].takes == "image"
            judge = _image_judge(model, args) if is_network else _feature_judge(model)
        trained_on = training_hashes(model)
        results = job.map(detect, job.items(rows_as_items(job.inputs)))
        job.write_lines(with_count(map(_record, job.reported(results))))
        return job.status()


def _image_judge(model: Model, args: Namespace) -> Judge:
    from ..detectors.networks.devices import choose_device
    from ..io.images import decode_image
    from .carrier import content_hash

    score = LEARNERS[model.learner].load("scorer")(model, device=args.device)
    if choose_device(args.device).type == "cuda":
        args.jobs = 1  # CUDA does not survive a fork.
    domain, kind = ("jpeg", "JPEGs") if model.settings["jpeg"] else ("pixel", "pixel images")

    def judge(item: Item) -> tuple[Item, float]:
        image = decode_image(item.data("image"))
        if image.domain != domain:
            raise StegError(f"the model takes {kind} only")
        return item.after({"content": content_hash(image)}), score(image.pixels())

    return judge


def _feature_judge(model: Model) -> Judge:
    from .vectors import describe, feature_set, feature_vector, with_features

    score = LEARNERS[model.learner].load("scorer")(model)
    needed = model.settings.get("features")
    if not isinstance(needed, dict) or not {"name", "size"} <= needed.keys():
        raise StegError("the model does not say which features it takes")

    def judge(item: Item) -> tuple[Item, float]:
        if "features" not in item.members:
            if needed["name"] is None:
                raise StegError(
                    f"the model takes features, {describe(needed)}; to judge images,"
                    " name them with steg-train --features"
                )
            item = with_features(item, str(needed["name"]))
        vector = feature_vector(item)
        own = {"name": feature_set(item), "size": vector.size}
        names = {own["name"], needed["name"]} - {None}
        if len(names) > 1 or own["size"] != needed["size"]:
            raise StegError(f"the features are {describe(own)}; the model takes {describe(needed)}")
        return item, float(score(vector))

    return judge


def _record(item: Item) -> dict[str, Any]:
    fields = ("name", "source", "label", "variant", "sha256")
    failure = {"score": None, "verdict": "unknown", "in_training": False, "error": item.error}
    return {field: getattr(item, field) for field in fields} | (item.result or failure)
