"""The measures of a cover, against known laws and literal definitions."""

import numpy as np
import pytest
from pictures import photo
from scipy import integrate, stats

import stegotools
from stegotools import StegError, dct
from stegotools.io.images import compress
from stegotools.selection.deflection import local_information
from stegotools.selection.fisher import centred_patches, factors, laplace_information, patch_mixture
from stegotools.selection.flaws import flaw
from stegotools.selection.mixture import Mixture, fit_mixture


def grain(deviation, shape=(128, 128), middle=128, dtype=np.uint8):
    return np.random.default_rng(0).normal(middle, deviation, shape).round().astype(dtype)


def as_jpeg(samples):
    jpeg = compress(samples, 85)
    return jpeg.coefficients[0], jpeg.tables[0]


def test_information_and_density_are_those_of_the_definition():
    weights, deviations = np.array([0.3, 0.7]), np.array([1.0, 3.0])

    def parts(x):
        return weights * stats.norm.pdf(x, scale=deviations)

    exact, _ = integrate.quad(
        lambda x: (parts(x) @ (x / deviations**2)) ** 2 / parts(x).sum(), -30, 30
    )
    mixture = Mixture(weights, deviations[:, None, None] ** 2)
    assert mixture.information(200_000) == pytest.approx(exact, rel=0.01)
    assert mixture.log_density(np.array([[2.0]]))[0] == pytest.approx(np.log(parts(2).sum()))
    assert mixture.entropy() == pytest.approx(stats.entropy(weights))
    assert mixture.energy() == pytest.approx(6.6)


@pytest.mark.parametrize("components", [3, 100])
def test_a_known_mixture_is_recovered(components):
    """The components hardly overlap, so the information is the mean trace of their precisions."""
    rng = np.random.default_rng(1)
    weights, spectra = np.array([0.5, 0.3, 0.2]), np.outer([1, 30, 900], np.geomspace(1, 9, 24))
    axes = stats.ortho_group.rvs(24, size=3, random_state=rng)
    chosen = rng.choice(3, 10_000, p=weights)
    points = np.einsum("nij,nj->ni", axes[chosen], rng.normal(0, np.sqrt(spectra[chosen])))
    mixture = fit_mixture(points.astype(np.float32), components=components)
    assert mixture.information() == pytest.approx(weights @ (1 / spectra).sum(1), rel=0.05)
    assert mixture.energy() == pytest.approx(weights @ spectra.sum(1), rel=0.05)


def test_white_noise_has_24_dimensions_at_any_depth():
    assert stegotools.fisher(grain(4)) == pytest.approx(24 / 16, rel=0.15)
    deep = grain(2000, (128, 128, 3), 30_000, np.uint16)
    assert stegotools.fisher(deep) == pytest.approx(24 / 2000**2, rel=0.15)


def test_flat_regions_stop_at_the_quantisation_noise():
    assert stegotools.fisher(np.full((64, 64), 9, np.uint8)) == pytest.approx(24 * 12, rel=0.02)
    stripes = np.tile(np.array([0, 0, 255], np.uint8), (90, 30))
    assert 20 * 12 * 0.9 < stegotools.fisher(stripes) < 24 * 12


def test_a_known_laplace_law_is_recovered():
    values = np.random.default_rng(0).laplace(2, 20, (512, 512))
    assert laplace_information(values) == pytest.approx(1 / 400, rel=0.02)
    coefficients = (values - 2).round().astype(np.int16)
    coefficients[::8, ::8] = 900  # One value in 64 is a DC, and counts as 0.
    measure = stegotools.fisher(coefficients, table=np.ones((8, 8)))
    assert measure == pytest.approx((64 / 63 / 20) ** 2, rel=0.02)


def test_the_block_mixture_sees_the_63_ac_values():
    """448 blocks get one component. Inverting its covariance overstates by about n / (n - 64)."""
    coefficients = grain(5, (128, 224), 0, np.int16)
    measure = stegotools.fisher_blocks(coefficients)
    assert measure == pytest.approx(63 / 25 * 448 / (448 - 64), rel=0.05)
    coefficients[::8, ::8] = 0
    assert stegotools.fisher_blocks(coefficients) == measure


