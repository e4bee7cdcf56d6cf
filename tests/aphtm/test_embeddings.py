"""Document embeddings."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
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
    # The repeated row takes a leaf of its own.
    fitted = make().set_params(n_topics=5).fit(X, embeddings=np.vstack([E[:5], E[rows]]))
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


@pytest.mark.parametrize(
    "change",
    [
        np.random.default_rng(0).permutation,
        lambda E: np.roll(E, 1, axis=0),
        np.flipud,
        lambda E: np.vstack([E[:121], E[120:-1]]),
    ],
    ids=["shuffled", "off by one", "reversed", "second half off by one"],
)
def test_embeddings_of_other_rows_are_refused(model, change):
    rows = np.random.default_rng(1).permutation(240)  # The themes of DATA take turns, which hides a shift.
    X, embeddings = DATA.X[rows], change(E[rows])
    for method in (make().fit, model.transform, model.predict_path, model.partial_fit):
        with pytest.raises(ValueError, match="do not agree with the words"):
            method(X, embeddings=embeddings)


def test_so_is_a_series_in_another_order_inside_a_pipeline():
    column = pd.Series(list(E)).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match="do not agree with the words"):
        make_pipeline(CountVectorizer(), make()).fit(pd.Series(DATA.texts), aphtm__embeddings=column)


def test_another_encoder_of_the_same_width_is_refused(model):
    other = E[:, ::-1]
    make().fit(DATA.X, embeddings=other)
    for function in (hitopic.predict_path, hitopic.transform_levels, hitopic.document_table):
        with pytest.raises(ValueError, match="do not agree with the words"):
            function(model, DATA.X, embeddings=other)


@pytest.mark.parametrize("ids", [np.arange(240), np.random.default_rng(0).permutation(10**4)[:240]])
def test_a_column_of_ids_is_refused(ids):
    with pytest.raises(ValueError, match=r"Column 0 of embeddings .* id"):
        make().fit(DATA.X, embeddings=pd.DataFrame(E, index=ids).reset_index().to_numpy())


def test_coordinates_and_whole_numbers_pass():
    for embeddings in (E[:, :2], (50 * E).astype(np.int8), E > 0.5):
        make().fit(DATA.X, embeddings=embeddings).transform(DATA.X, embeddings=embeddings)


def test_list_columns_of_polars_and_arrow_are_read(model):
    lists, expected = E.tolist(), model.transform(0 * DATA.X, embeddings=E)
    for form in (
        pl.Series(lists),
        pl.Series(E),
        pl.DataFrame({"e": lists}),
        pl.DataFrame({"e": E}),
        pa.array(lists),
        pa.array(lists, pa.list_(pa.float64(), 12)),
        pa.chunked_array([lists]),
        pa.table({"e": lists}),
        pd.DataFrame({"e": lists}),
    ):
        np.testing.assert_allclose(model.transform(0 * DATA.X, embeddings=form), expected, atol=1e-5)
