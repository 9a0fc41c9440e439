"""steg-train: labelled examples in, a model out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import StegError
from ..registry import FEATURES, LEARNERS
from .options import TYPE_CHECKING, Parser, number, summaries

if TYPE_CHECKING:
    from ..detectors.model import Model
    from ..io.items import Item
    from .runner import Run

DESCRIPTION = """\
Train a detector to tell stegos from covers, and write its model file.

The input is a labelled stream from steg-features, or covers and stegos that pair up by
name. The model records its feature set and hashes of its training images."""


def parser() -> Parser:
    parser = Parser(
        "train",
        summary="train a steganalysis detector",
        description=DESCRIPTION,
        examples=[
            "steg-train --subset train pairs.tar > spam.model",
            "steg-train --features spam --cover covers/ --stego stegos/ -o spam.model",
        ],
        listing=summaries(LEARNERS),
        threaded=True,
    )
    parser.add_method(LEARNERS, "default: ensemble", default="ensemble")
    add = parser.add_argument
    for label in ("cover", "stego"):
        help = f"the {label}s: images, NPY features or streams"
        add(f"--{label}", nargs="+", action="extend", default=[], metavar="INPUT", help=help)
    add(
        "--features",
        choices=FEATURES,
        metavar="SET",
        help="the feature set to compute from images, or that plain NPY files hold",
    )
    add("--skip-errors", action="store_true", help="train although some items failed")
    add("--seed", type=number(int, 0), default=0, metavar="N", help="random seed (default: 0)")
    add = parser.add_argument_group("ensemble").add_argument
    searched = "(default: found by out-of-bag search)"
    add("--subspace", type=number(int, 1), metavar="N", help=f"features per learner {searched}")
    add("--learners", type=number(int, 1), metavar="N", help=f"how many learners {searched}")
    return parser


def run(args: Namespace) -> int:
    from ..io.models import encode_model
    from .examples import training_run

    with training_run(args) as job, job.outputs.open(args.output) as file:
        file.write(encode_model(_train_on_features(job)))
    return 0


def _train_on_features(job: Run) -> Model:
    import numpy as np

    from .examples import examples
    from .provenance import fingerprints, record_training
    from .vectors import describe, feature_set, feature_vector, with_features

    args = job.args

    def prepare(item: Item) -> list[Item]:
        if "features" not in item.members:
            if args.features is None:
                raise StegError("not features: run steg-features first, or give --features SET")
            item = with_features(item, args.features)
        feature_vector(item)
        return [item]

    rows = bytearray()  # Grows in place, where a list of vectors would have to be copied.
    labels, sources, hashes = [], [], set()
    kind = None
    for item in examples(job, prepare):
        vector = feature_vector(item)
        own = {"name": feature_set(item) or args.features, "size": vector.size}
        kind = kind or {"name": args.features or own["name"], "size": vector.size}
        if own != kind:
            raise StegError(f"{item.name}: its features are {describe(own)}, not {describe(kind)}")
        rows += vector.data
        labels.append(item.label == "stego")
        sources.append(item.source)
        hashes |= fingerprints(item)
    if kind is None:
        raise StegError("there are no items to train on")
    model = LEARNERS[args.method](
        np.frombuffer(rows, np.float32).reshape(len(labels), -1),
        np.array(labels),
        np.unique(sources, return_inverse=True)[1],
        **vars(args),
    )
    model.settings["features"] = kind
    record_training(model, hashes)
    return model