@pytest.mark.parametrize("cover", [photo(128, 128), grain(1)], ids=["photo", "grain"])
def test_the_measure_bounds_the_divergence(cover):
    """Equation 3.5 with c = 1, by the estimate 3.38 of the divergence from the stego law 3.37."""
    law = patch_mixture(cover)
    points = law.sample(20_000, 1)
    for strength in (0.1, 0.3):
        stego_law = law._replace(covariances=law.covariances + strength**2 * np.eye(24))
        divergence = np.mean(law.log_density(points) - stego_law.log_density(points))
        assert 0 < divergence <= stegotools.fisher(cover) * strength**2


def test_the_fit_is_as_likely_as_that_of_scikit_learn():
    from sklearn.mixture import GaussianMixture

    seen, unseen = np.split(centred_patches(photo(128, 128), 6000), 2)
    theirs = GaussianMixture(8, reg_covar=1 / 12, random_state=0).fit(seen.astype(float))
    assert fit_mixture(seen, components=8).log_density(unseen).mean() > theirs.score(unseen) - 0.5


def test_results_repeat():
    assert stegotools.fisher(photo()) == stegotools.fisher(photo())
    assert factors(photo()) == factors(photo())


@pytest.mark.parametrize("kind", ["grey", "colour", "jpeg"])
def test_deflection_is_its_definition_and_payload_its_inverse(kind):
    cover, table = photo(200, 176, 3 if kind == "colour" else None), None
    if kind == "jpeg":
        cover, table = as_jpeg(cover)
    costs = stegotools.hill(cover) if table is None else stegotools.juniward(cover, table=table)
    model = {"costs": costs, "table": table}
    each_way = stegotools.change_probabilities(costs, 900).mean(axis=0, dtype=float)
    expected = np.sqrt(2 * np.sum(each_way**2 * local_information(cover, table=table)))
    assert stegotools.deflection(cover, bits=900, **model) == pytest.approx(expected, rel=1e-4)
    bits = stegotools.safe_payload(cover, risk=0.04, **model)
    error = stats.norm.sf(stegotools.deflection(cover, bits=bits, **model) / 2)
    assert 1 - 2 * error == pytest.approx(0.04, rel=0.01)


def test_size_counts_for_a_message_and_not_for_a_rate():
    def ratio(**payload):
        small, large = (
            stegotools.deflection(cover, costs=stegotools.hill(cover), **payload)
            for cover in (grain(5, (128, 128)), grain(5, (256, 256)))
        )
        return small / large

    assert ratio(rate=0.2) == pytest.approx(1, rel=0.1)
    assert ratio(bits=2000) > 2


def test_baselines():
    cover, table = as_jpeg(photo())
    stego = stegotools.nsf5(cover, 200, 0)
    error = np.mean((dct.decompress(stego, table) - dct.decompress(cover, table)) ** 2)
    assert stegotools.mse(cover, stego=stego, table=table) == pytest.approx(error, rel=1e-3)
    spot = np.zeros((3, 4), np.uint8)
    spot[1, 1] = 200
    assert stegotools.changes(spot, stego=0 * spot) == 1
    assert stegotools.mse(spot, stego=0 * spot) == pytest.approx(200**2 / 12)
    assert stegotools.prediction_error(spot) == (200**2 + 50**2) / 2


def test_flaws():
    assert flaw(photo()) is None
    assert flaw(grain(30, (40, 40))) == flaw(grain(30, (8, 900))) == "tiny"
    assert flaw(np.where(grain(9) > 128, 255, 0).astype(np.uint8)) == "saturated"
    corner = np.pad(grain(20, (32, 32)), (0, 96), constant_values=90)
    coefficients, table = as_jpeg(corner)
    assert flaw(corner) == flaw(coefficients, table=table) == "blank"


def test_bad_input_is_refused():
    cover = photo()
    costs = stegotools.hill(cover)
    for call in (
        lambda: stegotools.fisher(cover[:4]),
        lambda: stegotools.fisher(cover[:5, :5]),
        lambda: stegotools.prediction_error(cover[:2]),
        lambda: stegotools.changes(cover, stego=cover.T),
        lambda: stegotools.deflection(cover, costs=costs),
        lambda: stegotools.deflection(cover.T, costs=costs, rate=0.1),
        lambda: stegotools.deflection(cover, costs=costs, rate=2),
        lambda: stegotools.safe_payload(cover, costs=costs, risk=1),
    ):
        with pytest.raises(StegError):
            call()
