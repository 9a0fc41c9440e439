"""The records of steg-detect as JSON Lines, as CSV, as a table for a terminal, or as a page."""

import csv
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain

from ..io.signatures import suffix_of_name
from ..io.verdicts import with_count
from ..registry import ATTACKS, default_attacks
from ..triage.records import FindingRecord
from .outputs import name_of_stdout
from .terminal import printable
from .tools.detect import Case, Record

_FIRST = ("name", "sha256", "verdict", "reason", "score")
_LAST = (
    "label",
    "in_training",
    "false_alarm",
    "calibration_images",
    "tool_version",
    "model_sha256",
    "source",
    "variant",
    "content",
    "duplicate",
    "error",
    "skipped",
)
# Of the strongest finding, by their names in it.
_FINDING = ("level", "type", "size", "program", "where", "preview", "remark", "sha256")
_MOST_FURTHER = 64  # Keeps a cell within the 32,767 letters that Excel allows.
_BY_SUFFIX = {".csv": "csv", ".html": "html", ".htm": "html"}
_WIDEST_NAME = 48
# Where a spreadsheet would see a formula, also if it splits at semicolons, or a number or date.
_NO_TEXT = re.compile(r"""(^|;)(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20]|'|[\d\s.,:/%eE-]+$)""")


def write_report(case: Case) -> None:
    args = case.args
    named = _BY_SUFFIX.get(suffix_of_name(args.output or name_of_stdout()), "jsonl")
    chosen = args.format or ("table" if case.on_terminal else named)
    if chosen == "html":
        from .page.report import page_of

        with case.outputs.open(args.output, binary=False, holds=".html") as file:
            file.writelines(piece.encode() for piece in page_of(case))
        return
    records = case.records()
    if chosen == "jsonl":
        case.write_lines(with_count(records))
        return
    lines, suffix = (_csv, ".csv") if chosen == "csv" else (_table, ".txt")
    with case.outputs.open(args.output, binary=False, holds=suffix) as file:
        for line in lines(case, records):
            file.write(line.encode())
            file.flush()


def _measure(record: Record, test: str, field: str) -> object:
    reading = record.get("tests", {}).get(test)
    return reading.get(field) if reading else None


def _csv(case: Case, records: Iterable[Record]) -> Iterator[str]:
    args = case.args
    usual = list(default_attacks())
    tests = [] if args.model else [ATTACKS.find(args.method).name] if args.method else usual
    measures = [(test, field) for test in tests for field in ("score", "rate")]
    header: list[object] = [*_FIRST, *map("_".join, measures), *_LAST]
    header += [*(f"finding_{field}" for field in _FINDING), "further_findings", "unexamined"]
    rows = (
        [
            *map(record.get, _FIRST),
            *(_measure(record, test, field) for test, field in measures),
            *map(record.get, _LAST),
            *_finding_cells(record["findings"]),
            " | ".join(record["unexamined"][:_MOST_FURTHER]),
        ]
        for record in records
    )
    for row in chain([header], rows):
        line = StringIO()
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, row))
        yield line.getvalue()


def _finding_cells(findings: list[FindingRecord]) -> list[object]:
    """Return the fields of the strongest finding, and one cell for the rest."""
    # Of the ordinary parts, only texts and whole files are worth a cell.
    shown = [found for found in findings if found["level"] != "note" or found["sha256"]]
    further = [*map(_in_full, shown[1 : 1 + _MOST_FURTHER])]
    if (more := len(shown) - 1 - _MOST_FURTHER) > 0:
        further.append(f"and {more:,} more")
    return [*(shown[0].get(field) if shown else None for field in _FINDING), " | ".join(further)]


def _in_full(found: FindingRecord) -> str:
    size = f", {found['size']} bytes" if found["size"] else ""
    program = f", likely from {found['program']}" if found["program"] else ""
    preview = f": {found['preview']}" if found["preview"] else ""
    return f"{found['level']}: {found['type']}{size}{program} ({found['where']}){preview}"


def _cell(value: object) -> object:
    return _NO_TEXT.sub(r"\1'", printable(value)) if isinstance(value, str) else value


def _table(case: Case, records: Iterable[Record]) -> Iterator[str]:
    lengths = [len(entry.path) for entry in case.inputs.entries]
    width = min(_WIDEST_NAME, max([4, *lengths]))
    yield f"{'verdict':8}{'score':>6}  {'file':{width}}  reason\n"
    for record in records:
        verdict = "skipped" if record.get("skipped") else record["verdict"]
        score = "" if verdict in ("unknown", "skipped") else f"{record['score']:+.1f}"
        name, reason = printable(record["name"]), printable(record["reason"])
        yield f"{verdict:8}{score:>6}  {name:{width}}  {reason}\n"
    counts = (f"{case.verdicts[name]} {name}" for name in ("stego", "cover", "unknown", "skipped"))
    yield f"\n{', '.join(counts)}\n"
