"""What each edit keeps exact, along random chains of edits."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import hitopic
from hitopic import APHTM, edit

OLD = Path(__file__).parents[1] / "saved" / "v1"


def columns(model, X):
    """Return each topic's weights, by id."""
    levels = model.transform_levels(X)
    return {topic.id: levels[topic.level][:, topic.index] for topic in model.get_topic_tree(n_words=1)}


def random_edit(model, X, random):
    tree = model.get_topic_tree(n_words=1)
    level = random.integers(len(tree.levels))
    ids = random.permutation([topic.id for topic in tree.levels[level]]).tolist()
    action = random.choice(["rename", "merge", "move", "drop", "regroup", "split", "group", "refile", "add"])
    rows = random.permutation(X.shape[0])[: random.integers(1, 9)]
    if action == "group" and level:
        return edit.group(model, ids[: random.integers(1, 4)], name="Group")
    if action == "refile":
        leaves = random.choice(model.get_feature_names_out()[:3], len(rows))
        edited = edit.refile(model, X[rows], leaves, follow=random.random() < 0.5, corpus=X)
        assert_array_equal(edited.predict_path(X[rows])[:, -1], leaves)
        assert_array_equal(edited.get_feature_names_out()[edited.transform(X[rows]).argmax(axis=1)], leaves)
        return edited
    if action == "add" and isinstance(model, APHTM):
        edited = edit.add(model, X[rows], "New", corpus=X)
        assert set(edited.predict_path(X[rows])[:, -1]) == {edited.edits_[-1]["added"][-1]}
        return edited
    if action == "merge" and len(ids) > 1:
        return edit.merge(model, ids[: random.integers(2, 4)])
    if action == "move" and level:
        return edit.move(model, ids[0], random.choice([topic.id for topic in tree.levels[level - 1]]))
    if action == "drop" and len(ids) > 1:
        return edit.drop(model, ids[:1])
    if action == "regroup":
        return edit.regroup(model, sorted(set(random.integers(1, len(tree.levels[-1]) + 1, 2).tolist())))
    if action == "split" and isinstance(model, APHTM):
        return edit.split(model, tree.levels[-1][np.argmax([topic.size for topic in tree.levels[-1]])], X)
    return edit.rename(model, {ids[0]: f"Name {random.integers(99)}"})


def check_examples(old, new, X):
    """A row moves only to the leaves that the edit names, and one that stays elsewhere keeps its ratios."""
    done, was, now = new.edits_[-1], old.predict_path(X)[:, -1], new.predict_path(X)[:, -1]
    stays = ~np.isin(now, done.get("topics", done["added"]))
    assert_array_equal(now[stays], was[stays])
    assert done.get("follow", True) or np.sum(now != was) <= len(done["topics"])
    before, after = old.transform(X)[stays], new.transform(X)[stays, : old.n_topics_[-1]]
    assert_allclose(after, before * (after.sum(axis=1, keepdims=True) if done["added"] else 1), atol=1e-9)


def check_edit(old, new, X):
    done, before, after = new.edits_[-1], columns(old, X), columns(new, X)
    action, now = done["action"], {id: done["ids"].get(id, id) for id in before}
    leaves = old.get_feature_names_out().tolist()
    if action == "rename":
        kept = list(before)
    elif action == "move":
        kept = [id for id in before if id.count(".") >= done["topic"].count(".")]
    elif action == "group":
        kept = [id for id in before if id.count(".") >= done["topics"][0].count(".")]
        assert_allclose(after[done["added"][0]], sum(before[id] for id in done["topics"]), atol=1e-12)
    elif action == "merge":
        first = done["topics"][0]
        assert_allclose(after[first], sum(before[id] for id in done["topics"]), atol=1e-12)
        kept = [id for id in before if id.count(".") >= first.count(".") and id not in done["topics"]]
    elif action == "split":
        assert_allclose(sum(after[id] for id in done["added"]), before[done["topic"]], atol=1e-12)
        kept = [id for id in before if id != done["topic"]]
    elif action == "regroup":
        assert not after.keys() & before.keys()
        kept = leaves
    else:
        left, kept = [id for id in leaves if now[id]], []
        scale = sum(before[id] for id in left) if isinstance(old, APHTM) else 1
        for id in left:
            assert_allclose(after[id] * scale, before[id], atol=1e-12)
    if action != "split":
        # Every document stays with its leaf, wherever that has gone.
        expected = [leaf and (now[leaf] or "") for leaf in old.predict_path(X)[:, -1]]
        assert new.predict_path(X)[:, -1].tolist() == expected
    old_tree, new_tree = old.get_topic_tree(n_words=1), new.get_topic_tree(n_words=1)
    for id in kept:
        assert_allclose(after[now[id]], before[id], atol=1e-12)
        assert action == "rename" or new_tree[now[id]].name == old_tree[id].name
    if action == "move" and done["ids"]:
        assert_allclose(
            after[done["parent"]], sum(after[t.id] for t in new_tree[done["parent"]].children), atol=1e-12
        )


