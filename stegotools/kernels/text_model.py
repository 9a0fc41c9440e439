"""How likely some bytes are as text. `triage/payloads/language.py` makes the model's tables.

The types of `Language` are in text_model.pxd, from which `bitstreams` calls it.
"""

import cython
from cython import Py_ssize_t as index
from cython import float as f32
from cython import int as i32
from cython import p_uchar
from cython.cimports.libc.string import memcmp
from cython.cimports.stegotools.kernels.bit_layouts import UTF8, UTF16_LE, Span

STYLES = cython.declare(i32, 5)


@cython.cfunc
@cython.inline
@cython.exceptval(check=False)
def _letter(data: p_uchar, left: index, encoding: i32, size: cython.p_int) -> i32:
    """Return the next code point, or -1 if the bytes are none, and set how many they are."""
    code: i32 = data[0]
    k: i32
    size[0] = 1
    if encoding != UTF8:
        if left < 2:
            return -1
        size[0] = 2
        return code | data[1] << 8 if encoding == UTF16_LE else code << 8 | data[1]
    if code < 0x80:
        return code
    more: i32 = 1 + (code >= 0xE0) + (code >= 0xF0)
    if code < 0xC2 or code > 0xF4 or more >= left:
        return -1
    code &= 0x3F >> more
    for k in range(1, more + 1):
        if data[k] & 0xC0 != 0x80:
            return -1
        code = code << 6 | data[k] & 0x3F
    if more > 1 and code < 1 << (5 * more + 1):
        return -1
    size[0] = 1 + more
    return code


class Language:
    """The model of text: several styles, between which a text may switch (Viterbi's algorithm)."""

    def __init__(self, costs, classes, endings, scripts, letter_costs):
        self.costs, self.classes, self.endings = costs, classes, endings
        self.scripts, self.letter_costs = scripts, letter_costs

    def trace(self, data, n, encoding, pick, period, anchored, gains):
        """Return the stretch that is likeliest as text, against random bits.

        If `anchored`, it starts with the data. `gains`, unless null, gets each byte's share.
        The reading of a flat area repeats after `period` bytes.
        """
        scores = cython.declare(f32[5], [0, -2, -2, -2, -2])
        starts = cython.declare(index[5], [0, 0, 0, 0, 0])
        best = Span(0, 0, 0)
        top: f32 = 0
        top_start: index = 0
        record: f32 = 0
        beyond_ascii: i32 = self.costs.shape[0] - 1  # The last class.
        before: i32 = 0
        script: i32 = 0
        size: i32 = 1
        at: index = 0
        style: i32
        k: index
        while at < n:
            code: i32 = _letter(data + at, n - at, encoding, cython.address(size))
            if anchored and (code == 0 or top < record - 48):
                break
            if not anchored and (top < 0 or code == 0):
                top, top_start = 0, at
                if before != beyond_ascii:
                    before = script = 0
                for style in range(STYLES):
                    scores[style], starts[style] = -2 * (style > 0), at
            random: f32 = size * min(pick.width, 8)
            is_flat: cython.bint = at + period + 8 <= n and not memcmp(
                data + at, data + at + period, 8
            )
            other: f32 = random + 12  # A stray byte does not end a text.
            kind: i32 = 0
            if code >= 0x80 and code < 0x20000 and self.scripts[code >> 4]:
                kind = beyond_ascii
                other = self.letter_costs[code >> 4] + (0.5 if before == kind else 2.5)
                if self.scripts[code >> 4] != script:
                    other += 13 if script else 6.5
                script = self.scripts[code >> 4]
            elif 0 < code < 0x80:
                kind = self.classes[code]
            previous: f32 = top
            previous_start: index = top_start
            top = -1e9
            for style in range(STYLES):
                if scores[style] < previous - 8:
                    scores[style], starts[style] = previous - 8, previous_start
                cost: f32 = self.costs[before, code, style] if 0 < code < 0x80 else other
                scores[style] += -0.25 if is_flat and cost < random + 4 else random - cost
                if scores[style] > top:
                    top, top_start = scores[style], starts[style]
            if gains:
                for k in range(at, at + size):
                    gains[k] = (top - previous) / size
            at += size
            before = kind
            ending: f32 = self.endings[code] if 0 < code < 0x80 and not is_flat else 0
            ending += 6 * (
                at + size <= n and data[at] == 0 and (encoding == UTF8 or not data[at + 1])
            )
            if top + ending >= record and (kind or 0 < code < 0x80):
                record = top + ending
                best = Span(top_start, at, top)
            if top > 1e4:  # Keeps float32 exact enough.
                for style in range(STYLES):
                    scores[style] -= top
                record -= top
                top = 0
        return best
