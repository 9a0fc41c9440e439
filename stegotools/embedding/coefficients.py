"""Which coefficients of a JPEG plane can carry data. A plane has its 8x8 blocks in place."""

import numpy as np

from ..errors import StegError


def nonzero_ac_mask(coefficients: np.ndarray) -> np.ndarray:
    """Return True at every AC coefficient that is not zero, for a plane of shape (8a, 8b)."""
    shape = coefficients.shape
    if coefficients.dtype.kind != "i" or len(shape) != 2 or shape[0] % 8 or shape[1] % 8:
        raise StegError(
            "JPEG coefficients are a plane of signed integers in 8x8 blocks, "
            f"not {coefficients.dtype} of shape {shape}"
        )
    mask = coefficients != 0
    mask[::8, ::8] = False
    return mask


def nonzero_ac(coefficients: np.ndarray) -> int:
    """Return the number of non-zero AC coefficients, to which JPEG rates refer."""
    return int(np.count_nonzero(nonzero_ac_mask(coefficients)))
