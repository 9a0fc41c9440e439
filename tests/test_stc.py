import hashlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pictures import photo

from stegotools import StegError, hill, read_image
from stegotools.embedding import stc
from stegotools.embedding.layers import embed_bits, extract_bits
from stegotools.embedding.order import keystream, permutation, shuffled_bits, unshuffled_bits
from stegotools.embedding.report import measure
from stegotools.embedding.room import bit_capacity
from stegotools.embedding.sender import allowed_costs, max_payload
from stegotools.kernels import trellis

heights = st.sampled_from(stc.HEIGHTS)


def written_out(elements, rows, height):
    """The parity-check matrix, as docs/messages.md defines it."""
    columns = stc.columns(height).tolist()
    starts = [0] + [min(elements, (r + height // 2) * elements // rows) for r in range(1, rows + 1)]
    matrix = np.zeros((rows + height, elements), int)
    for row in range(rows):
        for k, element in enumerate(range(starts[row], starts[row + 1])):
            column = columns[(k + 67 * row * (height == 64)) % len(columns)]
            matrix[row : row + height, element] = [column >> bit & 1 for bit in range(height)]
    return matrix[:rows]


def problem(elements, rows, wet, seed):
    rng = np.random.default_rng(seed)
    costs = (rng.integers(0, 2000, elements) / 64).astype(np.float32)
    costs[rng.random(elements) < wet] = np.inf
    return rng.integers(2, size=elements, dtype="u1"), costs, rng.integers(2, size=rows, dtype="u1")


def least_cost(costs, target, matrix):
    """The cheapest way to each syndrome, by trying both values of every element."""
    weights = 1 << np.arange(len(target))
    best = np.full(1 << len(target), np.inf)
    best[0] = 0
    for cost, column in zip(costs, weights @ matrix, strict=True):
        best = np.minimum(best, best[np.arange(best.size) ^ column] + cost)
    return best[weights @ target]


@given(st.integers(1, 600), st.integers(1, 90), st.sampled_from([1, *stc.HEIGHTS, 64]))
def test_the_syndrome_is_the_matrix_product(elements, rows, height):
    bits, _, _ = problem(elements, rows, 0, elements)
    expected = written_out(elements, rows, height) @ bits % 2
    np.testing.assert_array_equal(stc.syndrome(bits, rows, height), expected)


@settings(max_examples=150)
@given(st.integers(1, 14), st.data(), heights, st.sampled_from([0, 0.3]), st.integers(0, 999))
def test_viterbi_is_optimal_against_every_choice_of_flips(elements, data, height, wet, seed):
    rows = data.draw(st.integers(1, elements))
    bits, costs, message = problem(elements, rows, wet, seed)
    flips = np.arange(1 << elements)[:, None] >> np.arange(elements) & 1
    valid = ((flips ^ bits) @ written_out(elements, rows, height).T % 2 == message).all(axis=1)
    best = np.where(flips[valid], costs, 0).sum(axis=1).min(initial=np.inf)
    if best == np.inf:
        with pytest.raises(stc.NoSolution):
            stc.find_flips(bits, costs, message, height)
    else:
        places = stc.find_flips(bits, costs, message, height)
        assert valid[(1 << np.flatnonzero(places)).sum()]
        assert costs[places].sum() == best


@given(st.integers(60, 1500), st.integers(1, 14), heights, st.integers(0, 999))
def test_skipping_dear_and_repeated_columns_loses_nothing(elements, rows, height, seed):
    bits, costs, message = problem(elements, rows, 0.2, seed)
    matrix = written_out(elements, rows, height)
    places = stc.find_flips(bits, costs, message, height)
    assert costs[places].sum() == least_cost(costs, message ^ matrix @ bits % 2, matrix)


def test_windows_find_what_one_search_finds(monkeypatch):
    bits, costs, message = problem(20_000, 4000, 0.1, 0)
    whole = stc.find_flips(bits, costs, message, 8)
    monkeypatch.setattr(trellis, "WINDOW", 100)
    monkeypatch.setattr(trellis, "LOOKAHEAD", 400)  # Far enough for all survivors to merge.
    places = stc.find_flips(bits, costs, message, 8)
    bits[places] ^= 1
    np.testing.assert_array_equal(stc.syndrome(bits, 4000, 8), message)
    assert costs[places].sum() == costs[whole].sum()


@pytest.mark.parametrize("wet", [0, 0.3, 0.8, 0.98])
def test_the_dense_code_reaches_its_capacity(wet):
    bits, costs, _ = problem(50_000, 0, wet, 1)
    rows = int(stc.dense_capacity(np.isfinite(costs).sum(), costs.size))
    message = problem(0, rows, 0, 2)[2]
    places = stc.find_flips(bits, costs, message, stc.DENSE)
    bits[places] ^= 1
    np.testing.assert_array_equal(stc.syndrome(bits, rows, stc.DENSE), message)
    assert np.isfinite(costs[places]).all()
    assert rows > 0.83 * np.isfinite(costs).sum()


@pytest.mark.parametrize("height", stc.HEIGHTS)
def test_columns_are_distinct_and_span_the_band(height):
    columns = stc.columns(height).tolist()
    assert sorted(columns) == list(range((1 << height - 1) + 1, 1 << height, 2))


def test_the_order_is_a_shuffle_by_chacha20():
    # RFC 8439 has no vector for this key, so the cipher is written out here.
    def rotated(word, by):
        return (word << by | word >> 32 - by) & 0xFFFFFFFF

    start = np.frombuffer(b"expand 32-byte k" + hashlib.sha256(b"seed").digest() + bytes(16), "<u4")
    x = start.tolist()
    for turn in range(20):
        for a in range(4):
            b, c, d = (4 * row + (a + row * (turn % 2)) % 4 for row in (1, 2, 3))
            for p, q, r, by in ((a, b, d, 16), (c, d, b, 12), (a, b, d, 8), (c, d, b, 7)):
                x[p] = x[p] + x[q] & 0xFFFFFFFF
                x[r] = rotated(x[r] ^ x[p], by)
    assert keystream(b"seed", 64) == (start + np.array(x, "<u4")).tobytes()

    order = []
    for i, word in enumerate(np.frombuffer(keystream(b"seed", 4 * 70_000), "<u4").tolist()):
        order.append(i)
        place = word * (i + 1) >> 32
        order[i], order[place] = order[place], order[i]
    assert permutation(70_000, b"seed").tolist() == order


@pytest.mark.parametrize("size", [0, 1, 9, 65_536, 140_001])
def test_shuffled_bits_follow_the_permutation_and_come_back(size):
    bits = np.random.default_rng(size).integers(2, size=size, dtype=np.uint8)
    shuffled = shuffled_bits(bits, b"seed")
    np.testing.assert_array_equal(shuffled, bits[permutation(size, b"seed")])
    np.testing.assert_array_equal(unshuffled_bits(shuffled, size, b"seed"), bits)


def wet_pattern(kind, shape, rng):
    costs = rng.lognormal(size=(2, *shape))
    if kind == "scattered":
        costs[:, rng.random(shape) < 0.8] = np.inf
    elif kind == "lopsided":
        costs[rng.random(costs.shape) < 0.5] = np.inf
    elif kind == "half":
        costs[:, : shape[0] // 2] = np.inf
    elif kind == "upwards":
        costs[1] = np.inf
    elif kind == "stripes":
        costs[0, :, ::2] = np.inf
    return costs


@settings(max_examples=150)
@given(
    shape=st.tuples(st.integers(40, 110), st.integers(40, 110)),
    fill=st.floats(0, 0.97),
    height=heights,
    kind=st.sampled_from(["dry", "scattered", "lopsided", "half", "upwards", "stripes"]),
    cluster=st.booleans(),
    dtype=st.sampled_from([np.uint8, np.int16]),
)
def test_bits_come_back_exactly(shape, fill, height, kind, cluster, dtype):
    rng = np.random.default_rng(shape)
    cover = rng.integers(-30, 256, shape).clip(np.iinfo(dtype).min).astype(dtype)
    costs = allowed_costs(cover, wet_pattern(kind, shape, rng))
    count = int(fill * max(0, bit_capacity(cover, costs, cluster=cluster)))
    bits = rng.integers(2, size=count, dtype=np.uint8)
    stego, layout, *_ = embed_bits(cover, costs, bits, seed=b"s", height=height, cluster=cluster)
    np.testing.assert_array_equal(extract_bits(stego, count, layout, seed=b"s"), bits)
    assert np.abs(stego.astype(int) - cover).max() <= 1
    assert np.isfinite(measure(cover, stego, costs, count)["distortion"])


@pytest.mark.parametrize("height", [7, 12])
def test_rates_reach_one_and_a_half_bits(height):
    cover = photo(200, 300).clip(1, 254)
    costs = hill(cover)
    count = bit_capacity(cover, costs)
    assert 1.5 * cover.size < count < max_payload(costs)
    bits = np.random.default_rng(0).integers(2, size=count + 1, dtype=np.uint8)
    stego, layout, *_ = embed_bits(cover, costs, bits[:-1], seed=b"s", height=height)
    np.testing.assert_array_equal(extract_bits(stego, count, layout, seed=b"s"), bits[:-1])
    with pytest.raises(StegError, match=f"{count + 1} bits, but the code fits {count}"):
        embed_bits(cover, costs, bits, seed=b"s", height=height)


@pytest.mark.parametrize(("height", "most"), [(7, 0.104), (10, 0.07), (12, 0.055)])
def test_coding_loss_is_below_that_of_the_authors_program(shared, height, most):
    losses = []
    for path in sorted((shared / "data/boss512").iterdir()):
        cover = read_image(path).samples
        costs = hill(cover)
        bits = np.random.default_rng(0).integers(2, size=round(0.4 * cover.size), dtype=np.uint8)
        stego = embed_bits(cover, costs, bits, seed=b"s", height=height).stego
        losses.append(measure(cover, stego, costs, bits.size)["coding_loss"])
    assert np.mean(losses) <= most
