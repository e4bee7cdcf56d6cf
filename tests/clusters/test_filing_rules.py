"""Each rule that files a row, against a naive version that reads one document at a time."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from numpy.testing import assert_allclose, assert_array_equal
from planted import planted

from hitopic import APHTM, NeuralNCPD, edit
from hitopic._clusters import fitting
from hitopic._clusters.rules import Corrections, Filed, NewLeaves, Split
from hitopic._clusters.samples import Samples
from hitopic._clusters.scorer import Filer
from hitopic._compute.runtime import CPU

# Rows are so short that every term of the score decides some of them.
DATA = planted(3, 3, n_documents=900, length=5)
X = DATA.X.toarray().astype(float)
NEW = planted(3, 3, n_documents=150, length=3, seed=1)
ROWS = np.vstack([NEW.X.toarray(), np.random.default_rng(0).random((150, X.shape[1])) < 0.04]).astype(float)
ROWS = ROWS[ROWS.any(axis=1)]
STOCK_ANSWER = np.isin(np.arange(X.shape[1]), [3, 40, 77, 101]).astype(float)


def embed(rows):
    return rows @ np.cos(np.outer(np.arange(X.shape[1]) // 12, np.arange(1, 9)))


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def weighted(leaves, row):
    """Roots of the counts times the words' weights. The fitted words alone have length 1."""
    values = np.sqrt(row) * leaves.space.word_weights
    return values / (np.linalg.norm(values[~leaves.space.is_added]) or np.linalg.norm(values))


def reduced(leaves, embedding):
    return unit((unit(embedding) - leaves.space.embedding_mean) @ leaves.space.embedding_axes)


def match(words, sums):
    return words @ np.sqrt(sums / sums.sum())


def sums_of(leaves):
    return leaves.clusters.words.toarray().T.astype(float) ** 2 * leaves.clusters.mass[:, None]


def own_scores(leaves, row, vector_weight, power):
    words, clusters = weighted(leaves, row), leaves.clusters
    vector = unit(words @ leaves.space.word_vectors.astype(float))
    return np.array(
        [
            math.log(match(words, sums) + 1e-3 * float(prior) ** (1 / power))
            + vector_weight * vector @ unit(own)
            for sums, prior, own in zip(sums_of(leaves), clusters.priors, clusters.vectors, strict=True)
        ]
    )


def naive_logits(model, row, embedding=None, *, is_large=False):
    """The factors are those of the manual, for fewer than 50,000 documents or for more."""
    path_weight, vector_weight, power, beside = (0.5, 5, 4, 2) if is_large else (0.35, 0.7, 6, 3.5)
    leaves, tree = (
        model._state.leaves,
        model.get_topic_tree(n_words=1) if not hasattr(model, "tree") else model.tree,
    )
    model.tree, words, sums = tree, weighted(leaves, row), sums_of(leaves)
    scores = own_scores(leaves, row, vector_weight, power)
    for ancestor in (topic for level in tree.levels[:-1] for topic in level):
        below = [leaf.index for leaf in tree.levels[-1] if leaf.id.startswith(f"{ancestor.id}.")]
        scores[below] += path_weight * math.log(match(words, sums[below].sum(axis=0)) + 1e-3)
    if embedding is None:
        return power * scores
    return beside * scores + 15 * np.array(
        [reduced(leaves, embedding) @ unit(e) for e in leaves.clusters.embeddings]
    )


def logits(model, rows, embeddings=None):
    filer = Filer(model._state.leaves, Samples(sp.csr_array(rows), embeddings), CPU)
    ((at, block),) = filer.blocks()
    return filer.scorer(torch.float64).logits(*filer.read(at, block, torch.float64)).numpy()


def filed(model, rows, **options):
    column = {id: at for at, id in enumerate(model.get_feature_names_out())} | {"": -1}
    return np.array([column[id] for id in model.predict_path(rows, **options)[:, -1]])


def fit(rows=X, **arguments):
    return APHTM((3, 5, 9), max_iter=0, random_state=0).fit(rows, **arguments)


@cache
def plain():
    return fit()


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("has_embeddings", [False, True])
def test_a_row_goes_to_its_best_score(is_large, has_embeddings, monkeypatch):
    assert fitting._LARGE_FROM == 50_000
    monkeypatch.setattr(fitting, "_LARGE_FROM", len(X) + (not is_large))
    model, given = (
        fit(embeddings=embed(X) if has_embeddings else None),
        embed(ROWS) if has_embeddings else None,
    )
    pairs = zip(ROWS, [None] * len(ROWS) if given is None else given, strict=True)
    expected = np.array([naive_logits(model, *pair, is_large=is_large) for pair in pairs])
    assert_allclose(logits(model, ROWS, given), expected, atol=1e-4)
    assert_array_equal(filed(model, ROWS, embeddings=given), expected.argmax(axis=1))


