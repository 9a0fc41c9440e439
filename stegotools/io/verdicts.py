"""Verdicts as JSON Lines, from steg-detect or from other programs."""

import json
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ..errors import StegError, about
from .json_text import decode_json

VERSION = 1
_MARK = "stegotools"  # The key that holds the version, and tells our lines from others'.
_IS_STEGO: dict[object, bool] = {"cover": False, "stego": True, 0: False, 1: True}


class Verdict(NamedTuple):
    name: str
    source: str
    variant: str | None
    sha256: str | None
    is_stego: bool | None  # The truth, if known.
    called_stego: bool | None  # At the detector's own threshold, if it has one.
    score: float
    in_training: bool
    error: str | None


def with_count(records: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Mark the records of one run, and give the last the count. A cut run has none."""
    held, count = None, 0
    try:
        for record in records:
            if held is not None:
                yield held
            held, count = record | {_MARK: VERSION}, count + 1
    except StegError:
        if held is not None:
            yield held
        raise
    if held is not None:
        yield held | {"count": count}


def decode_verdicts(data: bytes, origin: str) -> list[Verdict]:
    """Return the verdicts in a file. Those of steg-detect must add up to their counts."""
    verdicts = []
    counted = stated = 0
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise StegError("the text is UTF-16: save it as UTF-8")
    for number, line in enumerate(data.splitlines(), 1):
        if text := line.decode("utf-8-sig", "surrogateescape").strip():
            with about(f"line {number}"):
                record = _record(text)
                if not (_MARK in record and record.get("skipped")):
                    verdicts.append(_verdict(record, f"{origin}:{number}"))
                if _MARK in record:
                    counted += 1
                    stated += int(_number(record, "count")) if "count" in record else 0
    if not verdicts:
        raise StegError("there are no verdicts: did the tool before this one fail?")
    if counted != stated:
        raise StegError(
            f"the run is cut short or filtered: {counted} verdicts, but their count says {stated}"
        )
    return verdicts


def _record(text: str) -> dict[str, Any]:
    try:
        record = decode_json(text)
    except ValueError as error:
        raise StegError("not JSON, or cut short") from error
    if not isinstance(record, dict):
        raise StegError("not a JSON object: give one object a line")
    if record.get(_MARK, VERSION) != VERSION:
        raise StegError(f"verdict format {json.dumps(record[_MARK])} needs another release")
    return record


def _verdict(record: dict[str, Any], place: str) -> Verdict:
    def text(key: str) -> str | None:
        return None if record.get(key) is None else str(record[key])

    return Verdict(
        name=text("name") or place,
        source=text("source") or place,
        variant=text("variant"),
        sha256=text("sha256"),
        is_stego=_choice(record, "label", _IS_STEGO),
        called_stego=_choice(record, "verdict", _IS_STEGO | {"unknown": False}),
        score=math.nan if record.get("error") else _number(record, "score"),
        in_training=bool(record.get("in_training")),
        error=text("error") or None,
    )


def _choice(record: dict[str, Any], key: str, meanings: dict[object, bool]) -> bool | None:
    value = record.get(key)
    if isinstance(value, list | dict) or (value is not None and value not in meanings):
        raise StegError(f"the {key} is {json.dumps(value)}, not one of {json.dumps([*meanings])}")
    return meanings.get(value)


def _number(record: dict[str, Any], key: str) -> float:
    value = record.get(key)
    if not isinstance(value, int | float) or not abs(value) < 1e308:
        raise StegError(f'"{key}" is {json.dumps(value)}, not a finite number')
    return float(value)
