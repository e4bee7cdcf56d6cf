"""Names, ids, errors, and all that follows an edit."""

import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sample_models import corpus, fitted, pipeline
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import APHTM, NeuralNCPD, edit, metrics, plot

TEXTS, THEME = corpus()
OLD = Path(__file__).parents[1] / "saved" / "v1"


@pytest.fixture(params=["APHTM", "NeuralNCPD"])
def pipe(request):
    return fitted(request.param)


def ids(model):
    return [topic.id for topic in hitopic.get_topic_tree(model)]


def test_ids_change_only_with_the_parent_and_are_never_used_again(pipe):
    moved = edit.move(edit.drop(edit.rename(pipe, {"0.1": "Moved"}), "1.1"), "0.1", "1")
    assert ids(moved) == ["0", "0.0", "1", "1.0", "1.2"]
    emptied = edit.move(moved, "0.0", "1")
    assert ids(emptied) == ["1", "1.0", "1.2", "1.3"]
    assert hitopic.get_topic_tree(emptied)["1.2"].name == "Moved"
    assert emptied[-1].edits_[-1]["ids"] == {"0": None, "0.0": "1.3"}
    with pytest.raises(ValueError, match=r"earlier move made it '1\.2'"):
        edit.drop(emptied, ["0.1"])


def test_a_group_gets_new_ancestors_and_keeps_the_ids_below_it(model):
    tree = model.get_topic_tree()
    first, second = tree.levels[1][-1], tree.levels[1][0]
    grouped = edit.group(model, [first, second], name=" Mine ").get_topic_tree()
    assert grouped["3"].name == "Mine"
    assert [leaf.id for leaf in grouped["3.0"].children] == [f"3.0.{n}" for n in range(len(first.children))]
    assert [topic.size for topic in grouped["3"].children] == pytest.approx([first.size, second.size])
    promoted = edit.group(model, tree["0"].children[0].children, name="Up")
    assert promoted.edits_[0]["added"] == ["3", "3.0"]
    assert promoted.edits_[0]["ids"]["0.0"] is None
    assert [promoted.get_topic_tree()[id].name for id in ("3", "3.0")] == [None, "Up"]


def test_merged_topics_bring_their_children_words_and_sizes(pipe):
    old = hitopic.get_topic_tree(pipe, n_words=14)
    assert ids(edit.merge(pipe, ["1", "0"])) == ["1", "1.0", "1.1", "1.2", "1.3"]
    merged = edit.merge(edit.rename(pipe, {"1.0": "Kept"}), ["0.0", "1.0"])
    topic = hitopic.get_topic_tree(merged, n_words=14)["0.0"]
    assert topic.name == "Kept"
    assert topic.size == pytest.approx(old["0.0"].size + old["1.0"].size)
    assert {*old["0.0"].words[:4], *old["1.0"].words[:4]} <= set(topic.words)
    # NeuralNCPD mixes its components by their masses, so that their sum stays what it was.
    masses = (
        pipe[-1].cp_tensors_[-1].weights
        if hasattr(pipe[-1], "cp_tensors_")
        else [t.size for t in old.levels[1]]
    )
    at = [old[id].index for id in ("0.0", "1.0")]
    mean = np.average(pipe[-1].components_[at], axis=0, weights=np.take(masses, at))
    assert_allclose(merged[-1].components_[topic.index], mean)


def test_a_dropped_topic_s_words_do_not_spill(pipe):
    dropped, old = edit.drop(pipe, ["0.0"]), hitopic.get_topic_tree(pipe)
    assert_array_equal(dropped[-1].components_, np.delete(pipe[-1].components_, old["0.0"].index, axis=0))
    assert "0.0" not in hitopic.predict_path(dropped, TEXTS)
    assert [t.words for t in hitopic.get_topic_tree(dropped).levels[1]] == [
        t.words for t in old.levels[1][1:]
    ]


