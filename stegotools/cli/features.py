"""steg-features: images in, feature vectors out."""

from __future__ import annotations

from argparse import Namespace

from ..registry import FEATURES
from .options import Parser, summaries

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
            "steg-features -m spam covers/ -o matrix.npy",
            "steg-embed --rate 0.4 --pairs covers/ | steg-features -m spam > pairs.tar",
        ],
        listing=summaries(FEATURES),
    )
    parser.add_method(FEATURES, "the feature set", required=True)
    return parser


def run(args: Namespace) -> int:
    from itertools import chain, islice

    from ..io.signatures import suffix_of_name
    from .runner import Run
    from .vectors import with_features, write_matrix

    with Run(args) as job:
        results = job.map(lambda item: [with_features(item, args.method)])
        results = chain(list(islice(results, 1)), results)  # Now the kind of input is known.
        if job.gives_stream and suffix_of_name(args.output or "") == ".npy":
            write_matrix(job, results)
        else:
            job.write(results, "features")
        return job.status()
