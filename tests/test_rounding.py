"""The attack on the rounding errors of qualities 99 and 100."""

import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from pictures import encoded
from scipy.fft import idctn
from skimage import data

from stegotools import juniward, nonzero_ac, rounding_errors, simulate, to_blocks, triage_file
from stegotools.dct import unrounded_coefficients
from stegotools.detectors.attacks import Inapplicable
from stegotools.detectors.attacks.rounding import _Ranked
from stegotools.io.jpeg import JpegImage, compress
from stegotools.triage.battery import why_drawn


def with_payload(image, rate):
    plane, table = image.coefficients[0], image.tables[0]
    return image.encode(
        [simulate(plane, juniward(plane, table=table), rate * nonzero_ac(plane), 0)]
    )


def score(image):
    try:
        return rounding_errors(image.coefficients, image.tables).score
    except Inapplicable:
        return 0


@pytest.mark.parametrize(("quality", "rate"), [(100, 0.05), (100, 0.5), (99, 0.4)])
@pytest.mark.parametrize("picture", [data.coffee, data.camera])
def test_a_stego_stands_out(picture, quality, rate):
    cover = compress(picture(), quality)
    assert score(cover) < 3 < score(JpegImage(with_payload(cover, rate)))


def test_triage_names_it():
    stego = with_payload(JpegImage(encoded(data.chelsea(), "JPEG", quality=100)), 0.1)
    assert "(rounding" in triage_file(stego)["reason"]


def test_closeness_follows_its_definition_and_a_cover_has_what_is_expected():
    image = compress(data.grass()[:256], 100)
    plane, table = image.coefficients[0], image.tables[0]
    levels = idctn(to_blocks(plane).astype(float), axes=(2, 3), norm="ortho")
    closeness = np.pi**2 * (1 / 12 - np.mean((levels - levels.round()) ** 2))
    ranked = _Ranked(plane, table)
    found, expected = ranked.closeness(np.array([0, ranked.count]))[:, 0] / ranked.count
    assert found == pytest.approx(closeness, rel=1e-3)
    assert found == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("quality", [99, 100])
def test_an_inexact_encoder_raises_no_alarm(quality, tmp_path):
    jpeglib = pytest.importorskip("jpeglib")
    fast = jpeglib.DCTMethod.JDCT_IFAST
    jpeglib.from_spatial(data.coffee()).write_spatial(tmp_path / "a", qt=quality, dct_method=fast)
    assert score(JpegImage((tmp_path / "a").read_bytes())) < 3


def test_says_why_it_cannot_judge():
    table = np.ones((8, 8), int)
    fractional = data.camera() + np.random.default_rng(0).random((512, 512))
    cases = {
        "quality is under 99": (compress(data.camera(), 98).coefficients[0], 3 * table),
        "whole numbers": (unrounded_coefficients(fractional, table).round().astype("h"), table),
        "any detail": (np.zeros((64, 64), np.int16), table),
    }
    for reason, (plane, steps) in cases.items():
        with pytest.raises(Inapplicable, match=reason):
            rounding_errors([plane], [steps])


@given(st.integers(6, 12), st.integers(1, 6), st.sampled_from([1, 32767]), st.floats(0, 1))
def test_any_coefficients_give_a_finite_score_or_a_reason(side, chroma, largest, density):
    rng = np.random.default_rng(side)
    plane = rng.integers(-largest, largest + 1, (8 * side, 96), np.int16)
    plane *= rng.random(plane.shape) < density
    planes = [plane.T, plane[: 8 * chroma, :8], plane[: 8 * chroma, :8]]
    try:
        json.dumps(rounding_errors(planes, [np.ones((8, 8), int)] * 3), allow_nan=False)
    except Inapplicable as reason:
        assert str(reason)


def test_triage_finds_it_in_a_chart():
    figure = Figure()
    figure.subplots().plot(np.random.default_rng(0).random((30, 3)))
    figure.savefig(file := io.BytesIO(), format="jpeg", pil_kwargs={"quality": 100})
    chart = JpegImage(file.getvalue())
    assert why_drawn(chart)
    assert triage_file(chart.data)["verdict"] == "cover"
    assert "(rounding" in triage_file(with_payload(chart, 0.2))["reason"]
