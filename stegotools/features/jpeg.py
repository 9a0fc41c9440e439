"""What the feature sets of JPEG coefficients have in common."""

import numpy as np

from ..dct import block_rows
from ..errors import StegError


def checked_plane(coefficients: np.ndarray, name: str, *, side: int) -> np.ndarray:
    """Return a plane of at least `side` rows and columns as contiguous int16, or refuse it."""
    if coefficients.dtype.kind != "i":
        raise StegError(f"{name} needs signed integer coefficients, not {coefficients.dtype}")
    block_rows(coefficients)
    if min(coefficients.shape) < side:
        raise StegError(f"{name} needs an image of at least {side // 8}x{side // 8} blocks of 8x8")
    plane = np.ascontiguousarray(coefficients, np.int16)
    if coefficients.dtype != np.int16 and not np.array_equal(plane, coefficients):
        raise StegError("the coefficients are beyond what a JPEG can hold")
    return plane


def columns(sizes: dict[str, int]) -> dict[str, range]:
    """Lay submodels of the given sizes end to end."""
    ends = np.cumsum(list(sizes.values())).tolist()
    return {name: range(end - sizes[name], end) for name, end in zip(sizes, ends, strict=True)}
