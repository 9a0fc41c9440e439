import json
import sys
from unittest.mock import MagicMock

import numpy as np
import pytest
import skimage.data
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pictures import photo

from stegotools.detectors.attacks import Inapplicable
from stegotools.detectors.attacks.chi_square import chi_square
from stegotools.detectors.attacks.compatibility import compatibility
from stegotools.detectors.attacks.rs import rs
from stegotools.detectors.attacks.sample_pairs import sample_pairs
from stegotools.detectors.attacks.weighted_stego import weighted_stego, weighted_stego_sequential
from stegotools.embedding.lsb import lsbm, lsbr
from stegotools.errors import StegError

SCATTERED = [rs, sample_pairs, weighted_stego]
SEQUENTIAL = [chi_square, weighted_stego_sequential]
GREY, COLOUR = skimage.data.camera(), skimage.data.astronaut()


def replaced(cover, rate, seed=0):
    return lsbr(cover, rate * cover.size, seed)


def filled(cover, rows):
    stego = cover.copy()
    stego[rows] = replaced(cover[rows], 1)
    return stego


@pytest.fixture(scope="module")
def sealwatch():
    for unused in ("torchvision", "torchvision.transforms"):
        sys.modules.setdefault(unused, MagicMock())
    return pytest.importorskip("sealwatch")


@pytest.mark.parametrize("attack", SCATTERED)
@pytest.mark.parametrize("rate", [0.1, 0.3, 0.6])
def test_the_rate_is_estimated(attack, rate):
    assert attack(replaced(GREY, rate)).rate == pytest.approx(rate, abs=0.04)


@pytest.mark.parametrize("attack", SCATTERED)
def test_a_fifth_of_the_capacity_is_found(attack):
    assert attack(replaced(GREY, 0.2)).score > 4


@pytest.mark.parametrize("attack", SCATTERED + SEQUENTIAL)
def test_a_full_payload_is_found(attack):
    finding = attack(replaced(GREY, 1))
    assert finding.rate > 0.85
    assert finding.score > 4


@pytest.mark.parametrize("attack", SCATTERED)
def test_a_payload_in_one_channel_is_found(attack):
    stego = COLOUR.copy()
    stego[..., 2] = replaced(COLOUR[..., 2], 0.3)
    finding = attack(stego)
    assert finding.details["channel_rates"] == pytest.approx([0, 0, 0.3], abs=0.05)
    assert finding.rate == pytest.approx(np.mean(finding.details["channel_rates"]))
    assert finding.score > 5


@pytest.mark.parametrize("attack", SEQUENTIAL)
@pytest.mark.parametrize(("start", "rows"), [("top", np.s_[:150]), ("bottom", np.s_[-150:])])
def test_sequential_embedding_is_found_with_its_length(attack, start, rows):
    finding = attack(filled(COLOUR, rows))
    assert finding.score > 3.5
    assert finding.details["start"] == start
    assert finding.details["rows"] == pytest.approx(150, abs=25)
    assert finding.rate == pytest.approx(150 / 512, abs=0.05)


def test_a_short_message_is_found_in_a_large_image():
    finding = weighted_stego_sequential(filled(np.tile(GREY, (4, 4)), np.s_[-3:]))
    assert finding.score > 4
    assert (finding.details["start"], finding.details["rows"]) == ("bottom", 3)


def awkward_covers():
    rng = np.random.default_rng(0)
    speckled = GREY.copy()
    speckled[:250] = 200 + (rng.random((250, 512)) < 0.2)
    return {
        "grey": GREY,
        "colour": COLOUR,
        "blown": (GREY * 1.3).round().clip(0, 255).astype(np.uint8),
        "stretched": ((GREY - 20.0) * 1.17).round().clip(0, 255).astype(np.uint8),
        "speckled": speckled,
        "matched": lsbm(GREY, 0.5 * GREY.size, 0),
        "smooth histogram": photo(256, 256),
        "large": np.tile(GREY, (4, 4)),
        "white": np.full((64, 64), 255, np.uint8),
        "widened": GREY * np.uint16(257),
    }


@pytest.mark.parametrize("attack", SCATTERED + SEQUENTIAL)
def test_covers_score_low(attack):
    scores = {name: attack(cover).score for name, cover in awkward_covers().items()}
    assert max(scores.values()) < 3.5, scores


@pytest.mark.parametrize("attack", SCATTERED + SEQUENTIAL)
def test_grey_scores_alike_as_rgb_and_in_16_bits(attack):
    stego = replaced(GREY // 2 + 60, 0.2)
    score = attack(stego).score
    assert attack(np.dstack([stego] * 3)).score == pytest.approx(score)
    assert attack(stego + np.uint16(40960)).score == pytest.approx(score)


@pytest.mark.parametrize("rate", [0.05, 0.2, 0.5])
def test_textbook_rates_are_those_of_sealwatch(sealwatch, rate):
    stego = replaced(GREY[100:300, 50:400], rate)
    assert sample_pairs(stego, textbook=True).rate == pytest.approx(sealwatch.spa.attack(stego))
    theirs = 2 * sealwatch.ws.attack(stego)  # It gives changes per sample.
    assert weighted_stego(stego, textbook=True).rate == pytest.approx(theirs, abs=2e-4)
    assert chi_square(stego).details["statistic"] == pytest.approx(sealwatch.chi2.attack(stego)[0])


def test_textbook_rs_follows_its_definition():
    stego = replaced(GREY[100:300, 50:350], 0.3)

    def regular_less_singular(image, sign):
        groups = image.astype(int).reshape(-1, 4)
        flipped = groups ^ 1 if sign > 0 else ((groups + 1) ^ 1) - 1
        masked = np.where([0, 1, 1, 0], flipped, groups)
        return np.sign(abs(np.diff(masked)).sum(1) - abs(np.diff(groups)).sum(1)).sum()

    d0, n0, d1, n1 = (regular_less_singular(x, s) for x in (stego, stego ^ 1) for s in (1, -1))
    z = min(np.roots([2 * (d1 + d0), n0 - n1 - d1 - 3 * d0, d0 - n0]), key=abs)
    assert rs(stego, textbook=True).rate == pytest.approx(z / (z - 0.5))


@pytest.mark.parametrize("attack", [*SCATTERED, *SEQUENTIAL, compatibility])
@given(
    arrays(
        st.sampled_from([np.uint8, np.uint16]),
        st.tuples(st.integers(1, 50), st.integers(1, 50), st.sampled_from([1, 3])),
    )
)
@pytest.mark.filterwarnings("error")
def test_any_samples_give_plain_finite_numbers(attack, samples):
    try:
        finding = attack(samples[::-1])
    except Inapplicable:
        assert attack is compatibility or min(samples.shape[:2]) < 8
    else:
        json.dumps(finding, allow_nan=False)
        assert finding.rate is None or 0 <= finding.rate <= 1


@pytest.mark.parametrize("attack", [*SCATTERED, *SEQUENTIAL, compatibility])
def test_other_arrays_are_refused(attack):
    with pytest.raises(StegError, match="uint8 or uint16"):
        attack(GREY.astype(float))
