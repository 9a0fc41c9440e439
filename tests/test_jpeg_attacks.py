import io
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import encoded, photo
from PIL import Image

from stegotools.dct import block_dct, decompress, table_row, unrounded_coefficients
from stegotools.detectors.attacks import Inapplicable
from stegotools.detectors.attacks.calibration import calibration, change_rates
from stegotools.detectors.attacks.histogram import histogram
from stegotools.detectors.attacks.jpeg_patches import by_mode, reference, samples
from stegotools.embedding.coefficients import nonzero_ac
from stegotools.embedding.f5 import f5, nsf5
from stegotools.embedding.jsteg import jsteg
from stegotools.errors import StegError
from stegotools.io.jpeg import JpegImage, compress


@pytest.fixture(scope="module")
def camera():
    return pytest.importorskip("skimage.data").camera()


@pytest.fixture(scope="module")
def cover(camera):
    image = compress(camera, 80)
    return image.coefficients[0], image.tables


@pytest.fixture(scope="module")
def detailed():
    """A cover for calibration, which overestimates in smooth areas such as the camera's sky."""
    image = compress(pytest.importorskip("skimage.data").coffee(), 80)
    return image.coefficients[0], image.tables[:1]


def embedded(scheme, plane, rate):
    return scheme(plane, rate * nonzero_ac(plane), 0)


@pytest.mark.parametrize("rate", [0.1, 0.3, 0.5])
def test_the_histogram_attack_measures_jsteg(cover, rate):
    plane, tables = cover
    finding = histogram([embedded(jsteg, plane, rate)], tables)
    assert finding.rate == pytest.approx(rate, abs=0.025)
    assert finding.score > 5
    assert finding.details == {"path": "random"}


def test_the_histogram_attack_finds_a_short_message_at_the_top():
    image = compress(photo(1024, 512), 85)
    plane = image.coefficients[0].copy()
    plane[:32] = embedded(jsteg, plane[:32], 0.6)
    finding = histogram([plane], image.tables)
    assert finding.score > 5
    assert finding.details == {"path": "sequential"}
    assert finding.rate == pytest.approx(0.6 / 32, abs=0.015)


def test_the_histogram_attack_is_silent_on_covers_and_on_f5(cover):
    plane, tables = cover
    assert histogram([plane], tables).score < 3
    assert histogram([embedded(f5, plane, 0.3)], tables).score < 3


@pytest.mark.parametrize("offset", [-0.15, 0.15])
def test_an_encoder_that_rounds_to_one_side_is_not_jsteg(camera, cover, offset):
    plane = np.rint(unrounded_coefficients(camera, cover[1][0]) + offset).astype(np.int16)
    assert histogram([plane], cover[1]).score < 3


@pytest.mark.parametrize(("scheme", "rate"), [(f5, 0.3), (f5, 0.5), (nsf5, 0.7)])
def test_calibration_measures_the_changes(detailed, scheme, rate):
    plane, tables = detailed
    stego = embedded(scheme, plane, rate)
    finding = calibration([stego], tables)
    changes = np.count_nonzero(stego != plane) / nonzero_ac(plane)
    assert finding.details["change_rate"] == pytest.approx(changes, abs=0.06)
    assert finding.score > 2 > calibration([plane], tables).score
    if scheme is f5:
        assert finding.rate == pytest.approx(rate, abs=0.12)


@pytest.mark.parametrize("qualities", [(50, 90), (75, 80), (60, 75)])
def test_calibration_declines_double_compression(camera, qualities):
    first = np.array(Image.open(io.BytesIO(encoded(camera, "JPEG", quality=qualities[0]))))
    image = compress(first, qualities[1])
    with pytest.raises(Inapplicable, match="compressed once"):
        calibration(image.coefficients, image.tables)


def test_both_steps_of_calibration_agree_with_sealwatch(detailed, monkeypatch):
    for name in "torchvision", "torchvision.transforms":
        monkeypatch.setitem(sys.modules, name, MagicMock())
    sealwatch = pytest.importorskip("sealwatch")
    plane, tables = detailed
    modes = by_mode(embedded(f5, plane, 0.4)[None])
    blocks = np.ascontiguousarray(modes[:, :, 0].transpose(2, 3, 0, 1), np.int16)
    steps = np.array(tables, np.uint16)
    theirs = sealwatch.tools.calibration.cartesian(blocks, steps).transpose(2, 3, 0, 1)[:, :, None]
    assert (reference(modes, tables[0]) == theirs).mean() > 0.98  # sealwatch rounds the pixels.

    # It also counts 3s among the 2s, and does not allow for the blocks that cropping loses.
    observed, expected = (
        np.array([np.histogram(abs(mode), 3, (0, 3))[0] for mode in both[(0, 1, 1), (1, 0, 1)]])
        for both in (modes, theirs)
    )
    estimate = change_rates(observed, expected)[0].mean()
    assert estimate == pytest.approx(sealwatch.F5.attack(blocks, steps))


@pytest.mark.parametrize("size", [3, 8])
def test_the_reference_is_the_cropped_image_compressed_again(size):
    image = compress(photo(56, 88), 70)
    plane, table = image.coefficients[0], image.tables[0]
    cropped = decompress(plane, table, np.float64)[4:-4, 4:-4] - 128
    exact = block_dct(cropped) / np.tile(table_row(table, 80), (6, 1))
    ours = reference(by_mode(plane[None]), table, size=size)
    assert np.array_equal(ours, ours.round())
    assert abs(ours - by_mode(exact[None])[:size, :size]).max() < 0.501


@given(st.integers(6, 400), st.integers(6, 400), st.sampled_from([1, 2, 4]), st.integers(1, 2))
def test_samples_are_disjoint_and_their_chroma_lies_with_their_luminance(
    rows, columns, across, down
):
    row, column = np.mgrid[:rows, :columns].astype(np.int32)
    numbers = row * 1000 + column
    planes = [p.repeat(8, 0).repeat(8, 1) for p in (numbers, numbers[::down, ::across])]
    found = samples(planes, most=3)
    blocks = np.concatenate([luminance[:, ::8, ::8].ravel() for luminance, _ in found])
    assert len(np.unique(blocks)) == len(blocks) >= min(rows * columns, 3 * 4096) / 5
    assert len(found) <= 3
    for luminance, chroma in found:
        assert luminance.size <= 640 * 480
        if min(rows, columns) >= 16:
            assert np.array_equal(luminance[:, :: 8 * down, :: 8 * across], chroma[:, ::8, ::8])


@pytest.mark.parametrize("attack", [histogram, calibration])
def test_what_an_attack_cannot_judge(attack):
    for pixels in np.full((96, 96), 255, np.uint8), photo(16, 400):
        image = JpegImage(encoded(pixels, "JPEG"))
        with pytest.raises(Inapplicable):
            attack(image.coefficients, image.tables)
    table = np.ones((8, 8), int)
    for planes in [], [np.zeros((64, 64))], [np.zeros((60, 64), np.int16)]:
        with pytest.raises(StegError) as raised:
            attack(planes, [table])
        assert not isinstance(raised.value, Inapplicable)
