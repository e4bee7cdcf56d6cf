"""Sizes and shares count filed documents, and every view of a model gives the same counts."""

import numpy as np
import pytest
import scipy.sparse as sp
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted, themed, zipf_texts
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, edit


def sizes(model, level=-1):
    return np.array([topic.size for topic in model.get_topic_tree(n_words=1).levels[level]])


def filed_shares(model, X):
    leaves = model.predict_path(X)[:, -1]
    return np.array([np.mean(leaves[leaves != ""] == id) for id in model.get_feature_names_out()])


@pytest.fixture(scope="module")
def data():
    """Long documents and then very short ones, so that the correction is at work."""
    long, short = (planted(2, 3, n, length=length, seed=n) for n, length in ((360, 60), (240, 3)))
    return sp.vstack([long.X, short.X], format="csr"), np.arange(600) // 200


@pytest.fixture(scope="module", params=[APHTM, NeuralNCPD])
def model(request, data):
    return request.param((2, 6), random_state=0).fit(data[0])


def test_a_large_theme_has_its_true_size():
    X, themes = themed([1900] + [50] * 2)
    model = APHTM(8, random_state=0).fit(X)
    theme_of_leaf = model.components_[:, :90].reshape(8, 3, 30).sum(axis=2).argmax(axis=1)
    assert_allclose(np.bincount(theme_of_leaf, sizes(model)), np.bincount(themes) / 2000, atol=0.002)


def test_size_is_the_share_of_training_documents_filed_there(model, data):
    assert_allclose(sizes(model), filed_shares(model, data[0]), atol=1e-12)


@pytest.mark.parametrize("repeats_training", [False, True])
def test_a_grown_theme_has_its_true_size(repeats_training):
    (old, _), (later, _) = themed([250] * 4 + [0]), themed([225] * 4 + [100], seed=1)
    both = sp.vstack([old, later], format="csr")
    grown = edit.grow(APHTM(4, random_state=0).fit(old), both if repeats_training else later)
    assert sizes(grown)[4:].sum() == pytest.approx(0.05, abs=0.002)
    assert_allclose(sizes(grown), filed_shares(grown, both), atol=1e-12 if repeats_training else 0.002)


def test_sizes_count_every_batch():
    first, second = themed([300, 100])[0], themed([0, 400], seed=1)[0]
    model = APHTM(2, random_state=0).fit(first).partial_fit(second)
    assert_allclose(sizes(model), [0.375, 0.625], atol=0.003)


def test_an_edit_changes_no_share_or_effect_of_a_topic_that_it_does_not_touch(model, data):
    X, groups = data

    def tables(model, ids):
        shares = hitopic.topic_shares(model, X, groups, level=-1, n_resamples=2).set_index("topic")
        effects = hitopic.topic_effects(model, X, "g", {"g": groups}, level=-1).set_index("topic")
        return np.append(shares.loc[ids, ["share", "n_filed"]], effects.loc[ids, ["effect", "p_value"]])

    first, second, *others = model.get_feature_names_out().tolist()
    edited = [edit.merge(model, [first, second])]
    if isinstance(model, APHTM):
        edited += [edit.split(model, first, X, 4), edit.split(edited[0], first, X, 3)]
    for each in edited:
        assert_allclose(tables(each, others), tables(model, others), atol=1e-9)


def test_a_split_that_is_merged_back_has_the_old_words(data):
    model = APHTM((2, 6), random_state=0).fit(data[0])
    parted = edit.split(model, model.get_feature_names_out()[-1], data[0], 3)
    assert_allclose(edit.merge(parted, parted.edits_[-1]["added"]).components_, model.components_)


def test_an_empty_or_dropped_row_has_no_topic_anywhere(model, data):
    X = sp.vstack([sp.csr_array((1, data[0].shape[1])), data[0]], format="csr")
    before, gone = model.predict_path(X), model.get_feature_names_out()[0]
    is_out = np.isin(before[:, -1], ["", gone])
    assert is_out[0]
    assert 20 < is_out.sum() < 300
    dropped = edit.drop(model, [gone])
    assert_array_equal(dropped.predict_path(X), np.where(is_out[:, None], "", before))
    assert_array_equal(hitopic.document_table(dropped, X)["topic_0"].isna(), is_out)
    assert set(hitopic.topic_shares(dropped, X, [0] * len(is_out))["n_documents"]) == {np.sum(~is_out)}
    shown = {best.row for topic in dropped.get_topic_tree(X=X) for best in topic.documents}
    assert not is_out[list(shown)].any()


def test_the_leaf_of_a_document_has_its_largest_weight(model, data):
    strongest = model.get_feature_names_out()[model.transform(data[0]).argmax(axis=1)]
    leaves = model.predict_path(data[0])[:, -1]
    assert_array_equal(leaves[leaves != ""], strongest[leaves != ""])


@pytest.mark.parametrize("words", ["typical", "distinct", "probable"])
def test_weights_fall_along_the_keywords(model, words):
    for each in (model, edit.merge(model, model.get_feature_names_out()[:2])):
        for topic in each.get_topic_tree(words=words):
            assert list(topic.weights) == sorted(topic.weights, reverse=True)
            assert topic.weights[0] > topic.weights[-1] >= 0


def test_a_keyword_weight_is_its_documented_score():
    X, themes = themed([300, 100])
    topic = APHTM(2, random_state=0).fit(X).get_topic_tree()["1"]
    holds = X[:, [int(word[1:]) for word in topic.words]].toarray() > 0
    p, q = holds[themes == 1].mean(axis=0), holds.mean(axis=0)
    assert_allclose(topic.weights, p * np.log(p / (1.3 * q)), rtol=0.02)


