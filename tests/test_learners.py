"""What all learners on features promise, and the SVM and the ridge against scikit-learn."""

import subprocess
import sys
import tracemalloc
from functools import partial

import numpy as np
import pytest
from gaussians import error_of, paired, scorer, scores_of
from sklearn.linear_model import Ridge
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC

from stegotools.detectors import conjugate, fisher, linear, svm, training
from stegotools.detectors.ensemble import train_ensemble
from stegotools.detectors.linear import train_linear
from stegotools.detectors.svm import train_svm
from stegotools.detectors.training import Examples
from stegotools.errors import StegError
from stegotools.io.models import decode_model, encode_model


def train_in_passes(*items, **options):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linear, "_EXACT_ITEMS", 0)
        patch.setattr(conjugate, "_SAMPLE_ITEMS", 20)
        patch.setattr(conjugate, "_BAND_VALUES", 1 << 14)
        return train_linear(*items, **options)


@pytest.fixture(scope="module", params=[train_ensemble, train_svm, train_linear, train_in_passes])
def train(request):
    return request.param


@pytest.fixture(scope="module")
def model(train):
    return decode_model(encode_model(train(*paired(100, 6))))


def uneven(count, dimension):
    """Correlated features in random order. Some covers have no stego, and some have two."""
    features, labels, sources = paired(count, dimension)
    rng = np.random.default_rng(1)
    mixing = rng.standard_normal((dimension, dimension)) * 0.8 ** np.arange(dimension)[:, None]
    sources[labels] //= 2
    kept = rng.permutation(2 * count - count // 3)
    return (features @ mixing + 5).astype(np.float32)[kept], labels[kept], sources[kept]


def standardised(features):
    features = features.astype(np.float64)
    return (features - features.mean(axis=0)) / features.std(axis=0)


def balanced(labels):
    return 0.5 / np.bincount(labels)[labels.astype(int)]


def test_error_is_near_the_optimum(model):
    assert error_of(model, *paired(1000, 6, seed=1)) == pytest.approx(0.159, abs=0.035)


def test_constant_and_badly_scaled_features_do_no_harm(train):
    def spoiled(features, labels, sources):
        return np.c_[1e-30 * features, features * 0 + 0.1, 1e30 * features], labels, sources

    model = train(*spoiled(*paired(40, 3, distance=6)))
    assert error_of(model, *spoiled(*paired(300, 3, distance=6, seed=1))) < 0.03


def test_two_sources_are_enough(train):
    model = train(*paired(2, 50, distance=60))
    assert error_of(model, *paired(50, 50, distance=60, seed=1)) == 0


def test_training_refuses_what_it_cannot_learn_from(train):
    features, labels, sources = paired(10, 4)
    for arguments, cause in [
        ((features, labels & False, sources), "stegos of at least 2 sources, but has 0"),
        ((features, labels, sources * 0), "covers of at least 2 sources, but has 1"),
        ((features * 0, labels, sources), "nothing to learn"),
        ((features + np.inf, labels, sources), "NaN or infinite"),
        ((features[1:], labels, sources), "shape"),
    ]:
        with pytest.raises(StegError, match=cause):
            train(*arguments)


def test_scorer_refuses_a_damaged_model(model):
    for name, array in model.arrays.items():
        others = {key: other for key, other in model.arrays.items() if key != name}
        for damage in [None, array[:-1], array[None], array * np.nan, array.astype(str)]:
            arrays = others if damage is None else {**others, name: damage}
            with pytest.raises(StegError, match="damaged"):
                scorer(model._replace(arrays=arrays))


@pytest.mark.filterwarnings("error")
def test_a_score_that_overflows_is_refused_quietly(model):
    extreme = {"scale": np.full(6, 1e-320), "mean": np.tile([1e308, -1e308], 3)}
    with pytest.raises(StegError, match="no finite score"):
        scorer(model._replace(arrays=model.arrays | extreme))(np.zeros(6))


@pytest.mark.parametrize(
    "change",
    [{"learner": None}, {"settings": []}, {"settings": {"features": {"name": [], "size": 6}}}],
)
def test_a_description_of_the_wrong_form_is_refused(model, change):
    with pytest.raises(StegError, match=r"damaged|which features"):
        decode_model(encode_model(model._replace(**change)))


def test_scorer_refuses_other_vectors(model):
    for vector in np.zeros(5), np.zeros((1, 6)), np.full(6, np.nan):
        with pytest.raises(StegError):
            scorer(model)(vector)


def test_scoring_imports_neither_scipy_nor_scikit_learn():
    code = (
        "import sys; from stegotools.detectors import ensemble, linear, svm;"
        "sys.exit('scipy' in sys.modules or 'sklearn' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    "learn", [partial(train_ensemble, learners=3, subspace=20), train_in_passes]
)
def test_a_large_mapped_file_is_read_in_pieces(learn, monkeypatch, tmp_path):
    features, labels, sources = paired(2000, 1000, distance=20)
    np.save(tmp_path / "features.npy", features)
    mapped = np.load(tmp_path / "features.npy", mmap_mode="r")
    monkeypatch.setattr(training, "MEMORY_BYTES", features.nbytes - 1)
    monkeypatch.setattr(fisher, "_BAND", 500)
    tracemalloc.start()
    model = learn(mapped, labels, sources)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < features.nbytes / 3
    assert error_of(model, *paired(100, 1000, distance=20, seed=1)) < 0.05


def test_folds_hold_whole_sources():
    data = Examples(*uneven(50, 3))
    folds = data.folds(seed=0)
    assert (
        np.bincount([fold for _, fold in set(zip(data.groups, folds, strict=True))]).tolist()
        == [10] * 5
    )
    assert not np.array_equal(folds, data.folds(seed=1))


def test_svm_equals_libsvm_with_its_own_kernel():
    features, labels, sources = uneven(60, 5)
    model = train_svm(features, labels, sources)
    penalty, gamma = model.settings["c"], model.settings["gamma"]
    assert round(np.log10(penalty), 9) in range(-3, 5)
    assert round(np.log2(gamma * 5), 9) in range(-3, 4)
    data = Examples(features, labels, sources)
    standard = standardised(features)[data.order]
    machine = SVC(C=penalty, gamma=gamma, class_weight="balanced")
    expected = machine.fit(standard, data.labels).decision_function(standard)
    np.testing.assert_allclose(scores_of(model, features[data.order]), expected, atol=0.01)
    guesses = cross_val_predict(machine, standard, data.labels, cv=PredefinedSplit(data.folds(0)))
    error = balanced(data.labels) @ (guesses != data.labels)
    assert model.settings["validation_error"] == pytest.approx(error)


def test_svm_learns_what_no_plane_separates():
    def rings(seed):
        features, labels, sources = paired(40, 2, distance=0, seed=seed)
        features[labels] *= 5 / np.linalg.norm(features[labels], axis=1, keepdims=True)
        return features, labels, sources

    assert error_of(train_svm(*rings(0)), *rings(1)) < 0.05


def test_svm_refuses_too_many_items_before_it_reads_any():
    rows = np.arange(svm.MOST_ITEMS + 1)
    with pytest.raises(StegError, match="at most 12,000 items, not 12,001"):
        train_svm(np.broadcast_to(np.nan, (rows.size, 10**6)), rows % 2, rows // 2)


@pytest.mark.parametrize("shape", [(15, 60), (200, 30)])
@pytest.mark.parametrize(("learn", "tolerance"), [(train_linear, 1e-3), (train_in_passes, 0.03)])
def test_linear_equals_scikit_learns_ridge(learn, tolerance, shape):
    features, labels, sources = uneven(*shape)
    model = learn(features, labels, sources)
    standard = standardised(features)
    ridge = Ridge(model.settings["ridge"]).fit(standard, 2.0 * labels - 1, balanced(labels))
    np.testing.assert_allclose(scores_of(model, features), ridge.predict(standard), atol=tolerance)


def test_linear_takes_the_ridge_of_least_error_on_each_source_left_out():
    features, labels, sources = uneven(18, 40)
    standard, shares = standardised(features), balanced(labels)
    errors = {}
    for ridge in linear._RIDGES * 40:
        options = {"cv": PredefinedSplit(sources), "params": {"sample_weight": shares}}
        scores = cross_val_predict(Ridge(ridge), standard, 2.0 * labels - 1, **options)
        errors[ridge] = shares @ ((scores > 0) != labels)
    settings = train_linear(features, labels, sources).settings
    assert settings["validation_error"] == pytest.approx(errors[settings["ridge"]])
    assert settings["validation_error"] == pytest.approx(min(errors.values()))


def test_validation_in_passes_is_chance_when_there_is_nothing_to_learn():
    settings = train_in_passes(*paired(500, 1000, distance=0)).settings
    assert settings["validation_error"] == pytest.approx(0.5, abs=0.06)
