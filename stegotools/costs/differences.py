"""The cost models for pixels: equations 5, 12 and 13 of Filler and Fridrich (2011)."""

from functools import cached_property

import numpy as np

from .covers import empty_costs, finish
from .parametric import (
    CAP,
    SIGNS,
    CostModel,
    Pricing,
    Terms,
    coded_differences,
    indicators,
    line_codes,
    parameter_index,
    squares_at,
    with_absent,
)

_LINES = ((0, 1), (1, 0), (1, 1), (1, -1))


class Inverse(CostModel):
    """Equation 5: each neighbour adds 1 / (1 + |theta| * distance), before and after the change."""

    size = 1

    def prepare(self, cover: np.ndarray, table: np.ndarray | None) -> Pricing:
        height, width = cover.shape[:2]

        def price(theta: np.ndarray) -> np.ndarray:
            values, slope = cover.astype(np.float32), np.float32(abs(theta[0]))
            costs = empty_costs(cover)
            costs[:] = 0
            for down, right in _LINES:
                left, extra = max(-right, 0), max(right, 0)
                here = np.s_[: height - down, left : width - extra]
                there = np.s_[down:, extra : width - left]
                difference = values[here] - values[there]
                same, up, low = (_inverse(difference + k, slope) for k in (0, 1, -1))
                up += same
                low += same
                for direction, (own, other) in enumerate([(up, low), (low, up)]):
                    costs[direction][here] += own
                    costs[direction][there] += other
            return finish(cover, costs, cap=CAP, symmetric=False)

        return price

    def start(self) -> np.ndarray:
        return np.ones(1)

    def directions(self) -> np.ndarray:
        return np.full((1, 1), 3.0)


def _inverse(differences: np.ndarray, slope: np.float32) -> np.ndarray:
    """Turn differences into 1 / (1 + slope * distance), in place."""
    distances = np.abs(differences, out=differences)
    distances *= slope
    distances += 1
    return np.divide(1, distances, out=distances)


class Differences(CostModel):
    """Equations 12 and 13: each line of `order` differences through a pixel adds its theta ** 2,
    before and after the change. Theta holds the cube of differences in C order, then the rest."""

    def __init__(self, delta: int, order: int) -> None:
        super().__init__(delta)
        self.order = order

    @property
    def size(self) -> int:
        return (2 * self.delta + 1) ** self.order + 1

    def prepare(self, cover: np.ndarray, table: np.ndarray | None) -> Pricing:
        absent = self._places.shape[2] - 1
        codes = line_codes(cover, _LINES, self.order, self.delta, absent=absent)
        reads = [
            (plane, (k * down, k * right), k)
            for plane, (down, right) in enumerate(_LINES)
            for k in range(self.order + 1)
        ]
        terms = Terms(codes, reads, absent=absent)
        return lambda theta: finish(
            cover, terms.total(squares_at(theta, self._places)), cap=CAP, symmetric=False
        )

    def start(self) -> np.ndarray:
        """HUGO's weights, and little for the differences beyond delta."""
        lengths = np.linalg.norm(self._cube, axis=1)
        return np.append(1 + lengths, 4 * (1 + lengths.max())) ** -0.5

    def directions(self) -> np.ndarray:
        cube = self._cube
        mirrored = [sign * cube[:, ::way] for sign in (1, -1) for way in (1, -1)]
        alike = np.min([parameter_index(image, self.delta) for image in mirrored], axis=0)
        largest, bend = np.abs(cube).max(axis=1), np.abs(np.diff(cube)).sum(axis=1)
        labels = [np.append(label, -1) for label in (largest, (bend + 1) // 2, alike)]
        trend = 2 * np.log(self.start())
        return np.vstack([trend - trend.mean(), *map(indicators, labels)])

    @property
    def _cube(self) -> np.ndarray:
        return coded_differences(self.order, self.delta - 2)

    @cached_property
    def _places(self) -> np.ndarray:
        """The parameters (before or after, the pixel's place in its line, code, change)."""
        before = coded_differences(self.order, self.delta)[None, :, None]
        effects = -np.diff(np.eye(self.order + 1, dtype=int))[:, None, None] * SIGNS[:, None]
        differences = np.stack(np.broadcast_arrays(before, before + effects))
        if self.order == 1:  # Equation 12 takes the pixel from its neighbour, on either side.
            differences[:, 0] *= -1
        return with_absent(parameter_index(differences, self.delta))
