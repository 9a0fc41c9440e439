import json

import numpy as np
import pytest
from gaussians import error_of, paired, scores_of
from PIL import Image

from stegotools.detectors import ensemble, fisher, training
from stegotools.detectors.ensemble import scorer, train_ensemble
from stegotools.detectors.fisher import TrainingSet
from stegotools.embedding.lsb import lsbm
from stegotools.errors import StegError
from stegotools.features.spam import spam
from stegotools.metrics import evaluate


@pytest.fixture(scope="module")
def model():
    return train_ensemble(*paired(400, 30))


@pytest.mark.parametrize("band", [3, 4096])
def test_each_nested_learner_is_fishers_discriminant_of_its_bootstrap_sample(monkeypatch, band):
    monkeypatch.setattr(fisher, "_BAND", band)
    features, labels, sources = (column[:-40] for column in paired(120, 12))
    features = features @ np.random.default_rng(1).standard_normal((12, 12)).astype(np.float32)
    data = TrainingSet(features, labels, sources)
    draws = data.bootstrap(np.random.default_rng(2))
    learners, margins = data.fit(draws, np.arange(12)[::-1], [1, 5, 12])
    standard = (features - data.mean) / data.scale
    for learner, margin in zip(learners, margins, strict=True):
        items = standard[:, learner.subspace]
        covers, stegos = (np.repeat(items, draws * side, axis=0) for side in (~labels, labels))
        scatter = np.atleast_2d(np.cov(covers.T, bias=True) + np.cov(stegos.T, bias=True)) / 2
        direction = np.linalg.solve(scatter, stegos.mean(axis=0) - covers.mean(axis=0))
        direction /= np.sqrt(direction @ scatter @ direction)
        np.testing.assert_allclose(learner.weights, direction, atol=5e-3 * abs(direction).max())
        np.testing.assert_allclose(margin, items @ learner.weights - learner.threshold, atol=1e-4)
        cuts = np.r_[learner.threshold, items @ learner.weights][:, None]
        errors = (covers @ learner.weights > cuts).mean(1) + (
            stegos @ learner.weights <= cuts
        ).mean(1)
        assert errors[0] == pytest.approx(errors.min())


def test_a_source_is_drawn_whole():
    sources = np.random.default_rng(0).integers(-9, 9, size=100) * 1000
    features, labels, _ = paired(50, 3)
    data = TrainingSet(features, labels, sources)
    draws = data.bootstrap(np.random.default_rng(0))
    ordered = np.r_[np.sort(sources[~labels]), np.sort(sources[labels])]
    drawn = set(zip(ordered, draws, strict=True))
    assert len(drawn) == sum(count for _, count in drawn) == np.unique(sources).size


def test_error_is_near_the_optimum_and_near_its_out_of_bag_estimate(model):
    error = error_of(model, *paired(2000, 30, seed=1))
    assert error == pytest.approx(0.159, abs=0.025)  # The normal tail beyond distance / 2.
    assert model.settings["oob_error"] == pytest.approx(error, abs=0.03)
    assert json.loads(json.dumps(model.settings)) == model.settings
    shape = model.settings["learners"], model.settings["subspace"]
    assert model.arrays["weights"].shape == shape


def test_out_of_bag_error_is_chance_when_there_is_nothing_to_learn():
    model = train_ensemble(*paired(300, 100, distance=0), subspace=60, learners=30)
    assert model.settings["oob_error"] == pytest.approx(0.5, abs=0.04)


def test_search_climbs_past_its_first_ceiling(monkeypatch):
    monkeypatch.setattr(ensemble, "_FIRST_CEILING", 4)
    features, labels, sources = paired(400, 24, distance=3)
    # Only a learner with many of the features can cancel a strong disturbance of rank 8.
    rng = np.random.default_rng(0)
    features += 20 * (rng.standard_normal((400, 8)) @ rng.standard_normal((8, 24)))[sources]
    assert train_ensemble(features, labels, sources, learners=20).settings["subspace"] > 8


def test_score_is_a_finely_graded_majority_vote():
    model = train_ensemble(*paired(100, 30), subspace=8, learners=11)
    features = paired(200, 30, seed=1)[0]
    arrays = model.arrays
    standard = (features - arrays["mean"]) / arrays["scale"]
    votes = (standard[:, arrays["subspaces"]] * arrays["weights"]).sum(2) > arrays["thresholds"]
    scores = scores_of(model, features)
    assert np.array_equal(scores > 0, votes.sum(axis=1) > 5)
    assert np.unique(scores).size == scores.size


