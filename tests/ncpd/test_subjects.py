"""A NeuralNCPD that learned from documents: its clusters, embeddings, fits and added topics."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted, themed, zipf_texts
from scipy.optimize import nnls
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, LabeledTensor, NeuralNCPD, edit

both_losses = pytest.mark.parametrize("loss", ["squared", "poisson"])
RANDOM = np.random.default_rng(0)
X, THEMES = themed([120] * 4 + [60])
WORDS = [f"w{column}" for column in range(X.shape[1])]
# Ann writes most of theme 0, and Bob most of theme 1. Theme 4 appears only in month 4, with a new author.
AUTHORS = np.where(RANDOM.random(len(THEMES)) < 0.7, np.array(["ann", "bob", "cy", "cy", "al"])[THEMES], "cy")
META = pd.DataFrame(
    {"author": AUTHORS, "month": np.where(THEMES == 4, 4, RANDOM.integers(1, 5, len(THEMES)))}
)
PAST, ALL = (META["month"] < 4).to_numpy(), np.ones(len(THEMES), dtype=bool)


def model(n_topics=(2, 4), **options):
    return NeuralNCPD(n_topics, learn_from="documents", random_state=0, **options)


def tensor(rows=PAST):
    return LabeledTensor.from_documents(X[rows], META[rows], feature_names=WORDS)


@cache
def fitted(loss="squared"):
    return model(loss=loss).fit(tensor())


def leaf_of(theme, estimator):
    return estimator.predict_path(X[theme == THEMES][:1])[0, -1]


def assert_counts_the_documents(estimator, rows):
    """Profiles and rates must be what pandas gets by counting the paths."""
    tree, paths = estimator.get_topic_tree(), estimator.predict_path(X[rows])
    for topic in tree:
        assert topic.size == pytest.approx(np.mean(paths[:, topic.level] == topic.id))
    for mode in META:
        assert tree.volumes[mode] == pytest.approx(META[mode][rows].value_counts().to_dict())
        for topic in tree:
            is_own = pd.Series(paths[:, topic.level] == topic.id).groupby(META[mode][rows].to_numpy())
            assert topic.rates[mode] == pytest.approx(is_own.mean().to_dict())
            assert topic.profiles[mode] == pytest.approx((is_own.sum() / is_own.sum().sum()).to_dict())
            assert list(topic.rates[mode]) == sorted(topic.rates[mode])


@both_losses
def test_documents_are_filed_as_aphtm_files_them_and_weigh_most_there(loss):
    short = planted(length=5, n_documents=400).X
    ours = model(loss=loss).fit(short)
    paths = ours.predict_path(short)
    assert_array_equal(paths, APHTM((2, 4), max_iter=0, random_state=0).fit(short).predict_path(short))
    assert_array_equal(ours.get_feature_names_out()[ours.transform(short).argmax(axis=1)], paths[:, 1])
    assert_array_equal(hitopic.document_table(ours, short)["topic_1"], paths[:, 1])


def test_weights_are_least_squares_and_poisson_keeps_the_counts():
    weighted = TfidfTransformer().fit(X[PAST]).transform(X[:20]).toarray()
    expected = [nnls(fitted().components_.T, row)[0] for row in weighted]
    assert_allclose(fitted().transform(X[:20]), expected, atol=1e-8)
    assert_allclose(fitted("poisson").transform(X[PAST]).sum(axis=1), X[PAST].sum(axis=1))


def test_small_themes_beside_a_large_one_get_leaves():
    counts, themes = themed([1500] + [40] * 5)
    paths = model("auto").fit(counts).predict_path(counts)
    assert adjusted_rand_score(themes, paths[:, -1]) > 0.95


def test_ward_regroups_the_same_leaves():
    data = planted(n_roots=3)
    ward, plain = (model((3, 6), linkage=name).fit(data.X) for name in ("ward", "reconstruction"))
    assert_allclose(ward.transform(data.X), plain.transform(data.X))
    assert adjusted_rand_score(data.themes // 2, ward.predict_path(data.X)[:, 0]) == 1


def test_unused_columns_and_empty_rows_change_nothing():
    wide = sp.hstack([sp.csr_array((PAST.sum(), 3)), X[PAST]], format="csr")
    padded = sp.vstack([wide, sp.csr_array((2, wide.shape[1]))], format="csr")
    ours = model(loss="poisson").fit(padded)
    assert_allclose(ours.transform(wide), fitted("poisson").transform(X[PAST]), atol=1e-9)
    unseen = sp.eye_array(2, wide.shape[1], format="csr")
    assert not ours.transform(unseen).any()
    assert ours.predict_path(unseen).tolist() == [["", ""]] * 2


@both_losses
def test_documents_of_an_unseen_theme_fit_badly(loss):
    ours, is_new = fitted(loss), THEMES == 4
    fit = ours.score_samples(X)
    assert np.median(fit[is_new]) < 0.02 < 0.3 < np.median(fit[~is_new & ~PAST])
    assert_array_equal(ours.predict_path(X, min_fit=0.05)[:, 0] == "", fit < 0.05)
    by_author = pd.Series(fit).groupby(AUTHORS).mean()
    assert_allclose(ours.score_samples(tensor(ALL)), by_author)
    assert_array_equal(ours.predict_path(tensor(ALL), min_fit=0.05)[:, 0] == "", by_author < 0.05)
    assert_allclose(hitopic.document_table(ours, tensor(ALL))["fit"], by_author)


def test_a_model_of_cells_names_the_option_that_it_lacks():
    cells = NeuralNCPD(2, n_init=1, random_state=0)
    assert not hasattr(cells, "score_samples")
    assert hasattr(model(), "score_samples")
    with pytest.raises(ValueError, match='learn_from="documents"'):
        cells.fit(X, embeddings=np.ones((X.shape[0], 3)))
    cells.fit(X)
    assert not hasattr(cells, "score_samples")
    for call in (
        lambda: cells.transform(X, embeddings=np.ones((X.shape[0], 3))),
        lambda: cells.predict_path(X, min_fit=0.1),
        lambda: edit.grow(cells, X),
    ):
        with pytest.raises(ValueError, match='learn_from="documents"'):
            call()


def test_embeddings_shape_the_tree_and_follow_a_tensor_s_slices():
    # The words tell four themes apart, and only the embeddings tell the two halves of each.
    kinds = 2 * THEMES[PAST] + RANDOM.integers(2, size=PAST.sum())
    vectors = np.hstack([np.eye(4)[kinds // 2], np.eye(8)[kinds]]) + RANDOM.normal(0, 0.05, (len(kinds), 12))
    ours = model((4, 8))
    weights = ours.fit_transform(tensor(), embeddings=vectors)
    assert adjusted_rand_score(kinds, ours.predict_path(X[PAST], embeddings=vectors)[:, 1]) == 1
    assert adjusted_rand_score(kinds, ours.predict_path(X[PAST])[:, 1]) < 0.8
    by_author = pd.DataFrame(ours.transform(X[PAST], embeddings=vectors)).groupby(AUTHORS[PAST]).sum()
    assert_allclose(weights, by_author)
    assert_allclose(ours.transform(tensor()[[2, 0]], embeddings=vectors), weights[[2, 0]])
    shares = hitopic.topic_shares(ours, tensor()[:1], ["ann"], level=1, embeddings=vectors).set_index("topic")
    for leaf in ours.get_topic_tree(X=tensor()[:1], embeddings=vectors).levels[1]:
        assert shares["share"][leaf.id] == pytest.approx(leaf.rates["author"]["ann"])
    with pytest.raises(ValueError, match=f"3 rows, but the matrix behind the tensor has {len(kinds)}"):
        ours.transform(tensor(), embeddings=vectors[:3])
    with pytest.raises(ValueError, match="do not agree with the words"):
        model().fit(tensor(), embeddings=RANDOM.permutation(vectors))
    with pytest.raises(ValueError, match="in another order"):
        model().fit(tensor(), embeddings=pd.DataFrame(vectors, META.index[PAST])[::-1])
    with pytest.raises(ValueError, match="fitted without any"):
        fitted().transform(X[PAST], embeddings=vectors)


@both_losses
def test_a_split_counts_who_wrote_each_new_leaf(loss):
    merged = edit.merge(fitted(loss), [leaf_of(0, fitted(loss)), leaf_of(1, fitted(loss))])
    split = edit.split(merged, leaf_of(0, merged), tensor())
    assert adjusted_rand_score(THEMES[PAST], split.predict_path(X[PAST])[:, 1]) == 1
    assert_counts_the_documents(split, PAST)
    assert_counts_the_documents(pickle.loads(pickle.dumps(split)), PAST)
    assert_allclose(split.transform(X).sum(axis=1), merged.transform(X).sum(axis=1))
    assert_allclose(
        split.transform(tensor()), pd.DataFrame(split.transform(X[PAST])).groupby(AUTHORS[PAST]).sum()
    )
    assert edit.apply(fitted(loss), split.edits_, X=tensor()).get_topic_tree() == split.get_topic_tree()
    factors = split.cp_tensors_[-1].factors
    for leaf in split.get_topic_tree().levels[1]:
        assert_allclose(factors[0][:, leaf.index], list(leaf.profiles["author"].values()))
    assert_allclose(split.cp_tensors_[-1].weights.sum(), fitted(loss).cp_tensors_[-1].weights.sum())


@pytest.mark.parametrize(
    "batch",
    [~PAST, ALL, (META["month"] > 2).to_numpy(), ~PAST | (np.arange(len(ALL)) % 3 == 0)],
    ids=["the new month", "all months", "the last two months", "some old rows"],
)
def test_a_grown_model_counts_the_new_month_and_each_document_once(batch):
    grown = edit.grow(fitted(), tensor(batch))
    assert adjusted_rand_score(THEMES, grown.predict_path(X)[:, 1]) > 0.98
    assert_counts_the_documents(grown, ALL)
    assert np.isfinite([grown.score(X), *grown.inverse_transform(grown.transform(tensor())).ravel()]).all()


@pytest.mark.parametrize("is_tensor", [False, True])
def test_examples_with_a_corpus_count_its_documents_once_in_sizes_and_rates(is_tensor):
    examples = np.isin(np.arange(len(ALL)), np.flatnonzero(THEMES == 4)[:10])
    added = edit.add(fitted(), tensor(examples) if is_tensor else X[examples], "New", corpus=tensor(ALL))
    assert_counts_the_documents(added, ALL)
    refiled = edit.refile(added, X[:5], leaf_of(1, added), corpus=tensor(ALL))
    assert_counts_the_documents(refiled, ALL)


def test_examples_bring_their_own_labels():
    examples = np.isin(np.arange(len(ALL)), np.flatnonzero(THEMES == 4)[:10])
    added = edit.add(fitted(), tensor(examples), "New", corpus=tensor())
    assert_counts_the_documents(added, PAST | examples)
    moved = np.isin(np.arange(len(ALL)), np.flatnonzero(PAST)[:5])
    refiled = edit.refile(fitted(), tensor(moved), leaf_of(1, fitted()), follow=False)
    assert_counts_the_documents(refiled, PAST)


def test_a_tensor_that_cannot_give_rates_says_why():
    leaf = leaf_of(0, fitted())
    for rows in (~PAST, (META["month"] == 1).to_numpy()):
        with pytest.warns(UserWarning, match="documents that this topic's rates count"):
            split = edit.split(fitted(), leaf, tensor(rows))
        assert split.get_topic_tree().levels[1][-1].rates == {"author": {}, "month": {}}
    with pytest.raises(ValueError, match=r"has the modes \['author'\]"):
        edit.split(fitted(), leaf, LabeledTensor.from_documents(X, META[["author"]], feature_names=WORDS))
    with pytest.raises(ValueError, match=r"pipe\[-1\]"):
        edit.split(make_pipeline(CountVectorizer(vocabulary=WORDS).fit([""]), fitted()), leaf, tensor())


def test_topics_made_from_plain_documents_claim_no_authors():
    merged = edit.merge(fitted(), [leaf_of(0, fitted()), leaf_of(1, fitted())])
    edited = edit.grow(edit.split(merged, leaf_of(0, merged), X[PAST]), X[~PAST])
    before, tree = merged.get_topic_tree(), edited.get_topic_tree()
    for theme in (0, 1, 4):
        topic = tree[leaf_of(theme, edited)]
        assert topic.profiles == topic.rates == {"author": {}, "month": {}}
    for id in (leaf_of(2, merged), leaf_of(0, merged).split(".")[0]):
        assert tree[id].rates["author"] == pytest.approx(before[id].rates["author"])
    again = edit.merge(edited, [leaf_of(0, edited), leaf_of(1, edited)])
    rates = again.get_topic_tree()[leaf_of(0, again)].rates["author"]
    assert rates == pytest.approx(before[leaf_of(0, merged)].rates["author"])
    assert hitopic.TopicTree.from_json(tree.to_json()) == tree
    authors, _ = hitopic.plot.profile_heatmaps(tree, axes=Figure().subplots(1, 2))
    assert sum(patch.get_hatch() is not None for patch in authors.patches) == 3


@both_losses
def test_a_pipeline_grows_new_words_and_saves(loss, tmp_path):
    old, new = zipf_texts(range(4), 400, 0), zipf_texts([4], 80, 1)
    pipe = make_pipeline(CountVectorizer(min_df=3), model(loss=loss)).fit(old)
    hitopic.save(edit.grow(pipe, old[:100] + new), tmp_path / "model.npz")
    grown = hitopic.load(tmp_path / "model.npz")
    (leaf,) = set(grown[-1].get_feature_names_out()) - set(pipe[-1].get_feature_names_out())
    assert np.mean(hitopic.predict_path(grown, new)[:, 1] == leaf) > 0.9
    assert np.mean(hitopic.predict_path(grown, old) == hitopic.predict_path(pipe, old)) > 0.98
    assert hitopic.get_topic_tree(grown)[leaf].words[0].startswith("t4")
    weights = grown.transform(["t4w0 t4w1 t4w2"])[0]
    assert grown[-1].get_feature_names_out()[weights.argmax()] == leaf
    assert weights.sum() == pytest.approx(3 if loss == "poisson" else 3**0.5)
    assert grown.score(new) > pipe.score(new)


def test_a_batch_without_a_new_theme_is_counted_too():
    is_known = THEMES < 4
    grown = edit.grow(fitted(), tensor(is_known & ~PAST))
    assert grown.edits_[0]["added"] == []
    assert_counts_the_documents(grown, is_known)


def test_labels_of_another_kind_than_the_model_s_are_refused():
    later = META[~PAST].assign(month="April")
    with pytest.raises(ValueError, match="'month' are like 1, but the tensor's are like 'April'"):
        edit.grow(fitted(), LabeledTensor.from_documents(X[~PAST], later, feature_names=WORDS))
