"""Pillow as a codec, for the files that can be analysed but not rewritten."""

import io
import warnings
from importlib import import_module

import numpy as np
from PIL import Image

from stegotools.errors import StegError
from stegotools.io.muffle import muffled
from stegotools.io.raster import Raster, check_size, cut_short, damaged

_PLUGINS = {
    "BMP": "Bmp",
    "GIF": "Gif",
    "JPEG": "Jpeg",
    "PBM": "Ppm",
    "TIFF": "Tiff",
    "WebP": "WebP",
}


def decode(data: bytes, kind: str) -> Raster:
    reason = f"cannot embed in a {kind} file: convert it to PNG first"
    return Raster(show(data, kind), f".{kind.lower()}", reason)


def show(data: bytes, kind: str) -> np.ndarray:
    """Return the first picture as a viewer shows it: uint8 of shape (H, W, 1) or (H, W, 3)."""
    # Image.open would import five plugins, and apply a pixel limit of its own.
    name = _PLUGINS[kind]
    reader = getattr(import_module(f"PIL.{name}ImagePlugin"), f"{name}ImageFile")
    failure = None
    with muffled() as complaints, warnings.catch_warnings(action="ignore"):
        try:
            image = reader(io.BytesIO(data))
            check_size(image.height, image.width)
            if image.mode[0] in "IF":
                raise StegError(f"unsupported kind of {kind}: its samples are not 8-bit")
            shown = np.asarray(image.convert("L" if image.mode in ("1", "L", "LA") else "RGB"))
        except (StegError, MemoryError):
            raise
        except Exception as error:  # Pillow's parsers raise nearly anything on damaged input.
            failure = str(error) or type(error).__name__
    if failure and "truncated" in failure.lower():
        raise cut_short(kind)
    if failure or complaints:
        raise damaged(kind, [*complaints, failure][0])
    return np.atleast_3d(shown)


def save(samples: np.ndarray, kind: str, **options: object) -> bytes:
    import_module(f"PIL.{_PLUGINS[kind]}ImagePlugin")
    file = io.BytesIO()
    Image.fromarray(samples).save(file, kind, **options)
    return file.getvalue()
