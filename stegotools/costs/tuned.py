"""J-UNIWARD times learned factors, which depend on the frequency and on the change's direction."""

import numpy as np

from ..dct import block_dct, decompress
from .covers import finish
from .interblock import BANDS, TRANSPOSED_ALIKE, modes
from .juniward import juniward
from .parametric import CAP, SIGNS, CostModel, Pricing, Terms, indicators

_PULLS = (-0.3, -0.1, -0.03, 0.03, 0.1, 0.3)  # In quantisation steps.
_COUNTS = (1, 2, 4, 7, 12, 20)
_LEVELS = np.arange(-3, 4)
# Each context's parameter (band and level, change). The first two change sign with the change.
_SIGNED = (7 * np.arange(4)[:, None, None] + 3 + np.outer(_LEVELS, SIGNS)).reshape(28, 2)
_UNSIGNED = np.arange(64).repeat(2).reshape(64, 2)
_PLACES = np.stack(
    [_UNSIGNED]
    + [
        np.resize(64 + 28 * k + p, (64, 2))
        for k, p in enumerate([_SIGNED, _SIGNED, _UNSIGNED[:28]])
    ]
)


class Tuned(CostModel):
    """Theta holds 64 modes, then (3 contexts, 4 bands, 7 levels). Four squares multiply each cost.

    The contexts are the coefficient's value and the pull that blurring the image has on it, both
    times the change, and the number of non-zero AC coefficients in its block.
    """

    size = 64 + 3 * 28

    def prepare(self, cover: np.ndarray, table: np.ndarray | None) -> Pricing:
        assert table is not None
        base = juniward(cover, table=table)
        mode = modes(cover.shape)
        blocks = len(cover) // 8, cover.shape[1] // 8
        pull = block_dct(_blur_step(decompress(cover, table, np.float64))) / np.tile(table, blocks)
        counts = ((cover != 0) & (mode > 0)).reshape(blocks[0], 8, blocks[1], 8).sum(axis=(1, 3))
        levels = [
            cover.clip(-3, 3) + 3,
            np.digitize(pull.round(6), _PULLS),  # No cost may hang on the transform's last bit.
            np.digitize(counts, _COUNTS).repeat(8, axis=0).repeat(8, axis=1),
        ]
        codes = np.array([mode, *(7 * BANDS[mode] + level for level in levels)], np.uint16)
        terms = Terms(codes, [(k, (0, 0), k) for k in range(4)], absent=0)

        def price(theta: np.ndarray) -> np.ndarray:
            logs = 2 * np.log(np.abs(theta).clip(1e-3, 1e3))  # Keeps the products in float32.
            costs = terms.total(logs[_PLACES])
            np.multiply(np.exp(costs, out=costs), base, out=costs)
            return finish(cover, costs, cap=CAP, symmetric=False)

        return price

    def start(self) -> np.ndarray:
        return np.ones(self.size)

    def directions(self) -> np.ndarray:
        by_mode = np.vstack([indicators(BANDS), indicators(TRANSPOSED_ALIKE) / 2])
        shapes = np.vstack([_LEVELS / 4, np.abs(_LEVELS) / 4, np.eye(7) / 3])
        by_level = np.kron(np.eye(3), np.kron(np.vstack([np.ones(4), np.eye(4) / 2]), shapes))
        return (
            np.vstack([np.pad(by_mode, [(0, 0), (0, 84)]), np.pad(by_level, [(0, 0), (64, 0)])]) / 2
        )


def _blur_step(pixels: np.ndarray) -> np.ndarray:
    """Return what a 3x3 binomial blur adds to each pixel. The edges repeat."""
    padded = np.pad(pixels, 1, "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16 - pixels
