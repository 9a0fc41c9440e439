"""From operands (files, folders, streams, standard input) to items."""

import os
import stat
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import BinaryIO, NamedTuple

from ..errors import StegError, UsageError, about, reason_for
from .items import Item
from .signatures import HEAD_BYTES, MAX_FILE_BYTES, is_concatenation, is_tar, suffix_of_name

STDIN = "-"


class Entry(NamedTuple):
    """One file to read. `relative` is its path below a folder operand, if it came from one."""

    path: str
    relative: str | None = None

    @property
    def below(self) -> str:
        """The path from which its source derives."""
        return self.relative or os.path.basename(display_name(self.path))


class Inputs:
    """The operands of one run. Folders are listed at once, so no output is taken for input."""

    def __init__(self, operands: Sequence[str], suffixes: frozenset[str]) -> None:
        self.suffixes = suffixes
        self.entries = [entry for operand in operands for entry in _expand(operand, suffixes)]
        # Whether this is more than one plain file is known for sure once an item has been read.
        self.is_collection = len(self.entries) != 1 or self.entries[0].relative is not None
        self.has_stream = False

    def __iter__(self) -> Iterator[Item]:
        # a.png beside a.jpg: both keep their suffixes in the names of their outputs.
        stems = Counter(os.path.splitext(name)[0] for name in {e.below for e in self.entries})
        for entry in self.entries:
            item = Item.named(display_name(entry.path), entry.below)
            if stems[os.path.splitext(entry.below)[0]] > 1:
                item = item._replace(stem=entry.below)
            if entry.relative is None:
                with about(item.name):
                    yield from self._operand_items(entry.path, item)
            else:
                yield item._replace(path=entry.path)

    def _operand_items(self, path: str, item: Item) -> Iterator[Item]:
        try:
            opened = open_input(path)
        except OSError as error:
            yield item.failed(reason_for(error))
            return
        with opened as file:
            head = file.read(HEAD_BYTES)
            if is_tar(head):
                from .streams import read_stream

                self.is_collection = self.has_stream = True
                yield from read_stream(head, file, self.suffixes)
            elif path != STDIN and stat.S_ISREG(os.fstat(file.fileno()).st_mode):
                yield item._replace(path=path)
            else:
                yield item.holding(_piped_file(head, file))


def display_name(path: str) -> str:
    return "stdin" if path == STDIN else path


def open_input(path: str) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else open(path, "rb")


def read_input(path: str) -> bytes:
    """Return the whole of a file that an option names."""
    with about(display_name(path)), open_input(path) as file:
        return _read_limited(file)


def operands_from(path: str, *, null: bool) -> list[str]:
    """Return the paths in a list, one a line or separated by NUL."""
    data = read_input(path)
    names = data.split(b"\0") if null else data.removeprefix(b"\xef\xbb\xbf").splitlines()
    if any(b"\0" in name for name in names):
        raise UsageError(f"{display_name(path)} holds NUL bytes: give -0 for such a list")
    return [os.fsdecode(name) for name in names if name]


def _read_limited(file: BinaryIO) -> bytes:
    chunks = []
    while chunk := file.read(1 << 24):
        chunks.append(chunk)
        if len(chunks) << 24 > MAX_FILE_BYTES:
            raise StegError(f"the input is larger than the limit of {MAX_FILE_BYTES >> 30} GiB")
    return b"".join(chunks)


def _piped_file(head: bytes, file: BinaryIO) -> bytes:
    if not head:
        raise StegError("the input is empty: did the tool before this one fail?")
    data = head + _read_limited(file)
    if is_concatenation(data):
        raise StegError("several files are joined in the input (with xargs, use --stream)")
    return data


def _expand(operand: str, suffixes: frozenset[str]) -> list[Entry]:
    if operand == STDIN or not os.path.isdir(operand):
        return [Entry(operand)]
    relatives = list(_walk(operand, "", suffixes, ()))
    if not relatives:
        raise StegError(f"{operand}: the folder holds nothing that this tool reads")
    return [Entry(os.path.join(operand, relative), relative) for relative in relatives]


def _walk(top: str, below: str, suffixes: frozenset[str], above: tuple[str, ...]) -> Iterator[str]:
    folder = os.path.join(top, below)
    real = os.path.realpath(folder)
    if real in above:  # A link back to a parent.
        return
    with about(folder), os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: os.fsencode(entry.name))
    for entry in entries:
        relative = os.path.join(below, entry.name)
        if entry.name.startswith("."):
            continue
        if entry.is_dir():
            yield from _walk(top, relative, suffixes, (*above, real))
        elif suffix_of_name(entry.name) in suffixes and (entry.is_file() or entry.is_symlink()):
            yield relative
