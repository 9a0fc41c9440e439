"""The small network behind `neural` and `jneural`, written once for NumPy arrays and for tensors.

It is built like the gradient of an image model. Linear filters give residuals, their magnitudes
decide how much each one counts, and further filters gather them into a few directions in which a
pixel could move. For a JPEG, the DCT turns those into directions of the coefficients. A head weighs
them with a context from the cells around. Only magnitudes set the weights, so the negative of a
picture gets the same costs with +1 and -1 swapped.

Maps have the shape (..., C, H, W).
"""

import math
from collections.abc import Iterator
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from ..errors import StegError

Maps = Any  # NumPy arrays or torch tensors.

MARGIN = 3  # The pixels that the two layers of filters read on each side.
CELL_REACH = 2  # The cells that a context reads on each side.

_RESIDUALS, _DIRECTIONS, _HIDDEN, _BY_MODE = 16, 6, 16, 6
_QUIET = 0.5  # Residuals below this, in grey levels, are mostly rounding noise.
_LARGEST_LOG_FACTOR = 2.0  # A base cost is multiplied or divided by 7.4 at most.
_LARGEST_WEIGHT = 100  # Keeps every layer's sums within float32.
# The network learns from stegos, whose noise weakens its pull. This gain and the power in
# `Corrections.scaled` were chosen against retrained detectors: see docs/results/neural.md.
_GAIN = 1.5


class Architecture(NamedTuple):
    jpeg: bool
    planes: int = 1  # The element's own, then the other colours.

    @property
    def cell(self) -> int:
        return 8 if self.jpeg else 4

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape (outputs, inputs, height, width) of each layer, in theta's order."""
        directions, context = (_DIRECTIONS + 2, 32) if self.jpeg else (_DIRECTIONS, 24)
        described = _RESIDUALS + 1 + self.jpeg
        biased = {
            "gates": (_RESIDUALS, described, 1, 1),
            "summary": (context, described + 3 * 64 * self.jpeg, 1, 1),
            **{f"around {k}": (context, context, 3, 3) for k in range(CELL_REACH)},
            "context": (64 * _BY_MODE if self.jpeg else _HIDDEN, context, 1, 1),
            "first": (_HIDDEN, directions + 1 + _BY_MODE * self.jpeg, 1, 1),
            "second": (_HIDDEN, _HIDDEN, 1, 1),
            "output": (2 + directions, _HIDDEN, 1, 1),
        }
        return {
            "residuals": (_RESIDUALS, 24 * self.planes, 1, 1),
            "directions": (_DIRECTIONS, _RESIDUALS, 3, 3),
            **biased,
            **{f"{name} bias": (shape[0], 1, 1) for name, shape in biased.items()},
        }

    @property
    def size(self) -> int:
        return sum(map(math.prod, self.shapes().values()))

    def unpack(self, theta: Maps) -> dict[str, Maps]:
        """Return views of a flat vector of parameters."""
        weights, start = {}, 0
        for name, shape in self.shapes().items():
            weights[name] = theta[start : start + math.prod(shape)].reshape(shape)
            start += math.prod(shape)
        return weights


GREY, COLOUR, JPEG = Architecture(False), Architecture(False, 3), Architecture(True)
ARCHITECTURES = {"neural": (GREY, COLOUR), "jneural": (JPEG,)}


def networks_of(model: str, theta: np.ndarray) -> dict[Architecture, np.ndarray]:
    """Check a model's parameters, and return the view of them that belongs to each network."""
    ends = np.cumsum([shape.size for shape in ARCHITECTURES[model]])
    if np.ndim(theta) != 1 or not (np.abs(theta) <= _LARGEST_WEIGHT).all():
        raise StegError(f"theta must be a list of finite numbers, none beyond {_LARGEST_WEIGHT}")
    if len(theta) != ends[-1]:
        raise StegError(f"theta has {len(theta)} values, but {model} takes {ends[-1]}")
    return dict(zip(ARCHITECTURES[model], np.split(theta, ends[:-1]), strict=True))


