"""Splitting, growing, and telling what fits nothing."""

from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted, zipf_texts
from sklearn.feature_extraction.text import (
    CountVectorizer,
    HashingVectorizer,
    TfidfTransformer,
    TfidfVectorizer,
)
from sklearn.feature_selection import VarianceThreshold
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

import hitopic
from hitopic import APHTM, edit

OLD = Path(__file__).parents[1] / "saved" / "v1"
COMMON = [f"common{i}" for i in range(30)]


def texts_of(themes, n, seed, length=25):
    """Theme t is under root t // 2, and all themes share some common words."""
    random, data = np.random.default_rng(seed), []
    for theme in np.resize(themes, n):
        words = [f"t{theme}w{i}" for i in range(20)] * 2 + [f"r{theme // 2}w{i}" for i in range(20)] + COMMON
        data.append(" ".join(random.choice(words, length)))
    return data


TRAIN, KNOWN, BATCH = (
    texts_of(range(5), 600, 0),
    texts_of(range(5), 300, 1),
    texts_of([0, 1, 2, 6, 7], 200, 2),
)


@cache
def archive():
    return make_pipeline(CountVectorizer(min_df=2), APHTM((3, 5), random_state=0)).fit(TRAIN)


def leaves(model, texts):
    return hitopic.predict_path(model, texts)[:, -1]


