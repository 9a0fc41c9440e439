import numpy as np
import pytest
import skimage.data
from pictures import encoded
from synthetic import collection

from stegotools import dct
from stegotools.detectors.blocks import spread_blocks
from stegotools.detectors.content import unlike_photograph
from stegotools.embedding.lsb import lsbr
from stegotools.io.images import decode_image


def as_jpeg(samples, quality):
    image = decode_image(encoded(samples, "JPEG", quality=quality))
    return dct.decompress(image.coefficients[0], image.tables[0])


def test_drawn_pictures_get_a_reason():
    pytest.importorskip("matplotlib")
    for kind, picture in collection(range(1000, 1006)):
        for pixels in picture, as_jpeg(picture, 50), as_jpeg(picture, 100):
            assert unlike_photograph(pixels), kind


@pytest.mark.parametrize("name", ["camera", "astronaut", "chelsea", "coffee", "grass"])
def test_photographs_and_their_stegos_get_none(name):
    cover = getattr(skimage.data, name)()
    deep = cover * np.uint16(257), cover * np.uint16(16)
    for pixels in cover, lsbr(cover, cover.size, 0), as_jpeg(cover, 75), *deep:
        assert unlike_photograph(pixels) is None


def test_the_reason_names_the_case():
    assert unlike_photograph(np.full((64, 64), 255, np.uint8)) == "flat content"
    assert "too small" in unlike_photograph(np.zeros((7, 300, 3), np.uint8))


def test_sampled_blocks_are_whole_and_reach_every_row_and_column():
    numbers = np.arange(64 * 64).reshape(64, 64)
    blocks = spread_blocks(np.kron(numbers, np.ones((8, 8), int)), 1024)
    assert blocks.shape == (1024, 64, 1)
    assert (blocks == blocks[:, :1]).all()
    assert all(len(set(place)) == 64 for place in np.divmod(blocks[:, 0, 0], 64))
