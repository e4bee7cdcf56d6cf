"""A topic's share of each author and month, on a corpus whose busiest month and author must not win."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from uneven import MONTHS, corpus, fitted, subject

import hitopic
from hitopic import LabeledTensor, NeuralNCPD, TopicTree, edit

SAVED = Path(__file__).parents[1] / "saved"
KINDS = [
    {"learn_from": "documents", "loss": "poisson"},
    {"learn_from": "documents"},
    {"loss": "poisson"},
    {},
    {"hierarchy": "per_mode"},
]


def rates(tree, mode="month"):
    return pd.DataFrame({topic.id: topic.rates[mode] for topic in tree})


@pytest.mark.parametrize("options", KINDS[:2], ids=str)
@pytest.mark.parametrize(("mode", "busiest", "keenest"), [("month", 3, 6), ("author", "Prolific", "Keen")])
def test_rates_are_the_planted_shares_whatever_the_volume(options, mode, busiest, keenest):
    tree, table = fitted(**options).get_topic_tree(), corpus().table
    storm, volumes = subject(tree, "storm"), tree.volumes[mode]
    truth = table["subject"].eq("storm").groupby(table[mode], observed=True).mean()
    assert storm.rates[mode] == pytest.approx(truth.to_dict())
    assert volumes == table[mode].value_counts().to_dict()
    assert max(storm.profiles[mode], key=storm.profiles[mode].get) == busiest
    assert max((label for label in truth.index if volumes[label] > 30), key=storm.rates[mode].get) == keenest


@pytest.mark.parametrize("options", KINDS, ids=str)
def test_each_level_divides_every_month_that_has_data(options):
    tree = fitted(**options).get_topic_tree()
    table = rates(tree)
    # Least squares may give the five documents of month 8 no mass.
    assert set(MONTHS) - set(table.index) in ({4}, {4, 8})
    assert tree.volumes["month"][4] == 0
    assert_allclose(table[[leaf.id for leaf in tree.levels[-1]]].sum(axis=1), 1)
    for root in tree.levels[0]:
        assert_allclose(table[root.id], table[[child.id for child in root.children]].sum(axis=1))


@pytest.mark.parametrize("options", KINDS[2:], ids=str)
def test_the_rates_of_cells_are_shares_of_the_model_s_own_tensor(options):
    model = fitted(**options)
    weights, (authors, months, words) = model.cp_tensors_[-1]
    mass = np.einsum("r,ar,mr,wr->mr", weights, authors, months, words)
    mass = mass[mass.any(axis=1) & (np.array(MONTHS) != 4)]
    tree = model.get_topic_tree()
    assert_allclose(rates(tree)[[t.id for t in tree.levels[-1]]], mass / mass.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("options", KINDS[:-1], ids=str)
def test_an_edit_changes_only_the_rates_of_the_topics_that_it_touches(options):
    model = fitted(**options)
    tree = model.get_topic_tree()
    before, small, large = rates(tree), *sorted(tree.levels[0], key=lambda root: len(root.children))
    first, second = (child.id for child in large.children[:2])

    merged = rates(edit.merge(model, [first, second]).get_topic_tree())
    assert_allclose(merged[first], before[first] + before[second])
    assert_allclose(merged[large.id], before[large.id])

    moved = rates(edit.move(model, first, small.id).get_topic_tree())
    assert_allclose(moved[small.id], before[small.id] + before[first])
    assert_allclose(moved[large.id], before[large.id] - before[first], atol=1e-12)

    dropped = edit.drop(model, [first]).get_topic_tree()
    assert dropped.volumes == tree.volumes
    assert_allclose(rates(dropped)[[second, small.id]], before[[second, small.id]])
    assert_allclose(rates(dropped)[large.id], before[large.id] - before[first], atol=1e-12)

    grouped = edit.group(model, [first]).get_topic_tree()
    (new,) = (root for root in grouped.levels[0] if root.id not in tree)
    assert_allclose(rates(grouped)[new.id], before[first])


def test_parts_and_copies_of_a_tree_keep_its_rates_and_volumes():
    model = fitted(loss="poisson")
    tree = edit.drop(model, [model.get_topic_tree().levels[-1][0].id]).get_topic_tree()
    for part in (tree, tree.cut(0), tree.subtree(tree.levels[0][0].id)):
        for copy in (part, TopicTree.from_json(part.to_json()), pickle.loads(pickle.dumps(part))):
            assert [topic.rates for topic in copy] == [tree[topic.id].rates for topic in part]
            assert copy.volumes == tree.volumes


def test_a_tensor_that_is_not_made_of_documents_has_its_sums_as_volumes():
    X = np.random.default_rng(0).poisson(3, (4, 3, 10)) * np.array([1, 0, 5])[:, None]
    labeled = LabeledTensor(X, {"shop": list("abca"), "year": [1, 2, 3], "product": range(10)})
    tree = NeuralNCPD(2, n_init=1, random_state=0).fit(labeled).get_topic_tree()
    assert tree.volumes["shop"] == {"a": X[[0, 3]].sum(), "b": X[1].sum(), "c": X[2].sum()}
    # Measurements have no count, so their volumes are shares.
    measured = NeuralNCPD(2, n_init=1, random_state=0).fit(X * 0.37).get_topic_tree()
    assert_allclose(list(measured.volumes["mode 1"].values()), X.sum(axis=(0, 2)) / X.sum(), atol=0.04)
    assert (list(tree["0"].rates["year"]), list(measured["0"].rates["mode 1"])) == ([1, 3], [0, 2])


def stored_trees():
    for path in sorted(SAVED.glob("v[12]/tree-ncpd*")):
        yield TopicTree.from_json(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    for path in ("v1/ncpd-tree.npz", "v1/ncpd-per-mode.npz", "v1-ncpd-tensor.npz"):
        yield hitopic.load(SAVED / path).get_topic_tree()


def test_older_formats_get_their_rates_from_sizes_and_profiles():
    for tree in stored_trees():
        assert tree.volumes
        for mode, volumes in tree.volumes.items():
            mass = pd.DataFrame({t.id: t.size * pd.Series(t.profiles[mode]) for t in tree.levels[-1]})
            assert_allclose(list(volumes.values()), mass.sum(axis=1), atol=1e-6)
            expected = mass.div(mass.sum(axis=1), axis=0).dropna()
            assert_allclose(rates(tree, mode)[mass.columns], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["ncpd-documents-poisson-edited", "ncpd-tree-edited", "ncpd-per-mode"])
def test_a_model_of_format_2_has_rates_in_proportion_to_its_leaves_masses(name):
    tree = hitopic.load(SAVED / "v2" / f"{name}.npz").get_topic_tree()
    assert tree.volumes
    for mode, volumes in tree.volumes.items():
        for leaf in tree.levels[-1]:
            mass = (pd.Series(leaf.rates[mode]) * pd.Series(volumes)).fillna(0)
            assert (mass / mass.sum()).to_dict() == pytest.approx(leaf.profiles[mode], abs=1e-6)


def test_a_subtree_that_was_stored_without_rates_does_not_take_itself_for_the_whole():
    data = fitted(loss="poisson").get_topic_tree().subtree("0").to_dict()
    old = {"version": 2, "topics": data["topics"]}
    assert [topic.rates for topic in TopicTree.from_dict(old)] == [{}] * len(data["topics"])


def test_rates_whose_labels_were_edited_apart_from_the_profiles_are_refused():
    data = json.loads(fitted(loss="poisson").get_topic_tree().to_json())
    data["topics"][0]["rates"]["author"]["labels"][0] = "Someone else"
    with pytest.raises(ValueError, match="'author' in the field 'rates'"):
        TopicTree.from_dict(data)
