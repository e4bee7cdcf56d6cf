"""The files, pickles and folders of format version 4 still open, and give the results that they gave."""

import importlib
import shutil

import pytest
from kept import Kept, assert_reads, stored_again
from saved.v1 import readings as v1
from saved.v4 import readings
from saved.v4.readings import FOLDER, MODELS
from sklearn.base import clone

import hitopic
from hitopic._clusters.rules import Rule
from hitopic._model.unwrap import unwrap
from hitopic._storage import schema

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
KEPT = Kept(FOLDER)


@pytest.mark.parametrize(("form", "again"), [("file", "pickle"), ("pickle", "file")])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave_also_when_stored_again(name, form, again, tmp_path):
    model = stored_again(KEPT.open_model(name, form), again, tmp_path)
    assert_reads(readings.read_model(name, model), KEPT.expected(name))


def test_the_kept_models_hold_every_rule():
    leaves = [unwrap(KEPT.open_model(name, "file")).topics.leaves for name in MODELS]
    rules = {kind for kind in schema._CLASSES.values() if issubclass(kind, Rule)}
    assert {type(rule) for own in leaves for rule in own.rules} == {
        kind for kind in rules if "_legacy" not in kind.__module__
    }
    for field in ("copies", "codes", "pins", "anchored"):
        assert any(getattr(own, field) for own in leaves)


def test_stored_edits_still_find_their_passages():
    texts = readings.reviews()["train"]["text"] + readings.reviews()["later"]["text"]
    edited = KEPT.open_model("passages-edited", "file")
    replayed = hitopic.edit.apply(KEPT.open_model("passages", "file"), edited.edits_, X=texts)
    assert [edit["added"] for edit in replayed.edits_] == [edit["added"] for edit in edited.edits_]


def test_a_tree_keeps_every_field():
    for tree in (hitopic.TopicTree.from_json(FOLDER / "tree-passages.json"), KEPT.unpickle("tree-passages")):
        assert_reads(
            readings.read_tree(tree) | v1.read_documents(tree), KEPT.expected("tree-passages"), (0, 0)
        )


@pytest.mark.parametrize("name", ["folder", "folder-codes"])
def test_the_command_updates_a_kept_folder(name, tmp_path):
    folder = shutil.copytree(FOLDER / name, tmp_path / name)
    reading = readings.read_update(folder, "--edits", FOLDER / f"{name}-edits.json")
    assert_reads(reading, KEPT.expected(f"{name}-edited"))
    assert {"Café & 茶", "Stuck"} <= {str(value) for key, value in reading.items() if key.startswith("names")}
    more = readings.write_table(tmp_path / "more.csv", "later")
    assert_reads(readings.read_update(folder, more), KEPT.expected(f"{name}-updated"))


def test_unfitted_estimators_and_public_names_open():
    estimators = [repr(clone(each)) for each in KEPT.unpickle("unfitted")]
    assert estimators == ["ByPassage(split='sentences')", "APHTM(learn_from='words')"]
    for module, name, value in KEPT.unpickle("public"):
        assert value is getattr(importlib.import_module(module), name)
