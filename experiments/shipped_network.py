"""The shipped networks as PyTorch trains them. `tile_network` runs what `exported` returns."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from stegotools.dct import BASIS, cosines
from stegotools.detectors.networks.base import Residual, layer
from stegotools.detectors.networks.filters import KV

_FEATURES = 192


class Outputs(NamedTuple):
    odds: Tensor  # (N, classes): the log-odds of each class against a clean tile.
    counts: Tensor  # (N, H / 8, W / 8): a map of the changes.
    signs: Tensor  # (N, H, W, C): the log-odds that an element rose, if it was changed.


class TileNetwork(nn.Module):
    """High-pass filters with a stride of 2, then stages at 1/2, 1/4 and 1/8 of the resolution.

    That is about 11,000 multiplications a pixel. A JPEG's coefficients join the last stage.
    On the way, the network guesses which way each element was changed. Every change teaches it
    that, where a tile has one label, and the later layers see how sure the guesses are.
    """

    def __init__(self, kind: str, classes: int) -> None:
        super().__init__()
        self.jpeg = kind == "jpeg"
        middle = 64 if self.jpeg else 48
        self.front = _Front(kind)
        self.early = nn.Sequential(
            layer(64, 32, 1),
            _block(32),
            layer(32, middle, stride=2),
            _block(middle),
            layer(middle, 96, stride=2),
        )
        if self.jpeg:
            self.modes = layer(5 * 64, 96, 1)
            self.fine = nn.Conv2d(32, 2 * 2, 1, bias=False)
            self.coarse = nn.Conv2d(middle, 4 * 4, 1, bias=False)
            self.gates = _gates(96, 5 * 64, 0.5)
            self.guesses = layer(3 * 64, 96, 1)
            self.register_buffer("basis", torch.tensor(np.kron(BASIS, BASIS)).float(), False)
        else:
            cell = 2 * 2 * (3 if kind == "colour" else 1)
            self.fine = nn.Conv2d(32, cell, 1, bias=False)
            self.gates = _gates(32, cell, 1)
            self.guesses = layer(cell, 32, 1)
        self.late = nn.Sequential(_block(96), layer(96, _FEATURES, 1))
        self.counter = nn.Linear(_FEATURES, 1)
        self.head = nn.Sequential(
            nn.BatchNorm1d(_FEATURES),
            nn.Linear(_FEATURES, _FEATURES),
            nn.BatchNorm1d(_FEATURES),
            nn.ReLU(),
            nn.Linear(_FEATURES, classes),
        )

    def forward(self, tiles: Tensor, tables: Tensor) -> Outputs:
        """Take tiles (N, H, W, C) and tables (N, 64)."""
        tiles = _first(tiles)
        maps, signs = self._of_coefficients(tiles, tables) if self.jpeg else self._of_pixels(tiles)
        maps = self.late(maps)
        counts = self.counter(_last(maps))[..., 0]
        with torch.autocast(tiles.device.type, enabled=False):
            means = maps.mean((2, 3), dtype=torch.float32)
            odds = self.head((means + 1e-3).sqrt())
        return Outputs(odds, counts.float(), _last(signs))

    def _of_pixels(self, tiles: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.early[:2](self.front(tiles))
        signs = self.gates(fine) * self.fine(fine)
        return self.early[2:](fine + self.guesses(signs.abs())), functional.pixel_shuffle(signs, 2)

    def _of_coefficients(self, tiles: Tensor, tables: Tensor) -> tuple[Tensor, Tensor]:
        blocks, steps = _last(functional.pixel_unshuffle(tiles, 8)), tables[:, None, None]
        units = steps / (tables.view(-1, 8, 8)[:, :4, :4].mean((1, 2)).view(-1, 1, 1, 1) / 8)
        with torch.autocast(tiles.device.type, enabled=False):
            levels = (blocks * units) @ self.basis
        fine = self.early[:2](self.front(functional.pixel_shuffle(_first(levels), 8)))
        coarse = self.early[2:4](fine)
        sizes = blocks.abs()
        parts = [sizes.clamp(max=1), (sizes - 1).clamp(0, 1), (sizes - 2).clamp(0, 4) / 2]
        parts += [blocks.clamp(-2, 2) / 2, (steps.log() / 4 - 0.5).expand_as(blocks)]
        maps = self.early[4](coarse) + self.modes(_first(torch.cat(parts, 3)))

        *gates, trust = _last(self.gates(maps)).chunk(5, 3)
        blocks, reach = blocks.to(maps.dtype), (units / 8).sqrt().to(maps.dtype)
        noises = self.fine(fine), self.coarse(coarse)
        clues = [_in_blocks(noise) @ self.basis.T * reach for noise in noises]
        clues += [blocks.clamp(-1, 1), blocks.clamp(-4, 4) / 4]
        signs = sum(gate * clue for gate, clue in zip(gates, clues, strict=True))
        parts = [signs.abs().clamp(max=3), trust * signs.square().clamp(max=16) / 4]
        parts.append((signs * clues[2]).clamp(-4, 4))
        maps = maps + self.guesses(_first(torch.cat(parts, 3)))
        return maps, functional.pixel_shuffle(_first(signs), 8)

    def exported(self) -> dict[str, np.ndarray]:
        """Return each layer's matrix (inputs, outputs) and bias, with its normalisation."""
        mix, first, down1, second, down2 = self.early
        layers = {"mix": mix, "down1": down1, "down2": down2, "features": self.late[1]}
        for number, block in enumerate([first, second, self.late[0]]):
            layers[f"wide{number}"], layers[f"point{number}"] = block.branch
        if self.jpeg:
            layers["modes"] = self.modes
        layers["guesses"] = self.guesses
        folded = {"gates": (self.gates.weight.flatten(1).T, self.gates.bias)}
        for name, (convolution, norm, *_) in layers.items():
            gain, bias = _affine(norm)
            folded[name] = convolution.weight.permute(2, 3, 1, 0).flatten(0, 2) * gain, bias
        before, hidden, after, _, last = self.head
        (gain, bias), (next_gain, next_bias) = _affine(before), _affine(after)
        matrix = hidden.weight.T * next_gain
        folded["hidden"] = (
            gain[:, None] * matrix,
            bias @ matrix + hidden.bias * next_gain + next_bias,
        )
        folded["odds"] = last.weight.T, last.bias
        arrays = {"front": self.front.on_pixels(), "fine": self.fine.weight.flatten(1).T}
        if self.jpeg:
            arrays["coarse"] = self.coarse.weight.flatten(1).T
        for name, (matrix, bias) in folded.items():
            arrays |= {name: matrix, f"{name}_bias": bias}
        return {name: array.detach().cpu().numpy().copy() for name, array in arrays.items()}


