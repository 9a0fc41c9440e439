"""steg-score: labelled verdicts in, error rates out."""

from __future__ import annotations

from argparse import Namespace

from ..errors import StegError, UsageError, about
from .options import TYPE_CHECKING, Parser, number

if TYPE_CHECKING:
    from typing import Any

    from ..io.items import Item
    from ..io.verdicts import Verdict
    from .runner import Run

DESCRIPTION = """\
Measure a detector from its verdicts, and write one JSON object (--list names its fields).

The input is JSON Lines from steg-detect, or from any program that writes a "label"
("cover" or "stego", 0 or 1) and a "score" (higher means stego). Runs that are cut short,
hold failed items or judge training images are refused, since each would bias the result.

A stream of labelled features instead gives the two criteria of steg-design."""

FIELDS = {
    "pe": "P_E, the least mean of false alarms and missed detections over all thresholds",
    "pe_ci": "its 95% interval, by a bootstrap over sources",
    "error_at_threshold": "the same mean at the detector's own verdicts",
    "auc": "the area under the ROC curve",
    "md5": "missed detections at 5% false alarms",
    "md1": "missed detections at 1% false alarms",
    "covers": "the number of distinct covers",
    "stegos": "the number of stegos",
    "skipped": "the number of failed items that --skip-errors left out",
    "margin": "of features: L2R_L2LOSS, at most 0; lower means harder to detect",
    "mmd": "of features: the squared maximum mean discrepancy; lower means harder to detect",
    "variants": "the same figures for each method and rate",
}


def parser() -> Parser:
    parser = Parser(
        "score",
        summary="measure the error rates of a detector",
        description=DESCRIPTION,
        examples=[
            "steg-detect --model spam.model --subset test pairs.tar | steg-score",
            "steg-score --plot roc.png verdicts.jsonl",
            "steg-score pairs.tar",
        ],
        listing=FIELDS,
        local="scoring has no work for a cluster: leave out --scheduler",
        sums_up=True,
    )
    add = parser.add_argument
    add("--plot", metavar="FILE", help="draw the ROC curves as PNG, PDF or SVG")
    add("--skip-errors", action="store_true", help="score although some items failed")
    add("--allow-training", action="store_true", help="score verdicts on training images too")
    add("--seed", type=number(int, 0), default=0, metavar="N", help="bootstrap seed (default: 0)")
    return parser


def run(args: Namespace) -> int:
    from .runner import Run

    with Run(args, suffixes=frozenset({".jsonl", ".json", ".ndjson"})) as job:
        verdicts, features = _read(job)
        if features:
            if verdicts or args.plot:
                raise UsageError("features go neither with verdicts nor with --plot")
            from .separation import separation

            job.write_lines([separation(job.items(features), skip_errors=args.skip_errors)])
            return 0
        usable = _usable(verdicts, args)
        names = sorted({v.variant for v in usable if v.is_stego and v.variant})
        variants = {
            name: [v for v in usable if not v.is_stego or v.variant == name] for name in names
        }
        report = _measure(usable, args.seed)
        report["variants"] = {
            name: dict(report) if len(part) == len(usable) else _measure(part, args.seed)
            for name, part in variants.items()
        }
        report["skipped"] = sum(v.error is not None for v in verdicts)
        if args.plot:
            from .plots import draw_roc

            with about(args.plot):
                picture = draw_roc(variants or {"all stegos": usable}, args.plot)
            with job.outputs.open(args.plot) as file:
                file.write(picture)
        job.write_lines([report])
    return 0


def _read(job: Run) -> tuple[list[Verdict], list[Item]]:
    """Return the chosen verdicts, and the items of any streams."""
    from io import BytesIO

    from ..io.inputs import display_name, read_input
    from ..io.signatures import HEAD_BYTES, is_tar
    from ..io.streams import read_stream
    from ..io.verdicts import decode_verdicts

    default = {None: None, "cover": False, "stego": True}[job.args.label]
    verdicts: list[Verdict] = []
    items: list[Item] = []
    for entry in job.inputs.entries:
        data, name = read_input(entry.path), display_name(entry.path)
        with about(name):
            file = BytesIO(data)
            if is_tar(head := file.read(HEAD_BYTES)):
                items += read_stream(head, file, frozenset({".npy"}))
            else:
                verdicts += decode_verdicts(data, name)
    return [
        verdict._replace(is_stego=default) if verdict.is_stego is None else verdict
        for verdict in verdicts
        if job.takes(verdict.source)
    ], items


def _usable(verdicts: list[Verdict], args: Namespace) -> list[Verdict]:
    """Return the verdicts to count, each image once."""
    distinct: dict[object, Verdict] = {}
    for place, verdict in enumerate(verdicts):
        with about(verdict.name):
            if verdict.error is not None:
                if args.skip_errors:
                    continue
                raise StegError(f"failed ({verdict.error}); --skip-errors leaves such items out")
            if verdict.is_stego is None:
                raise StegError("no label: give steg-detect labelled input, or --label")
            if verdict.in_training and not args.allow_training:
                raise StegError("the model was trained on it: use --subset, or --allow-training")
        distinct[verdict._replace(name="") if verdict.sha256 else place] = verdict
    return list(distinct.values())


def _measure(verdicts: list[Verdict], seed: int) -> dict[str, Any]:
    import numpy as np

    from ..metrics import evaluate

    labels = np.array([verdict.is_stego for verdict in verdicts], bool)
    scores = np.array([verdict.score for verdict in verdicts])
    sources = np.unique([verdict.source for verdict in verdicts], return_inverse=True)[1]
    report = evaluate(scores, labels, sources, seed=seed)
    calls = [verdict.called_stego for verdict in verdicts]
    wrong = np.array(calls, bool) != labels
    error = float(wrong[labels].mean() + wrong[~labels].mean()) / 2
    return report | {"error_at_threshold": None if None in calls else error}
