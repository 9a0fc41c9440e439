import io
import shutil
import subprocess

import numpy as np
import pytest
import skimage.data
from pictures import encoded
from PIL import Image, ImageDraw, ImageFilter

from stegotools import dct
from stegotools.costs.hill import hill
from stegotools.detectors.attacks import Inapplicable
from stegotools.detectors.attacks.compatibility import compatibility
from stegotools.embedding.lsb import lsbm
from stegotools.embedding.sender import simulate
from stegotools.io.images import decode_image

PHOTOS = {"grey": skimage.data.camera()[64:320, 128:448], "colour": skimage.data.chelsea()}
FEW = 2  # The score of four blocks.


def decoded(data):
    return np.array(Image.open(io.BytesIO(data)))


def rounded(levels):
    return levels.round().clip(0, 255).astype(np.uint8)


def is_flagged(samples):
    try:
        return compatibility(samples).score > FEW
    except Inapplicable:
        return False


@pytest.fixture(params=[(name, q) for name in PHOTOS for q in (50, 75, 90)], ids=str)
def jpeg(request):
    name, quality = request.param
    return encoded(PHOTOS[name], "JPEG", quality=quality)


def test_the_table_is_recovered_and_all_blocks_fit(jpeg):
    finding = compatibility(decoded(jpeg))
    table = np.array(finding.details["table"])
    known = table > 0
    assert known[:3, :3].all()
    assert (table[known] == decode_image(jpeg).tables[0][known]).all()
    assert finding.score == 0


def test_few_changes_are_found(jpeg):
    cover = decoded(jpeg)
    assert compatibility(lsbm(cover, 0.01 * cover.size, 0)).score > 8
    assert compatibility(lsbm(cover, 0.4 * cover.size, 0)).score > 25
    assert compatibility(simulate(cover, hill(cover), 0.05 * cover.size, 0)).score > 5


def test_the_grid_of_a_crop_is_found(jpeg):
    cover = decoded(jpeg)[3:, 6:]
    finding = compatibility(cover)
    assert (finding.score, finding.details["grid"]) == (0, [5, 2])
    assert compatibility(lsbm(cover, 0.01 * cover.size, 0)).score > 8


@pytest.mark.skipif(not shutil.which("djpeg"), reason="needs libjpeg's djpeg")
@pytest.mark.parametrize("options", ["-dct fast", "-dct float", "-nosmooth", "-grayscale"])
def test_no_decoder_of_libjpeg_is_flagged(jpeg, options):
    run = subprocess.run(["djpeg", *options.split()], input=jpeg, capture_output=True, check=True)
    assert not is_flagged(decoded(run.stdout))


def test_an_exact_inverse_transform_fits(jpeg):
    image = decode_image(jpeg)
    levels = dct.decompress(image.coefficients[0], image.tables[0], np.float64)
    assert compatibility(rounded(levels)).score == 0


def test_innocent_processing_is_not_flagged(jpeg):
    cover = decoded(jpeg)
    picture, blurred = Image.fromarray(cover), cover.copy()
    blurred[50:99, 60:130] = np.array(picture.filter(ImageFilter.GaussianBlur(1)))[50:99, 60:130]
    captioned = picture.copy()
    ImageDraw.Draw(captioned).text((30, 40), "Summer 1999", "gray", font_size=20)
    results = {
        "grey": picture.convert("L"),
        "other grey": rounded(np.array(picture.convert("RGB")) @ [0.3, 0.59, 0.11]),
        "gamma": rounded(255 * (cover / 255) ** 1.02),
        "gain": rounded(cover * 0.99),
        "brighter": rounded(cover + 7.0),
        "sharpened": picture.filter(ImageFilter.UnsharpMask(1, 20, 0)),
        "saved again": decoded(encoded(cover, "JPEG", quality=100)),
        "blurred": blurred,
        "captioned": captioned,
    }
    assert [name for name, result in results.items() if is_flagged(np.array(result))] == []


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (PHOTOS["grey"], "no trace"),
        (decoded(encoded(PHOTOS["grey"], "JPEG", quality=100)), "no trace"),
        (np.full((64, 64), 90, np.uint8), "no trace"),
        (np.full((64, 64), 255, np.uint8), "too few blocks"),
        (PHOTOS["grey"].astype(np.uint16), "8-bit"),
    ],
)
def test_without_a_history_the_test_is_inapplicable(samples, reason):
    with pytest.raises(Inapplicable, match=reason):
        compatibility(samples)