class _Front(nn.Module):
    """64 truncated 6x6 filters, of which the last 32 lose their sign.

    They work on differences of neighbours, which are small enough for half precision.
    """

    def __init__(self, kind: str) -> None:
        super().__init__()
        step = np.eye(6, k=1) - np.eye(6)
        step[-1] = 0
        differences = np.vstack([np.kron(np.eye(6), step), np.kron(step, np.eye(6))])
        kernels = _first_kernels(kind)
        start = (kernels.reshape(64, -1, 36) @ np.linalg.pinv(differences)).reshape(64, -1, 2, 6, 6)
        start = torch.tensor(start).float().transpose(1, 2).flatten(1, 2)
        inside = torch.tensor(differences.any(axis=1)).view(2, 6, 6)
        self.register_buffer("differences", torch.tensor(differences).float(), False)
        self.register_buffer("pace", 0.15 * inside.repeat_interleave(kernels.shape[1], 0), False)
        self.register_buffer("start", start.contiguous(), False)
        self.learned = nn.Parameter(torch.zeros(start.numel()))

    def forward(self, tiles: Tensor) -> Tensor:
        padded = functional.pad(tiles.contiguous(), (2, 3, 2, 3), mode="replicate")
        here = padded[..., :-1, :-1]
        differences = torch.cat([padded[..., :-1, 1:] - here, padded[..., 1:, :-1] - here], 1)
        cells = functional.pixel_unshuffle(differences, 2)
        cells = cells.contiguous(memory_format=torch.channels_last)
        signed, unsigned = (
            functional.hardtanh(functional.conv2d(cells, half))
            for half in functional.pixel_unshuffle(self._weights(), 2).chunk(2)
        )
        return torch.cat([signed, unsigned.abs()], 1)

    def on_pixels(self) -> Tensor:
        """Return the filters as a matrix on 3x3 cells, each of 2x2 pixels of C channels."""
        weights = self._weights().view(64, 2, -1, 36).transpose(1, 2).flatten(2)
        kernels = (weights @ self.differences).view(64, -1, 3, 2, 3, 2)
        return kernels.permute(2, 4, 3, 5, 1, 0).reshape(-1, 64)

    def _weights(self) -> Tensor:
        return self.start + self.pace * self.learned.view_as(self.start)


