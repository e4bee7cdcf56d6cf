"""The files and pickles of format version 2 still open, and give the results that they gave."""

import numpy as np
import pytest
from kept import Kept, assert_reads, stored_again
from saved.v1 import readings as v1
from saved.v2 import readings
from saved.v2.readings import FOLDER, MODELS
from sklearn.base import clone

import hitopic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
KEPT = Kept(FOLDER)


@pytest.mark.parametrize(("form", "again"), [("file", "pickle"), ("pickle", "file")])
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave_also_when_stored_again(name, form, again, tmp_path):
    model = stored_again(KEPT.open_model(name, form), again, tmp_path)
    assert_reads(readings.read_model(name, model), KEPT.expected(name), model=name)


@pytest.mark.parametrize("name", [name for name in MODELS if name.startswith("aphtm")])
def test_a_model_goes_on_learning_and_can_be_edited(name):
    model = KEPT.open_model(name, "file")
    estimator, batch = v1.split(model, readings.data(name, "later"))
    before = estimator.score(batch)
    assert estimator.partial_fit(batch).n_iter_ == KEPT.expected(name)["n_iter_"] + 1
    assert estimator.score(batch) != before
    ids = list(KEPT.expected(name)["get_feature_names_out"])
    assert list(hitopic.edit.drop(model, ids[:1]).get_feature_names_out()) == ids[1:]


@pytest.mark.parametrize("name", MODELS)
def test_shares_count_the_paths_or_keep_the_weights_of_slices(name):
    model, X, wanted = KEPT.open_model(name, "file"), readings.data(name, "test"), KEPT.expected(name)
    leaves = hitopic.predict_path(model, X)[:, -1]
    groups = np.arange(len(leaves)) % 2
    table = hitopic.topic_shares(model, X, groups, level=-1, n_resamples=2)
    if isinstance(X, hitopic.LabeledTensor):
        np.testing.assert_allclose(table["share"], wanted["shares"], atol=1e-6)
    else:
        counted = [
            np.mean(leaves[(groups == g) & (leaves != "")] == t) for g, t in table[["group", "topic"]].values
        ]
        np.testing.assert_allclose(table["share"], counted)


def test_a_tensor_keeps_its_documents():
    reading = readings.read_tensor(KEPT.unpickle("tensor"), KEPT.open_model("ncpd-documents", "file"))
    assert_reads(reading, KEPT.expected("tensor"))


@pytest.mark.parametrize(("name", "model"), [("tree-aphtm", "aphtm-grown"), ("tree-ncpd", "ncpd-poisson")])
def test_a_tree_keeps_every_field_and_knows_its_model(name, model):
    for tree in (hitopic.TopicTree.from_json(FOLDER / f"{name}.json"), KEPT.unpickle(name)):
        assert_reads(readings.read_tree(tree), KEPT.expected(name), (0, 0))
        table = hitopic.document_table(
            KEPT.open_model(model, "file"), readings.data(model, "test"), tree=tree
        )
        assert set(table["label_0"].dropna()) <= {topic.label for topic in tree}


def test_a_file_of_edits_is_replayed_on_its_own_model_only():
    edited = hitopic.edit.apply(KEPT.open_model("ncpd-documents", "file"), FOLDER / "edits.json")
    assert (edited.n_topics_, edited.get_topic_tree()["0"].name) == ((2, 3, 8), "Café & 茶")
    with pytest.raises(ValueError, match="another model"):
        hitopic.edit.apply(KEPT.open_model("ncpd-poisson", "file"), FOLDER / "edits.json")


def test_unfitted_estimators_open():
    assert [repr(clone(estimator)) for estimator in KEPT.unpickle("unfitted")] == [
        "APHTM(n_topics='auto')",
        "NeuralNCPD(learn_from='documents', loss='poisson')",
    ]
