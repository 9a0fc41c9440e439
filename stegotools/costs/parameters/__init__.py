"""The stored form of a cost model's parameters. The shipped ones lie beside this file."""

import json
from functools import cache
from pkgutil import get_data
from typing import Any

import numpy as np

from ...errors import StegError
from ..learned import cost_model, model_for

FORMAT, VERSION = "stegotools-parameters", 1


def encode_parameters(model: str, theta: np.ndarray, design: dict[str, Any]) -> bytes:
    """Return one line of JSON. `design` says how the parameters were found, for people."""
    record: dict[str, Any] = {"format": FORMAT, "version": VERSION, "model": model}
    record |= {"delta": model_for(model, theta).delta, "design": design}
    return json.dumps(record | {"theta": theta.tolist()}, allow_nan=False).encode() + b"\n"


def decode_parameters(data: bytes) -> tuple[str, np.ndarray]:
    """Return the model's name and its checked theta."""
    try:
        record = json.loads(data, parse_int=float)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise StegError("not a file of parameters from steg-design")
    if record.get("version") != VERSION:
        raise StegError(f"this release reads only version {VERSION} of the parameters' format")
    model, values = record.get("model"), record.get("theta")
    if not isinstance(model, str) or not model.isprintable():
        raise StegError("the parameters name no model")
    if not isinstance(values, list) or not all(isinstance(value, float) for value in values):
        raise StegError("theta must be a list of numbers")
    theta = np.array(values)
    delta = model_for(model, theta).delta
    if record.get("delta") != delta:
        raise StegError(f"theta's {theta.size} values fit delta {delta}, not the file's")
    if delta and not np.square(theta.astype(np.float32)).any():
        raise StegError("theta makes every change free")
    return model, theta


@cache
def shipped(model: str) -> np.ndarray:
    """Return the parameters that come with a model."""
    cost_model(model)
    theta = decode_parameters(get_data(__name__, f"{model}.json") or b"")[1]
    theta.flags.writeable = False
    return theta
