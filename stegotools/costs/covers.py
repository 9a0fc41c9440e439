"""What every cost function does before and after its own work: checks, channels, wet elements."""

from collections.abc import Iterator

import numpy as np

from ..dct import block_rows
from ..errors import StegError
from ..kernels import filters

MAX_COEFFICIENT = 1023  # The largest magnitude that baseline JPEG can code.
JPEG_CAP = 1e13


def checked_pixels(cover: np.ndarray) -> np.ndarray:
    """Return a pixel cover in the layout that kernels read."""
    if cover.dtype.kind != "u" or cover.itemsize > 2:
        raise StegError(f"a pixel cover holds uint8 or uint16, not {cover.dtype}")
    if cover.ndim not in (2, 3) or cover.size == 0:
        raise StegError(f"a pixel cover has shape (H, W) or (H, W, C), not {cover.shape}")
    return np.require(cover, f"u{cover.itemsize}", ["C", "A"])


def checked_coefficients(coefficients: np.ndarray) -> np.ndarray:
    """Return a plane of quantised coefficients in the layout that kernels read."""
    if coefficients.dtype.kind != "i" or coefficients.itemsize != 2:
        raise StegError(f"quantised coefficients are int16, not {coefficients.dtype}")
    block_rows(coefficients)
    return np.require(coefficients, "i2", ["C", "A"])


def check_sigma(sigma: float) -> None:
    """Refuse a stabilising constant whose reciprocal float32 cannot sum."""
    if not 1e-30 <= sigma <= 1e30:
        raise StegError(f"sigma must lie between 1e-30 and 1e30, not {sigma}")


def empty_costs(cover: np.ndarray) -> np.ndarray:
    return np.empty((2, *cover.shape), np.float32)


def channels(image: np.ndarray) -> Iterator[np.ndarray]:
    """Iterate over views (H, W) of an array (H, W) or (H, W, C)."""
    return iter(np.atleast_3d(image).transpose(2, 0, 1))


def finish(
    cover: np.ndarray, costs: np.ndarray, *, cap: float, symmetric: bool = True
) -> np.ndarray:
    """Cap the costs of a checked cover, in place, and forbid changes that leave its range.

    If `symmetric`, only costs[0] has been filled, and it holds for both directions.
    """
    signed = cover.dtype.kind == "i"
    highest = MAX_COEFFICIENT if signed else np.iinfo(cover.dtype).max
    lowest = -MAX_COEFFICIENT if signed else 0
    plus, minus = costs.reshape(2, -1)
    flat = cover.reshape(-1)
    filters.limit(plus if symmetric else minus, flat, lowest + 1, highest + 1, cap, minus)
    filters.limit(plus, flat, lowest - 1, highest - 1, cap, plus)
    return costs
