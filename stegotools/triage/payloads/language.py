"""A model of text in any script: how many bits each letter costs after the one before.

The numbers are rough shares, set from general knowledge and fitted to no corpus. Their only use is
to tell text from other bits, and to guess where a text without a header ends.
"""

import string

import numpy as np

from ...kernels import text_model

ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be")  # As the kernel numbers them.
PRINTABLE = bytes(range(32, 127)) + b"\t\n\r"
_STRAY = 20.0  # The cost of a control character.

# Classes of ASCII, each with the weights of its members. A text starts as if after a line's end.
_VOWELS = dict(zip("eaoiuy", (12, 8.5, 7.5, 7, 3.3, 1.7), strict=True))
_CONSONANTS = dict(
    zip(
        "tnsrhldcmgpfbwvkjxzq",
        (
            8.5,
            7,
            6.7,
            6.3,
            4.3,
            4.3,
            4,
            3.3,
            2.8,
            2.1,
            2.2,
            2,
            1.6,
            1.6,
            1.1,
            1,
            0.4,
            0.3,
            0.4,
            0.2,
        ),
        strict=True,
    )
)
_CLASSES: tuple[dict[str, float], ...] = (
    {"\n": 4, "\r": 1, "\t": 1},
    {" ": 1},
    _VOWELS,
    _CONSONANTS,
    {letter.upper(): 1 + weight for letter, weight in (_VOWELS | _CONSONANTS).items()},
    dict.fromkeys(string.digits, 1),
    {".": 6, ",": 5, ":": 1.5, "!": 1, "?": 0.7, ";": 0.4},
    dict.fromkeys("#$%&*+<=>@[\\]^`|~", 1) | dict.fromkeys("(){}/\"'", 3) | {"-": 8, "_": 8},
)
# Percent for each class, after each class, and last after a letter beyond ASCII.
_FOLLOWERS = np.array(
    [
        [6, 8, 8, 20, 45, 5, 1, 7],
        [1, 4, 22, 54, 12, 4, 0.3, 2.7],
        [0.5, 17, 12, 66, 0.7, 0.3, 2.3, 1.2],
        [0.5, 19, 45, 30, 0.7, 0.5, 2.8, 1.5],
        [1, 8, 27, 17, 42, 1.5, 1.5, 2],
        [3, 17, 3, 6, 2, 52, 10, 7],
        [12, 70, 1.5, 3.5, 1, 6, 3, 3],
        [4, 14, 12, 32, 10, 10, 6, 12],
        [2, 50, 10, 20, 1, 1, 14, 2],
    ]
)
# In the other styles a letter does not depend on the one before.
_ALPHABETS: tuple[dict[str, float], ...] = (
    dict.fromkeys(string.ascii_letters + string.digits + "+/=\n", 1),
    dict.fromkeys(string.hexdigits[:16], 1),
    dict.fromkeys(PRINTABLE.decode(), 1),
    # Names, addresses, and the flags of competitions.
    dict.fromkeys(string.ascii_uppercase + "{}!?@:=", 0.5)
    | dict.fromkeys(string.digits + "-./", 2.5)
    | {"_": 14, **_VOWELS, **_CONSONANTS},
)
# Scripts by their first and last code point, the bits for a letter, and a script that they join.
_SCRIPTS = (
    (0xA0, 0x24F, 6.5, None),  # Latin with accents.
    (0x370, 0x3FF, 6, None),
    (0x400, 0x52F, 6, None),
    (0x530, 0x58F, 6, None),
    (0x590, 0x5FF, 6, None),
    (0x600, 0x6FF, 6, None),
    *((start, start + 0x7F, 6.5, None) for start in range(0x700, 0x1000, 0x80)),
    *((start, start + 0xFF, 7.5, None) for start in range(0x1000, 0x1E00, 0x100)),
    (0x1E00, 0x1EFF, 7.5, 0xA0),
    (0x1F00, 0x1FFF, 8, 0x370),
    (0x2000, 0x2FFF, 11, None),  # Punctuation and symbols.
    (0x3000, 0x30FF, 9, None),  # Kana, and the punctuation of East Asia.
    (0x3100, 0x4DFF, 17, 0x3000),
    (0x4E00, 0x9FFF, 14.4, 0x3000),
    (0xA000, 0xABFF, 12, None),
    (0xAC00, 0xD7AF, 13.5, None),
    (0xFB00, 0xFEFF, 11, None),
    (0xFF00, 0xFFEF, 10, 0x3000),
    (0x10000, 0x1FFFF, 14, None),  # Emoji, mostly.
)


def _costs() -> np.ndarray:
    """Return the cost of an ASCII letter as [class before, letter, style]."""
    costs = np.full((len(_FOLLOWERS), 128, 1 + len(_ALPHABETS)), _STRAY, np.float32)
    for shares, members in zip(_FOLLOWERS.T / 100, _CLASSES, strict=True):
        costs[:, [*map(ord, members)], 0] = _bits(members) - np.log2(shares[:, None])
    for style, members in enumerate(_ALPHABETS, 1):
        costs[:, [*map(ord, members)], style] = _bits(members)
    return costs


def _bits(weights: dict[str, float]) -> np.ndarray:
    return np.log2(sum(weights.values()) / np.array([*weights.values()]))


def _language() -> text_model.Language:
    classes = np.zeros(128, np.uint8)
    for number, members in enumerate(_CLASSES):
        classes[[*map(ord, members)]] = number
    endings = np.zeros(128, np.float32)
    endings[[*b".!?}=\n"]] = 4  # A text is likelier to end after these.
    # Both have an entry for each 16 code points.
    scripts, letter_costs = np.zeros(0x2000, np.uint16), np.zeros(0x2000, np.float32)
    for first, last, cost, joins in _SCRIPTS:
        scripts[first >> 4 : (last >> 4) + 1] = (joins or first) >> 4
        letter_costs[first >> 4 : (last >> 4) + 1] = cost
    return text_model.Language(_costs(), classes, endings, scripts, letter_costs)


def text_pairs() -> np.ndarray:
    """Return which byte may follow which in UTF-8 text, as bool of shape (256, 256)."""
    byte = np.arange(256)
    plain = np.isin(byte, [*PRINTABLE])
    leads, continues = (byte >= 0xC2) & (byte <= 0xF4), byte >> 6 == 2
    return np.outer(plain | continues, plain | leads) | np.outer(leads | continues, continues)


LANGUAGE = _language()
