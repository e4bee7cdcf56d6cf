"""New slices reach a model in the units of its training tensor."""

import pickle

import numpy as np
import pytest
from planted import planted
from sklearn.feature_extraction.text import TfidfTransformer

import hitopic
from hitopic import LabeledTensor, NeuralNCPD

DATA = planted()
ROWS = np.arange(len(DATA.themes))
OLD, NEW = ROWS[:200], ROWS[200:][DATA.themes[200:] < 3]


def pooled(rows, **options):
    metadata = {"author": DATA.themes[rows], "month": rows // 4 % 3}
    return LabeledTensor.from_documents(DATA.X[rows], metadata, feature_names=DATA.words, **options)


def fit(X, **options):
    return NeuralNCPD((2, 4), n_init=1, max_iter=2, random_state=0, **options).fit(X)


TRAINING = pooled(OLD, weighting="tfidf")
RIGHT = pooled(NEW, like=TRAINING)


@pytest.fixture(scope="module")
def model():
    return fit(TRAINING)


@pytest.mark.parametrize(
    "new",
    [
        pooled(NEW),
        pooled(NEW, weighting="tfidf"),
        pooled(NEW).to_coo(),
        pooled(NEW).to_coo().toarray().astype(int),
        LabeledTensor(pooled(NEW).to_coo() * 0.37, RIGHT.labels),
    ],
    ids=["counts", "another IDF", "sparse counts", "dense counts", "fractional counts"],
)
def test_counts_and_other_idfs_are_weighted_as_in_training(model, new):
    np.testing.assert_allclose(model.transform(new), model.transform(RIGHT), atol=1e-9)
    assert model.score(new) == pytest.approx(model.score(RIGHT))


def test_weighted_entries_are_not_weighted_again(model):
    weights = model.transform(RIGHT)
    for same in (RIGHT.to_coo(), LabeledTensor(RIGHT.to_coo(), RIGHT.labels)):
        np.testing.assert_array_equal(model.transform(same), weights)
    np.testing.assert_allclose(model.transform(model.inverse_transform(weights)), weights, atol=1e-6)
    np.testing.assert_allclose(fit(TRAINING.to_coo()).transform(RIGHT), weights, atol=1e-6)


def test_an_array_of_neither_counts_nor_tfidf_is_refused(model):
    with pytest.raises(ValueError, match="neither whole counts nor TF-IDF"):
        model.transform(pooled(NEW).to_coo() * 0.37)


@pytest.mark.parametrize("counts", [pooled(OLD), pooled(OLD).to_coo()], ids=["labeled", "array"])
def test_a_model_of_counts_refuses_tfidf(counts):
    with pytest.raises(ValueError, match="fitted on plain counts"):
        fit(counts).transform(RIGHT)


def test_a_model_that_weights_by_itself_does_not_weight_twice():
    model = fit(pooled(OLD), weighting="tfidf")
    expected = model.transform(pooled(NEW))
    np.testing.assert_allclose(model.transform(pooled(NEW, weighting="tfidf")), expected, atol=1e-9)


def test_a_saved_model_builds_and_weights_new_documents(model, tmp_path):
    hitopic.save(model, tmp_path / "model")
    oracle = TfidfTransformer().fit(pooled(OLD).to_coo().toarray().reshape(-1, len(DATA.words)))
    for loaded in (hitopic.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))):
        new = LabeledTensor.from_documents(DATA.X[[0]], {"author": ["new"], "month": [1]}, like=loaded)
        assert new.labels == {**TRAINING.labels, "author": ("new",)}
        np.testing.assert_allclose(new.to_coo().toarray()[:, 1], oracle.transform(DATA.X[[0]]).toarray())
        np.testing.assert_allclose(loaded.transform(pooled(NEW)), model.transform(RIGHT), atol=1e-9)


def test_a_version_1_model_takes_slices_as_they_come(request):
    old = hitopic.load(request.config.rootpath / "tests/saved/v1/ncpd-tree.npz")
    counts = np.ones((1, *old.cp_tensors_[0].shape[1:]))
    np.testing.assert_allclose(old.transform(5 * counts), 5 * old.transform(counts))
    with pytest.raises(ValueError, match=r"version 1.*Pass the training tensor"):
        pooled(NEW, like=old)
