import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stegotools.errors import StegError
from stegotools.metrics import evaluate, roc

some_scores = st.lists(
    st.sampled_from([-np.inf, -1, 0, 0.5, 1, 2, np.inf]), min_size=1, max_size=25
)


def brute_roc(covers, stegos):
    thresholds = np.unique(np.r_[covers, stegos])[::-1, None]
    return (np.r_[0, (scores >= thresholds).mean(axis=1)] for scores in (covers, stegos))


def brute_pe(covers, stegos):
    false_alarms, detections = brute_roc(covers, stegos)
    return ((false_alarms + 1 - detections) / 2).min()


def joined(covers, stegos):
    scores = np.r_[covers, stegos]
    return scores, np.arange(scores.size) >= len(covers)


def normal_pairs(count, shift, seed=0):
    covers, stegos = np.random.default_rng(seed).standard_normal((2, count))
    return *joined(covers, stegos + shift), np.tile(np.arange(count), 2)


@given(some_scores, some_scores)
def test_figures_match_brute_force_with_ties(covers, stegos):
    covers, stegos = np.array(covers), np.array(stegos)
    scores, labels = joined(covers, stegos)
    np.testing.assert_allclose(roc(scores, labels), list(brute_roc(covers, stegos)))
    figures = evaluate(scores, labels, np.arange(scores.size))
    wins = (stegos[:, None] > covers).mean() + (stegos[:, None] == covers).mean() / 2
    assert figures["pe"] == pytest.approx(brute_pe(covers, stegos))
    assert figures["auc"] == pytest.approx(wins)
    assert (figures["covers"], figures["stegos"]) == (covers.size, stegos.size)
    assert json.loads(json.dumps(figures)) == figures


@pytest.mark.parametrize(("name", "allowed"), [("md5", 15), ("md1", 3)])
def test_misses_at_a_bound_on_false_alarms(name, allowed):
    scores, labels, sources = normal_pairs(300, 2)
    first_excluded = np.sort(scores[~labels])[-allowed - 1]
    assert evaluate(scores, labels, sources)[name] == (scores[labels] <= first_excluded).mean()


def test_interval_matches_a_literal_bootstrap():
    scores, labels, sources = normal_pairs(150, 1)
    covers, stegos = scores.reshape(2, -1)
    resamples = np.random.default_rng(5).integers(150, size=(1000, 150))
    errors = [brute_pe(covers[drawn], stegos[drawn]) for drawn in resamples]
    expected = np.quantile(errors, [0.025, 0.975])
    assert evaluate(scores, labels, sources)["pe_ci"] == pytest.approx(expected, abs=0.01)


def test_repeating_a_sources_items_does_not_narrow_the_interval():
    items = normal_pairs(100, 1)
    repeated = [np.tile(column, 5) for column in items]
    assert evaluate(*repeated)["pe_ci"] == evaluate(*items)["pe_ci"]


def test_figures_depend_on_the_seed_and_not_on_the_order():
    items = normal_pairs(500, 1)
    order = np.random.default_rng(0).permutation(1000)
    assert evaluate(*(column[order] for column in items)) == evaluate(*items)
    assert evaluate(*items, seed=1)["pe_ci"] != evaluate(*items)["pe_ci"]


@pytest.mark.parametrize(
    ("scores", "labels", "sources", "cause"),
    [
        ([1, 2], [True, True], [0, 1], "no covers"),
        ([1, 2], [False, False], [0, 1], "no stegos"),
        ([], [], [], "no stegos"),
        ([1, np.nan], [False, True], [0, 1], "NaN"),
        ([1, 2, 3], [False, True], [0, 1], "shape"),
        ([1, 2], [False, True], [0], "sources"),
    ],
)
def test_refuses_bad_input(scores, labels, sources, cause):
    with pytest.raises(StegError, match=cause):
        evaluate(scores, labels, sources)
