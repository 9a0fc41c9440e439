"""JSON from files, as values that are safe to print, compare and hand to a worker."""

import json
from typing import Any

_DEEPEST = 32


def decode_json(text: str | bytes) -> Any:
    """Return the value, or raise ValueError. An integer of hundreds of digits becomes a float."""
    try:
        value = json.loads(text, parse_int=lambda n: int(n) if len(n) < 300 else float(n))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    _check_depth(value, _DEEPEST)
    return value


def _check_depth(value: object, room: int) -> None:
    if isinstance(value, dict | list):
        if not room:
            raise ValueError("nested too deeply")
        for part in value.values() if isinstance(value, dict) else value:
            _check_depth(part, room - 1)
