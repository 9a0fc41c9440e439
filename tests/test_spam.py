import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pictures import photo

from stegotools.errors import StegError
from stegotools.features.spam import spam


def by_definition(pixels):
    """Walk from every sample in each of the eight directions."""
    pixels = np.atleast_3d(pixels).astype(int)
    height, width, _ = pixels.shape
    features = np.zeros((2, 7, 7, 7))
    for down, right in {(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1)} - {(0, 0)}:
        counts = np.zeros((7, 7, 7))
        for row, column, channel in np.ndindex(pixels.shape):
            if 0 <= row + 3 * down < height and 0 <= column + 3 * right < width:
                run = [pixels[row + i * down, column + i * right, channel] for i in range(4)]
                counts[tuple(np.clip(-np.diff(run), -3, 3) + 3)] += 1
        features[abs(down * right)] += counts / counts.sum() / 4
    return features.ravel()


@given(
    shape=st.tuples(st.integers(4, 11), st.integers(4, 11), st.integers(1, 3)),
    dtype=st.sampled_from(["u1", "u2", ">u2", "f4", "f8"]),
    spread=st.sampled_from([1, 4, 9, 256]),
)
def test_follows_the_definition(shape, dtype, spread):
    pixels = np.random.default_rng(shape).integers(spread, size=shape).astype(dtype)
    features = spam(pixels)
    assert features.dtype == np.float32
    np.testing.assert_allclose(features, by_definition(pixels), atol=1e-7)


def test_sixteen_bit_differences_do_not_wrap():
    pixels = np.random.default_rng(0).choice(np.array([0, 1, 256, 32768, 65535], "u2"), (9, 12))
    np.testing.assert_allclose(spam(pixels), by_definition(pixels), atol=1e-7)


def test_views_give_the_features_of_their_copies():
    view = photo(40, 60, 3)[::2, ::-1, 1].T
    assert np.array_equal(spam(view), spam(view.copy()))


@pytest.mark.parametrize("shape", [(37, 90), (90, 37), (6, 2101)])
def test_matches_sealwatch(shape, monkeypatch):
    for name in ("torchvision", "torchvision.transforms"):  # Imported, but unused by features.
        monkeypatch.setitem(sys.modules, name, MagicMock())
    pixels = photo(*shape)
    theirs = pytest.importorskip("sealwatch").spam.extract(pixels)
    expected = np.concatenate([theirs["straight"], theirs["diagonal"]], axis=None)
    np.testing.assert_allclose(spam(pixels), expected, atol=1e-7)


def test_matches_the_authors_program_on_an_unrounded_jpeg(shared):
    import jpegio

    from stegotools.dct import decompress

    jpeg = jpegio.read(str(shared / "reference/seal1.jpg"))
    pixels = decompress(jpeg.coef_arrays[0], jpeg.quant_tables[0], np.float64)
    expected = np.load(shared / "reference/seal1-features.npz")["spam"]
    np.testing.assert_allclose(spam(pixels), expected.ravel(), atol=1e-7)


@pytest.mark.parametrize(("step", "level"), [(0.5, 1), (0.499996, 1), (0.49999, 0), (2.5, 3)])
def test_halves_round_away_from_zero(step, level):
    ramp = np.tile(np.arange(8.0), (8, 1))
    assert np.array_equal(spam(step * ramp), spam(level * ramp))


@pytest.mark.parametrize(
    "pixels",
    [
        np.zeros((3, 50), np.uint8),
        np.zeros((50, 3, 3), np.uint8),
        np.zeros((8, 8, 0), np.uint8),
        np.zeros(50, np.uint8),
        np.zeros((8, 8), np.int64),
        np.full((8, 8), np.nan),
    ],
)
def test_refuses_what_is_no_image(pixels):
    with pytest.raises(StegError):
        spam(pixels)
