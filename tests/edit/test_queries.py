"""A leaf that is made from a query takes its matches and no other text."""

import pickle
import re
from functools import cache

import numpy as np
import pytest
from planted import zipf_texts
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import hitopic
from hitopic import edit

QUERY = '"zip broke" -pocket'
# The last two of the first line have the same counts as a match.
ENDINGS = [" zip broke", " Zip, broke!", " broke zip", " zip so broke", " zip broke pocket", *[""] * 15]
KINDS = ["APHTM", "tfidf", "NeuralNCPD"]


def texts_of(themes, n, seed):
    return [text + ENDINGS[row % len(ENDINGS)] for row, text in enumerate(zipf_texts(themes, n, seed))]


TEXTS = texts_of(range(4), 400, 0)
LATER = [*texts_of(range(4), 100, 1), "", "nothing known"]


def matching(texts):
    return np.array([bool(re.search(r"(?i)zip,? broke", text)) and "pocket" not in text for text in texts])


@cache
def fitted(kind="APHTM"):
    model = hitopic.APHTM((2, 4), max_iter=2, random_state=0)
    if kind == "NeuralNCPD":
        model = hitopic.NeuralNCPD((2, 4), learn_from="documents", random_state=0)
    steps = [TfidfTransformer()] if kind == "tfidf" else []
    return make_pipeline(hitopic.TextVectorizer(), *steps, model).fit(TEXTS)


@cache
def added(kind="APHTM"):
    return edit.add(fitted(kind), TEXTS, "Zips", query=QUERY)


def leaves(pipe, texts=LATER):
    return hitopic.predict_path(pipe, texts)[:, -1]


def assert_exact(pipe, ids=("2.0",), texts=LATER):
    assert np.isin(leaves(pipe, texts), ids).tolist() == matching(texts).tolist()


@pytest.mark.parametrize("kind", KINDS)
def test_it_takes_the_matches_and_changes_no_other_text(kind):
    before, after, is_match = fitted(kind), added(kind), matching(LATER)
    assert_exact(after)
    assert (leaves(after) == leaves(before))[~is_match].all()
    old, new = before.transform(LATER), after.transform(LATER)
    assert new[~is_match] == pytest.approx(np.pad(old, ((0, 0), (0, 1)))[~is_match])
    assert new[is_match, :-1] == pytest.approx(0.1 * old[is_match])
    assert (new[is_match].argmax(axis=1) == 4).all()
    assert not any(term.startswith("<") for term in before[0].vocabulary_)


@pytest.mark.parametrize("kind", ["APHTM", "NeuralNCPD"])
def test_a_match_needs_no_known_word(kind):
    pipe = edit.add(fitted(kind), [*TEXTS, "Quokka!"], "Rare", query="quok*")
    texts = ["quokkas", "wombats"]
    assert hitopic.predict_path(pipe, texts, min_fit=0.5).tolist() == [["2", "2.0"], ["", ""]]
    assert pipe.transform(texts)[0].argmax() == 4
    assert hitopic.document_table(pipe, texts)["fit"].tolist() == [1, 0]
    # No document has moved, so the fit scores show the effect of the column alone.
    assert pipe.score_samples(LATER) == pytest.approx(fitted(kind).score_samples(LATER), abs=0.01)


@pytest.mark.parametrize("only_matches", [False, True])
def test_sizes_and_keywords_count_the_texts_that_move(only_matches):
    given = np.array(TEXTS)[matching(TEXTS)] if only_matches else TEXTS
    pipe = edit.add(fitted(), given, "Zips", query=QUERY)
    tree, filed = hitopic.get_topic_tree(pipe), leaves(pipe, TEXTS)
    assert [t.size for t in tree.levels[-1]] == pytest.approx(
        [np.mean(filed == t.id) for t in tree.levels[-1]]
    )
    assert (tree["2"].name, tree["2.0"].name, set(tree["2.0"].words[:2])) == (
        "Zips",
        "Zips",
        {"zip", "broke"},
    )


@pytest.mark.parametrize("kind", ["APHTM", "NeuralNCPD"])
def test_the_column_is_never_shown_as_a_word(kind):
    pipe, n_words = added(kind), len(fitted(kind)[0].vocabulary_)
    for words in ("typical", "distinct", "probable"):
        tree = hitopic.get_topic_tree(pipe, n_words=n_words + 5, words=words, X=TEXTS)
        assert len(tree["2.0"].words) == n_words
        assert "query" not in tree.to_json()
    assert len(hitopic.to_pyldavis(pipe, TEXTS)["vocab"]) == n_words
    assert np.isfinite(pipe.score(TEXTS))


def test_shares_are_exact_also_among_short_texts():
    texts = [*TEXTS, *(text.split()[0] + ENDINGS[row % 7] for row, text in enumerate(TEXTS))]
    groups = np.repeat(["long", "short"], len(TEXTS))
    table = hitopic.topic_shares(added(), texts, groups, level=-1)
    own = table[table["topic"] == "2.0"]
    n_matches, n_filed = (
        each.reshape(2, -1).sum(axis=1) for each in (matching(texts), leaves(added(), texts) != "")
    )
    assert own["share"].tolist() == pytest.approx(n_matches / n_filed)