def test_regroup_finds_the_planted_families(model, data):
    flat = edit.regroup(model, ())
    assert flat.n_topics_ == (12,)
    roots = edit.regroup(flat, 3).predict_path(data.X)[:, 0]
    assert len(set(roots)) == len(set(zip(roots, data.themes // 4, strict=True))) == 3


def test_level_goes_on_meaning_the_leaves(model, data):
    at_leaves = edit.apply(model, []).set_params(level=2)
    for sizes in ((), 3, (2, 3, 6)):
        assert_array_equal(edit.regroup(at_leaves, sizes).transform(data.X), model.transform(data.X))


def test_a_naming_function_sees_documents_and_named_parents(pipe):
    seen = []

    def name(topic):
        seen.append(topic)
        return None if topic.id == "1.1" else f" {topic.parent.name if topic.parent else 'Top'}/{topic.id}\n"

    tree = hitopic.get_topic_tree(edit.rename(edit.rename(pipe, {"1.1": "Mine"}), name, X=TEXTS))
    assert [topic.level for topic in seen] == [0, 0, 1, 1, 1, 1]
    assert all(topic.documents[0].text in TEXTS and topic.words for topic in seen)
    assert [tree[id].name for id in ("0", "0.1", "1.1")] == ["Top/0", "Top/0/0.1", "Mine"]
    assert hitopic.get_topic_tree(
        edit.rename(edit.rename(pipe, name), dict.fromkeys(ids(pipe)))
    ) == hitopic.get_topic_tree(pipe)


def test_tables_metrics_plots_and_files_follow(pipe, tmp_path):
    edited = edit.rename(edit.move(edit.merge(pipe, ["0.0", "0.1"]), "1.1", "0"), {"0.2": "=Moved"})
    hitopic.save(edited, tmp_path / "model")
    opened = hitopic.load(tmp_path / "model")
    assert opened[-1].edits_ == edited[-1].edits_
    assert_array_equal(opened.transform(TEXTS), edited.transform(TEXTS))
    table = hitopic.document_table(opened, TEXTS)
    assert set(table["topic_1"]) == {"0.0", "0.2", "1.0"}
    assert set(table.loc[table["topic_1"] == "0.2", "label_1"]) == {"=Moved"}
    assert set(hitopic.topic_shares(opened, TEXTS, THEME, level=1)["topic"]) == {"0.0", "0.2", "1.0"}
    assert len(hitopic.to_pyldavis(opened, TEXTS)["topic_term_dists"]) == 3
    assert metrics.report(opened, TEXTS)[1]["n_topics"] == 3
    assert 0 < opened.score(TEXTS) < pipe.score(TEXTS)
    assert opened[-1].inverse_transform(opened.transform(TEXTS)).shape == (120, 22)
    plt.switch_backend("Agg")
    assert "0.2" in [text.get_text() for text in plot.vector_map(opened).texts]
    assert "3 topics" in plot.specialization(opened).get_xticklabels()[1].get_text()
    plt.close("all")
    with pytest.raises(ValueError, match="tree"):
        hitopic.document_table(opened, TEXTS, tree=hitopic.get_topic_tree(pipe))


def test_an_edit_that_changes_nothing_scores_the_same(pipe):
    assert edit.move(pipe, "0.0", "0").score(TEXTS) == pytest.approx(pipe.score(TEXTS))


def test_aphtm_s_attributes_follow():
    pipe = edit.split(edit.merge(edit.drop(fitted("APHTM"), "1.1"), ["0.0", "0.1"]), "0.0", TEXTS)
    model, (roots, leaves) = pipe[-1], hitopic.transform_levels(pipe, TEXTS)
    assert (
        [len(level) for level in model.anchors_] == [len(level) for level in model.topic_vectors_] == [2, 3]
    )
    assert_allclose(leaves @ model.hierarchy_[0], roots, atol=1e-12)
    assert all(leaf.anchors[0] in leaf.words[:4] for leaf in hitopic.get_topic_tree(pipe).levels[1][1:])


def test_a_tensor_s_profiles_and_factors_follow():
    old = hitopic.load(OLD / "ncpd-tree.npz")
    tree = old.get_topic_tree()
    first, second = tree.levels[-1][0], tree.levels[-1][-1]
    merged = edit.merge(old, [first, second])
    for mode, profile in merged.get_topic_tree()[first.id].profiles.items():
        mass = [t.size * np.array(list(t.profiles[mode].values())) for t in (first, second)]
        assert_allclose(list(profile.values()), sum(mass) / (first.size + second.size))
    assert merged.cp_tensors_[-1].weights[0] == pytest.approx(old.cp_tensors_[-1].weights[[0, -1]].sum())
    assert np.isnan(merged.reconstruction_errors_[-1])
    assert edit.regroup(old, 1).reconstruction_errors_[-1] == old.reconstruction_errors_[-1]


def test_a_version_1_model_keeps_the_words_of_untouched_topics():
    old = hitopic.load(OLD / "aphtm-plain.npz")
    tree = old.get_topic_tree()
    merged = edit.merge(old, tree.levels[-1][:2]).get_topic_tree()
    assert all(merged[topic.id].words == topic.words for topic in tree.levels[-1][2:])


def test_fit_and_clone_start_from_nothing_and_the_old_pipeline_is_its_own(pipe):
    edited, before = edit.drop(pipe, "0"), pipe.transform(TEXTS)
    assert not hasattr(clone(edited)[-1], "edits_")
    refitted = edited.fit([f"{text} more" for text in TEXTS])[-1]
    assert (refitted.edits_, refitted.n_topics_) == ([], (2, 4))
    assert_array_equal(pipe.transform(TEXTS), before)


def test_a_search_gives_its_best_estimator():
    search = GridSearchCV(pipeline("NeuralNCPD"), {"neuralncpd__level": [-1]}, cv=2).fit(TEXTS)
    assert edit.drop(search, "0").transform(TEXTS).shape == (120, 2)
    assert search.transform(TEXTS).shape == (120, 4)


def test_a_classifier_after_the_model_allows_only_names():
    pipe = make_pipeline(*pipeline("NeuralNCPD"), LogisticRegression()).fit(TEXTS, THEME)
    assert_array_equal(edit.rename(pipe, {"0": "A"}).predict(TEXTS), pipe.predict(TEXTS))
    with pytest.raises(ValueError, match=r"LogisticRegression.*pipe\[:-1\]"):
        edit.drop(pipe, "0")


@pytest.mark.parametrize(
    ("action", "arguments", "cause"),
    [
        ("rename", [{"7": "A"}], "no topic has the id '7'"),
        ("rename", [{0: "A"}], "Ids are strings"),
        ("rename", [{"0": 5}], "must be a string"),
        ("rename", [["A", "B"]], "must map ids"),
        ("merge", [["0", "1.0"]], "one level"),
        ("merge", [["0", "0"]], "two or more"),
        ("merge", [{"0", "1"}], "a list"),
        ("move", ["0.0", "1.0"], "one level above"),
        ("move", ["0", "1"], "one level above"),
        ("drop", [["0", "1.0", "1.1"]], "leave no topic"),
        ("drop", [[0.1]], "Ids are strings"),
        ("regroup", [(2, 5)], "below the 4 leaves"),
        (
            "apply",
            [[{"action": "drop", "topics": ["0"]}, {"action": "drop", "topics": ["0"]}]],
            "Edit 2 of 2",
        ),
        ("apply", [[{"action": "divide"}]], "one of rename, merge"),
        ("apply", [[{"action": "refile", "topics": ["0.0"]}]], "Pass them as X"),
        ("group", [["0"]], "Roots cannot"),
        ("group", [["0", "1.0"]], "one level"),
        ("group", [[]], "one or more"),
        ("refile", [TEXTS[:2], "Nameless"], "no topic has"),
        ("refile", [TEXTS[:2], ["0.0"]], "1 ids, but X has 2 rows"),
        ("refile", [[TEXTS[0], "unheard of"], "0.0"], "first row 1, hold no word"),
        ("refile", [TEXTS[:1] * 2, ["0.0", "0.1"]], "Rows 0 and 1 of X have the same words"),
        ("apply", [[{"action": "move", "topic": "0.0"}]], "'parent'"),
        ("apply", [{"action": "drop"}], "a list"),
    ],
)
def test_bad_edits_name_the_cause(pipe, action, arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        getattr(edit, action)(pipe, *arguments)
    assert pipe[-1].edits_ == []


def test_what_does_not_apply_says_so():
    for call in (lambda model: edit.split(model, "0.0", TEXTS), lambda model: edit.grow(model, TEXTS)):
        with pytest.raises(ValueError, match="needs APHTM, or NeuralNCPD with learn_from"):
            call(fitted("NeuralNCPD"))
    per_mode = hitopic.load(OLD / "ncpd-per-mode.npz")
    assert edit.rename(per_mode, {"0": "A"}).get_topic_tree()["0"].name == "A"
    with pytest.raises(ValueError, match="per_mode"):
        edit.drop(per_mode, "0")
    for model in (APHTM(), NeuralNCPD()):
        with pytest.raises(ValueError, match="not fitted"):
            edit.drop(model, "0")


def test_a_log_and_a_file_replay(pipe, tmp_path):
    edited = edit.rename(edit.merge(edit.move(pipe, "0.1", "1"), ["1.2", "1.0"]), {"1.2": "经济"})
    tree, log = hitopic.get_topic_tree(edited), edited[-1].edits_
    file = {
        "format": "hitopic edits",
        "version": 2,
        "model": hitopic.get_topic_tree(pipe)["0"]._stamp,
        "edits": log,
    }
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        (path := tmp_path / "edits.json").write_text(json.dumps(file, ensure_ascii=False), encoding=encoding)
        assert hitopic.get_topic_tree(edit.apply(pipe, path)) == tree
    assert hitopic.get_topic_tree(edit.apply(pipe, log)) == tree
    assert edit.apply(edited, path)[-1].edits_ == log


def test_ids_and_names_come_from_columns_too(pipe):
    for column in (pd.DataFrame({"0": ["1"]}), pa.array(["1"]), np.array(["1"])):
        assert ids(edit.drop(pipe, column)) == ["0", "0.0", "0.1"]
    named = hitopic.get_topic_tree(edit.rename(pipe, pd.Series({"0": "A", "1": None})))
    assert (named["0"].name, named["1"].name) == ("A", None)