def architecture_for(cover: np.ndarray, table: np.ndarray | None) -> Architecture:
    return JPEG if table is not None else COLOUR if cover.shape[2:] == (3,) else GREY


class Blocks(NamedTuple):
    """What a JPEG adds to its pixels: coefficients and steps (..., 1, H, W), and the DCT matrix."""

    coefficients: Maps
    steps: Maps
    basis: Maps


class Local(NamedTuple):
    """What the network knows before it looks at the cells around."""

    directions: Maps
    scale: Maps  # The logarithm of a pixel's activity, or of a coefficient's step.
    summary: Maps  # One entry for each cell.


class Corrections(NamedTuple):
    """A change costs its `scaled` base cost, less its shift."""

    factor: Maps
    offset: Maps
    pull: Maps

    def scaled(self, costs: Maps) -> Maps:
        """Flatten base costs by the power 3/4, which saves changes, and apply the factor."""
        roots = costs**0.5
        return self.factor * roots * roots**0.5

    def shifts(self) -> list[Maps]:
        """Return by how much +1 and -1 become cheaper for the sender."""
        pull = _GAIN * self.pull
        return [self.offset + pull, self.offset - pull]


class Network:
    """Three steps, so that a large image can pass the first and the last in small strips.

    For tensors, a subclass replaces `xp`, `convolve` and `rectified`.
    """

    xp: ModuleType = np

    def __init__(self, shape: Architecture, theta: Maps) -> None:
        self.shape, self.weights = shape, shape.unpack(theta)

    def __call__(self, planes: Maps, blocks: Blocks | None) -> Corrections:
        """Take grey levels whose sides are whole cells."""
        local = self.describe(self._padded(planes, MARGIN), blocks)
        return self.judge(local, self.surround(local.summary))

    def describe(self, planes: Maps, blocks: Blocks | None) -> Local:
        """Take grey levels with a MARGIN, and blocks without."""
        xp, neighbours = self.xp, list(_windows(planes, 5))
        centre = neighbours.pop(12)
        differences = xp.stack(neighbours, -4)
        differences -= centre[..., None, :, :, :]
        residuals = self._layer("residuals", _merged(differences, 2))
        activity = abs(residuals).mean(-3)[..., None, :, :] + _QUIET
        residuals = residuals * (1 / activity)
        scale = xp.log(activity)
        described = [abs(residuals), scale]
        if blocks is not None:
            log_steps = xp.log(blocks.steps) / 2 - 1
            described.append(0 * scale + log_steps[..., :8, :8].mean((-2, -1))[..., None, None])
        magnitudes = xp.concatenate(described, -3)
        gates = xp.tanh(self._layer("gates", magnitudes))
        directions = self._layer("directions", residuals * (gates + 1))
        summary, scale = self._cell_means(magnitudes[..., 1:-1, 1:-1]), scale[..., 1:-1, 1:-1]
        if blocks is not None:
            own, steps, basis = blocks
            down = basis @ directions.reshape(-1, 8, own.shape[-1])
            in_steps = (down.reshape(-1, 8) @ basis.T).reshape(directions.shape) * (steps / 4)
            directions = xp.concatenate([in_steps, own], -3)
            directions = xp.concatenate(
                [directions / (1 + abs(directions) / 4), own.clip(-1, 1)], -3
            )
            by_mode = self._modes_as_channels([xp.log1p(abs(own)), log_steps, scale])
            summary, scale = xp.concatenate([summary, by_mode], -3), log_steps
        return Local(directions, scale, self.rectified(self._layer("summary", summary)))

    def surround(self, cells: Maps) -> Maps:
        """Return the context of each cell, from the summaries of those around it."""
        for k in range(CELL_REACH):
            cells = cells + self.rectified(self._layer(f"around {k}", self._padded(cells, 1)))
        return cells

    def judge(self, local: Local, cells: Maps) -> Corrections:
        xp, context = self.xp, self._layer("context", cells)
        magnitudes = [abs(local.directions), local.scale]
        if self.shape.jpeg:
            magnitudes.append(self._channels_as_modes(context))
        hidden = self._layer("first", xp.concatenate(magnitudes, -3))
        if not self.shape.jpeg:
            hidden = self._plus_cells(hidden, context)
        output = self._layer(
            "output", self.rectified(self._layer("second", self.rectified(hidden)))
        )
        factor = xp.exp(_LARGEST_LOG_FACTOR * xp.tanh(output[..., 0, :, :] / _LARGEST_LOG_FACTOR))
        pull = (output[..., 2:, :, :] * local.directions).sum(-3)
        return Corrections(factor, output[..., 1, :, :], pull)

    def convolve(self, maps: Maps, weights: Maps) -> Maps:
        """Correlate where the weights fit whole. The side with fewer channels does the shifting."""
        outputs, inputs, side, _ = weights.shape
        if side > 1 and outputs < inputs:
            taps = weights.transpose(2, 3, 0, 1).reshape(-1, inputs, 1, 1)
            parts = self.convolve(maps, taps).reshape(side**2, outputs, *maps.shape[1:])
            first, *others = (window[k] for k, window in enumerate(_windows(parts, side)))
            total = first.copy()
            for other in others:
                total += other
            return total
        if side > 1:
            maps = _merged(np.stack(list(_windows(maps, side)), 1), 2)
        columns = maps.reshape(len(maps), -1)
        return (weights.reshape(outputs, -1) @ columns).reshape(outputs, *maps.shape[1:])

    def rectified(self, maps: Maps) -> Maps:
        return maps.clip(0, np.inf, out=maps)  # Four times as fast as np.maximum with a scalar.

    def _layer(self, name: str, maps: Maps) -> Maps:
        maps = self.convolve(maps, self.weights[name])
        if f"{name} bias" in self.weights:
            maps += self.weights[f"{name} bias"]
        return maps

    def _padded(self, maps: Maps, margin: int) -> Maps:
        """Repeat the edges."""
        join = self.xp.concatenate
        maps = join([maps[..., :1]] * margin + [maps] + [maps[..., -1:]] * margin, -1)
        return join([maps[..., :1, :]] * margin + [maps] + [maps[..., -1:, :]] * margin, -2)

    def _cell_means(self, maps: Maps) -> Maps:
        cell, (*leading, _, width) = self.shape.cell, maps.shape
        rows = maps.reshape(*leading, -1, cell, width).sum(-2)
        while rows.shape[-1] > width // cell:  # NumPy is slow to sum along a short axis.
            rows = rows[..., ::2] + rows[..., 1::2]
        return rows / cell**2

    def _plus_cells(self, maps: Maps, cells: Maps) -> Maps:
        cell, (*leading, height, _) = self.shape.cell, cells.shape
        wide = self.xp.stack([cells] * cell, -1).reshape(*leading, height, 1, -1)
        return (maps.reshape(*leading, height, cell, -1) + wide).reshape(maps.shape)

    def _modes_as_channels(self, planes: list[Maps]) -> Maps:
        maps = self.xp.concatenate(planes, -3)
        *leading, height, width = maps.shape
        blocks = maps.reshape(*leading, height // 8, 8, width // 8, 8)
        return _merged(self.xp.moveaxis(blocks, (-3, -1), (-4, -3)), 3)

    def _channels_as_modes(self, cells: Maps) -> Maps:
        *batch, _, height, width = cells.shape
        blocks = self.xp.moveaxis(
            cells.reshape(*batch, -1, 8, 8, height, width), (-4, -3), (-3, -1)
        )
        return blocks.reshape(*batch, -1, 8 * height, 8 * width)


def _windows(maps: Maps, side: int) -> Iterator[Maps]:
    """Yield what each tap of a square filter reads, row by row."""
    height, width = (length - side + 1 for length in maps.shape[-2:])
    return (maps[..., y : y + height, x : x + width] for y in range(side) for x in range(side))


def _merged(maps: Maps, axes: int) -> Maps:
    """Join so many axes before the last two into one axis of channels."""
    return maps.reshape(*maps.shape[: -2 - axes], -1, *maps.shape[-2:])
