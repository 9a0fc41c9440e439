"""steg-detect: images or features in, verdicts out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import refuse
from ..registry import ATTACKS, DEFAULT_FALSE_ALARM
from .options import Parser, number

FLAGGED = 3

DESCRIPTION = """\
Look for hidden data in each input, and write one record for each file.

With no options, each image's structure and bits are searched for payloads, and every test that
fits it is run. The verdict aims at 1% false alarms on clean photographs. It is stego, cover (no
alarm) or unknown (the tests cannot judge the file), always with a reason. steg-carve writes out
what was found. Files are known by their content, and only read; zip, Office, PDF and tar files
are opened.

With --model, a detector from steg-train judges images or their features, each one alone.
A higher score means stego, and the threshold is 0. Pipe labelled verdicts into steg-score."""


def parser() -> Parser:
    parser = Parser(
        "detect",
        summary="look for hidden data in images",
        description=DESCRIPTION,
        examples=[
            "steg-detect covers/ -o report.csv",
            "steg-detect evidence/ -o report.html",
            "steg-detect -m spa cover.png",
            "steg-detect --model spam.model --subset test pairs.tar > verdicts.jsonl",
        ],
        listing=ATTACKS,
        sums_up=True,
    )
    parser.add_method(ATTACKS, "run this test alone; with --model, your own network")
    add = parser.add_argument
    add(
        "--quick",
        action="store_true",
        help="leave out the slow tests, which look for adaptive embedding and LSB matching",
    )
    add("--model", metavar="FILE", help="judge with a model from steg-train")
    add("--features", metavar="SET", help="the model's features again, if they name your own code")
    parser.add_params()
    add(
        "--false-alarm",
        type=number(float, 1e-5, 0.5),
        metavar="F",
        help=f"the share of clean images that may be called stego (default: {DEFAULT_FALSE_ALARM})",
    )
    add(
        "--calibrate",
        action="append",
        metavar="INPUT",
        help="set the threshold from these clean images; 1%% needs 99 of a kind",
    )
    add(
        "--format",
        choices=("jsonl", "csv", "html", "table"),
        help="default: a table on a terminal, csv or html if -o has that suffix, else jsonl",
    )
    add(
        "--fail-on-stego",
        action="store_true",
        help=f"exit with {FLAGGED} if a verdict is stego, else with 1 if a file was not examined",
    )
    add("--device", choices=("cpu", "cuda"), help="for a network (default: cuda when present)")
    return parser


def run(args: Namespace) -> int:
    rules = {
        "give either --model or -m": args.model and args.method in ATTACKS,
        "--quick chooses among the default tests": args.quick and (args.model or args.method),
        "a model meets a --false-alarm only with clean images: add --calibrate": (
            args.model and args.false_alarm and not args.calibrate
        ),
    } | {
        f"--{name} applies to a --model": vars(args)[name] and not args.model
        for name in ("device", "features", "params")
    }
    refuse(rules)

    from ..pipeline.reports import write_report
    from ..pipeline.tools.detect import Case

    with Case(args) as case:
        write_report(case)
        case.warn_of_training()
        status = case.status()
        if args.fail_on_stego and case.verdicts["stego"]:
            return FLAGGED
        return 1 if case.unexamined else status