def test_short_rows_are_corrected_toward_their_true_shares():
    """Half of all words are shared, so a row of two words often says nothing of its theme."""
    random, truth = np.random.default_rng(0), np.array([0.1, 0.3, 0.6])
    rates = np.kron(np.eye(4), np.full(40, 0.5 / 40))
    themes = np.concatenate([np.arange(900) % 3, random.choice(3, 4000, p=truth)])
    X = random.multinomial(np.repeat([60, 2], [900, 4000]), rates[themes] + rates[3])
    model = APHTM(3, random_state=0).fit(X[:900])
    order = model.transform(X[:3]).argmax(axis=1)
    table = hitopic.topic_shares(model, X, np.arange(4900) >= 900)
    short = table[table["group"]].iloc[order]
    errors = [np.abs(shares - truth).sum() for shares in (short["share"], short["n_filed"] / 4000)]
    assert errors[0] < 0.6 * errors[1]
    shuffled = random.permutation(4900)
    assert_allclose(hitopic.topic_shares(model, X[shuffled], shuffled >= 900)["share"], table["share"])


def test_sample_weights_count_like_copies_and_give_weighted_least_squares(model, data):
    X, groups = data[0][:360], data[1][:360]
    weights = np.random.default_rng(0).integers(0, 4, 360)
    copies = np.repeat(np.arange(360), weights)
    table, plain = (hitopic.topic_shares(model, X, groups, sample_weight=w) for w in (weights / 7, None))
    assert_allclose(table["share"], hitopic.topic_shares(model, X[copies], groups[copies])["share"])
    assert_array_equal(table["n_filed"], plain["n_filed"])
    assert (table["high"] - table["low"] > plain["high"] - plain["low"]).all()

    x, kept = np.arange(360) % 6 + groups, weights > 0
    effects = hitopic.topic_effects(model, X, "x", {"x": x}, sample_weight=weights).iloc[0]
    is_filed = 1.0 * (model.predict_path(X)[:, 0] == effects["topic"])
    oracle = sm.WLS(is_filed[kept], sm.add_constant(x[kept]), weights[kept]).fit()
    assert effects["effect"] == pytest.approx(oracle.params[1])


@pytest.mark.parametrize("wrong", [[1.0] * 599, [-1.0] * 600, [np.nan] * 600, [0] * 600, ["a"] * 600])
def test_bad_sample_weights_are_refused(model, data, wrong):
    with pytest.raises(ValueError, match="sample_weight"):
        hitopic.topic_shares(model, *data, sample_weight=wrong)


def test_the_correction_does_not_overshoot_on_documents_that_mix_themes():
    random, rates = np.random.default_rng(0), np.kron(np.eye(4), np.full(30, 1 / 30))
    mixtures = [random.dirichlet(mean, 3000) for mean in ([0.1, 0.2, 0.3, 0.4], [0.4, 0.3, 0.2, 0.1])]
    X = np.vstack([random.multinomial(n, each @ rates) for n, each in zip((60, 5), mixtures, strict=True)])
    model = APHTM(4, random_state=0).fit(X[::6])
    themes = model.components_.reshape(4, 4, 30).sum(axis=2).argmax(axis=1)
    shares = hitopic.topic_shares(model, X, np.repeat([0, 1], 3000))["share"][4:]
    assert_allclose(shares, np.bincount(mixtures[1].argmax(axis=1))[themes] / 3000, atol=0.04)


def test_rows_on_an_unknown_theme_do_not_move_a_leaf():
    old, later = themed([200] * 4 + [0], length=20)[0], themed([0] * 4 + [300], length=20, seed=1)[0]
    model = APHTM(4, random_state=0).fit(old)
    before = model.get_topic_tree()
    with pytest.warns(UserWarning, match=r"29\d rows fit no topic.*edit\.grow"):
        after = model.partial_fit(later).get_topic_tree()
    assert [topic.words for topic in after] == [topic.words for topic in before]
    assert_allclose([topic.size for topic in after], 0.25, atol=0.01)


@pytest.mark.filterwarnings("error")
def test_a_theme_that_borrows_a_leafs_words_is_left_out_of_a_mixed_batch_and_known_themes_are_not():
    old, more = zipf_texts(range(8), 800, 0), zipf_texts(range(8), 2400, 1)
    # These texts have a theme of their own, but also the commonest words of theme 0.
    foreign = [f"{text} t0w0 t0w1 t0w2 t0w3 t0w4" for text in zipf_texts([8], 200, 2)]
    words = CountVectorizer(min_df=5).fit(old + foreign)
    model = APHTM(8, random_state=0).fit(words.transform(old))
    assert 0.03 < np.mean(model.score_samples(words.transform(more)) < 0.05) < 0.08
    with pytest.warns(UserWarning, match="rows fit no topic"):
        model.partial_fit(words.transform(more[:1200] + foreign))
    assert not any(word.startswith("t8") for topic in model.get_topic_tree(words) for word in topic.words)
    model.partial_fit(words.transform(more[1200:]))


@pytest.mark.parametrize("n_topics", [(2, 5), 5, "auto"])
def test_a_frequent_text_gets_its_own_topic_and_its_true_share(n_topics):
    others, themes = planted(n_documents=600, length=6).texts, np.arange(600) % 4
    # A tenth of the other texts also hold the frequent one's word.
    texts = ["expensive"] * 240 + [
        f"{text} expensive" if at % 10 == 3 else text for at, text in enumerate(others)
    ]
    pipe = make_pipeline(CountVectorizer(), APHTM(n_topics, random_state=0)).fit(texts)
    leaves = hitopic.predict_path(pipe, texts)[:, -1]
    own = hitopic.get_topic_tree(pipe)[leaves[0]]
    assert (own.label, own.size) == ("expensive", pytest.approx(240 / 840))
    assert adjusted_rand_score(themes, leaves[240:]) > 0.85