def test_one_row_and_a_long_block_are_filed_alike():
    many = np.tile(ROWS, (8, 1))
    assert_array_equal(filed(plain(), many), np.tile(filed(plain(), ROWS), 8))
    assert [filed(plain(), row[None])[0] for row in ROWS[::10]] == filed(plain(), ROWS)[::10].tolist()


def test_a_cluster_is_the_sum_of_its_documents():
    data = planted()
    rows, model = data.X.toarray(), APHTM((2, 4), max_iter=0, random_state=0).fit(data.X)
    leaves, at = model._state.leaves, filed(model, rows)
    for leaf, sums in enumerate(sums_of(leaves)):
        words = np.array([weighted(leaves, row) for row in rows[at == leaf]])
        assert_allclose(sums, words.sum(axis=0), rtol=1e-4)
        vectors = [unit(row @ leaves.space.word_vectors.astype(float)) for row in words]
        assert_allclose(leaves.clusters.vectors[leaf], np.sum(vectors, axis=0), atol=1e-3)


def test_a_frequent_text_takes_its_copies_and_no_other_row():
    model = fit(np.vstack([X, np.tile(STOCK_ANSWER, (200, 1))]))
    leaves, rows = (
        model._state.leaves,
        np.vstack([ROWS, STOCK_ANSWER + ROWS[:40], STOCK_ANSWER * (X[:40] == 0)]),
    )
    rows = np.vstack([rows, np.eye(X.shape[1])[STOCK_ANSWER > 0]])
    (own,) = filed(model, STOCK_ANSWER[None])
    is_copy = np.array([match(weighted(leaves, row), sums_of(leaves)[own]) >= 0.7 for row in rows])
    scores = np.array([naive_logits(model, row) for row in rows])
    assert np.sum(is_copy != (scores.argmax(axis=1) == own)) > 0
    scores[:, own] = np.where(is_copy, np.inf, -np.inf)
    assert_array_equal(filed(model, rows), scores.argmax(axis=1))


@cache
def coded():
    """The codes cut across the planted roots."""
    return fit(
        labels=np.where(np.arange(len(X)) < 200, np.char.add("code ", (DATA.themes % 3).astype(str)), "")
    )


def test_the_code_limits_the_leaves():
    model, expected, unlimited = coded(), [], []
    leaves = model._state.leaves
    for row in ROWS:
        words, scores = weighted(leaves, row), naive_logits(model, row)
        features = np.append(unit(words @ leaves.space.word_vectors.astype(float)), 1)
        code = (words @ leaves.codes.by_word + features @ leaves.codes.by_vector)[:3].argmax()
        under = [leaf.index for leaf in model.tree.levels[-1] if leaf.parent.parent.name == f"code {code}"]
        expected.append(max(under, key=scores.__getitem__))
        unlimited.append(scores.argmax())
    assert filed(model, ROWS).tolist() == expected != unlimited


def edit_scores(model, rows):
    leaves = model._state.leaves
    return np.array([own_scores(leaves, row, 0.7, 6) for row in rows]) + leaves.clusters.bonuses


def test_a_split_gives_each_row_of_its_leaf_to_the_best_sibling():
    leaf = np.bincount(filed(plain(), ROWS)).argmax()
    split = edit.split(plain(), plain().get_feature_names_out()[leaf], X, 3)
    before, best = filed(plain(), ROWS), edit_scores(split, ROWS)[:, 9:].argmax(axis=1)
    assert len(set(best[before == leaf])) == 3
    assert_array_equal(filed(split, ROWS), np.where(before == leaf, 8 + best, before - (before > leaf)))


def test_a_new_leaf_takes_the_rows_for_which_it_beats_every_leaf_that_is_shown():
    dropped = edit.drop(plain(), plain().predict_path(X[:1])[:, -1])
    added = edit.add(dropped, X[DATA.themes == DATA.themes[0]][:12], "Again")
    scores = edit_scores(added, ROWS)
    scores[:, filed(plain(), X[:1])] = -np.inf
    is_taken = scores.argmax(axis=1) == 9
    assert 10 < is_taken.sum() < 80
    assert_array_equal(filed(added, ROWS), np.where(is_taken, 8, filed(dropped, ROWS)))


def test_a_correction_sends_the_rows_that_it_wins_to_its_target():
    before, (target,) = filed(plain(), ROWS), filed(plain(), X[1:2])
    refiled = edit.refile(
        plain(), X[DATA.themes == DATA.themes[0]][:15], plain().get_feature_names_out()[target]
    )
    is_won = edit_scores(refiled, ROWS).argmax(axis=1) == 9
    assert np.sum(is_won & (before != target)) > 3
    assert_array_equal(filed(refiled, ROWS), np.where(is_won, target, before))


