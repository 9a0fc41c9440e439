"""Reading an image's bits in thousands of layouts, and searching them for text and files.

The tables are made and described in `triage/payloads/`: scans and picks in `layouts.py`, the
model of text in `language.py`, and the marks of files in `marks.py`. Scores are in bits.
The kernels `text_model` and `clean_bits` say how likely some bytes are as text and as a picture.
"""

import cython
from cython import Py_ssize_t as index
from cython import float as f32
from cython import int as i32
from cython import p_uchar, uchar, uint, ulonglong, ushort
from cython.cimports.libc.string import memcmp, memset
from cython.cimports.stegotools.kernels.bit_layouts import HEAD, UTF8, Pick, Scan, Span
from cython.cimports.stegotools.kernels.clean_bits import count_costs, smooth_costs
from cython.cimports.stegotools.kernels.text_model import Language

scan_row = cython.typedef(cython.pointer[Scan])
pick_row = cython.typedef(cython.pointer[Pick])

GLANCE = cython.declare(i32, 32)  # Bytes that are read in every layout.
LEAD_IN = cython.declare(i32, 128)  # Zeros before them: two pixels of 64 bits.

REVERSED = cython.declare(uchar[256], [int(f"{byte:08b}"[::-1], 2) for byte in range(256)])
SAME = cython.declare(uchar[256], list(range(256)))