def check_whole(model, X):
    tree, levels = model.get_topic_tree(), model.transform_levels(X)
    assert (
        [level.shape[1] for level in levels] == [len(level) for level in tree.levels] == list(model.n_topics_)
    )
    assert all(topic.children for level in tree.levels[:-1] for topic in level)
    assert_allclose([sum(topic.size for topic in level) for level in tree.levels], 1, atol=1e-6)
    assert_allclose(model.components_.sum(axis=1), np.ones(len(tree.levels[-1])), atol=1e-6)
    if isinstance(model, APHTM):
        assert_allclose([level.sum(axis=1) for level in levels], 1, atol=1e-6)


def run_chain(model, X, seed):
    random, ever = np.random.default_rng(seed), {topic.id for topic in model.get_topic_tree()}
    first = model
    for _ in range(6):
        stored = pickle.dumps(model)
        new = random_edit(model, X, random)
        assert pickle.dumps(model) == stored
        (check_examples if "examples" in new.edits_[-1] else check_edit)(model, new, X)
        check_whole(new, X)
        fresh = columns(new, X).keys() - columns(model, X).keys()
        assert not fresh & ever
        model, ever = new, ever | fresh
    copy = pickle.loads(pickle.dumps(edit.apply(first, json.loads(json.dumps(model.edits_)), X=X)))
    assert copy.edits_ == model.edits_
    assert_array_equal(copy.transform(X), model.transform(X))
    for words in ("typical", "distinct", "probable"):
        assert copy.get_topic_tree(words=words) == model.get_topic_tree(words=words)


@settings(max_examples=6)
@given(st.integers(0, 10**6))
def test_random_chains_keep_the_invariants(model, data, seed):
    run_chain(model, data.X[:120], seed)


@pytest.mark.parametrize("seed", range(3))
def test_random_chains_on_a_version_1_model(seed):
    model = hitopic.load(OLD / "aphtm-plain.npz")
    rates = np.random.default_rng(0).dirichlet(np.full(model.n_topics_[-1], 0.05), 150) @ model.components_
    run_chain(model, np.random.default_rng(1).poisson(40 * rates), seed)


def page_sizes(tree, path):
    tree.to_html(path)
    data = json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', path.read_text("utf-8"), re.S)[1])
    return [topic["size"] for topic in data["topics"]]


@pytest.mark.parametrize("seed", range(4))
def test_every_view_gives_the_same_counts_after_random_edits(model, data, seed, tmp_path):
    random, X = np.random.default_rng(seed), data.X
    for _ in range(6):
        model = random_edit(model, X, random)
        tree, table = model.get_topic_tree(n_words=3), hitopic.document_table(model, X)
        counts = [np.sum(table[f"topic_{topic.level}"] == topic.id) for topic in tree]
        assert_array_equal(table.filter(like="topic_").fillna(""), model.predict_path(X))
        assert_allclose([topic.size * table["topic_0"].count() for topic in tree], counts)
        assert_allclose(
            np.multiply(page_sizes(tree, tmp_path / "page.html"), table["topic_0"].count()), counts
        )
    by_id, report = (
        dict(zip((topic.id for topic in tree), counts, strict=True)),
        hitopic.metrics.report(model, X),
    )
    for level, topics in enumerate(tree.levels):
        shares = hitopic.topic_shares(model, X, [0] * len(table), level=level, n_resamples=2)
        assert shares["n_filed"].tolist() == [by_id[topic.id] for topic in topics]
        assert_allclose(shares["share"], [topic.size for topic in topics])
        assert report[level]["unused"] == sum(by_id[topic.id] == 0 for topic in topics)
    hitopic.to_excel(model, X, tmp_path / "topics.xlsx")
    assert pd.read_excel(tmp_path / "topics.xlsx")["n_documents"].tolist() == counts
