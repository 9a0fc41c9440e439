"""What the cost models share. A model is a family of cost functions, chosen by a vector theta.

Most are sums of squared parameters, picked by the differences around an element. An image's
differences are coded once; each theta then costs one small table and a look-up for each term.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from ..kernels import lookup

CAP = 1e30
SIGNS = np.array([1, -1])  # The changes, in the order of the costs.

# Maps theta to the costs of one image.
Pricing = Callable[[np.ndarray], np.ndarray]
Offset = tuple[int, int]


class CostModel(ABC):
    """`delta` is the largest difference that has a parameter of its own, if the model has one."""

    def __init__(self, delta: int | None = None) -> None:
        self.delta = delta or 0

    @property
    @abstractmethod
    def size(self) -> int:
        """The number of parameters."""

    @abstractmethod
    def prepare(self, cover: np.ndarray, table: np.ndarray | None) -> Pricing:
        """Do all the work on a checked cover that does not depend on theta."""

    @abstractmethod
    def start(self) -> np.ndarray:
        """Return a plausible theta, for a search to improve."""

    @abstractmethod
    def directions(self) -> np.ndarray:
        """Return rows of changes to log(theta ** 2), in which related parameters move together."""


def indicators(labels: np.ndarray) -> np.ndarray:
    """Return one row for each distinct label, which is 1 where that label stands."""
    return (np.unique(labels)[:, None] == labels.ravel()).astype(float)


def line_codes(
    values: np.ndarray, offsets: Sequence[Offset], order: int, delta: int, *, absent: int
) -> np.ndarray:
    """Code the `order` differences along each line of elements, at the line's first element.

    The result has one plane, shaped like `values`, for each offset (down >= 0, right). Lines that
    leave the image get the code `absent`. `coded_differences` gives the meaning of the others.
    """
    reach = delta + 2  # From here on, no change brings a difference back within delta.
    height, width = values.shape[:2]
    wide: np.ndarray = values.astype(np.int16 if values.itemsize == 1 else np.int32)
    codes = np.full((len(offsets), *values.shape), absent, np.uint16)
    for plane, (down, right) in zip(codes, offsets, strict=True):
        rows, columns = height - order * down, width - order * abs(right)
        if min(rows, columns) <= 0:
            continue
        left = order * max(-right, 0)
        line = [wide[k * down :, left + k * right :][:rows, :columns] for k in range(order + 1)]
        code = plane[:rows, left : left + columns]
        code[:] = 0
        for k in range(order):
            code *= 2 * reach + 1
            code += ((line[k] - line[k + 1]).clip(-reach, reach) + reach).astype(np.uint16)
    return codes


def coded_differences(order: int, delta: int) -> np.ndarray:
    """Return the differences (codes, order) that each of `line_codes` stands for."""
    return np.indices([2 * delta + 5] * order).reshape(order, -1).T - (delta + 2)


def parameter_index(differences: np.ndarray, delta: int) -> np.ndarray:
    """Return the place in theta of differences (..., order). The last serves all beyond delta."""
    side, order = 2 * delta + 1, differences.shape[-1]
    inside = (differences + delta) @ side ** np.arange(order)[::-1]
    return np.where(np.abs(differences).max(axis=-1) <= delta, inside, side**order)


class Terms:
    """An image's codes (planes, H, W[, C]), and the terms that read them.

    A term (plane, offset, row) takes the code that lies `offset` before an element, and looks it
    up in that row of the tables. An offset may wrap around the image's sides: the line that
    begins there would leave the image, so its code is the absent one, which must be the last.
    """

    def __init__(
        self, codes: np.ndarray, terms: Sequence[tuple[int, Offset, int]], *, absent: int
    ) -> None:
        assert len(terms) % 4 == 0
        self._shape = codes.shape[1:]
        planes, offsets, rows = (np.array(part, np.intp) for part in zip(*terms, strict=True))
        back = (offsets @ (codes[0, 0].size, codes[0, 0, 0].size)).clip(0, codes[0].size)
        margin = back.max()
        padded = np.pad(
            codes.reshape(len(codes), -1), [(0, 0), (margin, 0)], constant_values=absent
        )
        self._codes, self._rows = padded.ravel(), rows
        self._starts = planes * padded.shape[1] + margin - back

    def total(self, tables: np.ndarray) -> np.ndarray:
        """Sum the terms' entries in tables (rows, codes, 2), to float32 (2, H, W[, C])."""
        out = np.empty((2, *self._shape), np.float32)
        tables = np.ascontiguousarray(tables, np.float32)
        lookup.sum_entries(self._codes, self._starts, self._rows, tables, out.reshape(2, -1))
        return out


def squares_at(theta: np.ndarray, places: np.ndarray) -> np.ndarray:
    """Return tables that sum theta ** 2 over the first axis of `places`; -1 adds nothing."""
    return np.append(np.square(theta), 0).astype(np.float32)[places].sum(axis=0)


def with_absent(places: np.ndarray) -> np.ndarray:
    """Append to places (summands, rows, codes, 2) the code that costs nothing."""
    return np.pad(places, [(0, 0), (0, 0), (0, 1), (0, 0)], constant_values=-1)
