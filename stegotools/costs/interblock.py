"""Cost models for JPEGs: equation 14 of Filler and Fridrich (2011), and two extensions."""

from functools import cached_property

import numpy as np

from .covers import finish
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

_NEIGHBOURS = ((0, 8), (8, 0), (0, 1), (1, 0))  # Between blocks, then within them.
DOWN, ACROSS = np.indices((8, 8)).reshape(2, 64)
BANDS = np.digitize(DOWN + ACROSS, [2, 4, 6])
TRANSPOSED_ALIKE = np.minimum(8 * DOWN + ACROSS, 8 * ACROSS + DOWN)


def modes(shape: tuple[int, ...]) -> np.ndarray:
    """Return each coefficient's place in its block, from 0 to 63, row by row."""
    return np.tile(np.arange(64, dtype=np.uint16).reshape(8, 8), (shape[0] // 8, shape[1] // 8))


class Interblock(CostModel):
    """Each of a coefficient's neighbours adds the theta ** 2 of their difference. DC never changes.

    Theta has shape (1 or 64 modes, inter-block and if `intra` intra-block, 2 delta + 2), flattened.
    With `after`, the differences after the change count too, as in equation 12.
    """

    def __init__(
        self, delta: int, *, intra: bool = True, after: bool = False, by_mode: bool = False
    ) -> None:
        super().__init__(delta)
        self._after = after
        self._shape = (64 if by_mode else 1, 1 + intra, 2 * delta + 2)
        self._neighbours = _NEIGHBOURS[: 2 + 2 * intra]

    @property
    def size(self) -> int:
        return int(np.prod(self._shape))

    def prepare(self, cover: np.ndarray, table: np.ndarray | None) -> Pricing:
        absent = self._places.shape[2] - 1
        codes = line_codes(cover, self._neighbours, 1, self.delta, absent=absent)
        codes = np.minimum(codes + modes(cover.shape) * (absent // 64), absent)
        reads = [
            (plane, (k * down, k * right), 2 * plane + k)
            for plane, (down, right) in enumerate(self._neighbours)
            for k in (0, 1)
        ]
        terms = Terms(codes, reads, absent=absent)

        def price(theta: np.ndarray) -> np.ndarray:
            costs = terms.total(squares_at(theta, self._places))
            finish(cover, costs, cap=CAP, symmetric=False)[:, ::8, ::8] = np.inf
            return costs

        return price

    def start(self) -> np.ndarray:
        """Weights that fall with the square of the difference, and rise with the frequency."""
        mode, _, distance = self._labels()
        return np.sqrt(1 + DOWN[mode] + ACROSS[mode]) / (1 + distance)

    def directions(self) -> np.ndarray:
        mode, part, distance = self._labels()
        trend = np.log1p(distance) - np.log1p(distance).mean()
        column = 2 * distance + part
        rows = [trend, indicators(part), indicators(distance), indicators(column)]
        if mode.any():
            band = indicators(BANDS[mode])
            rows += [band, band * trend, indicators(TRANSPOSED_ALIKE[mode])]
            rows += [indicators(4 * column + BANDS[mode]) / 2]
        return np.vstack(rows)

    def _labels(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each parameter's mode, part, and size of difference."""
        mode, part, place = np.indices(self._shape).reshape(3, -1)
        return mode, part, np.abs(place - self.delta)

    @cached_property
    def _places(self) -> np.ndarray:
        """The parameters (before or after, neighbour, the pair's code, change)."""
        classes, parts, width = self._shape
        changes = np.outer(range(1 + self._after), SIGNS)[:, None, None, :, None]
        coded = coded_differences(1, self.delta)[:, None]
        rows = []
        for plane, (down, right) in enumerate(self._neighbours):
            for k, sign in enumerate(SIGNS):  # The pair's first coefficient, then its second.
                mode = (DOWN + k * down) % 8 * 8 + (ACROSS + k * right) % 8
                first = (mode % classes * parts + plane // 2) * width
                places = first[:, None, None] + parameter_index(sign * coded + changes, self.delta)
                rows.append(places.reshape(len(places), -1, 2))
        return with_absent(np.stack(rows, axis=1))