def _first_kernels(kind: str) -> np.ndarray:
    """Return (64, C, 6, 6): classic residuals at the four places of a cell, over their limits."""
    line, step, middle = np.array([[0, 1, -2, 1, 0], [0, 0, -1, 1, 0], [0, 0, 1, 0, 0]])
    square, across, edge = np.outer(line, line), np.outer(middle, line), np.outer(middle, step)
    shapes = [square, KV, across, across.T, edge, edge.T, np.diag(line), np.diag(line)[::-1]]
    if kind == "colour":
        grey, tints = [1, 1, 1], [[1, -1, 0], [0, 1, -1], [1, -2, 1]]
        filters = [(tint, shape, 1.5) for tint in tints for shape in shapes[:2]]
        filters += [(grey, shape, 3) for shape in shapes[:2]]
        filters += [(tint, square, 2) for tint in [*tints, [1, 0, -1]]]
        filters += [(grey, shape, 10) for shape in shapes[:4]]
    else:
        limits = (4, 8) if kind == "jpeg" else (2, 6)
        filters = [([1], shape, limit) for limit in limits for shape in shapes]
    kernels = []
    for (tint, shape, limit), top, left in product(filters, (0, 1), (0, 1)):
        kernel = np.multiply.outer(tint, np.pad(shape, ((top, 1 - top), (left, 1 - left))))
        kernels.append(kernel / np.linalg.norm(kernel) / limit)
    if kind == "jpeg":
        waves = np.kron(cosines(6), cosines(6)).reshape(36, 1, 6, 6)
        kernels[32:] = np.delete(waves, [0, 29, 34, 35], 0) / 8
    return np.array(kernels)


def _block(width: int) -> Residual:
    last = layer(width, width, 1, relu=False)
    nn.init.constant_(last[1].weight, 0.2)
    return Residual(nn.Sequential(layer(width, width), last))


def _gates(inputs: int, outputs: int, start: float) -> nn.Conv2d:
    gates = nn.Conv2d(inputs, outputs, 1)
    nn.init.zeros_(gates.weight)
    nn.init.constant_(gates.bias, start)
    return gates


def _first(maps: Tensor) -> Tensor:
    """Move the channels from the last axis to the second, where convolutions want them."""
    return maps.permute(0, 3, 1, 2)


def _last(maps: Tensor) -> Tensor:
    return maps.permute(0, 2, 3, 1)


def _in_blocks(cells: Tensor) -> Tensor:
    """From square cells of pixels (N, k * k, H / k, W / k), return blocks (N, H / 8, W / 8, 64)."""
    count, pixels, height, width = cells.shape
    side = math.isqrt(pixels)
    rows, columns = height * side // 8, width * side // 8
    parts = _last(cells).reshape(count, rows, 8 // side, columns, 8 // side, side, side)
    return parts.permute(0, 1, 3, 2, 5, 4, 6).reshape(count, rows, columns, 64)


def _affine(norm: nn.Module) -> tuple[Tensor, Tensor]:
    gain = norm.weight / (norm.running_var + norm.eps).sqrt()
    return gain, norm.bias - gain * norm.running_mean
