"""Footers are found and removed exactly, and nothing else is touched."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from planted import planted, zipf_texts
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, LabeledTensor, NeuralNCPD
from hitopic._clusters.reading.boilerplate import Boilerplate, stripped
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import take_rows
from hitopic._storage import schema

TEXTS, NEW = zipf_texts(range(8), 1200, 0), zipf_texts(range(8), 100, 1)
CHANCE = np.random.default_rng(0).random(1200)
# Texts also use some of a footer's words by themselves.
LONG = " ".join(f"legal{i}" for i in range(16)) + " legal0 w0 w1 w30 t1w2"
OTHER, SHORT = " ".join(f"sign{i}" for i in range(8)), "sent iphone"
WORDS = CountVectorizer().fit([*TEXTS, LONG, OTHER, SHORT])


def counts(texts):
    return sp.csr_array(WORDS.transform(texts))


def signed(footer, is_signed, texts=TEXTS):
    return [f"{text} {footer}" if yes else text for text, yes in zip(texts, is_signed, strict=True)]


def learn(X):
    return Boilerplate.learn(X, ProcessGroup())


def assert_same(first, second):
    assert (first != second).nnz == 0


@pytest.mark.parametrize(("footer", "share"), [(LONG, 0.02), (LONG, 0.5), (LONG, 0.95), (SHORT, 0.5)])
def test_stripping_gives_back_the_counts_of_old_and_new_texts(footer, share):
    X = counts(signed(footer, share > CHANCE))
    found = learn(X)
    assert_same(found.strip(X), counts(TEXTS))
    assert_same(found.strip(counts(signed(footer, np.arange(100) % 2, NEW))), counts(NEW))
    assert found.strip(counts([footer])).nnz == 0


def test_a_text_may_have_two_footers_and_is_stripped_whatever_the_other_rows():
    X = counts(signed(OTHER, np.arange(1200) % 20 == 0, signed(LONG, CHANCE < 0.5)))
    found = schema.restore(schema.export(learn(X)), Boilerplate)
    assert_same(found.strip(X), counts(TEXTS))
    assert_same(sp.vstack([found.strip(X[[row]]) for row in range(41)]), counts(TEXTS[:41]))


def test_a_footer_is_found_beside_themes_of_few_words():
    data, has_footer = planted(n_documents=600), CHANCE[:600] < 0.7
    X = sp.hstack([data.X, np.outer(has_footer, np.ones(60))], format="csr")
    assert_same(learn(X).strip(X), sp.hstack([data.X, np.zeros((600, 60))]))


def test_weighted_counts_lose_the_footer_too():
    X = sp.csr_array(TfidfTransformer().fit_transform(counts(signed(OTHER, CHANCE < 0.3)))).astype(np.float32)
    assert_same(learn(X).strip(X), X * counts(TEXTS).sign())


@pytest.mark.parametrize("answer", [LONG, SHORT])
@pytest.mark.parametrize("n_with_more", [0, 100, 600])
def test_a_frequent_answer_stays(answer, n_with_more):
    X = counts([answer] * 300 + signed(answer, np.arange(1200) < n_with_more))
    assert_same(take_rows(stripped(X, learn(X)), np.arange(300)), X[:300])


@pytest.mark.parametrize(
    "X",
    [
        counts(TEXTS),
        counts(signed("sign0 sign1 sign2 sign3", np.arange(1200) % 8 == 0)),
        planted().X,
        planted(n_roots=8, n_children=1, n_own=4, length=200).X.sign(),
        np.hstack([np.tile(np.eye(2), (100, 3)), np.random.default_rng(0).random((200, 300)) < 0.02]),
        np.random.default_rng(0).random((50, 20)),
        np.ones((30, 5)),
        np.zeros((30, 5)),
        np.ones((1, 1)),
    ],
    ids=[
        "natural",
        "a theme's name",
        "planted",
        "narrow themes",
        "sets and noise",
        "dense",
        "equal",
        "empty",
        "one cell",
    ],
)
def test_a_clean_corpus_has_none(X):
    assert learn(X) is None


@pytest.mark.filterwarnings("ignore:n_topics asks for")
def test_a_footer_on_some_tens_of_texts_takes_no_leaf():
    X = counts(signed(LONG, np.arange(1200) < 40, [" ".join(text.split()[::3]) for text in TEXTS]))
    paths = APHTM(24, random_state=0).fit(X).predict_path(X[:40])
    assert np.unique(paths, return_counts=True)[1].max() <= 10


@pytest.mark.parametrize(
    "model",
    [
        APHTM((2, 8), random_state=0),
        NeuralNCPD((2, 8), n_init=1, random_state=0),
        NeuralNCPD((2, 8), n_init=1, learn_from="documents", loss="poisson", random_state=0),
    ],
    ids=["APHTM", "NeuralNCPD", "documents"],
)
def test_a_model_gives_the_results_that_it_would_without_the_footer(model, tmp_path):
    X, clean, new = counts(signed(LONG, CHANCE < 0.5)), counts(TEXTS), counts(signed(LONG, [1] * 100, NEW))
    hitopic.save(clone(model).fit(X), tmp_path / "model.npz")
    got, wanted = hitopic.load(tmp_path / "model.npz"), clone(model).fit(clean)
    assert got.get_topic_tree(X=X).to_dict() == wanted.get_topic_tree(X=clean).to_dict()
    np.testing.assert_array_equal(got.transform(new), wanted.transform(counts(NEW)))
    assert got.score(new) == wanted.score(counts(NEW))
    assert hitopic.document_table(got, new).equals(hitopic.document_table(wanted, counts(NEW)))
    assert hitopic.topic_shares(got, X, CHANCE < 0.5).equals(
        hitopic.topic_shares(wanted, clean, CHANCE < 0.5)
    )
    assert got.predict_path(counts([LONG])).tolist() == [["", ""]]


def test_the_documents_of_a_tensor_lose_their_footer():
    def weights(texts):
        tensor = LabeledTensor.from_documents(
            counts(texts), {"author": CHANCE < 0.5, "day": np.arange(1200) % 3}
        )
        return NeuralNCPD(8, n_init=1, learn_from="documents", random_state=0).fit(tensor).transform(tensor)

    np.testing.assert_array_equal(weights(signed(LONG, CHANCE < 0.5)), weights(TEXTS))


@pytest.mark.parametrize(
    "change",
    [
        lambda pipe, texts: pipe[-1].partial_fit(pipe[0].transform(texts[:100])),
        lambda pipe, texts: hitopic.edit.split(pipe, "0", texts[:100])[-1],
        lambda pipe, texts: hitopic.edit.grow(pipe, texts)[-1],
    ],
    ids=["partial_fit", "split", "grow"],
)
def test_later_documents_teach_nothing_by_their_footer(change):
    pipe = make_pipeline(CountVectorizer(), APHTM(8, random_state=0)).fit(signed(LONG, CHANCE < 0.5))
    batch = NEW + zipf_texts([8], 100, 2)
    got, wanted = (change(copy.deepcopy(pipe), texts) for texts in (signed(LONG, [1] * 200, batch), batch))
    np.testing.assert_array_equal(got.components_, wanted.components_)
    assert not np.array_equal(got.components_, pipe[-1].components_)


def test_a_stored_set_has_neither_a_rare_text_nor_the_order_of_its_words():
    assert learn(counts(signed(LONG, np.arange(1200) < 9))) is None
    found = learn(counts(signed(LONG, np.arange(1200) < 40)))
    assert found.columns.tolist() == sorted(counts([LONG]).indices)


def test_stored_columns_outside_the_matrix_are_refused():
    X = counts(signed(LONG, CHANCE < 0.5))
    found = learn(X)
    with pytest.raises(ValueError, match="ind"):
        replace(found, columns=found.columns + X.shape[1]).strip(X)