def test_it_lasts_through_storage_and_more_batches_but_not_a_new_fit(tmp_path):
    hitopic.save(added(), tmp_path / "model.npz")
    assert_exact(hitopic.load(tmp_path / "model.npz"))
    pipe = pickle.loads(pickle.dumps(added()))
    pipe[-1].partial_fit(pipe[:-1].transform(LATER))
    assert_exact(pipe)
    assert hitopic.get_topic_tree(pipe)["2.0"].size == pytest.approx(matching(TEXTS + LATER).sum() / 500)
    assert "query" not in hitopic.get_topic_tree(pipe, n_words=1000).to_json()
    for fresh in (clone(pipe), pipe):
        assert fresh.fit(TEXTS)[0].vocabulary_ == fitted()[0].vocabulary_
        assert leaves(fresh).tolist() == leaves(fitted()).tolist()


def test_later_edits_leave_the_matches_together():
    pipe, golf = added(), [f"golf club swing putt hole{row % 5}" for row in range(40)]
    assert_exact(edit.merge(pipe, ["0.0", "1.0"]))
    assert_exact(edit.drop(pipe, leaves(fitted())[0]))
    moved = edit.move(pipe, "2.0", "0")
    assert_exact(moved, [moved[-1].edits_[-1]["ids"]["2.0"]])
    assert_exact(edit.split(pipe, "0.0", TEXTS))
    assert_exact(edit.split(pipe, "2.0", TEXTS), ["2.1", "2.2"])
    assert (leaves(edit.drop(pipe, "2"))[matching(LATER)] == "").all()
    probes = [*LATER, golf[0], golf[0] + " zip broke"]
    for wider in (edit.grow(pipe, TEXTS + golf), edit.add(pipe, golf, "Golf")):
        assert leaves(wider, golf[:1])[0] == wider[-1].edits_[-1]["added"][-1]
        assert_exact(wider, texts=probes)
    # A theme that the query has taken gets no second leaf.
    assert edit.grow(pipe, TEXTS + [text + " zip broke" for text in golf])[-1].edits_[-1]["added"] == []


def test_a_text_that_was_refiled_by_hand_stays():
    early = edit.add(edit.refile(fitted(), TEXTS[:1], "1.0"), TEXTS, "Zips", query=QUERY)
    late = edit.refile(added(), TEXTS[:1], "1.0")
    for pipe in (early, late):
        assert leaves(pipe, TEXTS[:1]).tolist() == ["1.0"]
        assert_exact(pipe, texts=TEXTS[1:])
    with pytest.raises(ValueError, match="refiled by hand"):
        edit.add(late, TEXTS[:1], "Again", query="zip")


def test_the_later_of_two_queries_wins_and_a_query_can_be_made_again():
    pipe = edit.add(added(), TEXTS, "All zips", query="zip", parent="1")
    assert (leaves(pipe) == pipe[-1].edits_[-1]["added"][0]).tolist() == [
        "zip" in text.lower() for text in LATER
    ]
    again = edit.add(edit.drop(pipe, "2"), TEXTS, "Zips", query=QUERY)
    assert_exact(again, ["3.0"])
    assert_exact(edit.apply(fitted(), again[-1].edits_, X=TEXTS), ["3.0"])


def test_the_record_replays_and_the_stamp_tells_queries_apart():
    (entry,) = added()[-1].edits_
    assert (entry["query"], entry["added"]) == (QUERY, ["2", "2.0"])
    same, other = (edit.apply(fitted(), [entry | {"query": query}], X=TEXTS) for query in (QUERY, "zip"))
    assert hitopic.get_topic_tree(same).to_json() == hitopic.get_topic_tree(added()).to_json()
    with pytest.raises(ValueError, match="another model's tree"):
        edit.drop(other, hitopic.get_topic_tree(added())["2"])


def test_what_cannot_be_done_exactly_is_refused():
    vectorizer, model = fitted()
    counting = make_pipeline(CountVectorizer(vocabulary=vectorizer.vocabulary_).fit(TEXTS), model)
    cleaning = make_pipeline(FunctionTransformer(list), vectorizer, model)
    for pipe, X in [(model, vectorizer.transform(TEXTS)), (counting, TEXTS), (cleaning, TEXTS)]:
        with pytest.raises(ValueError, match=r"first step is a hitopic\.TextVectorizer"):
            edit.add(pipe, X, "Zips", query=QUERY)
    for query, message in [
        ("wombat", "No text of X matches"),
        ("( )", "a word to search"),
        (3, "a word to search"),
    ]:
        with pytest.raises(ValueError, match=message):
            edit.add(fitted(), TEXTS, "Zips", query=query)
    with pytest.raises(ValueError, match="leave out corpus"):
        edit.add(fitted(), TEXTS[:1], "Zips", query=QUERY, corpus=TEXTS)
