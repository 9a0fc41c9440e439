"""Huffman coding of one JPEG scan, sequential or progressive (ITU-T T.81, annexes F and G).

The scan is written with the codes given and its symbols are counted on the way, so the caller
learns from the counts whether a code was missing. Coefficients lie within +-2047.
"""

import cython
from cython import Py_ssize_t as index
from cython import int as i32
from cython import uint as u32
from cython import ulonglong as u64

Writer = cython.struct(
    out=cython.p_uchar,
    room=index,
    length=index,  # Runs on beyond the room, to tell how much is needed.
    bits=u64,
    held=i32,
    filler=i32,  # The bits that complete the byte before a marker.
    codes=cython.p_uint,  # Of the table in use: code << 8 | length.
    counts=cython.p_longlong,
    empty=i32,  # Blocks whose end-of-band is not yet written.
    deferred=i32,  # Their correction bits.
    corrections=cython.uchar[1024],
)
Out = cython.typedef(cython.pointer[Writer])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _size(magnitude: i32) -> i32:
    """Return the number of bits, from the exponent of the float 2 * magnitude + 1."""
    value: cython.float = 2 * magnitude + 1
    return (cython.cast(cython.p_int, cython.address(value))[0] >> 23) - 127


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _byte(w: Out, byte: cython.uchar) -> cython.void:
    if w.length < w.room:
        w.out[w.length] = byte
    w.length += 1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _drain(w: Out) -> cython.void:
    """Write the whole bytes held, with a zero after each that would look like a marker."""
    while w.held >= 8:
        w.held -= 8
        byte: cython.uchar = w.bits >> w.held
        _byte(w, byte)
        if byte == 0xFF:
            _byte(w, 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put(w: Out, bits: u32, count: i32) -> cython.void:
    w.bits = (w.bits << count) | bits
    w.held += count
    if w.held >= 32:
        _drain(w)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _symbol(w: Out, symbol: i32, extra: i32, count: i32) -> cython.void:
    """Write a symbol's code, then the lowest `count` bits of `extra`."""
    code: u32 = w.codes[symbol]
    w.counts[symbol] += 1
    _put(w, ((code >> 8) << count) | (extra & ((1 << count) - 1)), (code & 0xFF) + count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _value(w: Out, run: i32, value: i32) -> cython.void:
    size: i32 = _size(value if value > 0 else -value)
    _symbol(w, (run << 4) | size, value - (value < 0), size)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put_each(w: Out, bits: cython.p_uchar, count: i32) -> cython.void:
    i: i32
    for i in range(count):
        _put(w, bits[i], 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_bands(w: Out) -> cython.void:
    if w.empty:
        size: i32 = _size(w.empty) - 1
        _symbol(w, size << 4, w.empty, size)
        _put_each(w, w.corrections, w.deferred)
        w.empty = w.deferred = 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _end_interval(w: Out) -> cython.void:
    _end_bands(w)
    spare: i32 = -w.held & 7
    _put(w, w.filler >> (8 - spare), spare)
    _drain(w)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _first_pass(w: Out, values: cython.p_int, runs: cython.p_int, count: i32) -> cython.void:
    """Write the non-zero values of a band, each after its run of zeros."""
    i: i32
    if count:
        _end_bands(w)
    for i in range(count):
        run: i32 = runs[i]
        while run > 15:
            _symbol(w, 0xF0, 0, 0)
            run -= 16
        _value(w, run, values[i])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _refinement(w: Out, values: cython.p_int, runs: cython.p_int, count: i32) -> cython.void:
    """Write the values that become non-zero in this pass, and one more bit of the others."""
    bits = cython.declare(cython.uchar[64])
    waiting: i32 = 0
    run: i32 = 0
    i: i32
    new: i32 = count
    while new and values[new - 1] != 1 and values[new - 1] != -1:
        new -= 1
    if new:
        _end_bands(w)
    for i in range(new):
        run += runs[i]
        while run > 15:
            _symbol(w, 0xF0, 0, 0)
            _put_each(w, bits, waiting)
            waiting = 0
            run -= 16
        if values[i] == 1 or values[i] == -1:
            _value(w, run, values[i])
            _put_each(w, bits, waiting)
            waiting = run = 0
        else:
            bits[waiting] = values[i] & 1
            waiting += 1
    for i in range(new, count):
        w.corrections[w.deferred] = values[i] & 1
        w.deferred += 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _band(
    w: Out, block: cython.p_short, offsets: cython.p_int, first: i32, last: i32, high: i32, low: i32
) -> cython.void:
    """Write the AC coefficients of one block; `first` is 0 in a sequential scan."""
    values = cython.declare(i32[65])
    runs = cython.declare(i32[65])
    count: i32 = 0
    run: i32 = 0
    k: i32
    for k in range(max(first, 1), last + 1):
        value: i32 = block[offsets[k]]
        value = (value + ((value >> 31) & ((1 << low) - 1))) >> low  # Rounds towards zero.
        values[count] = value
        runs[count] = run
        count += value != 0
        run = (run + 1) & -cython.cast(i32, value == 0)
    if high:
        _refinement(w, values, runs, count)
    else:
        _first_pass(w, values, runs, count)
    if run or (high and values[count - 1] != 1 and values[count - 1] != -1):
        w.empty += 1
        # Runs end where libjpeg ends them, so that its files come back unchanged.
        if first == 0 or w.empty == 0x7FFF or w.deferred > 937:
            _end_bands(w)


def write_scan(
    planes: list,
    units: cython.const[i32][:, ::1],
    rows: index,
    columns: index,
    interval: index,
    passes: tuple,
    filler: cython.uchar,
    zigzag: cython.const[i32][::1],
    codes: u32[:, :, ::1],
    counts: cython.longlong[:, :, ::1],
    out: cython.uchar[::1],
) -> index:
    """Code `rows` x `columns` MCUs and return the length, which may be more than `out` took.

    Each of the scan's components has an int16 plane, its blocks per MCU (down, across) in `units`,
    and DC and AC rows in `codes` and `counts`, of shape (components, 2, 256). `passes` holds the
    first and last coefficient and the high and low bit of the scan's header.
    """
    origins = cython.declare(cython.p_short[4])
    strides = cython.declare(index[4])
    offsets = cython.declare(i32[256])
    previous = cython.declare(i32[4])
    first: i32
    last: i32
    high: i32
    low: i32
    first, last, high, low = passes
    components: index = len(planes)
    c: index
    k: index
    for c in range(components):
        plane: cython.const[cython.short][:, ::1] = planes[c]
        origins[c] = cython.cast(cython.p_short, cython.address(plane[0, 0]))
        strides[c] = plane.shape[1]
        previous[c] = 0
        for k in range(64):
            offsets[64 * c + k] = zigzag[k] // 8 * strides[c] + zigzag[k] % 8

    writer = cython.declare(Writer)
    w: Out = cython.address(writer)
    w.out, w.room, w.filler = cython.address(out[0]), out.shape[0], filler
    w.length = w.bits = w.held = w.empty = w.deferred = 0
    mcu: index
    y: index
    x: index
    for mcu in range(rows * columns):
        if interval and mcu and mcu % interval == 0:
            _end_interval(w)
            _byte(w, 0xFF)
            _byte(w, 0xD0 + (mcu // interval - 1) % 8)
            for c in range(components):
                previous[c] = 0
        row: index = mcu // columns
        column: index = mcu % columns
        for c in range(components):
            for y in range(row * units[c, 0], (row + 1) * units[c, 0]):
                for x in range(column * units[c, 1], (column + 1) * units[c, 1]):
                    block: cython.p_short = origins[c] + 8 * (y * strides[c] + x)
                    if first == 0 and high:
                        _put(w, (block[0] >> low) & 1, 1)
                    elif first == 0:
                        w.codes = cython.address(codes[c, 0, 0])
                        w.counts = cython.address(counts[c, 0, 0])
                        _value(w, 0, (block[0] >> low) - previous[c])
                        previous[c] = block[0] >> low
                    if last:
                        w.codes = cython.address(codes[c, 1, 0])
                        w.counts = cython.address(counts[c, 1, 0])
                        _band(w, block, offsets + 64 * c, first, last, high, low)
    _end_interval(w)
    return w.length
