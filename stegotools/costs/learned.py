"""Costs from a model and its learned parameters, and the file that holds those."""

import json
from functools import cache, lru_cache
from typing import Any

import numpy as np

from ..checks import checked_coefficients, checked_pixels
from ..dct import table_row
from ..errors import StegError
from ..registry import COST_MODELS, NEURAL_MODELS
from ..threads import Overlapping, map_pieces, overlapping
from .covers import empty_costs
from .neural_network import networks_of
from .parametric import CostModel

FORMAT, VERSION = "stegotools-parameters", 1
MAX_DELTA = 10  # Here diff3 has 9,262 parameters.
MAX_THETA = 1e12  # The sums of squares must fit float32.
_STRIP_ELEMENTS = 1 << 20
_MARGIN = 16  # The rows that any model looks up and down.


def learned_costs(
    cover: np.ndarray,
    *,
    model: str,
    theta: np.ndarray | None = None,
    table: np.ndarray | None = None,
) -> np.ndarray:
    """Return the costs (2, *cover.shape) of pixels, or of JPEG coefficients with their table.

    Without `theta`, the model's shipped parameters are used.

    Filler, Fridrich: Design of adaptive steganographic schemes for digital images, SPIE 2011.

    Args:
        cover: Pixels (H, W[, C]), or a plane (H, W) of coefficients.
        model: A cost model of steg-design, such as "diff2".
        table: The (8, 8) quantisation steps, for coefficients.

    >>> cover = stegotools.read_pixels("cover.png").samples
    >>> stegotools.learned_costs(cover, model="diff2").shape
    (2, 96, 128)
    """
    if theta is None:
        theta = shipped(model)
    family = model_for(model, theta)
    cover = checked_cover(model, cover, table)
    costs = empty_costs(cover)
    height = max(8 * _MARGIN, _STRIP_ELEMENTS // cover[0].size // 8 * 8)

    def fill_strip(rows: Overlapping) -> None:
        costs[:, rows.own] = family.prepare(cover[rows.read], table)(theta)[:, rows.inner]

    strips = overlapping(len(cover), height, _MARGIN)
    map_pieces(fill_strip, strips, samples=cover.size, uses_blas=True)
    return costs


@lru_cache
def cost_model(name: str, delta: int | None = None) -> CostModel:
    """Return a model by name, with the paper's delta or another."""
    if name not in COST_MODELS:
        raise StegError(f"{name} is not a cost model: choose from {', '.join(COST_MODELS)}")
    method = COST_MODELS[name]
    if delta is None:
        return method()
    if "delta" not in method.fixed:
        raise StegError(f"{name} has no delta")
    if not 1 <= delta <= MAX_DELTA:
        raise StegError(f"delta must be from 1 to {MAX_DELTA}, not {delta}")
    return method.given(delta=delta)()


def model_for(name: str, theta: np.ndarray) -> CostModel:
    """Check parameters, and return their model. Their number tells its delta."""
    usual = cost_model(name)
    if np.ndim(theta) != 1 or not (np.abs(theta) <= MAX_THETA).all():
        raise StegError(f"theta must be a list of finite numbers, none beyond {MAX_THETA:g}")
    for delta in (None, *range(1, MAX_DELTA + 1 if usual.delta else 0)):
        if (model := cost_model(name, delta)).size == len(theta):
            return model
    hint = f" (at delta {usual.delta})" if usual.delta else ""
    raise StegError(f"theta has {len(theta)} values, but {name} takes {usual.size}{hint}")


def checked_cover(name: str, cover: np.ndarray, table: np.ndarray | None) -> np.ndarray:
    """Return a cover of the model's kind in the layout that kernels read."""
    if COST_MODELS[name].takes == "pixel":
        return checked_pixels(cover)
    table_row(np.asarray(table), 8)
    return checked_coefficients(cover)


def checked_delta(model: str, theta: np.ndarray) -> int | None:
    """Check the parameters of any model of steg-design, and return their delta if it has one."""
    if model not in NEURAL_MODELS:
        return model_for(model, theta).delta
    networks_of(model, theta)
    return None


def encode_parameters(model: str, theta: np.ndarray, design: dict[str, Any]) -> bytes:
    """Return one line of JSON. `design` says how the parameters were found, for people."""
    record: dict[str, Any] = {"format": FORMAT, "version": VERSION, "model": model}
    record |= {"delta": checked_delta(model, theta), "design": design}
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
    delta = checked_delta(model, theta)
    if record.get("delta") != delta:
        raise StegError(f"theta's {theta.size} values fit delta {delta}, not the file's")
    if delta and not np.square(theta.astype(np.float32)).any():
        raise StegError("theta makes every change free")
    return model, theta


@cache
def shipped(model: str) -> np.ndarray:
    """Return the parameters that come with a model."""
    from pkgutil import get_data

    if model not in NEURAL_MODELS:
        cost_model(model)
    theta = decode_parameters(get_data(f"{__package__}.parameters", f"{model}.json") or b"")[1]
    theta.flags.writeable = False
    return theta