@cython.cfunc
@cython.exceptval(check=False)
def _gather(
    samples: p_uchar,
    scan: scan_row,
    pick: pick_row,
    start: index,
    width: i32,
    out: p_uchar,
    n: index,
) -> index:
    """Read `n` groups of `width` bits from bit `start` on, and return how many there were.

    Of a group of nine bits, the last is dropped.
    """
    depth: i32 = pick.depth
    count: index = pick.count
    order: p_uchar = cython.address(REVERSED[0]) if pick.rising else cython.address(SAME[0])
    shift: i32 = 8 - pick.shift - depth if pick.rising else pick.shift
    dropped: i32 = width > 8
    mask: uint = (1 << depth) - 1
    kept: uint = (1 << (width - dropped)) - 1
    pixel: index = start // (count * depth)
    held: i32 = -(start % (count * depth))
    first: index = pixel % scan.length
    bits: uint = 0
    done: index = 0
    line: index
    at: index
    c: index
    for line in range(pixel // scan.length, scan.lines if n > 0 else 0):
        for at in range(first, scan.length):
            here: p_uchar = samples + scan.origin + line * scan.line_step + at * scan.step
            for c in range(count):
                bits = bits << depth | (order[here[pick.offsets[c]]] >> shift & mask)
                held += depth
                while held >= width:
                    held -= width
                    out[done] = bits >> (held + dropped) & kept
                    done += 1
                    if done == n:
                        return done
        first = 0
    return done


@cython.cfunc
@cython.exceptval(check=False)
def _reverse(data: p_uchar, n: index, width: index) -> cython.void:
    i: index
    for i in range(n):
        data[i] = REVERSED[data[i]] >> (width == 7)


@cython.cfunc
@cython.exceptval(check=False)
def _period(pick: pick_row) -> index:
    """Return after how many bytes the reading of a flat area repeats."""
    period: index = 1
    while period * pick.width % (pick.count * pick.depth):
        period += 1
    return period


@cython.final
@cython.cclass
class Reader:
    """The bytes of one array of samples, with the scans and picks by which they can be read."""

    samples: cython.const[uchar][::1]
    scans: cython.const[index][:, ::1]
    picks: cython.const[index][:, ::1]
    language: Language
    pairs: cython.const[uchar][::1]
    shifted: cython.const[ushort][::1]
    marks: cython.const[uint][:, ::1]

    def __init__(self, samples, scans, picks, language, pairs, shifted, marks):
        self.samples, self.scans, self.picks, self.language = samples, scans, picks, language
        self.pairs, self.shifted, self.marks = pairs, shifted, marks

    @cython.cfunc
    @cython.exceptval(check=False)
    def pick(self, number: index) -> pick_row:
        return cython.cast(pick_row, cython.address(self.picks[number, 0]))

    @cython.cfunc
    @cython.exceptval(check=False)
    def gather(
        self, scan: index, pick: index, start: index, width: i32, out: p_uchar, n: index
    ) -> index:
        samples: p_uchar = cython.cast(p_uchar, cython.address(self.samples[0]))
        row: scan_row = cython.cast(scan_row, cython.address(self.scans[scan, 0]))
        return _gather(samples, row, self.pick(pick), start, width, out, n)

    @cython.cfunc
    @cython.exceptval(check=False)
    def fill(
        self, scan: index, pick: index, lsb: cython.bint, start: index, out: p_uchar, n: index
    ) -> index:
        n = self.gather(scan, pick, start, self.pick(pick).width, out, n)
        if lsb:
            _reverse(out, n, self.pick(pick).width)
        return n

    def read(self, scan: index, pick: index, lsb: cython.bint, start: index, size: index):
        """Return at most `size` bytes, from bit `start` of a layout on."""
        out = bytearray(size)
        del out[self.fill(scan, pick, lsb, start, out, size) :]
        return bytes(out)

    def text_size(self, pick: index, data: bytes, encoding: i32):
        """Return the likeliest size of the text that `data`, which was read so, starts with."""
        return self.language.trace(
            data, len(data), encoding, self.pick(pick), _period(self.pick(pick)), True, cython.NULL
        ).stop

    @cython.ccall
    @cython.exceptval(check=False)
    def weigh(
        self, scan: index, pick: index, lsb: cython.bint, start: index, size: index,
        encoding: i32, least: f32,
    ) -> Span:  # fmt: skip
        """Return the text among the bytes from bit `start` on, and the evidence for it.

        That is the log of the ratio of its likelihoods as text and under the model of a clean
        picture that explains it best. The work stops when the evidence falls below `least`.
        """
        data = cython.declare(uchar[96])
        gains = cython.declare(f32[96])
        costs = cython.declare(f32[96])
        evidence = cython.declare(f32[96])
        is_new = cython.declare(uchar[96])
        bits = cython.declare(uchar[1024])
        beside = cython.declare(uchar[1024])
        seen = cython.declare(uint[256])
        row: pick_row = self.pick(pick)
        period: index = _period(row)
        n: index = self.fill(scan, pick, lsb, start, data, min(size, HEAD))
        span: Span = self.language.trace(data, n, encoding, row, period, False, cython.NULL)
        if span.score < least:
            return span
        memset(gains, 0, cython.sizeof(gains))
        self.language.trace(
            data + span.start, n - span.start, encoding, row, period, True, gains + span.start
        )

        # Patterns repeat in drawn pictures, so only the first time counts in favour.
        memset(seen, 0, cython.sizeof(seen))
        recent: uint = 0
        total: f32 = 0
        i: index
        span.score = 0
        for i in range(span.start, span.stop):
            recent = recent << 8 | data[i]
            slot: uint = cython.cast(uint, recent * cython.cast(uint, 0x61C88647)) >> 24
            is_new[i] = seen[slot] != recent
            seen[slot] = recent
            total += gains[i] if is_new[i] else min(gains[i], 0)
            evidence[i] = total
            span.score = max(span.score, total)
        if span.score < least:
            return span

        memset(bits, 0, cython.sizeof(bits))
        memset(beside, 0, cython.sizeof(beside))
        line: index = self.scans[scan, 2] * row.count * row.depth
        self.gather(scan, pick, start, 1, bits + LEAD_IN, span.stop * row.width + 8)
        self.gather(scan, pick, start + line, 1, beside + LEAD_IN, span.stop * row.width + 8)
        smooth: i32 = 4 * (row.depth > 1)
        model: i32
        for model in range(smooth + 5 + (encoding != UTF8)):
            if model < smooth:
                smooth_costs(model, bits + LEAD_IN, beside + LEAD_IN, span, row, costs)
            else:
                count_costs(model - smooth, bits + LEAD_IN, beside + LEAD_IN, span, row, costs)
            total = span.score = 0
            for i in range(span.start, span.stop):
                gain: f32 = gains[i] + costs[i] - min(row.width, 8)
                total += gain if is_new[i] else min(gains[i], 0)
                evidence[i] = min(evidence[i], total)
                span.score = max(span.score, evidence[i])
            if span.score < least:
                break
        return span

    @cython.cfunc
    @cython.exceptval(check=False)
    def mark(self, word: uint, reach: index) -> index:
        """Return the number of the mark that four bytes begin with, or -1."""
        k: index
        for k in range(self.marks.shape[0]):
            if word & self.marks[k, 1] == self.marks[k, 0] and reach <= self.marks[k, 2]:
                return k
        return -1

    def glance(self, least: cython.const[f32][:, :, ::1]):
        """Look at the start of each layout, for which `least[scan, pick, lsb]` is the evidence due.

        Return texts as (scan, pick, lsb, bit, encoding, surplus of evidence), and marks as (scan,
        pick, lsb, bit, number).
        """
        texts, marks = [], []
        scan: index
        pick: index
        for scan in range(self.scans.shape[0]):
            for pick in range(self.picks.shape[0]):
                self.look(scan, pick, 0, least[scan, pick, 0], least[scan, pick, 1], texts, marks)
        return texts, marks

    def glance_askew(self, pick: index, least: f32):
        """Do as `glance` for one pick in scan 0, as if after a header of odd bits."""
        texts, marks = [], []
        for start in range(1, 8):
            self.look(0, pick, start, least, least, texts, marks)
        return texts, marks

    @cython.cfunc
    def look(
        self, scan: index, pick: index, start: index, least_msb: f32, least_lsb: f32,
        texts: list, marks: list,
    ) -> cython.void:  # fmt: skip
        data = cython.declare(uchar[32])
        row: pick_row = self.pick(pick)
        n: index = self.gather(scan, pick, start, row.width, data, GLANCE)
        period: index = _period(row)
        lsb: i32
        i: index
        encoding: i32
        if n > period and not memcmp(data, data + period, n - period):
            return
        for lsb in range(2):
            if lsb:
                _reverse(data, n, row.width)
            run: i32 = 0
            longest: i32 = 0
            for i in range(n - 3):
                flags: i32 = self.pairs[data[i] << 8 | data[i + 1]]
                run = (run + 1) * (flags & 1)
                longest = max(longest, run)
                if flags & 2 and (number := self.mark(_word(data + i), i)) >= 0:
                    marks.append((scan, pick, lsb, start + i * row.width, number))
            # UTF-16 may start at an odd byte, but then the other byte order finds it.
            for encoding in range(longest < 8, 3 if row.wide and not start else 1):
                if (
                    self.language.trace(data, n, encoding, row, period, False, cython.NULL).score
                    < 12
                ):
                    continue
                due: f32 = (least_lsb if lsb else least_msb) + 16 * (encoding != UTF8)
                span: Span = self.weigh(scan, pick, lsb, start, HEAD, encoding, due)
                if span.score >= due:
                    bit: index = start + span.start * row.width
                    texts.append((scan, pick, lsb, bit, encoding, span.score - due))

    def sweep(self, pick: index, least: f32, most: index):
        """Look at every bit of a pick of one plane, in scan 0. Return as `glance` does.

        Only text in ASCII is seen: every eighth bit of it is zero.
        """
        texts, marks = [], []
        packed = self.pack(pick)
        stream: p_uchar = packed
        n: index = len(packed) - 8
        shifted: cython.pointer[cython.const[ushort]] = cython.address(self.shifted[0])
        at: index
        way: i32
        k: i32
        for at in range(1, n - 2):
            ways: i32 = shifted[stream[at] << 8 | stream[at + 1]]
            for way in range(16 if ways else 0):
                if ways >> way & 1 and len(marks) < most:
                    bit: index = 8 * at - (way & 7)
                    word: uint = 0
                    for k in range(4):
                        word = word << 8 | _byte(stream, bit + 8 * k, way >> 3)
                    if (number := self.mark(word, GLANCE)) >= 0:
                        marks.append((0, pick, way >> 3, bit, number))
        reached: index = 0
        for at in range(0, n - 16, 16):
            halves: cython.p_ulonglong = cython.cast(cython.p_ulonglong, stream + at)
            ones: ulonglong = halves[0] | halves[1]
            ones |= ones >> 32
            ones |= ones >> 16
            ones |= ones >> 8
            if ones & 255 == 255 or not ones or 8 * at < reached or len(texts) >= most:
                continue
            for way in range(16):
                if ones >> (7 - (way & 7)) & 1:
                    continue
                lsb: i32 = way >> 3
                bit = 8 * at + ((way + lsb) & 7)
                if not self.is_varied_text(stream, bit, lsb):
                    continue
                first: index = bit
                while first >= max(8, bit - 8 * 48) and self.is_text(_byte(stream, first - 8, lsb)):
                    first -= 8
                span: Span = self.weigh(0, pick, lsb, first, HEAD, UTF8, least)
                if span.score >= least:
                    texts.append((0, pick, lsb, first + 8 * span.start, UTF8, span.score - least))
                    while bit < 8 * n - 8 and self.is_text(_byte(stream, bit, lsb)):
                        bit += 8
                    reached = max(reached, bit)
        return texts, marks

    @cython.cfunc
    def pack(self, pick: index) -> bytearray:
        """Return the bits of a pick of the lowest plane in scan 0, and then eight spare bytes."""
        offsets = cython.declare(index[64])
        row: pick_row = self.pick(pick)
        step: index = self.scans[0, 1]
        groups: index = self.scans[0, 2] * self.scans[0, 4] // 8
        count: index = row.count
        packed = bytearray(groups * count + 8)
        out: p_uchar = packed
        group: index
        c: index
        k: index
        for k in range(8 * count):
            offsets[k] = k // count * step + row.offsets[k % count]
        for c in range(count):
            for group in range(groups):
                here = cython.address(self.samples[8 * step * group])
                byte: i32 = 0
                for k in range(8):
                    byte = 2 * byte + (here[offsets[8 * c + k]] & 1)
                out[group * count + c] = byte
        return packed

    @cython.cfunc
    @cython.inline
    @cython.exceptval(check=False)
    def is_text(self, byte: i32) -> cython.bint:
        return byte < 0x80 and self.pairs[byte << 8 | 0x20] & 1

    @cython.cfunc
    @cython.exceptval(check=False)
    def is_varied_text(self, stream: p_uchar, bit: index, lsb: i32) -> cython.bint:
        """Tell whether 15 bytes are printable, and of six values or more."""
        seen: ulonglong = 0
        values: i32 = 0
        k: index
        for k in range(15):
            byte: i32 = _byte(stream, bit + 8 * k, lsb)
            if not self.is_text(byte):
                return False
            values += not seen >> (byte & 63) & 1
            seen |= cython.cast(ulonglong, 1) << (byte & 63)
        return values >= 6


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _byte(stream: p_uchar, bit: index, lsb: i32) -> i32:
    byte: i32 = (stream[bit >> 3] << 8 | stream[(bit >> 3) + 1]) >> (8 - (bit & 7)) & 255
    return REVERSED[byte] if lsb else byte


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _word(data: p_uchar) -> uint:
    return cython.cast(uint, data[0]) << 24 | data[1] << 16 | data[2] << 8 | data[3]
