"""J-MiPOD: MiPOD's Gaussian model of the pixels' noise, carried over to DCT coefficients."""

import math
from functools import partial

import numpy as np

from ..checks import checked_coefficients
from ..dct import BASIS, block_rows, decompress, table_row, transform_blocks
from ..embedding.coefficients import nonzero_ac
from ..errors import StegError
from . import mipod
from .covers import empty_costs, finish
from .tiles import Scratch, map_tiles

_LEAST_VARIANCE = 1e-5  # In squared quantisation steps.


def jmipod(
    coefficients: np.ndarray, *, table: np.ndarray, rate: float, alaska: bool = False
) -> np.ndarray:
    """Return the J-MiPOD costs (2, H, W) of int16 coefficients (H, W) with an (8, 8) table.

    As with `mipod`, the costs give the scheme's change probabilities at the same rate only.

    Cogranne, Giboulot, Bas: Efficient steganography in JPEG images by minimizing performance of
    optimal detector, IEEE Transactions on Information Forensics and Security 2022.

    Args:
        coefficients: A plane (H, W) of quantised coefficients, with the 8x8 blocks in place.
        table: Its (8, 8) quantisation steps.
        rate: The payload in bits per non-zero AC coefficient.
        alaska: Whether to take the variant that fits the stegos of ALASKA2, which are older than
            the paper: variances from 9x9 pixels instead of 3x3, and no smoothing over blocks.

    >>> jpeg = stegotools.read_jpeg("photo.jpg")
    >>> stegotools.jmipod(jpeg.coefficients[0], table=jpeg.tables[0], rate=0.4).shape
    (2, 120, 168)
    """
    coefficients = checked_coefficients(coefficients)
    if not 0 <= rate < math.inf:
        raise StegError(f"J-MiPOD needs a rate of 0 or more, not {rate}")
    costs = empty_costs(coefficients)
    first, second = costs
    mipod.wiener_residual(decompress(coefficients, table), second, first)
    reach = 4 if alaska else 1
    map_tiles(partial(_pixel_variances, 2 * reach + 1), second, [first], margin=(reach, reach))
    # The pixels' noise is independent, so its variances add with the squares of the DCT's weights.
    variances = transform_blocks(first, BASIS**2)
    block_rows(variances)[:] /= table_row(table, first.shape[1], np.float32) ** 2
    np.square(variances.clip(_LEAST_VARIANCE, np.inf, out=first), out=first)
    if alaska:
        np.reciprocal(first, out=second)
    else:
        _smooth(np.reciprocal(first, out=first), second)
    share = rate * nonzero_ac(coefficients) / coefficients.size
    mipod.solve(coefficients, second, share, first)
    return finish(coefficients, costs, cap=mipod.CAP)


def _pixel_variances(block: int, tile: np.ndarray, scratch: Scratch) -> list[np.ndarray]:
    energy, freedom = mipod.unexplained_energy(tile, block, scratch)
    return [np.divide(energy, freedom, out=energy)]


def _smooth(information: np.ndarray, out: np.ndarray) -> None:
    """Add up each mode over 3x3 blocks, with the weights [1 3 1; 3 4 3; 1 3 1]."""
    rows = block_rows(information)
    for row, line in enumerate(block_rows(out)):
        own, around = rows[row], rows[max(row - 1, 0)] + rows[min(row + 1, len(rows) - 1)]
        sides = 3 * own + around
        padded = np.hstack([sides[:, :8], sides, sides[:, -8:]])
        line[:] = 4 * own + 3 * around + padded[:, :-16] + padded[:, 16:]
