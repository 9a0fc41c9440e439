"""steg-cost: images in, the cost of changing each element out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import refuse
from ..registry import COSTS
from .options import TYPE_CHECKING, Parser, number

if TYPE_CHECKING:
    from ..pipeline.items import Item

DESCRIPTION = """\
Compute what it costs to change each sample or JPEG coefficient by +1 and by -1.

One image gives an NPY file: float32 of shape (2, H, W[, C]), +1 first, inf where
forbidden. Several images give a stream of images with their costs, for steg-embed."""


def parser() -> Parser:
    parser = Parser(
        "cost",
        summary="compute the embedding costs of images",
        description=DESCRIPTION,
        examples=[
            "steg-cost -m wow cover.png > costs.npy",
            "steg-cost --picture --rate 0.4 cover.png > changes.png",
            "steg-cost -m suniward covers/ | steg-embed --rate 0.4 -o stegos/",
        ],
        listing=COSTS,
        resumes=True,
    )
    parser.add_method(COSTS, "default: hill, and juniward for JPEGs")
    parser.add_params("-m")
    add = parser.add_argument
    add("--rate", type=number(float, 0), metavar="R", help="for --picture, and costs such as mipod")
    add("--chroma", action="store_true", help="cover a JPEG's chroma too, and write an NPZ")
    add("--picture", action="store_true", help="draw the change probabilities at --rate as a PNG")
    return parser


def run(args: Namespace) -> int:
    refuse(
        {
            "--picture needs --rate": args.picture and args.rate is None,
            "--picture draws a JPEG's luminance only: leave out --chroma": (
                args.picture and args.chroma
            ),
        }
    )

    from ..history import Step
    from ..io.images import decode_image
    from ..operations.carrier import Carrier
    from ..operations.cost import check_rate, cost_for, draw_changes
    from ..pipeline.items import Member
    from ..pipeline.parameters import read_learned
    from ..pipeline.runner import Run

    def compute(item: Item) -> list[Item]:
        image = decode_image(item.data("image"))
        cost = cost_for(image, chosen, args.rate)
        step: Step = {"tool": "steg-cost", "method": cost.name}
        if "rate" in cost.options:
            step["rate"] = args.rate
        if cost.params:
            step["params"] = cost.params
        if args.picture:
            picture = Member.of(draw_changes(image, args.rate, cost))
            return [item.after(step, picture=picture, costs=None)]
        carrier = Carrier(image, chroma=args.chroma)
        # The costs are passed straight on, so that their memory is freed once they are encoded.
        return [
            item.after(step, costs=Member.of(carrier.encode_costs(carrier.costs(cost, args.rate))))
        ]

    with Run(args, also_reads=[args.params]) as job:
        chosen = read_learned(args.params, args.method) or (args.method and COSTS.find(args.method))
        if chosen:
            check_rate(chosen, args.rate)
        job.produce(compute, "picture" if args.picture else "costs", methods=[chosen])
        return job.status()
