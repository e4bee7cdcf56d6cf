import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from planted import planted
from sklearn.metrics import adjusted_rand_score
from torch.utils._python_dispatch import TorchDispatchMode

from hitopic import APHTM
from hitopic._aphtm.training import Trainer

DATA = planted()


def fit(X=DATA.X, **options):
    return APHTM(**{"n_topics": (2, 4), "random_state": 0, **options}).fit(X)


@pytest.fixture(scope="module")
def model():
    return fit()


class Operations(TorchDispatchMode):
    """Records each torch operation and the size of its largest dense result."""

    def __init__(self):
        super().__init__()
        self.names, self.largest = set(), 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        self.names.add(func.overloadpacket.__name__)
        if isinstance(result, torch.Tensor) and result.layout == torch.strided:
            self.largest = max(self.largest, result.numel())
        return result


def test_attributes_describe_one_model(model):
    coarse, fine = model.transform_levels(DATA.X)
    np.testing.assert_allclose(fine @ model.hierarchy_[0], coarse)
    np.testing.assert_allclose(model.inverse_transform(fine).sum(axis=1), 1)
    np.testing.assert_allclose(model.components_.sum(axis=1), 1)
    tree = model.get_topic_tree(DATA.words, words="probable")
    assert [topic.parent.index for topic in tree.levels[1]] == model.hierarchy_[0].argmax(axis=1).tolist()
    np.testing.assert_allclose(
        [topic.size for topic in tree.levels[1]], np.bincount(fine.argmax(axis=1)) / len(fine)
    )
    for topic in tree.levels[1]:
        columns = [DATA.words.index(word) for word in topic.words]
        np.testing.assert_allclose(topic.weights, model.components_[topic.index, columns])
        assert topic.anchors == (DATA.words[model.anchors_[1][topic.index, 0]],)
    assert [vectors.shape for vectors in model.topic_vectors_] == [
        (n, model.word_vectors_.shape[1]) for n in (2, 4)
    ]


def test_anchors_and_keywords_are_a_theme_s_own(model):
    tree = model.get_topic_tree(DATA.words, n_words=5)
    themes = [{word[:2] for word in (*topic.words, *topic.anchors)} for topic in tree.levels[1]]
    assert sorted(map(sorted, themes)) == [["t0"], ["t1"], ["t2"], ["t3"]]
    assert {topic.words[0][:2] for topic in tree.levels[0]} == {"r0", "r1"}


def test_probable_words_are_the_most_probable(model):
    for topic in model.get_topic_tree(words="probable").levels[1]:
        assert list(topic.weights) == sorted(model.components_[topic.index], reverse=True)[:10]


def test_more_keywords_only_extend_the_list(model):
    for short, long in zip(model.get_topic_tree(n_words=4), model.get_topic_tree(n_words=999), strict=True):
        assert long.words[:4] == short.words
        assert len(set(long.words)) == len(DATA.words)


@pytest.mark.parametrize("n_topics", [1, 8, (1, 2), (8, 4, 2, 1), (2, 3, 4, 6, 8)])
def test_any_depth(n_topics):
    deep = fit(planted(4, 2).X, n_topics=n_topics)
    tree = deep.get_topic_tree()
    assert [len(level) for level in tree.levels] == sorted(np.ravel(n_topics))
    assert all(topic.children for level in tree.levels[:-1] for topic in level)
    assert deep.predict_path(planted(4, 2).X).shape == (240, np.size(n_topics))


def test_level_moves_every_output():
    coarse = fit().set_params(level=0)
    assert coarse.transform(DATA.X).shape[1] == len(coarse.components_) == 2
    assert coarse.get_feature_names_out().tolist() == ["0", "1"]
    assert 0 < coarse.score(DATA.X) < coarse.set_params(level=1).score(DATA.X)


def test_training_predicts_new_documents_better(model):
    new = planted(seed=1).X
    assert model.score(new) > fit(max_iter=0).score(new) + 0.01
    assert np.mean(model.loss_curve_[-5:]) < np.mean(model.loss_curve_[:5])


def test_score_and_perplexity_match_their_definition(model):
    X = planted(seed=2, n_documents=20).X.toarray()
    odd = (X > 0).cumsum(axis=1) % 2
    log_likelihood = sum(
        (X * (1 - half) * np.log(model.transform(X * half) @ model.components_)).sum()
        for half in (odd, 1 - odd)
    )
    plain = (X * np.log(DATA.X.sum(axis=0) / DATA.X.sum())).sum()
    assert model.score(X) == pytest.approx((log_likelihood - plain) / X.sum(), rel=1e-5)
    assert model.perplexity(X) == pytest.approx(np.exp(-log_likelihood / X.sum()), rel=1e-5)


def test_every_trained_tensor_gets_a_gradient(monkeypatch):
    largest, gradients = {}, Trainer.gradients

    def record(self, batch, step):
        result = gradients(self, batch, step)
        largest.update({key: float(value.abs().max()) for key, value in result[0].items()})
        return result

    monkeypatch.setattr(Trainer, "gradients", record)
    fit(max_iter=3)
    assert len(largest) > 10
    assert min(largest.values()) > 1e-9, largest


