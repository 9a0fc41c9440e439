"""The neural costs in use, which needs no PyTorch."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pictures import encoded, photo
from skimage import data

import stegotools
from stegotools import StegError, dct
from stegotools.costs import neural as module
from stegotools.costs.learned import decode_parameters, encode_parameters, shipped
from stegotools.embedding.coefficients import rate_basis
from stegotools.embedding.sender import find_slope
from stegotools.operations.embed import Cover, Settings
from stegotools.operations.messages import MessageCover
from stegotools.registry import COSTS
from stegotools.selection.risky_rates import risky_rate

TABLE = dct.ANNEX_K // 2 + 1
CAMERA = data.camera()[96:352, 160:416]
COVERS = {
    "grey": ("neural", CAMERA[:101, :150], None),
    "colour": ("neural", data.chelsea()[50:141, 100:230], None),
    "jpeg": ("jneural", dct.encode(CAMERA, TABLE), TABLE),
}
each_kind = pytest.mark.parametrize(("model", "cover", "table"), COVERS.values(), ids=COVERS)


def probabilities(costs, cover, table, rate=0.4):
    return stegotools.change_probabilities(costs, rate * rate_basis(cover, table))


@each_kind
def test_a_network_of_zeros_leaves_a_power_of_the_base_cost(model, cover, table):
    costs = COSTS[model].given(theta=0 * shipped(model))(cover, table=table, rate=0.4)
    base = module.base_costs(cover, table) ** 0.75
    assert_allclose(*(probabilities(c, cover, table) for c in (costs, base)), atol=0.01)


@each_kind
@pytest.mark.parametrize("rate", [0.01, 0.4, 1.0])
def test_the_rate_is_carried_at_a_slope_near_one(model, cover, table, rate):
    costs = COSTS[model](cover, table=table, rate=rate)
    slope = find_slope(costs.reshape(2, -1), rate * rate_basis(cover, table))
    assert slope == pytest.approx(1, abs=0.1)


@each_kind
def test_tiles_leave_no_seams(model, cover, table, monkeypatch):
    whole = COSTS[model](cover, table=table, rate=0.4)
    monkeypatch.setattr(module, "_TILE", 64)
    monkeypatch.setattr(module, "_STRIP_LENGTH", 1)
    assert_allclose(COSTS[model](cover, table=table, rate=0.4), whole, rtol=2e-3, atol=0.01)


def test_the_negative_swaps_the_directions():
    cover = COVERS["colour"][1]
    costs, negative = (stegotools.neural(picture, rate=0.4) for picture in (cover, 255 - cover))
    assert_allclose(negative[::-1], costs, rtol=2e-3, atol=0.01)


@each_kind
def test_the_shipped_networks_balance_the_noise_of_their_base(model, cover, table, monkeypatch):
    """Changes that ignore the direction always add power at high frequencies."""
    monkeypatch.setattr("stegotools.costs.neural_network._GAIN", 1)  # More takes power away.

    def added_power(costs):
        stegos = (stegotools.simulate(cover, costs, bits, seed) for seed in range(20))
        return np.mean([power(stego) for stego in stegos]) - power(cover)

    def power(elements):
        pixels = elements if table is None else dct.decompress(elements, table)
        return np.log1p(np.diff(np.diff(pixels.astype(float), axis=0), axis=1) ** 2).mean()

    bits = 0.4 * rate_basis(cover, table)
    ours = added_power(COSTS[model](cover, table=table, rate=0.4))
    assert abs(ours) < added_power(module.base_costs(cover, table)) / 2


@each_kind
def test_the_shipped_detectors_see_less_than_of_the_base_cost(model, cover, table):
    def score(elements):
        if table is not None:
            return stegotools.jpeg_net([elements], [table]).score
        return (stegotools.colour_net if cover.ndim == 3 else stegotools.grey_net)(elements).score

    def rise(costs):
        stegos = (stegotools.simulate(cover, costs, bits, seed) for seed in range(6))
        return np.mean([score(stego) for stego in stegos]) - score(cover)

    bits = 0.6 * rate_basis(cover, table)
    ours = rise(COSTS[model](cover, table=table, rate=0.6))
    assert abs(ours) < 2 / 3 * rise(module.base_costs(cover, table))


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 2), (13, 6, 2), (5, 9, 3), (9, 9, 4)])
@pytest.mark.parametrize("rate", [0, 0.4, 5])
def test_only_changes_out_of_range_are_forbidden(shape, rate):
    for cover in photo(*shape), np.full(shape, 255, np.uint8), photo(*shape) // 128 * 255:
        costs = stegotools.neural(cover, rate=rate)
        assert_array_equal(np.isfinite(costs), [cover < 255, cover > 0])
        assert costs.min() > 0


def test_sixteen_bits_get_plain_hill():
    cover = photo().astype(np.uint16) * 200
    assert_array_equal(stegotools.neural(cover, rate=0.4), stegotools.hill(cover))


def test_bad_parameters_and_rates_are_refused():
    theta = shipped("neural")
    assert_array_equal(decode_parameters(encode_parameters("neural", theta, {}))[1], theta)
    for bad in theta[1:], theta * np.nan, theta * 1e9, shipped("jneural"):
        with pytest.raises(StegError, match="theta"):
            stegotools.neural(photo(), rate=0.4, theta=bad)
    for rate in -1, np.nan:
        with pytest.raises(StegError, match="rate"):
            stegotools.neural(photo(), rate=rate)


@pytest.mark.parametrize(
    ("file", "options", "method"),
    [("PNG", {}, "neural"), ("JPEG", {}, "jneural"), ("PNG", {"cluster": True}, "hill")],
)
def test_messages_get_the_neural_costs_and_the_capacity_of_their_base(file, options, method):
    image = stegotools.as_image(encoded(COVERS["colour"][1], file))
    cover = MessageCover(image, Settings(**options))
    assert cover.method.name == method
    assert cover.capacity() == cover.capacity(cover.costs(0.4))
    assert Cover(image, Settings(**options)).method.name in ("hill", "juniward")


def test_a_larger_cover_is_warned_of_at_a_lower_rate():
    small, usual, large = (
        risky_rate("jpeg", n, has_costs=True) for n in (1 << 10, 1 << 16, 1 << 22)
    )
    assert small == usual == pytest.approx(4 * large)
    assert risky_rate("jpeg", 1 << 16, has_costs=False) < usual / 2
