"""A file of edits applies to any later state of its fit."""

import json
import warnings
import zlib
from functools import cache
from pathlib import Path

import pytest
from planted import planted
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic import edit
from hitopic._model.history import history_of
from hitopic._model.lineage import Lineage
from hitopic._model.unwrap import unwrap

TEXTS = planted(3, 3, n_documents=270, n_own=8, length=20).texts
SAVED = Path(__file__).parents[1] / "saved"


@cache
def fitted(seed=0):
    model = hitopic.APHTM((3, 9), max_iter=2, random_state=seed)
    return make_pipeline(hitopic.TextVectorizer(), model).fit(TEXTS)


def file_of(model, *edits, version=3):
    """Return what the page of an earlier release downloads."""
    tree = hitopic.get_topic_tree(model)
    names = {"names": {topic.id: topic.name for topic in tree if topic.name}} if version > 2 else {}
    stamp = tree.levels[0][0]._stamp
    return {"format": "hitopic edits", "version": version, "model": stamp, **names, "edits": list(edits)}


def apply(model, file, X=TEXTS):
    """Return the edited model and the clashes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model = edit.apply(model, file, X=X)
    return model, [line for each in caught for line in str(each.message).split("\n- ")[1:]]


def log(model):
    return unwrap(model).model.edits_


def names(model):
    return {topic.id: topic.name for topic in hitopic.get_topic_tree(model) if topic.name}


def leaves(model, texts=TEXTS):
    return hitopic.predict_path(model, texts)[:, -1].tolist()


def rename(id, name):
    return {"action": "rename", "names": {id: name}}


def merge(*ids):
    return {"action": "merge", "topics": list(ids)}


def move(id, parent):
    return {"action": "move", "topic": id, "parent": parent}


def drop(id):
    return {"action": "drop", "topics": [id]}


def group(name, *ids):
    return {"action": "group", "topics": list(ids), "name": name}


def split(id):
    return {"action": "split", "topic": id, "n_topics": 2}


def documents(*rows):
    return {"rows": list(rows), "checksums": [zlib.crc32(TEXTS[row].encode()) for row in rows]}


def refile(id, *rows):
    return {"action": "refile", **documents(*rows), "topics": [id] * len(rows), "follow": False}


def test_ids_that_a_file_made_itself_are_not_taken_for_those_of_the_model():
    model, was = fitted(), leaves(fitted())
    hers = file_of(model, move("0.0", "1"), rename("1.3", "Hers"), group("G", "2.0"))
    his = file_of(model, move("0.1", "1"), rename("1.3", "His"), group("H", "2.1"), move("1.3", "3"))
    edited, clashes = apply(apply(model, hers)[0], his)
    assert (names(edited), clashes) == ({"1.3": "Hers", "3": "G", "4": "H", "4.1": "His"}, [])
    now = dict(zip(was, leaves(edited), strict=True))
    assert [now[id] for id in ("0.0", "0.1", "2.0", "2.1")] == ["1.3", "4.1", "3.0", "4.0"]


@pytest.mark.parametrize(
    ("hers", "his", "clash"),
    [
        ([rename("0", "A")], [rename("0", "B")], "Rename 0 “A” to “B”: another edit has named it “A”."),
        ([drop("0")], [rename("0.1", "B")], "Rename 0.1 to “B”: 0.1 was dropped."),
        ([split("0.1")], [merge("0.0", "0.1")], "Merge 0.1 into 0.0: 0.1 was split."),
        ([split("0.1")], [refile("0.1", 1, 2)], "Refile 2 documents under 0.1: 0.1 was split."),
        ([merge("0.0", "0.1")], [drop("0.1")], "Drop 0.1: 0.1 was merged into 0.0."),
        ([merge("0.0", "0.1")], [drop("0.0")], "Drop 0.0: another edit has put more into it."),
        ([move("1.0", "0")], [drop("0")], "Drop 0: another edit has put more into it."),
        ([refile("0.0", 1)], [drop("0")], "Drop 0: another edit has put more into it."),
        ([rename("0.0", "A")], [drop("0")], "Drop 0: the name “A”, which another edit gave, would be lost."),
        ([move("0.0", "1")], [move("0.0", "2")], "Move 0.0 under 2: another edit has moved 0.0."),
        ([move("0.0", "1")], [group("G", "0.0")], "Group 0.0 as “G”: another edit has moved 0.0."),
        (
            [refile("0.0", 1)],
            [refile("0.1", 1)],
            "Refile 1 document under 0.1: another edit has refiled 1 document of these.",
        ),
    ],
)
def test_a_clash_is_listed_and_the_rest_goes_through(hers, his, clash):
    first = apply(fitted(), file_of(fitted(), *hers))[0]
    file = file_of(fitted(), *his, rename("2.2", "Rest"))
    edited, clashes = apply(first, file)
    assert clashes == [clash]
    assert log(edited) == log(edit.rename(first, {"2.2": "Rest"}))
    assert log(apply(edited, file)[0]) == log(edited)


def test_an_edit_follows_its_topic_into_a_merge_that_both_made():
    first = apply(fitted(), file_of(fitted(), merge("0.0", "0.1"), merge("1.0", "1.1")))[0]
    his = file_of(fitted(), merge("0.1", "0.0"), rename("0.1", "Both"), refile("1.1", 0))
    edited, clashes = apply(first, his)
    assert (names(edited), leaves(edited)[0], clashes) == ({"0.0": "Both"}, "1.0", [])


def test_a_name_that_a_merge_brought_is_not_overwritten_unseen():
    first = edit.rename(fitted(), {"0.1": "Hers"})
    edited, clashes = apply(first, file_of(fitted(), merge("0.0", "0.1"), rename("0.0", "His")))
    assert (names(edited), len(clashes)) == ({"0.0": "Hers"}, 1)


@pytest.mark.parametrize("version", [2, 3])
def test_an_old_file_changes_nothing_after_later_edits_to_its_topics(version, tmp_path):
    edits = [rename("0.0", "A"), move("0.0", "1"), refile("1.3", 0, 1), group("G", "2.0"), split("2.1")]
    edits += [
        {"action": "add", "name": "Q", "query": "t0w0"},
        {"action": "add", "name": "R", **documents(5, 6)},
    ]
    file = file_of(fitted(), *edits, merge("1.3", "1.0"), drop("0.1"), version=version)
    edited = edit.rename(apply(fitted(), file)[0], {"1.3": None, "3": "Other"})
    edited = edit.refile(edit.move(edit.move(edited, "1.3", "0"), "3.0", "2"), TEXTS[:1], "0.2")
    hitopic.save(edit.drop(edited, ["4", "5"]), tmp_path / "model")
    edited = hitopic.load(tmp_path / "model")
    for texts in (TEXTS, TEXTS[100:], None):
        again, clashes = apply(edited, file, texts)
        assert (log(again), clashes) == (log(edited), [])


def test_a_longer_download_adds_only_its_new_edits():
    edits = [rename("0", "A"), rename("0", "B"), rename("0", "A"), group("G", "1.0"), rename("3", "H")]
    model = fitted()
    for n_edits in (1, 4, 2, 5):
        model, clashes = apply(model, file_of(fitted(), *edits[:n_edits]))
        assert clashes == []
    assert log(model) == log(edit.apply(fitted(), edits))


def test_a_name_can_be_given_again_after_it_was_taken_back():
    model = edit.rename(edit.rename(fitted(), {"0": "A"}), {"0": None})
    assert names(apply(model, file_of(model, rename("0", "A")) | {"position": 2})[0]) == {"0": "A"}
    assert names(apply(model, file_of(model, rename("0", "A")) | {"position": 0})[0]) == {}


def test_automatic_names_neither_clash_nor_replace_a_user_s():
    named = edit.name_topics(fitted(), TEXTS)
    edited, clashes = apply(named, file_of(fitted(), rename("0", "Mine"), merge("1.0", "1.1"), drop("2")))
    assert (names(edited)["0"], len(log(edited)), clashes) == ("Mine", 4, [])
    mine = edit.rename(fitted(), {"0": "Mine"})
    for edits in (log(named), file_of(fitted(), *log(named))):
        assert names(edit.apply(mine, edits)) == names(named) | {"0": "Mine"}


def test_a_refile_finds_its_documents_by_their_texts():
    target = next(id for id in ("0.0", "1.0", "2.0", "2.1") if id not in leaves(fitted())[:3])
    file = file_of(fitted(), refile(target, 0, 1, 2), rename("0", "Rest"))
    edited, clashes = apply(fitted(), file, TEXTS[:0:-1])
    assert leaves(edited)[:3] == [leaves(fitted())[0], target, target]
    assert clashes == [f"Refile 3 documents under {target}: the texts here lack 1 document of these."]
    assert names(edited) == {"0": "Rest"}
    with pytest.raises(ValueError, match=r"Edit 1 of 2 .* Pass them as X"):
        edit.apply(fitted(), file)


def test_a_file_of_another_fit_or_of_another_line_of_edits_is_refused():
    for other in (fitted(seed=1), edit.drop(fitted(), "1")):
        with pytest.raises(ValueError, match="another model"):
            edit.apply(edit.drop(fitted(), "2"), file_of(other, rename("0", "A")))


@pytest.mark.parametrize(
    "broken",
    [
        drop("7"),
        merge("0", "1.0"),
        move("0", "1"),
        rename("0", 5),
        {"action": "drop"},
        split("0.0") | {"n_topics": "2"},
    ],
)
def test_a_file_that_contradicts_itself_is_refused(broken):
    with pytest.raises(ValueError, match="Edit 2 of 2 cannot be applied"):
        edit.apply(fitted(), file_of(fitted(), rename("0", "A"), broken), X=TEXTS)


@pytest.mark.parametrize("path", sorted(SAVED.glob("v[23]/*[dn].npz")), ids=lambda path: path.stem)
def test_the_history_of_a_kept_model_ends_in_its_tree(path):
    topics = unwrap(hitopic.load(path)).topics
    history, hierarchy = history_of(topics), topics.hierarchy
    lineage = Lineage(history)
    assert sorted(lineage.ids.values()) == sorted(id for level in hierarchy.ids for id in level)
    named = {id: lineage.names[key] for key, id in lineage.ids.items() if lineage.names.get(key)}
    assert named == {id: zlib.crc32(name.encode()) for id, name in hierarchy.names.items()}
    assert history["stamps"][-1] == hierarchy.stamp


def test_a_kept_model_takes_files_from_before_between_and_after_its_stored_edits():
    first, kept = (hitopic.load(SAVED / "v3" / f"aphtm-text{end}.npz") for end in ("", "-edited"))
    changed = {id for entry in log(kept) for id in entry["ids"]}
    ids = [topic.id for topic in hitopic.get_topic_tree(first) if topic.id not in changed]
    model = edit.merge(kept, [id for id in ids if "." not in id][-2:])
    for made_on, id in [(first, ids[0]), (kept, ids[1])]:
        model, clashes = apply(model, file_of(made_on, rename(id, f"New {id}")), None)
        assert (names(model)[id], clashes) == (f"New {id}", [])
    assert log(model)[: len(log(kept))] == log(kept)


def test_an_older_file_whose_stamp_is_lost_is_known_by_its_names(tmp_path):
    between = edit.name_topics(edit.split(fitted(), "0.0", TEXTS), TEXTS)
    model = edit.split(between, "1.0", TEXTS)
    # Version 0.3 stored no earlier stamps.
    unwrap(model).topics.curation.earlier_stamps.clear()
    file = file_of(between, rename("0.3", "A"))
    assert names(apply(model, file)[0])["0.3"] == "A"
    with pytest.raises(ValueError, match="another model"):
        edit.apply(model, file | {"names": file["names"] | {"0": "Other"}})


def test_stamps_after_rearranging_are_worked_out_again(tmp_path):
    between = edit.move(fitted(), "0.0", "1")
    model = edit.drop(between, "2")
    unwrap(model).topics.curation.earlier_stamps.clear()
    hitopic.save(model, tmp_path / "model")
    file = file_of(between, rename("1.3", "A"), version=2)
    assert names(apply(hitopic.load(tmp_path / "model"), file)[0]) == {"1.3": "A"}


def test_a_tree_and_its_page_do_not_show_earlier_names(tmp_path):
    tree = hitopic.get_topic_tree(edit.rename(edit.rename(fitted(), {"0": "Zoe Ward"}), {"0": "A client"}))
    tree.to_html(tmp_path / "page.html")
    assert "Zoe" not in json.dumps(tree.to_dict()) + (tmp_path / "page.html").read_text(encoding="utf-8")