def test_training_changes_no_path():
    X = planted(length=4, n_documents=600).X
    np.testing.assert_array_equal(
        fit(X, max_iter=0).predict_path(X), fit(X, max_iter=30, tol=0).predict_path(X)
    )


def test_max_iter_counts_passes_and_tol_stops_early():
    X = planted(n_documents=600).X
    full = fit(X, max_iter=30, batch_size=150, tol=0)
    assert (full.n_iter_, len(full.loss_curve_)) == (30, 120)
    assert len(fit(X, max_iter=30, batch_size=150, tol=0.5).loss_curve_) == 32


def test_nothing_is_words_by_words_or_documents_by_words():
    n_documents, n_words = 3000, 6000
    X = sp.random_array((n_documents, n_words), density=0.002, format="csr", rng=0)
    with Operations() as operations:
        fit(X, max_iter=1).transform(X)
    tracemalloc.start()
    fit(X, max_iter=1).transform(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert n_words < operations.largest < 200 * n_words
    assert peak < n_documents * n_words * 2


@pytest.mark.parametrize("n_own", [12, 200])
def test_a_step_never_waits_for_the_device(n_own, monkeypatch):
    operations, step = Operations(), Trainer.step

    def watched(*arguments):
        with operations:
            return step(*arguments)

    monkeypatch.setattr(Trainer, "step", watched)
    data = planted(n_own=n_own)
    APHTM((2, 4), max_iter=2, seed_words={"a": ["t0w0"]}).fit(data.X, feature_names=data.words)
    assert "addmm" in operations.names
    # These read values to the host, or have a result whose size only the device knows.
    waiting = {
        "_local_scalar_dense",
        "item",
        "nonzero",
        "masked_select",
        "_unique2",
        "repeat_interleave",
        "equal",
    }
    assert not operations.names & waiting


def test_best_documents_belong_to_their_topic(model):
    tree = model.get_topic_tree(X=DATA.X, documents=DATA.texts, n_documents=3)
    themes = [{DATA.themes[document.row] for document in topic.documents} for topic in tree.levels[1]]
    assert sorted(map(sorted, themes)) == [[0], [1], [2], [3]]
    assert all(d.text == DATA.texts[d.row] for d in tree["0.0"].documents)
    with pytest.raises(ValueError, match="3 texts, but X has 240"):
        model.get_topic_tree(X=DATA.X, documents=["a", "b", "c"])


def test_progress_is_shown_only_on_request(capsys):
    fit()
    assert capsys.readouterr() == ("", "")
    fit(verbose=1)
    assert "100%" in capsys.readouterr().err


def test_one_huge_count_leaves_the_other_documents_their_topics():
    X = DATA.X.toarray()
    X[0, 0] = 10**6
    assert adjusted_rand_score(DATA.themes[1:], fit(X).transform(X[1:]).argmax(axis=1)) > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"cluster_weight": -1},
        {"intra_weight": np.nan},
        {"graph_strength": "high"},
        {"n_anchors": 0},
        {"batch_size": 0},
        {"max_iter": 1.5},
        {"tol": -1},
        {"learning_rate": 0},
        {"level": 2},
        {"seed_level": -3},
        {"n_jobs": 0},
        {"checkpoint": True},
        {"distributed": True},
        {"device": "tpu"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_bad_parameter_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        fit(**options)


def test_too_many_words_are_refused():
    with pytest.raises(ValueError, match="3,000,000 words"):
        APHTM().fit(sp.eye_array(10, 3_000_000, format="csr"))


def test_copies_of_a_text_are_not_taken_for_empty_documents(recwarn):
    fit(np.repeat(np.kron(np.eye(2), np.ones(4)), 100, axis=0), max_iter=1)
    assert not [each for each in recwarn if "on average" in str(each.message)]


def test_documents_without_words_get_advice_that_suits_any_vectorizer():
    with pytest.warns(UserWarning, match="0.33 words on average.*mostly empty.*min_df") as caught:
        fit(np.eye(30, 10), max_iter=1)
    assert "tokenizer" not in str(caught[0].message)


def test_one_row_touches_only_its_own_words():
    X = planted(n_own=3000, length=400).X
    model = fit(X, max_iter=0)
    with Operations() as operations:
        model.transform(X[:1])
    assert operations.largest < X[:1].nnz * 128 < X.shape[1] * model.word_vectors_.shape[1] / 10


def test_a_parent_s_weight_is_the_sum_of_its_children_s(model):
    levels = model.transform_levels(DATA.X)
    for root in model.get_topic_tree().levels[0]:
        assert len(root.children) == 2
        np.testing.assert_allclose(
            levels[0][:, root.index], sum(levels[1][:, t.index] for t in root.children)
        )


def test_a_row_with_no_word_gets_about_the_sizes():
    X = DATA.X[np.flatnonzero((DATA.themes == 0) | (np.arange(240) < 60))]
    model = fit(X)
    sizes = [topic.size for topic in model.get_topic_tree().levels[1]]
    assert max(sizes) > 0.5
    np.testing.assert_allclose(model.transform(np.zeros((1, 72)))[0], sizes, atol=0.06)
