"""What some bytes cost, in bits, under models of the bits of a clean picture.

The types of the two public functions are in clean_bits.pxd, from which `bitstreams` calls them.
"""

import cython
from cython import Py_ssize_t as index
from cython import float as f32
from cython import int as i32
from cython import p_uchar, ushort
from cython.cimports.libc.math import expf, log2f
from cython.cimports.libc.string import memset
from cython.cimports.stegotools.kernels.bit_layouts import HEAD, Pick

pick_row = cython.typedef(cython.pointer[Pick])

LOG2 = cython.declare(f32[2048], [log2f(max(number, 1)) for number in range(2048)])


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _context(model: i32, bit: p_uchar, beside: p_uchar, at: index, pick: pick_row) -> i32:
    """Return what one model of a clean picture knows, when it predicts `bit[0]`."""
    sample: index = pick.depth
    pixel: index = pick.count * sample
    last: i32 = bit[-pixel]
    recent: p_uchar = bit - 4
    if model == 0:  # The two pixels before, and whether this one has followed them so far.
        changed: i32 = (recent[3] ^ recent[3 - pixel]) | (recent[2] ^ recent[2 - pixel])
        return last | bit[-2 * pixel] << 1 | changed << 2
    if model == 1:  # The next line.
        return last | beside[0] << 1 | beside[-pixel] << 2 | (recent[3] ^ (beside - 1)[0]) << 3
    if model == 2:  # The channel before.
        return last | bit[-sample] << 1 | bit[-sample - pixel] << 2
    if model == 3:  # Short patterns.
        return recent[0] | recent[1] << 1 | recent[2] << 2 | recent[3] << 3
    if model == 4:  # Each plane of each channel has its own habits.
        return last | cython.cast(i32, at % pixel) << 1
    return cython.cast(i32, at & 15)  # Every other byte is alike, as in UTF-16.


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _sample(bit: p_uchar, pick: pick_row) -> i32:
    value: i32 = 0
    k: index
    for k in range(pick.depth):
        value = value << 1 | bit[pick.depth - 1 - k if pick.rising else k]
    return value


def count_costs(model, bits, beside, span, pick, costs):
    """Write what each byte costs under counts of bits by context (Krichevsky and Trofimov)."""
    counts = cython.declare(ushort[256])
    memset(counts, 0, cython.sizeof(counts))
    i: index
    k: index
    for i in range(span.start, span.stop):
        cost: f32 = 0
        for k in range(min(pick.width, 8)):
            at: index = i * pick.width + k
            seen: cython.p_ushort = counts + 2 * _context(model, bits + at, beside + at, at, pick)
            cost += LOG2[2 * (seen[0] + seen[1]) + 2] - LOG2[2 * seen[bits[at]] + 1]
            seen[bits[at]] += 1
        costs[i] = cost


def smooth_costs(model, bits, beside, span, pick, costs):
    """Write what each byte costs if the samples differ from a prediction by Laplacian noise."""
    depth: index = pick.depth
    pixel: index = pick.count * depth
    half: i32 = 1 << (depth - 1)
    spread: f32 = 0.25 * half
    weight: f32 = 1
    at: index
    k: index
    memset(costs, 0, HEAD * cython.sizeof(f32))
    for at in range(8 * span.start // depth * depth, 8 * span.stop, depth):
        guess: i32 = _sample(beside + at if model == 1 else bits + at - pixel, pick)
        if model == 2:
            guess += _sample(bits + at - depth, pick) - _sample(bits + at - depth - pixel, pick)
        elif model == 3:
            guess += _sample(beside + at, pick) - _sample(beside + at - pixel, pick)
        error: i32 = abs(((_sample(bits + at, pick) - guess + half) & (2 * half - 1)) - half)
        decay: f32 = expf(-1 / (spread + 0.2))
        chance: f32 = (1 - decay) / (1 + decay) * expf(-error / (spread + 0.2))
        cost: f32 = -log2f(0.9 * chance + 0.05 / half) / depth
        for k in range(at, min(at + depth, 8 * span.stop)):
            costs[k >> 3] += cost
        weight = min(weight + 1, 8)
        spread += (error - spread) / weight
