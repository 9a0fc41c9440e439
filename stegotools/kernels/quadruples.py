"""Histograms of four neighbouring ranks, in the flat planes of one tile of an image."""

import cython
from cython import Py_ssize_t as index
from cython import longlong as i64
from cython import p_longlong, p_uchar, p_uint, p_ushort
from cython import uchar as u8
from cython import uint as u32
from cython import ushort as u16


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _tally(
    first: p_ushort,
    second: p_ushort,
    base: u16,
    weights: p_uint,
    rows: index,
    columns: index,
    pitch: index,
    table: p_longlong,
) -> cython.void:
    """Add its weight, or 1, to bin first * base + second of each place in a rectangle.

    Four distant rows take turns: neighbours often share a bin, and would wait for each other.
    """
    bins = cython.declare(u16[4 * 256])
    gap: index = rows // 4 * pitch
    row: index
    k: index
    i: index
    for row in range(rows // 4):
        at: index = row * pitch
        for k in range(4):
            for i in range((columns + 15) & -16):  # Whole vectors.
                bins[256 * k + i] = first[at + k * gap + i] * base + second[at + k * gap + i]
        if weights:
            for i in range(columns):
                for k in range(4):
                    table[bins[256 * k + i]] += weights[at + k * gap + i]
        else:
            for i in range(columns):
                for k in range(4):
                    table[bins[256 * k + i]] += 1
    for row in range(rows - rows % 4, rows):
        for i in range(row * pitch, row * pitch + columns):
            table[first[i] * base + second[i]] += weights[i] if weights else 1


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _merge(
    source: p_longlong, outer: index, levels: index, inner: index, values: p_uchar, out: p_longlong
) -> cython.void:
    """Sum an (outer, levels, inner) array into (outer, 5, inner): rank r into `values[r]`."""
    block: index
    level: index
    i: index
    for i in range(outer * 5 * inner):
        out[i] = 0
    for level in range(levels):
        for block in range(outer):
            into: p_longlong = out + (5 * block + values[level]) * inner
            part: p_longlong = source + (levels * block + level) * inner
            for i in range(inner):
                into[i] += part[i]


@cython.cclass
class Counter:
    """Counts in tiles of up to 263 x 263 samples, with up to 13 ranks and four scans.

    Its buffers are one allocation, which the allocator keeps from one image to the next.
    """

    scans: cython.const[index][:, ::1]
    pitch: index
    weighted: cython.bint
    weights: u32[4 * 69200]
    minima: u8[69200]
    pairs: u16[69200]
    tables: i64[2 * 28561]
    wide: i64[5 * 2197]
    narrow: i64[25 * 169]

    def aim(self, scans: cython.const[index][:, ::1], pitch: index) -> None:
        """Turn to a tile whose rows are `pitch` apart.

        A quadruple is two pairs of neighbours. A scan is (axis, first, second, rows, columns):
        the pairs lie along rows (axis 0) or columns, and begin `first` and `second` after each
        place in a rectangle of at most 256 columns. Scans of one axis are adjacent.
        """
        self.scans, self.pitch, self.weighted = scans, pitch, False

    def weigh(self, probabilities: cython.const[cython.float][::1], largest: cython.double) -> None:
        """Give each quadruple of this tile the largest of its probabilities as its weight.

        Weights are 31-bit fractions of `largest`: their sums are exact, and as quick as counts.
        """
        scale: cython.double = 2147483646 / largest
        k: index
        i: index
        for k in range(self.scans.shape[0]):
            step: index = self.pitch if self.scans[k, 0] else 1
            first: index = self.scans[k, 1]
            second: index = self.scans[k, 2]
            weights: p_uint = self.weights + 69200 * k
            for i in range((self.scans[k, 3] - 1) * self.pitch + self.scans[k, 4]):
                one: cython.float = max(probabilities[first + i], probabilities[first + step + i])
                two: cython.float = max(probabilities[second + i], probabilities[second + step + i])
                weights[i] = cython.cast(cython.int, max(one, two) * scale + 0.5)
        self.weighted = True

    def count(
        self,
        ranks: u8[:, ::1],
        groups: cython.const[index][:, ::1],
        values: u8[:, ::1],
        out: cython.double[:, :, ::1],
    ) -> None:
        """Add to out[axis, q] the 625 bins of the minima over each group of rows of `ranks`.

        For each q, rank r stands for `values[q, r]`, from 0 to 4.
        """
        levels: index = values.shape[1]
        bins: index = levels * levels * levels * levels
        i: index
        for i in range(2 * bins):
            self.tables[i] = 0
        for i in range(groups.shape[0]):
            self._scan(self._least(ranks, groups[i]), ranks.shape[1], levels)
        for i in range(values.shape[0]):
            value: p_uchar = cython.address(values[i, 0])
            self._coarsen(self.tables, levels, value, cython.address(out[0, i, 0]))
            self._coarsen(self.tables + bins, levels, value, cython.address(out[1, i, 0]))

    @cython.cfunc
    @cython.exceptval(check=False)
    def _least(self, ranks: u8[:, ::1], group: cython.const[index][::1]) -> p_uchar:
        least: p_uchar = cython.address(ranks[group[0], 0])
        minima: p_uchar = self.minima
        k: index
        i: index
        for k in range(1, group.shape[0]):
            other: p_uchar = cython.address(ranks[group[k], 0])
            for i in range(ranks.shape[1]):
                minima[i] = min(least[i], other[i])
            least = minima
        return least

    @cython.cfunc
    @cython.exceptval(check=False)
    def _scan(self, plane: p_uchar, size: index, levels: u16) -> cython.void:
        pairs: p_ushort = self.pairs
        base: u16 = levels * levels
        k: index
        i: index
        for k in range(self.scans.shape[0]):
            axis: index = self.scans[k, 0]
            if k == 0 or axis != self.scans[k - 1, 0]:
                step: index = self.pitch if axis else 1
                for i in range(size - step):
                    pairs[i] = plane[i] * levels + plane[i + step]
            _tally(
                pairs + self.scans[k, 1],
                pairs + self.scans[k, 2],
                base,
                self.weights + 69200 * k if self.weighted else cython.NULL,
                self.scans[k, 3],
                self.scans[k, 4],
                self.pitch,
                self.tables + axis * base * base,
            )

    @cython.cfunc
    @cython.exceptval(check=False)
    def _coarsen(
        self, table: p_longlong, n: index, values: p_uchar, out: cython.p_double
    ) -> cython.void:
        _merge(table, 1, n, n * n * n, values, self.wide)
        _merge(self.wide, 5, n, n * n, values, self.narrow)
        _merge(self.narrow, 25, n, n, values, self.wide)
        _merge(self.wide, 125, n, 1, values, self.narrow)
        i: index
        for i in range(625):
            out[i] += self.narrow[i]