def test_a_split_undoes_a_merge():
    first, second = leaves(archive(), KNOWN[:2])
    split = edit.split(edit.merge(archive(), [first, second]), first, TRAIN)
    assert adjusted_rand_score(leaves(split, KNOWN), leaves(archive(), KNOWN)) == 1
    tree = hitopic.get_topic_tree(split)
    assert {tree[id].words[0][:2] for id in split[-1].edits_[-1]["added"]} == {"t0", "t1"}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["0", TRAIN], "must be a leaf"),
        (["0.0", TRAIN[:5]], "too few"),
        (["0.0", TRAIN[:5] * 9], "only 1 kind"),
        (["0.0", TRAIN, 1], "at least 2"),
    ],
)
def test_a_split_that_cannot_be_made_says_why(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        edit.split(archive(), *arguments)


@pytest.mark.parametrize(
    "steps",
    [
        lambda: [CountVectorizer(min_df=2)],
        lambda: [TfidfVectorizer()],
        lambda: [CountVectorizer(), TfidfTransformer()],
    ],
)
def test_new_themes_get_leaves_words_and_a_parent_of_their_own(steps, tmp_path):
    old = make_pipeline(*steps(), APHTM((3, 5), random_state=0)).fit(TRAIN)
    hitopic.save(edit.grow(old, iter(BATCH)), tmp_path / "model")
    grown, unseen = hitopic.load(tmp_path / "model"), texts_of([6, 7], 40, 3)
    tree, paths = hitopic.get_topic_tree(grown), hitopic.predict_path(grown, unseen)
    assert set(paths.ravel()) == set(grown[-1].edits_[0]["added"]) == {"3", "3.0", "3.1"}
    assert [tree[id].words[0][:2] for id in paths[:, 1]] == ["t6", "t7"] * 20
    assert tree["3"].size == pytest.approx(80 / (len(TRAIN) + len(BATCH)))
    assert_array_equal(leaves(grown, KNOWN), leaves(old, KNOWN))
    assert_allclose(grown.transform(KNOWN + unseen).sum(axis=1), 1)
    assert grown.score(unseen) > 0.3
    assert "t6w0" not in old[0].vocabulary_
    assert np.median(grown[-1].score_samples(grown[:-1].transform(unseen))) > 0.1


def test_a_new_leaf_joins_the_parent_that_fits():
    root = hitopic.predict_path(archive(), texts_of([4], 1, 0))[0, 0]
    grown = edit.grow(archive(), texts_of([0, 5], 100, 2))
    assert grown[-1].edits_[0]["added"] == [f"{root}.1"]


@pytest.mark.parametrize("batch", [KNOWN, TRAIN, [*KNOWN, *texts_of([6], 4, 0)], ["", "unheard of"]])
def test_a_batch_with_no_new_theme_adds_nothing(batch):
    grown = edit.grow(archive(), batch)
    assert grown[0].vocabulary_ == archive()[0].vocabulary_
    assert_array_equal(grown.transform(KNOWN), archive().transform(KNOWN))


def test_hashed_words_and_a_table_of_counts_grow_too():
    hashed = make_pipeline(
        HashingVectorizer(n_features=4096, alternate_sign=False, norm=None), APHTM(5, random_state=0)
    )
    assert edit.grow(hashed.fit(TRAIN), BATCH)[-1].n_topics_ == (7,)
    words = CountVectorizer().fit(TRAIN + BATCH)
    train, batch = (
        pd.DataFrame(words.transform(texts).toarray(), columns=words.get_feature_names_out())
        for texts in (TRAIN, BATCH)
    )
    grown = edit.grow(APHTM(5, random_state=0).fit(train), batch)
    assert {topic.words[0][:2] for topic in grown.get_topic_tree().levels[0][5:]} == {"t6", "t7"}


def test_edits_go_on_after_growth():
    grown = edit.grow(
        edit.grow(edit.drop(archive(), leaves(archive(), KNOWN[:1])), texts_of([1, 6], 80, 2)), BATCH
    )
    assert len(set(leaves(grown, texts_of([0, 1, 2, 3, 4, 6, 7], 7, 5)))) == grown[-1].n_topics_[-1] == 7
    six, seven = leaves(grown, texts_of([6, 7], 2, 5))
    again = edit.split(edit.merge(grown, [six, seven]), six, BATCH)
    assert adjusted_rand_score(leaves(again, BATCH), leaves(grown, BATCH)) == 1


def test_partial_fit_keeps_the_edits_and_counts_into_added_leaves():
    first, second = leaves(archive(), KNOWN[:2])
    pipe = edit.grow(
        edit.split(edit.merge(edit.rename(archive(), {"2": "Mine"}), [first, second]), first, TRAIN), BATCH
    )
    before, paths = hitopic.get_topic_tree(pipe), leaves(pipe, BATCH)
    more = texts_of([0, 6, 6, 6], 200, 4)
    pipe[-1].partial_fit(pipe[0].transform(more))
    after, (zero, six) = hitopic.get_topic_tree(pipe), leaves(pipe, more[:2])
    assert [(t.id, t.name) for t in after] == [(t.id, t.name) for t in before]
    assert_array_equal(leaves(pipe, BATCH), paths)
    assert [after[six].size, after[zero].size] == pytest.approx([190 / 1000, 210 / 1000])
    assert not any(
        word.startswith("t6") for leaf in after.levels[1] if leaf.id != six for word in leaf.words[:5]
    )


def test_a_version_1_model_grows_but_cannot_say_what_fits():
    old = hitopic.load(OLD / "aphtm-plain.npz")
    random, topics = np.random.default_rng(0), old.components_
    known = random.poisson(40 * topics[np.arange(200) % len(topics)])
    rates = np.isin(np.arange(topics.shape[1]), np.argsort(topics.max(axis=0))[:25]) / 25
    assert edit.grow(old, known).n_topics_ == old.n_topics_
    grown = edit.grow(old, np.vstack([known, random.poisson(20 * rates, (60, len(rates)))]))
    assert set(grown.predict_path(random.poisson(20 * rates, (20, len(rates))))[:, -1]) <= set(
        grown.edits_[0]["added"]
    )
    assert np.mean(grown.predict_path(known) == old.predict_path(known)) > 0.95
    with pytest.raises(ValueError, match="older hitopic, fit it again"):
        old.predict_path(known, min_fit=0.05)
    assert "fit" not in hitopic.document_table(old, known)


def test_known_texts_of_any_length_rank_evenly_and_others_low():
    train = [text for length in (4, 12, 60) for text in texts_of(range(5), 600, length, length)]
    pipe = make_pipeline(CountVectorizer(), APHTM((3, 5), random_state=0)).fit(train)
    for length in (4, 12, 60):
        scores = pipe.score_samples(texts_of(range(5), 500, 9, length))
        assert np.quantile(scores, [0.1, 0.5, 0.9]) == pytest.approx([0.1, 0.5, 0.9], abs=0.07)
    assert np.mean(pipe.score_samples(texts_of([6], 50, 0, 40)) < 0.05) > 0.9
    assert pipe.score_samples(["", "unheard of"]).tolist() == [0, 0]


def test_min_fit_blanks_the_paths_of_what_fits_nothing_or_was_dropped():
    texts = [*KNOWN[:50], "", " ".join(COMMON)]
    blank = hitopic.predict_path(archive(), texts, min_fit=0.05) == ""
    assert_array_equal(blank, np.tile(archive().score_samples(texts)[:, None] < 0.05, 2))
    assert blank[-2:].all()
    dropped = edit.drop(archive(), leaves(archive(), KNOWN[:1]))
    assert (hitopic.predict_path(dropped, KNOWN[::5], min_fit=0.05) == "").all()
    merged = edit.merge(archive(), leaves(archive(), KNOWN[:2]))
    assert_array_equal(merged.score_samples(KNOWN), archive().score_samples(KNOWN))
    with pytest.raises(ValueError, match="min_fit must be a share"):
        hitopic.predict_path(archive(), texts, min_fit=5)


def test_min_fit_is_refused_for_a_model_that_cannot_score():
    data = planted()
    with pytest.raises(ValueError, match="this model lacks"):
        hitopic.NeuralNCPD(2).fit(data.X).predict_path(data.X, min_fit=0.05)


def test_the_documents_of_a_dropped_topic_do_not_pass_for_its_neighbour_s():
    gone, neighbour = leaves(archive(), KNOWN[:2])
    dropped, texts = edit.drop(archive(), gone), [*TRAIN, *texts_of([0], 600, 7)]
    assert not any(
        "t0w" in best.text for topic in hitopic.get_topic_tree(dropped, X=texts) for best in topic.documents
    )
    shares = hitopic.topic_shares(dropped, texts, np.zeros(1200), level=1, n_resamples=2)
    assert shares["share"].tolist() == pytest.approx([0.25] * 4, abs=0.02)
    tree = hitopic.get_topic_tree(edit.split(dropped, neighbour, texts))
    assert not any(word.startswith("t0") for topic in tree for word in topic.words)


def test_growth_has_the_right_size_after_a_drop_and_can_itself_be_dropped():
    dropped = edit.drop(archive(), leaves(archive(), KNOWN[:4]))
    grown = edit.grow(dropped, texts_of([6], 80, 2))
    assert hitopic.get_topic_tree(grown)["3"].size == pytest.approx(80 / 200, abs=0.01)
    grown, mixed = (
        edit.grow(archive(), BATCH),
        [f"{a} {b[:9]}" for a, b in zip(texts_of([6], 20, 3), KNOWN, strict=False)],
    )
    assert_allclose(edit.drop(grown, "3").transform(mixed), archive().transform(mixed), atol=1e-9)


def test_a_tree_or_a_topic_of_a_model_that_grew_otherwise_is_refused():
    six, seven = (edit.grow(archive(), texts_of([theme], 40, 2)) for theme in (6, 7))
    tree = hitopic.get_topic_tree(six)
    with pytest.raises(ValueError, match="another model"):
        hitopic.document_table(seven, KNOWN, tree=tree)
    with pytest.raises(ValueError, match="another model"):
        edit.drop(seven, [tree["3"]])


def test_words_pass_through_steps_that_keep_their_columns_and_other_steps_warn():
    clean = FunctionTransformer(lambda texts: [text.replace("-", "") for text in texts])
    steps = [clean, CountVectorizer(max_df=0.7), FunctionTransformer(np.sqrt), Normalizer()]
    grown = edit.grow(make_pipeline(*steps, APHTM(5, random_state=0)).fit(TRAIN), texts_of([6], 40, 2, 90))
    assert {f"t6w{i}" for i in range(20)} <= grown[1].vocabulary_.keys()
    assert set(leaves(grown, texts_of([6], 9, 3))) == {"5"}
    selecting = make_pipeline(CountVectorizer(), VarianceThreshold(), APHTM(5, random_state=0)).fit(TRAIN)
    with pytest.warns(UserWarning, match="cannot add words through CountVectorizer, VarianceThreshold"):
        edit.grow(selecting, KNOWN)


@pytest.mark.parametrize("options", [{"max_df": 0.2}, {"max_df": 160}, {"max_df": 0.2, "max_features": 300}])
def test_words_that_the_vectorizer_removed_stay_out(options):
    train, known, theme = zipf_texts(range(8), 800, 0), zipf_texts(range(8), 400, 1), zipf_texts([9], 120, 2)
    old = make_pipeline(CountVectorizer(min_df=3, **options), APHTM(8, random_state=0)).fit(train)
    removed = {f"w{i}" for i in range(20)} - old[0].vocabulary_.keys()
    assert len(removed) > 5
    assert edit.grow(old, known)[0].vocabulary_ == old[0].vocabulary_
    # Without known texts beside it, the theme's commonest words cannot be told from the removed ones. What
    # is left then depends on how scikit-learn breaks the ties of `max_features`.
    for batch, least in ((known + theme[:80], 0.8), (theme[:80], 0.6 if "max_features" in options else 0.8)):
        grown = edit.grow(old, batch)
        assert not removed & grown[0].vocabulary_.keys()
        assert np.mean(leaves(grown, train) == leaves(old, train)) > 0.95
        assert np.isin(leaves(grown, theme[80:]), grown[-1].edits_[0]["added"]).mean() > least
    assert "t9w0" in edit.grow(old, known + theme)[0].vocabulary_


@pytest.mark.parametrize("batch", [BATCH, texts_of([6], 60, 2)], ids=["mixed", "one theme"])
def test_a_word_that_every_text_holds_stays_out(batch):
    old = make_pipeline(CountVectorizer(max_df=0.9), APHTM(5, random_state=0))
    grown = edit.grow(old.fit([f"the {text}" for text in TRAIN]), [f"the {text}" for text in batch])
    assert "t6w0" in grown[0].vocabulary_
    assert "the" not in grown[0].vocabulary_


@pytest.mark.parametrize("n_old", [0, 200, 600])
def test_old_rows_do_not_count_twice_in_the_idf(n_old):
    old, theme = make_pipeline(TfidfVectorizer(), APHTM(5, random_state=0)).fit(TRAIN), texts_of([6], 60, 2)
    grown, whole = edit.grow(old, TRAIN[:n_old] + theme)[0], TfidfVectorizer().fit(TRAIN + theme)
    ours, theirs = (words.idf_[words.vocabulary_["t6w0"]] for words in (grown, whole))
    assert ours == pytest.approx(theirs, abs=0.02)


def test_a_topic_pipeline_scores_no_table_by_its_header():
    for method in ("score", "score_samples"):
        with pytest.raises(ValueError, match="Pass the column"):
            getattr(hitopic.TopicPipeline(archive().steps), method)(pd.DataFrame({"text": KNOWN}))


def theme_counts(themes, seed):
    """Rows of twelve words, half of which are their theme's."""
    random, n = np.random.default_rng(seed), len(themes)
    own = 100 + 20 * np.array(themes)[:, None] + random.integers(20, size=(n, 6))
    columns = np.hstack([own, random.integers(100, size=(n, 6))])
    return sp.csr_array((np.ones(12 * n), (np.repeat(np.arange(n), 12), columns.ravel())), shape=(n, 240))


@cache
def large_leaves():
    return APHTM(4, random_state=0).fit(theme_counts(np.arange(4000) % 4, 0))


@pytest.mark.parametrize(
    "sizes",
    [{4: 1500}, {4: 45}, {0: 4000, 1: 4000, 4: 45}, {2: 500, 4: 2000, 5: 300, 6: 150}],
    ids=["one large theme", "only the flagged rows", "an event in a long batch", "unequal themes"],
)
def test_each_new_theme_gets_one_leaf_whatever_else_the_batch_holds(sizes, monkeypatch):
    monkeypatch.setattr("hitopic.edit._novelty.MOST_DOCUMENTS", 1000)
    themes = np.repeat(list(sizes), list(sizes.values()))
    grown = edit.grow(large_leaves(), X := theme_counts(themes, 1))
    assert grown.n_topics_ == (4 + sum(theme >= 4 for theme in sizes),)
    assert adjusted_rand_score(themes, grown.predict_path(X)[:, -1]) > 0.99


def test_embeddings_decide_a_split_and_a_regroup_that_words_leave_open():
    # The embeddings pair the themes 0 and 3, and part the rows of a theme in two, as only one word does.
    themes, random = np.arange(400) % 4, np.random.default_rng(0)
    X, half = theme_counts(themes, 0), np.arange(400) // 4 % 2
    centres = np.hstack([np.eye(4), 2 * np.eye(2)[[0, 1, 1, 0]]])[themes]
    embeddings = np.column_stack([centres, half - 0.5]) + random.normal(0, 0.05, (400, 7))
    X = sp.hstack([X, sp.csr_array(np.eye(2)[half])], format="csr")
    model = APHTM(4, random_state=0).fit(X, embeddings=embeddings)
    assert adjusted_rand_score(edit.regroup(model, 2).predict_path(X)[:, 0], np.isin(themes, [0, 3])) == 1
    split = edit.split(model, model.predict_path(X)[0, 0], X, embeddings=embeddings)
    assert adjusted_rand_score(split.predict_path(X, embeddings=embeddings)[::4, 0], half[::4]) == 1
    assert adjusted_rand_score(split.predict_path(X)[::4, 0], half[::4]) > 0.5
    with pytest.raises(ValueError, match="made with embeddings"):
        edit.apply(model, split.edits_, X=X)
    assert (
        edit.apply(model, split.edits_, X=X, embeddings=embeddings).get_topic_tree() == split.get_topic_tree()
    )
    grown = edit.grow(edit.drop(model, model.predict_path(X)[0, 0]), X, embeddings=embeddings)
    assert set(grown.predict_path(X)[::4, 0]) == {"4"}


def posts_on(subject, n, seed):
    """Texts of another kind: they lack the corpus's common words, and have their own."""
    random, words = np.random.default_rng(seed), [f"{subject}{i}" for i in range(20)] * 2
    return [" ".join(random.choice(words + [f"forum{i}" for i in range(20)], 25)) for _ in range(n)]


def test_a_second_foreign_theme_does_not_go_under_the_first():
    hockey, space = posts_on("hockey", 100, 0), posts_on("space", 100, 1)
    known = [f"{text} common{row % 30}" for row, text in enumerate(hockey + space)]
    grown = edit.grow(edit.grow(archive(), known[:100]), [*TRAIN, *known])
    assert [entry["added"] for entry in grown[-1].edits_] == [["3", "3.0"], ["4", "4.0"]]
    assert leaves(grown, known).tolist() == ["3.0"] * 100 + ["4.0"] * 100


def test_a_thread_stays_in_the_leaf_of_its_theme():
    quoted = " ".join(f"quoted{i}" for i in range(25))
    batch = [f"{text} {quoted}" if row < 20 else text for row, text in enumerate(texts_of([6], 150, 2))]
    grown = edit.grow(archive(), batch)
    assert len(set(leaves(grown, batch))) == grown[-1].n_topics_[-1] - 5 == 1


def test_a_hashtag_and_its_two_words_are_one_theme():
    random = np.random.default_rng(0)
    batch = [
        " ".join([name, *random.choice([f"{kind}{i}" for i in range(12)], 5), *random.choice(COMMON, 3)])
        for name, kind in [
            ("hurricanematthew", "surge"),
            ("hurricane matthew", "path"),
            ("olympics", "medal"),
        ]
        for _ in range(30)
    ]
    filed = leaves(edit.grow(archive(), batch), batch)
    assert adjusted_rand_score(filed, [0] * 60 + [1] * 30) == 1
    assert len(set(filed) - set(leaves(archive(), KNOWN))) == 2