def test_model_depends_on_the_seed_and_not_on_order_or_storage(tmp_path):
    features, labels, sources = paired(60, 20)
    order = np.random.default_rng(0).permutation(120)
    np.save(tmp_path / "features.npy", features[order])
    mapped = np.load(tmp_path / "features.npy", mmap_mode="r")
    first = train_ensemble(features, labels, sources, learners=9)
    again = train_ensemble(mapped, labels[order], sources[order], learners=9)
    other = train_ensemble(features, labels, sources, learners=9, seed=1)
    np.testing.assert_equal(again, first)
    assert not np.array_equal(other.arrays["weights"], first.arrays["weights"])


def test_large_features_give_the_same_model_from_a_temporary_file(monkeypatch, tmp_path):
    monkeypatch.setattr(fisher, "_BAND", 50)
    items = paired(60, 150)
    in_memory = train_ensemble(*items, learners=9)
    monkeypatch.setattr(training, "MEMORY_BYTES", 0)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    np.testing.assert_equal(train_ensemble(*items, learners=9), in_memory)
    assert not list(tmp_path.iterdir())
    tmp_path.rmdir()
    with pytest.raises(StegError, match=f"{tmp_path}: No such file"):
        train_ensemble(*items)


def test_classes_weigh_the_same_whatever_their_sizes():
    features, labels, sources = paired(2000, 5)
    kept = ~labels | (sources < 200)
    model = train_ensemble(features[kept], labels[kept], sources[kept], subspace=5, learners=25)
    stego = scores_of(model, features) > 0
    assert stego[~labels].mean() == pytest.approx(1 - stego[labels].mean(), abs=0.12)


def test_constant_collinear_and_badly_scaled_features_do_no_harm():
    def spoiled(features, labels, sources):
        constant = np.full_like(features, 0.1)
        total = features.sum(axis=1, keepdims=True)
        return np.c_[1e-30 * features, constant, 1e30 * features, total + 1000], labels, sources

    model = train_ensemble(*spoiled(*paired(300, 10)), subspace=31, learners=15)
    assert model.settings["subspace"] == 21
    assert error_of(model, *spoiled(*paired(1000, 10, seed=1))) < 0.19


@pytest.mark.parametrize(("count", "subspace"), [(2, None), (3, 200), (15, None), (15, 200)])
def test_learns_from_fewer_items_than_features(count, subspace):
    model = train_ensemble(*paired(count, 200, distance=60), subspace=subspace)
    assert error_of(model, *paired(100, 200, distance=60, seed=1)) < 0.1


def test_a_feature_that_is_the_label_is_enough():
    _, labels, sources = paired(10, 1)
    items = labels[:, None].astype(np.float32), labels, sources
    assert error_of(train_ensemble(*items), *items) == 0


def test_training_refuses_impossible_sizes():
    for options, cause in [({"subspace": 5}, "1 to 4 features"), ({"learners": 0}, "one learner")]:
        with pytest.raises(StegError, match=cause):
            train_ensemble(*paired(10, 4), **options)


@pytest.mark.parametrize(("name", "shift"), [("subspaces", 30), ("subspaces", -30), ("scale", -9)])
def test_scorer_refuses_values_out_of_range(model, name, shift):
    with pytest.raises(StegError, match="impossible"):
        scorer(model._replace(arrays={**model.arrays, name: model.arrays[name] + shift}))


def test_spam_detects_lsb_matching_as_well_as_with_the_peers(shared):
    covers = [np.asarray(Image.open(path)) for path in sorted(shared.glob("data/bows2/*"))]
    stegos = [lsbm(cover, 0.4 * cover.size, seed) for seed, cover in enumerate(covers)]
    features = np.array([spam(image) for image in covers + stegos])
    sources, labels = np.arange(3000) % 1500, np.arange(3000) >= 1500
    train = sources % 2 == 0
    model = train_ensemble(features[train], labels[train], sources[train])
    figures = evaluate(scores_of(model, features[~train]), labels[~train], sources[~train])
    assert figures["pe"] == pytest.approx(0.057, abs=0.02)
