"""NPY and NPZ as bytes. `np.load` fails on pipes and allocates whatever a header claims."""

import io
import math
import mmap
import warnings
from collections.abc import Iterable, Mapping

import numpy as np

from ..errors import StegError
from .raster import DEFLATE_RATIO
from .signatures import MAX_FILE_BYTES

_LONGEST_HEADER = 1 << 14  # NumPy refuses longer ones.


def array_header(shape: tuple[int, ...], dtype: np.dtype) -> bytes:
    """Return what precedes the data of a C-ordered array in an NPY file."""
    buffer = io.BytesIO()
    header = {"descr": dtype.str, "fortran_order": False, "shape": shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue()


def encode_array(array: np.ndarray) -> bytes:
    return array_header(array.shape, array.dtype) + np.ascontiguousarray(array).data


def decode_array(data: bytes | mmap.mmap) -> np.ndarray:
    """Return a read-only view of the numbers in an NPY file."""
    file = io.BytesIO(data[:_LONGEST_HEADER])
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as that Python 2 wrote the file.
            if np.lib.format.read_magic(file) == (1, 0):
                shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(file)
            else:
                shape, fortran_order, dtype = np.lib.format.read_array_header_2_0(file)
    except Exception as error:  # The header is parsed as Python, which fails in many ways.
        raise StegError("not an NPY file, or one with a damaged header") from error
    if dtype.kind not in "biuf" or min(shape, default=0) < 0:
        raise StegError(f"the NPY file holds {dtype} of shape {shape}, not an array of numbers")
    needed, present = math.prod(shape) * dtype.itemsize, len(data) - file.tell()
    if present != needed:
        cause = "is cut short" if present < needed else "is followed by other data"
        raise StegError(f"the NPY file {cause}: {present} bytes where its header says {needed}")
    values = np.frombuffer(data, dtype, offset=file.tell())
    try:
        return values.reshape(shape, order="F" if fortran_order else "C")
    except (TypeError, ValueError):  # Too many axes, or endless ones beside an empty one.
        raise StegError(f"the NPY file gives the impossible shape {shape}") from None


def map_array(path: str) -> np.ndarray:
    """Return the array in an NPY file, which is read as it is used and may exceed memory."""
    with open(path, "rb") as file:
        return decode_array(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def spooled_matrix(rows: Iterable[np.ndarray]) -> np.ndarray:
    """Stack float32 vectors of one size in a temporary file, so that they may exceed memory."""
    import tempfile

    count = 0
    with tempfile.TemporaryFile() as file:
        for row in rows:
            file.write(row.data)
            count += 1
        if not count:
            return np.empty((0, 0), np.float32)
        return np.memmap(file, np.float32, "r").reshape(count, -1)


def encode_archive(members: Mapping[str, bytes]) -> bytes:
    """Return a zip file, such as an NPZ, whose bytes depend on its members alone."""
    import zipfile

    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            archive.writestr(zipfile.ZipInfo(name), data)
    return buffer.getvalue()


def decode_archive(data: bytes) -> dict[str, bytes]:
    """Return the members of a zip file, in its order."""
    import zipfile

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
            # Only with these methods does zipfile unpack no more than it is asked for.
            if {m.compress_type for m in members} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
                raise ValueError("it is compressed with another method than Deflate")
            if sum(m.file_size for m in members) > min(DEFLATE_RATIO * len(data), MAX_FILE_BYTES):
                raise ValueError(f"it claims more than it can hold, or {MAX_FILE_BYTES >> 30} GiB")
            if sum(m.compress_size for m in members) > len(data):
                raise ValueError("its members overlap, or reach beyond its end")
            return {m.filename: archive.open(m).read(m.file_size) for m in members}
    except MemoryError:
        raise
    except Exception as error:  # zipfile lets through the errors of struct, zlib and the codecs.
        raise StegError(f"not a readable NPZ file: {error}") from error
