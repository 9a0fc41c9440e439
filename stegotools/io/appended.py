"""The bytes after the end of an image, sorted into those with a known purpose and the rest."""

from typing import NamedTuple

from .ends import image_end
from .trailers import Part, camera_trailers, has_exif

_SHORT = 8  # Fewer bytes are alignment, or a line ending.
_FILL = 16  # A run of so many zeros or 0xFF before other data is padding.
_ALIGNMENT = 1024  # Cameras start a further picture on a boundary, after stale memory.
_SECTOR, _MOST_SLACK = 512, 1 << 14


class Tail(NamedTuple):
    explained: list[Part]
    unexplained: list[Part]


def read_tail(data: bytes) -> Tail:
    """Return what follows the image in a file."""
    end = image_end(data)
    tail = Tail([], [])
    if end == len(data):
        return tail
    jpeg = data.startswith(b"\xff\xd8")
    for part in sorted(camera_trailers(data, end)) if jpeg else ():
        _add_gap(tail, data, end, part.start, _ALIGNMENT)
        tail.explained.append(part)
        end = max(end, part.stop)
    if jpeg and end < len(data) and _is_slack(data, end):
        tail.explained.append(Part(end, len(data), "slack of whole disk sectors"))
    else:
        _add_gap(tail, data, end, len(data), _SHORT)
    return tail


def _is_slack(data: bytes, end: int) -> bool:
    """Tell whether a camera has filled its last sectors, or recovery from a disk took too many."""
    filler = data[end : end + -end % _SECTOR]
    recovered = len(filler) > 0 and not any(filler)
    return (
        len(data) % _SECTOR == 0 and (recovered or len(data) - end < _MOST_SLACK) and has_exif(data)
    )


def _add_gap(tail: Tail, data: bytes, start: int, stop: int, tolerated: int) -> None:
    gap = data[start:stop]
    if not gap:
        return
    run = len(gap) - len(gap.lstrip(gap[:1]))
    if len(gap) - run < tolerated or gap.isspace():
        run = len(gap)
    elif run < _FILL or gap[0] not in b"\0\xff":
        run = 0
    if run:
        tail.explained.append(Part(start, start + run, "padding"))
    if run < len(gap):
        tail.unexplained.append(Part(start + run, stop, "unexplained"))
