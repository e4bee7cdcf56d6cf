"""The files, pickles and folders of format version 3 still open, and give the results that they gave."""

import importlib
import shutil

import numpy as np
import pytest
from kept import Kept, assert_reads, stored_again
from saved.v1 import readings as v1
from saved.v2.readings import FOOTER, NEW_THEME
from saved.v3 import readings
from saved.v3.readings import EXAMPLES, FOLDER, MODELS, STOCK_ANSWER
from sklearn.base import clone

import hitopic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
KEPT = Kept(FOLDER)


@pytest.mark.parametrize(("form", "again"), [("file", "pickle"), ("pickle", "file")])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave_also_when_stored_again(name, form, again, tmp_path):
    model = stored_again(KEPT.open_model(name, form), again, tmp_path)
    assert_reads(readings.read_model(name, model), KEPT.expected(name))


def test_the_kept_models_hold_every_kind_of_edit_that_is_new():
    edits = KEPT.open_model("aphtm-text-edited", "file")[-1].edits_
    assert {edit["action"] for edit in edits} == {"split", "grow", "group", "refile", "add", "rename"}
    names = {topic.name for topic in KEPT.open_model("aphtm-labels", "file").get_topic_tree()}
    assert names >= {"Water", "Money", "Sea", "Río", "Tax"}


def test_stored_edits_still_find_their_documents():
    texts = [f"{text} {FOOTER}" if row % 3 == 2 else text for row, text in enumerate(v1.texts("train"))]
    texts += [STOCK_ANSWER] * 80 + NEW_THEME + v1.texts("update") + EXAMPLES
    edited = KEPT.open_model("aphtm-text-edited", "file")
    replayed = hitopic.edit.apply(KEPT.open_model("aphtm-text", "file"), edited[-1].edits_[:2], X=texts)
    assert [edit["added"] for edit in replayed[-1].edits_] == [
        edit["added"] for edit in edited[-1].edits_[:2]
    ]


def test_a_model_with_edits_goes_on_learning_and_keeps_its_examples():
    model, examples = KEPT.open_model("aphtm-text-edited", "file"), [*v1.texts("train")[:2], *EXAMPLES]
    before, batch = hitopic.predict_path(model, examples), model[0].transform(v1.texts("later"))
    assert model[-1].partial_fit(batch).n_iter_ == KEPT.expected("aphtm-text-edited")["n_iter_"] + 1
    np.testing.assert_array_equal(hitopic.predict_path(model, examples), before)


@pytest.mark.parametrize("name", ["tree-aphtm", "tree-ncpd"])
def test_a_tree_keeps_every_field(name):
    for tree in (hitopic.TopicTree.from_json(FOLDER / f"{name}.json"), KEPT.unpickle(name)):
        assert_reads(readings.read_tree(tree) | v1.read_documents(tree), KEPT.expected(name), (0, 0))


def test_the_command_updates_a_kept_folder(tmp_path):
    folder = shutil.copytree(FOLDER / "folder", tmp_path / "folder")
    reading = readings.read_update(folder, "--edits", FOLDER / "edits.json")
    assert_reads(reading, KEPT.expected("folder-edited"))
    assert {"Café & 茶", "Grouped"} <= {
        str(value) for key, value in reading.items() if key.startswith("names")
    }
    more = readings.write_table(tmp_path / "more.csv", "update")
    assert_reads(readings.read_update(folder, more, "--replace"), KEPT.expected("folder-updated"))


def test_unfitted_estimators_and_public_names_open():
    estimators = KEPT.unpickle("unfitted")
    assert [repr(clone(each)) for each in estimators] == ["NeuralNCPD(n_topics='auto')", "TextVectorizer()"]
    for module, name, value in KEPT.unpickle("public"):
        assert value is getattr(importlib.import_module(module), name)


def test_a_vectorizer_of_format_3_reads_as_it_did(tmp_path):
    text, old = (
        "м'ясо terms&regulations O'Brien İNANILMAZ",
        ["ясо", "terms", "ulations", "brien", "inanilmaz"],
    )
    for form, again in (("file", "pickle"), ("pickle", "file")):
        vectorizer = stored_again(KEPT.open_model("aphtm-text", form), again, tmp_path)[0]
        assert vectorizer.build_analyzer()(text) == old
        assert vectorizer.build_analyzer()("99") == ["99"]
        assert "м'ясо" in vectorizer.fit([text]).vocabulary_
