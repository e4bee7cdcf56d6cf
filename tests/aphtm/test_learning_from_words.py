"""`learn_from="words"`: the paper's objective finds planted trees, and the model is a whole estimator."""

import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from planted import assert_same_model, planted, themed, zipf_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, edit, metrics
from hitopic._aphtm.words.training import PathTrainer

DATA, NEW = planted(), planted(seed=1)
# With so few words, a document is in doubt, and the likelihood leaves room for the paths.
SHORT = themed([40] * 6, length=5, n_own=6)[0]


def new(n_topics=(2, 4), **options):
    return APHTM(n_topics, **{"learn_from": "words", "max_iter": 100, "random_state": 0, **options})


@pytest.fixture(scope="module")
def model():
    return new().fit(DATA.X, feature_names=DATA.words)


def agreement(model, data=NEW):
    roots, leaves = model.predict_path(data.X).T
    return adjusted_rand_score(data.themes // 2, roots), adjusted_rand_score(data.themes, leaves)


def test_training_finds_a_tree_that_the_start_lacks(model):
    start = new(max_iter=0).fit(DATA.X)
    assert start.score(NEW.X) < 0.2 < 0.5 < model.score(NEW.X)
    np.testing.assert_allclose(start.hierarchy_[0], 0.5, atol=0.01)
    assert agreement(model) == (1, 1)
    assert model.hierarchy_[0].max(axis=1).mean() > 0.8


def test_roots_show_the_shared_words_and_leaves_their_own(model):
    for topic in model.get_topic_tree(n_words=5):
        assert len({word[:2] for word in topic.words}) == 1
        assert topic.words[0][0] == "rt"[topic.level]


def test_a_parents_weight_is_its_childrens_times_pi(model):
    roots, leaves = model.transform_levels(NEW.X)
    np.testing.assert_allclose(roots, leaves @ model.hierarchy_[0])
    np.testing.assert_allclose(roots.sum(axis=1), 1)


def test_anchors_and_topics_follow_the_equations():
    model = new(max_iter=10, n_anchors=2).fit(DATA.X)
    words, topics = model.word_vectors_, 30 * model.topic_vectors_[-1]
    graph = hitopic.cooccurrence.normalized_adjacency(hitopic.cooccurrence.word_graph(DATA.X))
    anchored, final = (
        np.sqrt(DATA.X.sum(axis=0)) * np.exp(topics @ space.T)
        for space in (words, (words + 0.4 * graph @ words) / 1.4)
    )
    np.testing.assert_array_equal(model.anchors_[-1], np.argsort(-anchored)[:, :2])
    np.testing.assert_allclose(model.components_, final / final.sum(axis=1, keepdims=True), rtol=1e-3)


def test_the_default_keywords_are_the_most_probable_even_after_an_edit(model):
    expected = np.array(DATA.words)[np.argsort(-model.components_)[:, :10]]
    for shown in (model, edit.rename(model, {"0": "First"})):
        for leaf in shown.get_topic_tree().levels[-1]:
            assert leaf.words == tuple(expected[leaf.index])


@pytest.mark.parametrize("words", ["typical", "distinct"])
def test_the_other_rankings_show_a_leafs_theme(model, words):
    leaves = model.get_topic_tree(words=words).levels[-1]
    assert {leaf.words[0][:2] for leaf in leaves} == {"t0", "t1", "t2", "t3"}


def test_anchor_clustering_keeps_topics_from_sharing_words():
    X = themed([60] * 4)[0]
    on, off = (
        metrics.report(new(24, **options).fit(X), X, n_words=5)["all"]["tu"]
        for options in ({}, {"cluster_weight": 0})
    )
    assert on > off + 0.03


def test_the_intra_topic_path_brings_cosines_toward_the_graph(model):
    graph = hitopic.cooccurrence.normalized_adjacency(hitopic.cooccurrence.word_graph(DATA.X)).toarray()

    def distance(model):
        final = model.word_vectors_ + 0.4 * graph @ model.word_vectors_
        final /= np.linalg.norm(final, axis=1, keepdims=True)
        return np.mean((final @ final.T - graph) ** 2)

    assert distance(model) < 0.9 * distance(new(intra_weight=0).fit(DATA.X))


def test_the_inter_topic_path_brings_pi_toward_the_topics_vectors():
    def distance(weight):
        model = new((4, 12), inter_weight=weight, learning_rate=0.03).fit(SHORT)
        (roots, leaves), anchors = model.topic_vectors_, model.word_vectors_[model.anchors_[1][:, 0]]
        fused = np.tanh((leaves + anchors / np.linalg.norm(anchors, axis=1, keepdims=True)) / 2)
        target = np.exp(10 * fused @ roots.T / np.linalg.norm(fused, axis=1, keepdims=True))
        return np.abs(model.hierarchy_[0] - target / target.sum(axis=1, keepdims=True)).mean()

    assert distance(10.0) < 0.5 * distance(0)


def test_the_contrastive_path_makes_weights_depend_on_anchors():
    def change(weight):
        model, masked = new(6, contrastive_weight=weight, max_iter=47).fit(SHORT), SHORT.toarray()
        masked[:, np.concatenate(model.anchors_).ravel()] = 0
        return np.abs(model.transform(SHORT) - model.transform(masked)).mean()

    assert change(100.0) > 1.2 * change(0)


@pytest.mark.parametrize("max_iter", [0, 20])
def test_every_topic_has_a_child_and_pi_names_its_parent(max_iter):
    model = new((4, 5, 6), max_iter=max_iter).fit(DATA.X)
    for edges, children in zip(model.hierarchy_, model.get_topic_tree().levels[1:], strict=True):
        parents = edges.argmax(axis=1)
        assert set(parents) == set(range(edges.shape[1]))
        assert all(child.parent.index == parents[child.index] for child in children)


def test_pretrained_vectors_bring_together_words_that_never_meet():
    X = themed([60] * 4, n_own=8)[0][:, :32]
    for other, pairs in ((8, [0, 0, 1, 1]), (24, [0, 1, 1, 0])):
        words = new(4, max_iter=0, word_vectors=np.eye(2)[np.repeat(pairs, 8)]).fit(X).word_vectors_
        assert words[0] @ words[other] > 0 > words[0] @ words[16]


def test_shuffled_words_give_no_gain():
    X = np.random.default_rng(0).permuted(DATA.X.toarray(), axis=0)
    assert new().fit(X[:160]).score(X[160:]) < 0.02


def test_early_stopping_ends_the_fit_and_the_bar(capsys):
    model = new(max_iter="auto", tol=100, verbose=1).fit(DATA.X)
    assert len(model.loss_curve_) == 2 * PathTrainer.patience + PathTrainer.cooling
    assert "100%" in capsys.readouterr().err


def test_a_stopped_fit_resumes_to_the_same_model(model, tmp_path, monkeypatch):
    steps, step = [], PathTrainer.step

    def step_until_stopped(self, batch, number, rate):
        steps.append(number)
        if steps.count(30) == 1 and number == 30:
            raise KeyboardInterrupt
        return step(self, batch, number, rate)

    monkeypatch.setattr("hitopic._aphtm.checkpoint._PATIENCE", 0)
    monkeypatch.setattr(PathTrainer, "step", step_until_stopped)
    stopped = new(checkpoint=tmp_path / "fit.npz")
    with pytest.raises(KeyboardInterrupt):
        stopped.fit(DATA.X)
    assert_same_model(stopped.fit(DATA.X), model, NEW.X)
    assert steps[steps.index(30) + 1] == 24


def test_a_stored_model_gives_the_same_results(model, tmp_path):
    hitopic.save(model, tmp_path / "model.npz")
    for again in (hitopic.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert again.learn_from == "words"
        assert again.get_topic_tree() == model.get_topic_tree()
        assert_same_model(again, model, NEW.X)


def test_empty_columns_change_nothing(model):
    def widened(X):
        return sp.hstack([sp.csr_array((X.shape[0], 5)), X], format="csr")

    wide = new().fit(widened(DATA.X))
    np.testing.assert_allclose(wide.transform(widened(NEW.X)), model.transform(NEW.X), atol=1e-3)
    np.testing.assert_allclose(wide.components_[:, 5:], model.components_, atol=1e-3)
    assert np.isfinite(wide.score(np.ones((2, 77))))


def test_partial_fit_keeps_the_tree_and_learns_new_words():
    unseen = DATA.X.toarray()
    unseen[:, 0] = 0
    model = new().fit(unseen)
    paths, before = model.predict_path(NEW.X), model.score(NEW.X)
    assert model.partial_fit(DATA.X).score(NEW.X) > before
    np.testing.assert_array_equal(model.predict_path(NEW.X), paths)


def test_a_search_over_a_pipeline_prefers_the_true_size():
    pipe = make_pipeline(CountVectorizer(), new(max_iter=40))
    search = GridSearchCV(pipe, {"aphtm__n_topics": [1, 4]}, cv=2).fit(DATA.texts)
    assert search.best_params_ == {"aphtm__n_topics": 4}
    assert {leaf.words[0][0] for leaf in hitopic.get_topic_tree(search)} <= {"r", "t"}


def test_tables_fit_scores_and_the_page(model, tmp_path):
    shares = hitopic.topic_shares(model, NEW.X, NEW.themes, level=-1)
    assert shares.groupby("group")["share"].max().min() > 0.9
    assert np.median(model.score_samples(NEW.X)) > 0.3 > model.score_samples(np.ones((1, 72)))[0]
    table = hitopic.document_table(model, NEW.X, metadata=pd.DataFrame({"text": NEW.texts}))
    model.get_topic_tree().to_html(tmp_path / "page.html", documents=table)
    assert "t0w0" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_edits_rearrange_the_tree(model):
    paths = model.predict_path(NEW.X)
    merged = edit.merge(model, ["0.0", "0.1"]).predict_path(NEW.X)
    assert len(set(merged[paths[:, 0] == "0", 1])) == 1
    assert set(edit.move(model, "0.0", "1").predict_path(NEW.X)[paths[:, 1] == "0.0", 0]) == {"1"}
    assert set(edit.drop(model, ["0.0"]).predict_path(NEW.X)[paths[:, 1] == "0.0", 1]) == {""}
    assert edit.group(model, ["0.0", "1.0"]).n_topics_ == (3, 4)
    assert agreement(edit.regroup(model, 2))[1] == 1


def test_edits_learn_from_documents():
    known, later = zipf_texts([0, 1], 300, seed=0), zipf_texts([2], 60, seed=1)
    pipe = make_pipeline(CountVectorizer(min_df=3), new(2)).fit(known)
    for edited in (edit.grow(pipe, later + known[:60]), edit.add(pipe, later, "Later")):
        old, added = (hitopic.predict_path(edited, texts)[:, 0] for texts in (known, later))
        assert np.mean(added == "2") > 0.9 > 0.1 > np.mean(old == "2")
    other = "10"[int(hitopic.predict_path(pipe, known[:1])[0, 0])]
    assert hitopic.predict_path(edit.refile(pipe, known[:1], other), known[:1])[0, 0] == other


def test_a_split_parts_two_themes():
    split = edit.split(new(2).fit(DATA.X), "0", DATA.X)
    assert split.n_topics_[-1] == 3
    assert (
        len({(theme, leaf) for theme, leaf in zip(NEW.themes, split.predict_path(NEW.X)[:, -1], strict=True)})
        == 4
    )


@pytest.mark.parametrize(
    ("name", "options", "arguments"),
    [
        ("n_topics", {"n_topics": "auto"}, {}),
        ("seed_words", {"seed_words": {"First": ["r0w0"]}}, {}),
        ("labels", {}, {"labels": DATA.themes}),
        ("embeddings", {}, {"embeddings": np.eye(4)[DATA.themes]}),
    ],
)
def test_what_needs_clusters_says_so(name, options, arguments):
    with pytest.raises(ValueError, match=f'{name}.* needs learn_from="documents"'):
        new(**options).fit(DATA.X, **arguments)


def test_another_source_is_refused():
    with pytest.raises(ValueError, match=r"learn_from.*'cells'"):
        APHTM(learn_from="cells").fit(DATA.X)


@pytest.mark.parametrize("source", ["documents", "words"])
def test_seed_words_in_an_array_get_their_own_message(source):
    with pytest.raises(ValueError, match="seed_words must map"):
        new(learn_from=source, seed_words=np.array(["r0w0", "r0w1"])).fit(DATA.X)