def test_a_pinned_row_stays_until_it_is_pinned_again():
    ids, row = plain().get_feature_names_out(), X[:1]
    first, second = np.delete(ids, filed(plain(), row))[:2]
    pinned = edit.refile(plain(), row, first, follow=False)
    others = X[DATA.themes == DATA.themes[0]][1:30]
    later = edit.refile(edit.add(pinned, others, "Like it"), others, second)
    assert later.predict_path(np.vstack([row, 3 * row]))[:, -1].tolist() == [first] * 2
    assert later.transform(row)[0, list(ids).index(first)] >= 0.9
    assert edit.refile(later, row, second, follow=False).predict_path(row)[0, -1] == second


def test_a_run_of_refiles_is_one_rule_that_files_as_they_would_in_turn():
    model, ids = plain(), plain().get_feature_names_out()
    for theme in range(6):
        model = edit.refile(model, X[DATA.themes == theme][:8], ids[theme])
    (rule,), scores, start = model._state.leaves.rules, edit_scores(model, ROWS), filed(plain(), ROWS)
    in_turn = Filed.at(start)
    for at in range(len(rule.clusters)):
        replace(rule, clusters=rule.clusters[[at]], targets=rule.targets[[at]]).apply(in_turn, scores)
    assert np.sum(in_turn.clusters != start) > 5
    assert_array_equal(filed(model, ROWS), in_turn.clusters)


def test_each_rule_divides_a_row_s_weight_as_it_says():
    new, rivals, scores = np.array([2, 3]), np.array([0]), np.array([[0.0, 9.0, 0.5, -0.5]])

    def after(rule):
        rule.apply(row := Filed.at(np.array([0]), np.array([[0.6, 0.4, 0, 0]])), scores.copy())
        return row.clusters[0], row.origins[0], pytest.approx(row.weights[0].tolist())

    odds = np.exp([1.0, -1.0])
    assert after(Split(new, rivals, None, 2.0)) == (2, 0, [0, 0.4, *(0.6 * odds / odds.sum())])
    left, *gates = np.append(1, odds) / (1 + odds.sum())
    assert after(NewLeaves(new, rivals, None, 2.0, [[], []])) == (
        2,
        2,
        [0.6 * left, 0.4 * left, *np.multiply(0.6, gates)],
    )
    assert after(NewLeaves(new, rivals, None, 2.0, [[0], [0]])) == (0, 0, [0.6, 0.4, 0, 0])
    assert after(Corrections(new, rivals, np.array([1, 0]), 0.9)) == (1, 1, [0.06, 0.94, 0, 0])


def test_a_leaf_under_a_code_takes_no_row_of_another_code():
    model = coded()
    codes = model.predict_path(X)[:, 0]
    examples = X[(DATA.themes // 3 == 0) & (codes == "0")][:10]
    mixed = np.tile(examples, (9, 1)) + X[(codes != "0")][:90]
    is_other = model.predict_path(mixed)[:, 0] != "0"
    under = edit.add(model, examples, "New", parent="0")
    leaves = under._state.leaves
    is_best = edit_scores(under, mixed).argmax(axis=1) == len(leaves) - 1
    assert np.any(is_best & is_other)
    assert_array_equal(filed(under, mixed) == 9, is_best & ~is_other)


@pytest.mark.parametrize(
    "kind", [APHTM, lambda *sizes, **options: NeuralNCPD(*sizes, learn_from="documents", **options)]
)
def test_an_added_leaf_uses_embeddings(kind):
    """Only the embeddings tell the examples' half of a theme from its other half."""
    data = planted(n_documents=480)
    is_new = (data.themes == 0) & (np.arange(480) // 4 % 8 == 0)
    vectors = np.column_stack([np.eye(4)[data.themes], 2 * is_new]) + np.random.default_rng(0).normal(
        0, 0.05, (480, 5)
    )
    model, examples = kind((2, 4), random_state=0).fit(data.X, embeddings=vectors), np.flatnonzero(is_new)[:8]
    added = edit.add(model, data.X[examples], "New", corpus=data.X, embeddings=vectors)
    assert_array_equal(filed(added, data.X, embeddings=vectors) == 4, is_new)
    assert np.any((filed(added, data.X) == 4) != is_new)


def test_words_that_an_edit_teaches_change_no_other_row_s_leaf():
    wide = np.pad(X, ((0, 0), (0, 5)))
    model, rows = fit(wide), np.hstack([ROWS, np.eye(5)[np.arange(len(ROWS)) % 5]])
    added = edit.add(model, np.hstack([X[:10], np.ones((10, 5))]), "New")
    before, after = filed(model, rows), filed(added, rows)
    assert 0 < np.sum(after == 9) < len(rows)
    assert_array_equal(after[after != 9], before[after != 9])


def test_a_stored_model_files_by_its_own_constants():
    model = edit.apply(plain(), [])
    leaves = model._state.leaves
    model._state = replace(
        model._state, leaves=replace(leaves, scoring=replace(leaves.scoring, vector_weight=50.0))
    )
    assert np.any(filed(model, ROWS) != filed(plain(), ROWS))
