"""steg-design: covers in, the parameters of a cost model out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import refuse
from ..registry import CRITERIA, DESIGNED_MODELS, NEURAL_MODELS, SEARCHES
from .options import Parser, number

DESCRIPTION = """\
Learn the parameters of a cost model from covers, so that a feature set separates
them from their stegos as little as possible (Filler, Fridrich 2011). The models
neural and jneural are small networks, which are trained with PyTorch instead.

The output is JSON, for --params of steg-cost and steg-embed. All covers stay in memory,
and a few hundred small ones are enough."""

_SEARCH_OPTIONS = "delta features params criterion search validation evaluations time restarts"
_TRAINING_OPTIONS = "steps rounds device"


def parser() -> Parser:
    parser = Parser(
        "design",
        summary="learn a cost function from covers",
        description=DESCRIPTION,
        examples=[
            "steg-design -m diff3 --rate 0.5 covers/ > theta.json",
            "steg-design -m diff1 --rate 0.5 --search neldermead --trace trace.jsonl covers/",
        ],
        listing=DESIGNED_MODELS,
        sums_up=True,
    )
    parser.add_method(DESIGNED_MODELS, "the cost model", required=True)
    add = parser.add_argument
    positive, natural = number(int, 1), number(int, 0)
    add("--rate", type=number(float, 0), required=True, metavar="R", help="as for steg-embed")
    add("--delta", type=number(int, 1, 10), metavar="D", help="the largest modelled difference")
    add(
        "--features",
        metavar="SET",
        help="sets of steg-features, joined by + (default: spam, and ccpev for JPEGs)",
    )
    parser.add_params()
    add("--chroma", action="store_true", help="embed in all components of JPEGs, and look at all")
    add("--criterion", choices=CRITERIA, default="margin", help="to minimise (default: margin)")
    add("--search", choices=SEARCHES, default="probes", help="how (default: probes)")
    add("--images", type=positive, default=400, metavar="N", help="use N covers (default: 400)")
    add(
        "--validation",
        type=number(float, 0, 0.9),
        default=0.25,
        metavar="F",
        help="the share of their sources that only picks the result (default: 0.25)",
    )
    add(
        "--evaluations",
        type=positive,
        metavar="N",
        help="stop after N passes over the covers (default: 300, or with --time no limit)",
    )
    add("--time", type=number(float, 0), metavar="SECONDS", help="stop after searching so long")
    add(
        "--restarts", type=natural, default=0, metavar="N", help="share the budget with N more runs"
    )
    add("--start", metavar="FILE", help="begin at these parameters")
    add(
        "--checkpoint",
        metavar="FILE",
        help="keep the best parameters so far in FILE; resume from it with the same settings",
    )
    add("--trace", metavar="FILE", help="write the criterion at each step as JSON Lines")
    add("--seed", type=natural, default=0, metavar="N", help="of all random choices (default: 0)")
    add = parser.add_argument_group("neural and jneural").add_argument
    add("--steps", type=positive, default=4000, metavar="N", help="in each round (default: 4000)")
    add("--rounds", type=natural, default=0, metavar="N", help="against new detectors (default: 0)")
    add("--device", choices=("cpu", "cuda"), help="default: cuda when present")
    return parser


def run(args: Namespace) -> int:
    method = DESIGNED_MODELS[args.method]
    files = [path for path in (args.output or "-", args.checkpoint, args.trace) if path]
    rules = {
        "--rate must be above 0": args.rate == 0,
        f"{args.method} has no delta": args.delta and "delta" not in method.fixed,
        "--start sets the delta: leave out --delta": args.delta and args.start,
        "the output, --checkpoint and --trace need a file each": len(set(files)) < len(files),
    }
    is_neural, default_of = args.method in NEURAL_MODELS, parser().get_default
    for name in (_SEARCH_OPTIONS if is_neural else _TRAINING_OPTIONS).split():
        rules[f"--{name} is not for {args.method}"] = vars(args)[name] != default_of(name)
    has_no_round = is_neural and args.start and not args.rounds
    rules["--start takes the place of round 0: give --rounds"] = has_no_round
    refuse(rules)

    from ..pipeline.runner import Run
    from ..pipeline.tools.design import design
    from ..pipeline.tools.neural_design import train

    start = None if args.start == args.checkpoint else args.start
    with Run(args, also_reads=[start, args.params]) as job:
        # Opened first, so that a bad path does not waste a search.
        file = job.enter_context(job.outputs.open(args.output, binary=False, holds=".jsonl"))
        file.write(train(job) if is_neural else design(job))
    return 0
