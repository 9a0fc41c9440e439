"""Catching what C libraries print: libjpeg and libtiff report damage only on standard error."""

import os
import re
from _thread import RLock
from collections.abc import Iterator
from contextlib import contextmanager

from .scratch import scratch_file

_LOCK = RLock()


@contextmanager
def muffled(pattern: str) -> Iterator[list[str]]:
    """Divert descriptor 2. After the block, the list holds what was written that matches."""
    lines: list[str] = []
    with _LOCK, scratch_file() as log:
        saved = os.dup(2)
        try:
            os.dup2(log.fileno(), 2)
            yield lines
        finally:
            os.dup2(saved, 2)
            os.close(saved)
            log.seek(0)
            lines += re.findall(pattern, log.read().decode(errors="replace"))
