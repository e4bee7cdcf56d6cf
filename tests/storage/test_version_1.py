"""The files and pickles that hitopic 0.1.0 wrote still open, and give the results that they gave."""

import json
import pickle
import shutil

import numpy as np
import pytest
from kept import Kept, assert_reads, stored_again
from saved.v1 import readings
from saved.v1.readings import FOLDER, MODELS, data
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import hitopic

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

APHTM_MODELS = [name for name in MODELS if name.startswith("aphtm")]
both_forms = pytest.mark.parametrize("form", ["file", "pickle"])
# An update trains in float32, and Adam magnifies the rounding of a gradient near zero.
UPDATE_TOLERANCE = (1e-3, 1e-5)
KEPT = Kept(FOLDER)
unpickle, open_model, expected = KEPT.unpickle, KEPT.open_model, KEPT.expected


@both_forms
@pytest.mark.parametrize("name", MODELS)
def test_a_model_gives_what_it_gave(name, form):
    assert_reads(readings.read_model(open_model(name, form), data(name, "test")), expected(name))


@both_forms
@pytest.mark.parametrize("again", ["file", "pickle"])
@pytest.mark.parametrize("name", MODELS)
def test_storing_a_model_again_changes_nothing(name, form, again, tmp_path):
    model = stored_again(open_model(name, form), again, tmp_path)
    assert_reads(readings.read_model(model, data(name, "test")), expected(name))


@both_forms
@pytest.mark.parametrize("name", MODELS)
def test_a_clone_has_the_parameters_and_fits(name, form):
    model, X = open_model(name, form), data(name, "test")
    copy, wanted = clone(model), expected(name)
    estimator = copy[-1] if MODELS[name] == "texts" else copy
    described = {key: wanted[key] for key in wanted if key.startswith(("class", "repr", "parameters/"))}
    assert_reads(readings.read_parameters(estimator), described)
    assert repr(copy) == repr(model)
    with pytest.raises(NotFittedError):
        hitopic.get_topic_tree(copy)
    estimator.set_params(max_iter=2)
    output = copy.fit(data(name, "train")).transform(X)
    assert type(output).__name__ == wanted["output"][0]
    assert output.shape == wanted["transform"].shape
    assert np.asarray(output).std(axis=0).max() > 0


@both_forms
@pytest.mark.parametrize("name", APHTM_MODELS)
def test_an_update_learns_and_keeps_the_tree(name, form):
    model, batch, wanted = open_model(name, form), data(name, "later"), expected(name)
    before = model.score(batch)
    estimator, _ = readings.split(readings.update(model, name), batch)
    assert model.score(batch) > before
    assert estimator.n_iter_ == wanted["n_iter_"] + 1
    places = [(topic.id, topic.index) for topic in hitopic.get_topic_tree(model)]
    assert places == list(zip(wanted["tree/id"], wanted["tree/index"], strict=True))


@both_forms
@pytest.mark.parametrize("again", [None, "file", "pickle"])
@pytest.mark.parametrize("name", APHTM_MODELS)
def test_an_update_gives_what_it_gave(name, form, again, tmp_path):
    if not np.allclose(readings.read_draws(), expected("draws")["draws"], atol=1e-5):
        pytest.skip("torch or NumPy draws other random numbers here than where the results were kept")
    model = open_model(name, form)
    if again:
        model = stored_again(model, again, tmp_path)
    reading = readings.read_update(readings.update(model, name), data(name, "test"))
    assert_reads(reading, expected(f"{name}-update"), UPDATE_TOLERANCE)


@pytest.mark.parametrize("name", ["aphtm-default", "aphtm-changed", "ncpd-default", "ncpd-changed"])
def test_an_unfitted_estimator_keeps_its_parameters(name):
    estimator = unpickle("unfitted")[name]
    for each in (estimator, clone(estimator), pickle.loads(pickle.dumps(estimator))):
        assert_reads(readings.read_parameters(each), expected(f"unfitted-{name}"))
    with pytest.raises(NotFittedError):
        estimator.get_topic_tree()
    estimator.set_params(n_topics=(2, 4), max_iter=2).fit(readings.counts("train"))
    assert [len(level) for level in estimator.get_topic_tree().levels] == [2, 4]


def test_a_search_gives_what_it_gave_and_runs_again(tmp_path):
    search, X = unpickle("search"), readings.texts("test")
    assert search.scoring is hitopic.metrics.coherence_scorer
    for each in (search, stored_again(search, "pickle", tmp_path)):
        assert_reads(readings.read_search(each, X), expected("search"))
    best = stored_again(search.best_estimator_, "file", tmp_path)
    assert hitopic.get_topic_tree(best) == hitopic.get_topic_tree(search)
    assert np.isfinite(clone(search).fit(readings.texts("train")).cv_results_["mean_test_score"]).all()


