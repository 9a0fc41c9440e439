"""The shipped convolutional networks, run on tiles with NumPy's matrix products.

experiments/shipped_network.py defines and trains the same layers in PyTorch.
"""

from functools import reduce

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ...kernels import winograd
from ...model import Model
from ...threads import spans
from ..blocks import TRANSFORM

TILE = 256

_STRIP = 1 << 16  # Values of a temporary array that stay in the cache.
_SIGNS = np.repeat(
    np.array([0xFFFFFFFF, 0x7FFFFFFF], np.uint32), 32
)  # The last 32 filters lose theirs.
_WINOGRAD = np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24


class TileNetwork:
    """A model's layers: each is a matrix (inputs, outputs) and a bias. Sides are multiples of 8."""

    def __init__(self, model: Model) -> None:
        self.schemes = model.settings["tools"]
        self._arrays = {name: array.astype(np.float32) for name, array in model.arrays.items()}
        both_ways = np.kron(_WINOGRAD, _WINOGRAD).astype(np.float32)
        wide = [self._arrays[f"wide{number}"] for number in range(3)]
        self._spectra = [np.tensordot(both_ways, np.split(matrix, 9), 1) for matrix in wide]

    def of_pixels(self, tile: np.ndarray) -> np.ndarray:
        """Return each scheme's log-odds against a clean tile, for samples (H, W, C)."""
        fine = self._fine(tile - np.float32(128))
        for rows in spans(len(fine), _STRIP // fine[0].size + 1):
            signs = self._dense("gates", fine[rows]) * self._dense("fine", fine[rows])
            fine[rows] += _relu(self._dense("guesses", np.abs(signs, out=signs)))
        return self._late(self._halved("down2", self._coarse(fine)))

    def of_coefficients(self, tile: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Return the same for quantised coefficients (H, W)."""
        # In units of the low steps, a change is about equally strong at every quality.
        units = (table.ravel() * (8 / table[:4, :4].mean())).astype(np.float32)
        blocks = _cells(tile[..., None], 8).astype(np.float32)
        fine = self._fine(_planes(blocks * units @ TRANSFORM, 8))
        coarse = self._coarse(fine)
        sizes = np.abs(blocks)
        parts = [sizes.clip(0, 1), (sizes - 1).clip(0, 1), (sizes - 2).clip(0, 4) / 2]
        steps = np.log(table.ravel().astype(np.float32)) / 4 - 0.5
        parts += [blocks.clip(-2, 2) / 2, np.broadcast_to(steps, blocks.shape)]
        maps = self._halved("down2", coarse)
        maps += _relu(self._dense("modes", np.concatenate(parts, axis=2)))

        # The log-odds that each coefficient rose, if it was changed.
        *gates, trust = np.split(self._dense("gates", maps), 5, axis=2)
        noises = _planes(self._dense("fine", fine), 2), _planes(self._dense("coarse", coarse), 4)
        clues = [_cells(noise, 8) @ TRANSFORM.T * np.sqrt(units / 8) for noise in noises]
        clues += [blocks.clip(-1, 1), blocks.clip(-4, 4) / 4]
        signs = reduce(np.add, map(np.multiply, gates, clues))
        parts = [np.abs(signs).clip(0, 3), trust * np.square(signs).clip(0, 16) / 4]
        parts.append((signs * clues[2]).clip(-4, 4))
        maps += _relu(self._dense("guesses", np.concatenate(parts, axis=2)))
        return self._late(maps)

    def _fine(self, levels: np.ndarray) -> np.ndarray:
        """Return the maps at half the resolution."""
        windows = _windows(_cells(np.pad(levels, ((2, 2), (2, 2), (0, 0)), "edge"), 2), 1)
        maps = np.empty((*windows.shape[:2], 32), np.float32)
        for rows in spans(len(maps), _STRIP // 64 // maps.shape[1] + 1):
            residuals = windows[rows].reshape(-1, windows[0, 0].size) @ self._arrays["front"]
            residuals.clip(-1, 1, out=residuals)
            residuals.view(np.uint32)[:] &= _SIGNS
            maps[rows] = _relu(self._dense("mix", residuals)).reshape(maps[rows].shape)
        return self._block(0, maps)

    def _coarse(self, fine: np.ndarray) -> np.ndarray:
        return self._block(1, self._halved("down1", fine))

    def _late(self, maps: np.ndarray) -> np.ndarray:
        means = _relu(self._dense("features", self._block(2, maps))).mean(axis=(0, 1))
        return self._dense("odds", _relu(self._dense("hidden", np.sqrt(means + 1e-3))))

    def _block(self, number: int, maps: np.ndarray) -> np.ndarray:
        """Add a 3x3 convolution, a ReLU and a 1x1 convolution of some maps to them."""
        height, width, channels = maps.shape
        wide, most = np.empty_like(maps), max(32, _STRIP // 36 // channels)
        spectra, products = np.empty((2, most, 36, channels), np.float32)
        for squares in spans(-(-height // 4) * -(-width // 4), most):
            given, made = (part[: squares.stop - squares.start] for part in (spectra, products))
            winograd.spread(maps, squares.start, given)
            np.matmul(given.swapaxes(0, 1), self._spectra[number], out=made.swapaxes(0, 1))
            winograd.gather(made, squares.start, self._arrays[f"wide{number}_bias"], wide)
        for rows in spans(height, _STRIP // maps[0].size + 1):
            maps[rows] += self._dense(f"point{number}", wide[rows])
        return maps

    def _halved(self, name: str, maps: np.ndarray) -> np.ndarray:
        """Return a 3x3 convolution with a stride of 2, after a ReLU."""
        windows = _windows(np.pad(maps, ((1, 1), (1, 1), (0, 0))), 2)
        strips = [windows[rows] for rows in spans(len(windows), _STRIP // windows[0].size + 1)]
        flat = (strip.reshape(*strip.shape[:2], -1) for strip in strips)
        return np.concatenate([_relu(self._dense(name, strip)) for strip in flat])

    def _dense(self, name: str, maps: np.ndarray) -> np.ndarray:
        product = maps.reshape(-1, maps.shape[-1]) @ self._arrays[name]
        if f"{name}_bias" in self._arrays:
            product += self._arrays[f"{name}_bias"]
        return product.reshape(*maps.shape[:-1], -1)


def _windows(padded: np.ndarray, stride: int) -> np.ndarray:
    """View the 3x3 windows of maps (H + 2, W + 2, C) as (H / stride, W / stride, 3, 3 C)."""
    height, width = (np.array(padded.shape[:2]) - 2) // stride
    down, across, item = padded.strides
    steps = (stride * down, stride * across, down, item)
    return as_strided(padded, (height, width, 3, 3 * padded.shape[2]), steps, writeable=False)


def _cells(maps: np.ndarray, side: int) -> np.ndarray:
    """Move each square of (H, W, C) into the channels: (H / side, W / side, side * side * C)."""
    rows, columns = maps.shape[0] // side, maps.shape[1] // side
    cells = maps.reshape(rows, side, columns, -1).swapaxes(1, 2)
    return np.ascontiguousarray(cells).reshape(rows, columns, -1)


def _planes(cells: np.ndarray, side: int) -> np.ndarray:
    """Undo `_cells`."""
    rows, columns, _ = cells.shape
    squares = cells.reshape(rows, columns, side, -1).swapaxes(1, 2)
    return squares.reshape(rows * side, columns * side, -1)


def _relu(maps: np.ndarray) -> np.ndarray:
    return maps.clip(0, np.inf, out=maps)  # Four times as fast as np.maximum with a scalar.
