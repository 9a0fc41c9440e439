"""Side-informed embedding starts from an uncompressed original, and makes its own cover."""

import numpy as np

from ..dct import unrounded_coefficients
from ..errors import StegError
from ..io.images import Image, PixelImage, compress, decode_image, luminance
from ..io.items import Member


def compress_original(original: Image, quality: int) -> tuple[Member, Image, np.ndarray]:
    """Return the JPEG cover, as a file and decoded, and its luminance before rounding."""
    if not isinstance(original, PixelImage):
        raise StegError("side-informed embedding needs the uncompressed original, not a JPEG")
    jpeg = compress(original.samples, quality)
    unrounded = unrounded_coefficients(luminance(original.samples), jpeg.tables[0])
    data = jpeg.encode([np.rint(unrounded).astype(np.int16)])
    return Member(".jpg", data), decode_image(data), unrounded
