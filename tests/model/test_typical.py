"""Keywords and best documents that are true of a topic."""

from collections import Counter

import numpy as np
import pytest
import scipy.sparse as sp
from planted import planted
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD
from hitopic._clusters.counts import LeafWordCounts
from hitopic._compute.distributed import ProcessGroup
from hitopic._hierarchy import Hierarchy
from hitopic._keywords.typical import typical_words

DATA = planted(length=12)
both = pytest.mark.parametrize("cls", [APHTM, NeuralNCPD])


def rank(X, leaves, parents, n_words=5, seeds=((), ())):
    sizes = [np.bincount(parents[leaves]), np.bincount(leaves, minlength=len(parents))]
    leaf_counts = LeafWordCounts.count(sp.csr_array(X, dtype=float), leaves, len(parents), ProcessGroup())
    hierarchy = Hierarchy.from_parents([parents], sizes)
    probable = [np.tile(np.arange(X.shape[1]), (len(level), 1)) for level in sizes]
    levels = typical_words(
        leaf_counts,
        (X > 0).mean(axis=0),
        hierarchy,
        n_words,
        probable.__getitem__,
        [np.array(seeds, dtype=int)] * 2,
    )
    return [level.columns for level in levels]


def test_words_are_common_in_the_topic_and_rare_outside_it():
    # Columns: everywhere; in most of leaf 0; fifty times in one of its documents; in leaf 1; in both leaves.
    X = np.zeros((40, 5))
    X[:, 0], X[:8, 1], X[0, 2], X[10:20, 3], X[:20, 4] = 9, 1, 50, 1, 1
    roots, leaves = rank(X, np.arange(40) // 10, np.array([0, 0, 1, 1]))
    assert leaves[0].tolist()[:4] == [1, 4, 2, 0]
    assert roots[0, 0] == 4


def test_siblings_with_the_same_documents_get_different_labels_at_any_length():
    X = np.vstack([np.tile(np.repeat([1, 0], 8), (30, 1)), np.tile(np.repeat([0, 1], 8), (10, 1))])
    leaves = rank(X, np.arange(40) // 10, np.array([0, 0, 0, 1]))[1][:3]
    assert leaves.max() < 8
    for length in (1, 3):
        assert len({frozenset(words[:length]) for words in leaves}) == 3


def test_a_parent_s_label_reaches_its_smaller_child():
    X = np.repeat(np.repeat(np.eye(3), 4, axis=1), [12, 8, 60], axis=0)
    roots, _ = rank(X, np.repeat([0, 1, 2], [12, 8, 60]), np.array([0, 0, 1]))
    assert (roots[0, :2] // 4).tolist() == [0, 1]


def test_a_small_leaf_of_rare_words_does_not_label_its_parent():
    # Nine leaves share word 0 thinly, and a tenth holds word 1 throughout. The other root has word 2.
    X = np.zeros((1000, 3))
    X[:180:12, 0], X[180:200, 1], X[200:, 2] = 1, 1, 1
    roots, leaves = rank(X, np.minimum(np.arange(1000) // 20, 10), np.arange(11) // 10)
    assert (roots[0, 0], leaves[9, 0]) == (0, 1)


def test_the_least_masses_of_a_tensor_are_ranked_too():
    leaf_counts = LeafWordCounts.of(sp.csr_array([[1, 1e-40, 0], [1, 0, 0], [0, 0, 1]]), np.ones(3))
    hierarchy = Hierarchy.from_parents([np.array([0, 0, 1])], [np.ones(2), np.ones(3)])
    in_corpus, no_seeds = np.array([2, 1e-40, 1]) / 3, [np.zeros((2, 0))] * 2
    roots, _ = typical_words(
        leaf_counts, in_corpus, hierarchy, 1, lambda level: np.ones((2 + level, 3)), no_seeds
    )
    assert roots.columns.tolist() == [[0], [2]]


def test_an_empty_leaf_shows_its_probable_words_and_a_seed_leads_only_where_it_is_true():
    X = np.array([[1, 1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 1, 1]])
    leaves = rank(X, np.array([0, 0, 1, 1]), np.array([0, 1, 1]), seeds=[[1, 0], [0, 1]])[1]
    assert leaves[:, 0].tolist() == [1, 2, 3]


@both
def test_a_stray_language_does_not_label_a_large_topic(cls):
    texts = [*DATA.texts, *["la que en el los"] * 3]
    pipe = make_pipeline(CountVectorizer(), cls((2, 5), random_state=0)).fit(texts)
    paths = hitopic.predict_path(pipe, texts)
    for root in hitopic.get_topic_tree(pipe).levels[0]:
        own = [set(text.split()) for text, id in zip(texts, paths[:, 0], strict=True) if id == root.id]
        for word in root.words[:3]:
            assert np.mean([word in words for words in own]) > 0.15


@both
def test_best_documents_are_filed_in_their_topic_and_are_no_copies(cls):
    pipe = make_pipeline(CountVectorizer(), cls((2, 4), random_state=0)).fit(DATA.texts)
    best = hitopic.get_topic_tree(pipe, X=DATA.texts)["0.0"].documents[0].text
    texts = [*DATA.texts, *[best] * 200, *(f"{best} {word}" for word in DATA.words[:5]), ""]
    paths = hitopic.predict_path(pipe, texts)
    for topic in hitopic.get_topic_tree(pipe, X=texts):
        assert {paths[document.row, topic.level] for document in topic.documents} == {topic.id}
        assert len({document.text for document in topic.documents} - {""}) == 5
        assert sum(document.text.startswith(best) for document in topic.documents) <= 1


def test_a_parent_takes_its_children_s_documents_by_size():
    data = planted(n_documents=1200, length=12)
    rows = np.flatnonzero(np.arange(1200) // 4 < np.array([15, 290, 190, 15])[data.themes])
    tree = APHTM((1, 4), random_state=0).fit(data.X[rows]).get_topic_tree(X=data.X[rows])
    assert Counter(data.themes[rows[best.row]].item() for best in tree["0"].documents) == {1: 3, 2: 2}


def test_a_tensor_s_topics_show_their_own_words():
    metadata = {"author": DATA.themes, "year": np.arange(240) % 3}
    tensor = hitopic.LabeledTensor.from_documents(DATA.X, metadata, feature_names=DATA.words)
    tree = NeuralNCPD((2, 4), random_state=0).fit(tensor).get_topic_tree(n_words=3)
    assert {frozenset(word[:2] for word in leaf.words) for leaf in tree.levels[1]} == {
        frozenset([f"t{i}"]) for i in range(4)
    }


@both
def test_a_word_that_training_never_saw_is_no_known_word(cls):
    model = cls(2, random_state=0).fit(np.pad(DATA.X.toarray(), ((0, 0), (0, 1))))
    assert (model.predict_path(np.eye(73)[-2:]) == "").ravel().tolist() == [False, True]
