"""steg-features: images in, feature vectors out."""

from __future__ import annotations

from argparse import Namespace

from ..registry import FEATURES
from .feature_sets import canonical
from .options import Parser, number, summaries

DESCRIPTION = """\
Compute a steganalysis feature vector for each image.

One image gives an NPY file with one float32 vector. Several images give a stream,
for steg-train and steg-detect, or with -o FILE.npy one matrix with a row for each."""


def parser() -> Parser:
    parser = Parser(
        "features",
        summary="compute steganalysis features of images",
        description=DESCRIPTION,
        examples=[
            "steg-features -m spam cover.png > features.npy",
            "steg-features -m maxsrmd2 --cost hill --rate 0.4 covers/ -o matrix.npy",
            "steg-embed --rate 0.4 --pairs covers/ | steg-features -m spam > pairs.tar",
        ],
        listing=summaries(FEATURES),
    )
    parser.add_method(FEATURES, "the feature set", required=True)
    add = parser.add_argument
    add(
        "--cost",
        metavar="NAME",
        help="for maxsrmd2: the pixel cost that the sender is taken to use",
    )
    add("--rate", type=number(float, 0), metavar="R", help="for maxsrmd2: the sender's rate")
    add("--crop", metavar="RxC", help="for ccpev and cdf: the calibration crop (default: 4x4)")
    add("--submodels", action="store_true", help="list the set's parts and columns as JSON Lines")
    return parser


def run(args: Namespace) -> int:
    if args.submodels:
        return _list_submodels(args.method, args.output)
    settings = [str(value) for value in (args.cost, args.rate, args.crop) if value is not None]
    word = canonical(":".join([args.method, *settings]))

    from ..io.signatures import suffix_of_name
    from .runner import Run, ahead
    from .vectors import with_features, write_matrix

    with Run(args) as job:
        results = job.map(lambda item: [with_features(item, word)])
        _, results = ahead(results, 1)  # Now the kind of input is known.
        if job.gives_stream and suffix_of_name(args.output or "") == ".npy":
            write_matrix(job, results)
        else:
            job.write(results, "features")
        return job.status()


def _list_submodels(name: str, output: str | None) -> int:
    from ..io.outputs import Outputs
    from .runner import write_line

    method = FEATURES[name]
    is_shared = sum(other.module == method.module for other in FEATURES.values()) > 1
    submodels = method.load("submodels")(*([name] if is_shared else []))
    with Outputs(()).open(output, binary=False) as file:
        for submodel, columns in submodels.items():
            write_line(file, {"submodel": submodel, "start": columns.start, "stop": columns.stop})
    return 0
