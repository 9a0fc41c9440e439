"""Writing results: atomically, and never over an input."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import BinaryIO

from ..errors import StegError, UsageError, about, reason_for
from .inputs import STDIN
from .items import Item

STDOUT = "-"


class Outputs:
    """Opens the output files of one run, knowing which files it reads."""

    def __init__(self, input_paths: Iterable[str], *, private: bool = False) -> None:
        self._input_paths = input_paths
        self._mode = 0o600 if private else 0o666
        self._opened: set[str] = set()

    @contextmanager
    def open(self, path: str | None, *, binary: bool = True) -> Iterator[BinaryIO]:
        """Yield a file that takes the name `path` only if the block succeeds."""
        if path is None or path == STDOUT:
            yield _not_a_terminal(sys.stdout.buffer, binary)
            sys.stdout.buffer.flush()
            return
        with about(path):
            if is_folder(path):
                raise UsageError("this output is one file: name it, not a folder")
            existing = _status(path)
            if existing and not stat.S_ISREG(existing.st_mode):  # Such as /dev/null or a FIFO.
                file, target = open(path, "wb"), None  # noqa: SIM115
            else:
                target = self._claim(path, existing)
                temporary = os.path.join(os.path.dirname(target), f".steg-{os.urandom(8).hex()}")
                mode = self._mode & existing.st_mode if existing else self._mode
                file = open(temporary, "xb", opener=lambda p, flags: os.open(p, flags, mode))  # noqa: SIM115
        try:
            with file:
                yield _not_a_terminal(file, binary)
            if target:
                os.replace(temporary, target)
        except BaseException as error:
            if target:
                with suppress(OSError):
                    os.unlink(temporary)
            if isinstance(error, OSError):
                with about(path):
                    raise
            raise

    def write_folder(self, items: Iterable[Item], folder: str, role: str) -> Iterator[Item]:
        """Write each item's `role` as a plain file; yield the items, failed if that failed."""
        for item in items:
            try:
                if item.error is None:
                    suffix, data = item.members[role]
                    path = _path_below(folder, item.stem.removesuffix(suffix) + suffix)
                    os.makedirs(os.path.dirname(path), exist_ok=True)
                    with self.open(path) as file:
                        file.write(data)
            except (ValueError, OSError) as error:
                item = item.failed(reason_for(error))
            yield item

    def reserve(self, path: str) -> None:
        """Check a path that the run will write many times, and keep other outputs from it."""
        with about(path):
            self._claim(path, _status(path))

    def _claim(self, path: str, existing: os.stat_result | None) -> str:
        if existing and (existing.st_dev, existing.st_ino) in self._input_identities:
            raise UsageError("the output would replace an input")
        target = os.path.realpath(path)
        if target in self._opened:
            raise UsageError("two outputs have this path")
        self._opened.add(target)
        return target

    @cached_property
    def _input_identities(self) -> set[tuple[int, int]]:
        statuses = (_status(0 if path == STDIN else path) for path in self._input_paths)
        return {(status.st_dev, status.st_ino) for status in statuses if status}


def is_folder(path: str | None) -> bool:
    return path is not None and path != STDOUT and (path.endswith("/") or os.path.isdir(path))


def _status(path: str | int) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError:
        return None


def _not_a_terminal(file: BinaryIO, binary: bool) -> BinaryIO:
    if binary and file.isatty():
        raise UsageError("the output is binary: redirect it, or give -o FILE")
    return file


def _path_below(folder: str, relative: str) -> str:
    if relative.startswith("/") or ".." in relative.split("/") or "\0" in relative:
        raise StegError("the item's path leads out of the output folder")
    return os.path.join(folder, relative)
