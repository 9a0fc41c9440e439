"""The shipped detector of Steghide, OutGuess, Jsteg, F5 and nsF5: a small network in NumPy.

experiments/jpeg_screen.py trains it, and docs/attacks-jpeg.md holds its model card.
"""

from functools import cache
from pathlib import Path

import numpy as np

from ...checks import checked_coefficients
from ...dct import table_scale
from ...io.models import decode_model
from ...model import Model
from . import Finding, Inapplicable
from .jpeg_patches import check_planes, samples
from .jpeg_screen_counts import screen_counts
from .jpeg_screen_features import screen_features

MODEL_PATH = Path(__file__).with_name("jpeg_screen.model")

_SAMPLES = 12
_COARSEST = 2.05  # The scale of libjpeg's quality 25 is 2.
_LEAST_NONZERO = 200


def jpeg_screen(
    coefficients: list[np.ndarray], tables: list[np.ndarray], *, model: Model | None = None
) -> Finding:
    """Judge all planes of a JPEG with the shipped model, or another from the same recipe.

    The score is the log-odds of a stego, averaged over samples of a large image. The details name
    the likeliest tool, and give each tool's probability if the image is a stego.

    Args:
        coefficients: The plane (H, W) of each component, luminance first.
        tables: The (8, 8) quantisation steps of each.
        model: In place of the shipped one.

    >>> jpeg = stegotools.read_jpeg("photo.jpg")
    >>> score, rate, details = stegotools.jpeg_screen(jpeg.coefficients, jpeg.tables)
    """
    check_familiar(coefficients, tables)
    model = model or shipped_model()
    planes = [checked_coefficients(plane) for plane in coefficients]
    counts = [screen_counts(sample, tables) for sample in samples(planes, most=_SAMPLES)]
    odds = log_odds(model, np.stack(list(map(screen_features, counts))))
    typical = odds.mean(axis=0)
    shares = np.exp(typical - np.logaddexp.reduce(typical)).round(3)
    tools = dict(zip(model.settings["tools"], shares.tolist(), strict=True))
    score = np.logaddexp.reduce(odds, axis=1).mean()
    return Finding(float(score), None, {"tool": max(tools, key=tools.__getitem__), "tools": tools})


def check_familiar(coefficients: list[np.ndarray], tables: list[np.ndarray]) -> None:
    """Raise `Inapplicable` for a kind of image that the model was not trained on."""
    check_planes(coefficients, tables)
    if len(coefficients) not in (1, 3):
        raise Inapplicable(f"the image has {len(coefficients)} components, not grey or colour")
    luminance, table = coefficients[0], tables[0]
    dc = luminance[::8, ::8]
    # 8-bit samples keep the DC within 1024. Rounding and embedding add less than two steps.
    if (max(int(dc.max()), -int(dc.min())) - 2) * int(table[0, 0]) > 1536:
        raise Inapplicable("the samples have more than 8 bits")
    if table_scale(table) > _COARSEST:
        raise Inapplicable("the quantisation is coarser than at quality 25")
    if np.count_nonzero(luminance) - np.count_nonzero(dc) < _LEAST_NONZERO:
        raise Inapplicable(f"fewer than {_LEAST_NONZERO} AC coefficients are not zero")


def log_odds(model: Model, features: np.ndarray) -> np.ndarray:
    """Return each tool's log-odds against a clean image: (N, tools) from features (N, d).

    The model is a few networks of two hidden layers, stacked along the first axis, and averaged.
    """
    weights = model.arrays
    units = (features - weights["mean"]) / weights["scale"]
    for layer in "01":
        units = np.maximum(units @ weights[f"weights{layer}"] + weights[f"biases{layer}"], 0)
    return (units @ weights["weights2"] + weights["biases2"]).mean(axis=0, dtype=np.float64)


@cache
def shipped_model() -> Model:
    """Return the model in `MODEL_PATH`, widened from the half precision in which it is stored."""
    model = decode_model(MODEL_PATH.read_bytes())
    return model._replace(arrays={name: a.astype(np.float32) for name, a in model.arrays.items()})