@pytest.mark.parametrize(("name", "weighting"), [("tensor-counts", None), ("tensor-tfidf", "tfidf")])
def test_a_tensor_keeps_its_entries_labels_and_weighting(name, weighting):
    tensor, rebuilt = unpickle(name), readings.pooled("update", weighting=weighting)
    for each in (tensor, pickle.loads(pickle.dumps(tensor))):
        assert_reads(readings.read_tensor(each), expected(name))
        np.testing.assert_allclose(each.to_coo().toarray(), rebuilt.to_coo().toarray(), rtol=1e-12)
    model = hitopic.NeuralNCPD((2, 4), n_init=1, max_iter=2, random_state=0).fit(tensor)
    np.testing.assert_allclose(model.transform(tensor), model.transform(rebuilt), atol=1e-8)


@pytest.mark.parametrize("form", ["json", "pickle"])
@pytest.mark.parametrize("name", ["tree-aphtm", "tree-ncpd"])
def test_a_tree_keeps_every_field(name, form, tmp_path):
    from_json = hitopic.TopicTree.from_json(FOLDER / f"{name}.json")
    tree = from_json if form == "json" else unpickle(name)
    for each in (tree, pickle.loads(pickle.dumps(tree)), hitopic.TopicTree.from_json(tree.to_json())):
        reading = readings.read_topics(each) | readings.read_documents(each) | {"text": np.array(str(each))}
        assert_reads(reading, expected(name), (0, 0))
        assert each == from_json
    assert tree.search("café")[0].id == "1.0"
    assert tree.relabel({"1.0": ""})["1.0"].label == ", ".join(tree["1.0"].words[:3])
    assert tree.subtree("1").cut(1).to_frame().loc["1.0", "label"] == "Café & 茶"
    tree.to_html(tmp_path / "tree.html")
    assert tree["0"].words[0].encode() in (tmp_path / "tree.html").read_bytes()


@pytest.mark.parametrize("name", ["tree-aphtm", "tree-ncpd"])
def test_json_still_has_every_released_field(name):
    old = json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))["topics"]
    for before, now in zip(old, unpickle(name).to_dict()["topics"], strict=True):
        assert_holds(now, before)


def assert_holds(new, old):
    """Check that JSON data hold all that they held; objects may have gained fields."""
    if isinstance(old, dict):
        for key in old:
            assert_holds(new[key], old[key])
    elif isinstance(old, list):
        for pair in zip(new, old, strict=True):
            assert_holds(*pair)
    else:
        assert new == old


def test_a_topic_keeps_its_fields_and_its_family():
    linked, twin = unpickle("topic-linked"), hitopic.TopicTree.from_json(FOLDER / "tree-ncpd.json")["1.0"]
    assert (linked, linked.parent, linked.children) == (twin, twin.parent, twin.children)
    assert (repr(linked), hash(linked), linked.label) == (repr(twin), hash(twin), "Café & 茶")

    lone = unpickle("topic-lone")
    assert lone == hitopic.Topic("0", "", 0, 0, ("a", "b", "c", "d"), (0.4, 0.3, 0.2, 0.1), 1.0)
    assert (lone.label, lone.parent, lone.children) == ("a, b, c", None, ())
    assert str(hitopic.TopicTree([lone])) == "0 (100.0%) a, b, c, d"


def test_matches_and_questions_keep_their_types_and_fields():
    kept, tree = unpickle("comparisons"), unpickle("tree-aphtm")
    fields = {
        "matches": {id: match._asdict() for id, match in kept["matches"].items()},
        "questions": [question._asdict() for question in kept["questions"]],
    }
    assert_holds(fields, json.loads((FOLDER / "expected" / "comparisons.json").read_bytes()))
    assert type(kept["matches"]["0"]) is type(hitopic.metrics.match_topics(tree, tree)["0"])
    assert type(kept["questions"][0]) is type(hitopic.metrics.word_intrusion(tree)[0])


def test_a_checkpoint_resumes_or_is_refused_for_its_version(tmp_path):
    path = shutil.copyfile(FOLDER / "checkpoint.npz", tmp_path / "fit.npz")
    model, refusal = hitopic.APHTM(**readings.CHECKPOINT_PARAMETERS, checkpoint=path), None
    try:
        model.fit(readings.counts("train"))
    except ValueError as error:
        refusal = str(error)
    if refusal is None:
        losses = expected("checkpoint")["losses"].tolist()
        assert model.loss_curve_[: len(losses)] == losses
        assert len(model.loss_curve_) == 2 * len(losses)
        assert not path.exists()
    else:
        assert path.name in refusal
        assert "version" in refusal.replace(str(path), "")
        assert path.read_bytes() == (FOLDER / "checkpoint.npz").read_bytes()
