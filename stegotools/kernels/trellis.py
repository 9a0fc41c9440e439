"""The Viterbi search of a syndrome-trellis code.

A state is the part of the syndrome that the current columns can reach. Row r owns the elements
from bounds[r] up to bounds[r + 1]; the k-th of them has the column columns[k % len(columns)],
whose first and last bits are set.
"""

import cython
import numpy as np
from cython import Py_ssize_t as index
from cython import float as f32
from cython import p_float, p_int, p_uint
from cython.cimports.libc.math import INFINITY
from cython.cimports.libc.string import memset

LOOKAHEAD = 96  # Rows. Survivors merge well within this.
WINDOW = 1 << 15  # Columns whose decisions are kept at a time.


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mirror_by(
    source: p_float, out: p_float, states: index, high: index, low: cython.int
) -> cython.void:
    base: index
    k: cython.int
    lanes = cython.declare(f32[8])
    for base in range(0, states, 8):
        block: p_float = source + (base ^ high)
        for k in range(8):
            lanes[k] = block[k ^ low]
        for k in range(8):
            out[base + k] = lanes[k]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mirror(source: p_float, out: p_float, states: index, column: index) -> cython.void:
    """out[s] = source[s ^ column]. With the low bits constant, each case is one vector shuffle."""
    high: index = column & ~7
    low: cython.int = column & 7
    if low == 1:
        _mirror_by(source, out, states, high, 1)
    elif low == 3:
        _mirror_by(source, out, states, high, 3)
    elif low == 5:
        _mirror_by(source, out, states, high, 5)
    else:
        _mirror_by(source, out, states, high, 7)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _select(
    metrics: p_float, mirrored: p_float, states: index, cost: f32, path: p_uint, bit: cython.uint
) -> cython.void:
    """Keep for each state the cheaper of leaving and flipping an element, and note which."""
    s: index
    for s in range(states):
        left: f32 = metrics[s]
        flipped: f32 = mirrored[s] + cost
        path[s] |= bit & -cython.cast(cython.uint, flipped < left)
        metrics[s] = flipped if flipped < left else left


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _extreme(metrics: p_float, states: index, sign: cython.int) -> f32:
    """Return the least metric (sign 1) or the greatest (-1). They order as integers do."""
    words: p_int = cython.cast(p_int, metrics)
    best: cython.int = words[0]
    s: index
    if sign > 0:
        for s in range(states):
            best = words[s] if words[s] < best else best
    else:
        for s in range(states):
            best = words[s] if words[s] > best else best
    return cython.cast(p_float, cython.address(best))[0]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _close_row(metrics: p_float, kept: p_float, states: index, bit: index) -> cython.bint:
    """Keep the states that give this row its bit, with the best at 0. False if none is left."""
    half: index = states // 2
    s: index
    for s in range(half):
        kept[s] = metrics[2 * s + bit]
    least: f32 = _extreme(kept, half, 1)
    for s in range(half):
        metrics[s] = kept[s] - least
    for s in range(half, states):
        metrics[s] = INFINITY
    return least < INFINITY


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _cheapest(costs: p_float, start: index, stop: index, period: index, out: p_int) -> index:
    """List for each column of a row the cheapest of the elements that share it."""
    count: index = min(stop - start, period)
    k: index
    for k in range(count):
        out[k] = cython.cast(cython.int, start + k)
    while (start := start + period) < stop:
        for k in range(min(stop - start, period)):
            if costs[start + k] < costs[out[k]]:
                out[k] = cython.cast(cython.int, start + k)
    return count


@cython.cfunc
def _aligned(size: index, dtype: object) -> object:
    """Return 4-byte words that start on a cache line, so that no vector straddles two."""
    words = np.empty(size + 16, dtype)
    return words[-words.ctypes.data % 64 // 4 :]


def search(
    costs: f32[::1],
    target: cython.const[cython.uchar][::1],
    bounds: cython.const[cython.int][::1],
    columns: cython.const[cython.ulonglong][::1],
    height: cython.int,
    flips: cython.uchar[::1],
) -> bool:
    """Mark in `flips` the cheapest elements whose syndrome is `target`; False if there are none.

    Long inputs are searched in overlapping windows, which bounds the memory for decisions.
    """
    rows: index = target.shape[0]
    states: index = 1 << height
    period: index = columns.shape[0]
    lookahead: index = LOOKAHEAD
    window: index = WINDOW
    widest: index = min(period, np.diff(bounds).max())
    room: index = min(costs.shape[0], max(window, 3 * lookahead * widest) + widest)
    work: f32[::1] = _aligned(2 * states + 16, np.float32)
    paths: cython.uint[::1] = _aligned((room // 32 + 1) * states, np.uint32)
    step_element: cython.int[::1] = np.empty(room + 1, np.intc)
    step_column: cython.int[::1] = np.empty(room + 1, np.intc)
    step_row: cython.int[::1] = np.empty(room + 1, np.intc)
    candidates: cython.int[::1] = np.empty(period, np.intc)
    metrics: p_float = cython.address(work[0])
    scratch: p_float = metrics + states + 16

    first_row: index = 0
    state: index = 0
    usual_spread: f32 = 0
    s: index
    k: index
    phase: cython.int
    while first_row < rows:
        for s in range(states):
            metrics[s] = INFINITY
        metrics[state] = 0
        steps: index = 0
        row: index = first_row
        while row < rows and (steps < window or row - first_row < 3 * lookahead):
            count: index = _cheapest(
                cython.address(costs[0]), bounds[row], bounds[row + 1], period,
                cython.address(candidates[0]),
            )  # fmt: skip
            # A flip that costs more than the worst state's lead over the best changes no state.
            # So the cheap elements go first, and most dear ones are then skipped, exactly.
            cheap: f32 = usual_spread
            spread: f32 = INFINITY
            stale: cython.bint = True
            usual_spread *= 0.99
            for phase in range(2):
                for k in range(count):
                    cost: f32 = costs[candidates[k]]
                    if (cost >= cheap) != phase or cost >= spread:
                        continue
                    if phase and stale:
                        spread, stale = _extreme(metrics, states, -1), False
                        usual_spread = 0.8 * spread if spread < INFINITY else usual_spread
                        if cost >= spread:
                            continue
                    path: p_uint = cython.address(paths[steps // 32 * states])
                    if steps % 32 == 0:
                        memset(path, 0, 4 * states)
                    _mirror(metrics, scratch, states, columns[k])
                    bit: cython.uint = cython.cast(cython.uint, 1) << steps % 32
                    _select(metrics, scratch, states, cost, path, bit)
                    step_element[steps] = candidates[k]
                    step_column[steps] = cython.cast(cython.int, columns[k])
                    step_row[steps] = cython.cast(cython.int, row)
                    steps += 1
                    stale = True
            if not _close_row(metrics, scratch, states, target[row]):
                return False
            row += 1

        # Walk back from the best state. The last rows of a window are decided by the next one.
        settled: index = rows if row == rows else row - lookahead
        s = 0
        while metrics[s] != 0:
            s += 1
        while row > first_row:
            if row == settled:
                state = s
            row -= 1
            s = 2 * s + target[row]
            while steps and step_row[steps - 1] == row:
                steps -= 1
                if paths[steps // 32 * states + s] >> steps % 32 & 1:
                    s ^= step_column[steps]
                    flips[step_element[steps]] = row < settled
        first_row = settled
    return True
