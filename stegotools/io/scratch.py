"""Nameless files for passing data to code that cannot take a buffer."""

import os
from typing import BinaryIO


def scratch_file() -> BinaryIO:
    """Return an empty file, open for reading and writing; on Linux it never touches a disk."""
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("stegotools"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()
