"""The pixels that the spatial feature sets accept."""

import numpy as np

from ..errors import StegError

_TYPES = (np.uint8, np.uint16, np.float32, np.float64)


def checked(pixels: np.ndarray, name: str, *, least: int) -> np.ndarray:
    """Return (H, W) or (H, W, C) pixels as (H, W, C), if feature set `name` can take them."""
    if pixels.dtype.type not in _TYPES:
        raise StegError(f"{name} needs uint8, uint16 or float pixels, not {pixels.dtype}")
    if pixels.ndim not in (2, 3) or min(pixels.shape[:2]) < least or not pixels.size:
        raise StegError(
            f"{name} needs an image of at least {least}x{least} pixels, not shape {pixels.shape}"
        )
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise StegError("the pixels hold NaN or infinite values")
    return np.atleast_3d(pixels)
