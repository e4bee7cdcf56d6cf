"""Document embeddings."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from planted import assert_same_model, planted
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM

# Four themes whose words never meet. Only the embeddings know that 0 goes with 3, and 1 with 2.
DATA, NEW = planted(4, 1), planted(4, 1, seed=1)
FAMILIES = np.array([0, 1, 1, 0])[DATA.themes]


def embed(themes=DATA.themes, seed=0):
    signal = np.hstack(
        [np.eye(4)[themes], np.eye(2)[np.array([0, 1, 1, 0])[themes]], np.ones((len(themes), 6))]
    )
    return signal + np.random.default_rng(seed).normal(0, 0.1, signal.shape)


E = embed()


def make():
    return APHTM((2, 4), max_iter=2, random_state=0)


@pytest.fixture(scope="module")
def model():
    return make().fit(DATA.X, embeddings=E)


@pytest.mark.parametrize("embeddings", [None, embed(seed=1)], ids=["words alone", "both"])
def test_embeddings_shape_the_tree(model, embeddings):
    roots, leaves = model.predict_path(NEW.X, embeddings=embeddings).T
    assert adjusted_rand_score(FAMILIES, roots) == adjusted_rand_score(NEW.themes, leaves) == 1


def test_embeddings_file_a_text_whose_words_say_nothing(model):
    leaves = model.transform(DATA.X[:4]).argmax(axis=1)
    for X in (np.zeros((4, 96)), np.ones((4, 96))):
        assert model.transform(X, embeddings=E[:4]).argmax(axis=1).tolist() == leaves.tolist()


def test_a_row_depends_on_its_own_embedding_alone(model):
    whole = make().fit_transform(DATA.X, embeddings=E)
    np.testing.assert_array_equal(whole, model.transform(DATA.X, embeddings=E))
    np.testing.assert_allclose(
        model.transform(DATA.X[[7, 2]], embeddings=E[[7, 2]]), whole[[7, 2]], atol=1e-9
    )


def test_empty_and_repeated_rows_do_not_shift_the_embeddings():
    rows = np.r_[np.zeros(90, dtype=int), np.arange(240)]
    X = sp.vstack([sp.csr_array((5, 96)), DATA.X[rows]], format="csr")
    fitted = make().fit(X, embeddings=np.vstack([E[:5], E[rows]]))
    assert adjusted_rand_score(DATA.themes, fitted.transform(0 * DATA.X, embeddings=E).argmax(axis=1)) == 1


def test_every_container_and_scale_gives_the_same_weights(model, tmp_path):
    np.save(tmp_path / "vectors.npy", E)
    mapped = np.load(tmp_path / "vectors.npy", mmap_mode="r")
    assert_same_model(make().fit(DATA.X, embeddings=mapped), model, DATA.X)
    expected = model.transform(0 * DATA.X, embeddings=E)
    for form in (
        mapped,
        pd.DataFrame(E),
        pd.Series(list(E)),
        E.tolist(),
        torch.tensor(E),
        E * 1e30,
        E * 1e-30,
    ):
        np.testing.assert_allclose(model.transform(0 * DATA.X, embeddings=form), expected, atol=1e-5)


def test_a_search_over_a_pipeline_and_its_saved_file(tmp_path):
    search = GridSearchCV(make_pipeline(CountVectorizer(), make()), {"aphtm__n_topics": [2, (2, 4)]}, cv=2)
    search.set_params(error_score="raise").fit(DATA.texts, aphtm__embeddings=E)
    hitopic.save(search.best_estimator_, tmp_path / "model.npz")
    paths = hitopic.predict_path(hitopic.load(tmp_path / "model.npz"), NEW.texts, embeddings=embed(seed=1))
    np.testing.assert_array_equal(paths, hitopic.predict_path(search, NEW.texts, embeddings=embed(seed=1)))
    assert adjusted_rand_score(FAMILIES, paths[:, 0]) == 1


def test_a_stream_moves_a_leaf_toward_its_new_embeddings():
    stream, moved = make().partial_fit(DATA.X[:80], embeddings=E[:80]), embed(seed=1)
    moved[NEW.themes == 0, 6] += 2
    probe = {"X": np.zeros((1, 96)), "embeddings": np.eye(12)[[6]] + E.mean(axis=0)}
    leaf = stream.transform(DATA.X[:1]).argmax()
    before = stream.transform(**probe)[0, leaf]
    stream.partial_fit(NEW.X, embeddings=moved).partial_fit(DATA.X)
    assert stream.transform(**probe)[0, leaf] > before + 0.1


@pytest.mark.parametrize(
    ("embeddings", "cause"),
    [
        (E[:-1], "239 rows, but X has 240"),
        (np.where(np.arange(240)[:, None] == 9, np.nan, E), "NaN or infinity in 1 row.*row 9"),
        (E[:, 0], "one row per document"),
        (sp.csr_array(E), "dense"),
        (DATA.texts, "numbers"),
    ],
)
def test_bad_embeddings_are_named(model, embeddings, cause):
    for method in (make().fit, model.transform, model.partial_fit):
        with pytest.raises(ValueError, match=f"embeddings.*{cause}"):
            method(DATA.X, embeddings=embeddings)


def test_embeddings_of_another_encoder_or_of_none_are_refused(model):
    with pytest.raises(ValueError, match="5 columns, but the model was fitted with 12"):
        model.transform(DATA.X, embeddings=E[:, :5])
    with pytest.raises(ValueError, match="fitted without"):
        make().fit(DATA.X).transform(DATA.X, embeddings=E)
