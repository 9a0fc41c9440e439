"""steg-features: images in, feature vectors out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import UsageError
from ..registry import FEATURES
from .feature_sets import canonical
from .options import TYPE_CHECKING, Parser, number, summaries

if TYPE_CHECKING:
    from ..io.items import Item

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
        resumes=True,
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
        if args.scheduler or args.resume:
            raise UsageError("--submodels reads no images: leave out --scheduler and --resume")
        return _list_submodels(args)
    settings = [str(value) for value in (args.cost, args.rate, args.crop) if value is not None]
    word = canonical(":".join([args.method, *settings]))

    from ..io.outputs import is_folder
    from ..io.signatures import suffix_of_name
    from .runner import Run
    from .tasks import ahead
    from .vectors import with_features, write_matrix

    def compute(item: Item) -> list[Item]:
        return [with_features(item, word)]

    with Run(args) as job:
        _, items = ahead(job.items(), 1)  # Now the kind of input is known.
        names_matrix = suffix_of_name(args.output or "") == ".npy" and not is_folder(args.output)
        if job.gives_stream and names_matrix:
            write_matrix(job, job.map(compute, items))
        else:
            job.produce(compute, "features", items)
        return job.status()


def _list_submodels(args: Namespace) -> int:
    from ..io.outputs import Outputs
    from .runner import write_line

    name, method = args.method, FEATURES[args.method]
    is_shared = sum(other.module == method.module for other in FEATURES.values()) > 1
    submodels = method.load("submodels")(*([name] if is_shared else []))
    with Outputs((), clobber=not args.no_clobber).open(args.output, binary=False) as file:
        for submodel, columns in submodels.items():
            write_line(file, {"submodel": submodel, "start": columns.start, "stop": columns.stop})
    return 0
