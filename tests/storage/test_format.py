"""The schema of a stored model, and the path from older versions."""

import pickle
import pickletools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from planted import planted

import hitopic
from hitopic import APHTM, NeuralNCPD, Topic, TopicTree
from hitopic._legacy import steps
from hitopic._storage import archive, migrations

DATA = planted()
KIND = "hitopic model"
OLD = Path(__file__).parents[1] / "saved"


@pytest.fixture(scope="module", params=[APHTM, NeuralNCPD])
def model(request):
    return request.param((2, 4), max_iter=2, random_state=0).fit(DATA.X, feature_names=DATA.words)


def stored(model, path):
    hitopic.save(model, path)
    return archive.read(path, KIND)[1]


def dicts_of(description):
    """Yield the dicts whose keys are all required."""
    state = description["state"]["_state"]
    yield from (description["parameters"], description["state"], state)
    yield from (state["hierarchy"], state["ranking"])


def test_a_file_that_lacks_any_field_is_refused_by_name(model, tmp_path):
    description = stored(model, path := tmp_path / "model")
    for holder in dicts_of(description):
        for name in list(holder):
            value = holder.pop(name)
            archive.write(path, KIND, description)
            with pytest.raises(ValueError, match=f"not a readable.*missing.*{name}|'{name}' is missing"):
                hitopic.load(path)
            holder[name] = value


def test_a_version_1_file_that_lacks_a_field_is_refused_by_name(tmp_path, monkeypatch):
    _, description = archive.read(OLD / "v1-aphtm.npz", KIND)
    del description["state"]["_state"]["cohesion"]
    monkeypatch.setattr(archive, "VERSION", 1)
    archive.write(tmp_path / "model", KIND, description)
    with pytest.raises(ValueError, match="'cohesion' is missing"):
        hitopic.load(tmp_path / "model")


def test_a_field_of_the_wrong_type_or_size_is_refused(model, tmp_path):
    description = stored(model, path := tmp_path / "model")
    sizes = description["state"]["_state"]["hierarchy"]["sizes"]
    for wrong in ("large", np.ones(3)):
        sizes[0] = wrong
        archive.write(path, KIND, description)
        with pytest.raises(ValueError, match=r"state\.hierarchy"):
            hitopic.load(path)


def test_a_model_ranks_its_words_by_its_own_settings(model, tmp_path):
    description = stored(model, path := tmp_path / "model")
    description["state"]["_state"]["ranking"]["breadth"] = (-5.0, -5.0)
    archive.write(path, KIND, description)
    assert hitopic.load(path).get_topic_tree(words="distinct") != model.get_topic_tree(words="distinct")


def test_files_and_pickles_take_the_same_steps_to_a_later_version(model, tmp_path, monkeypatch):
    hitopic.save(model, tmp_path / "model")
    pickled = pickle.dumps(model)
    step = (type(model).__name__, migrations.VERSION)
    monkeypatch.setitem(steps.STEPS, step, lambda old: {**old, "verbose": 7})
    monkeypatch.setattr(migrations, "VERSION", migrations.VERSION + 1)
    assert hitopic.load(tmp_path / "model").verbose == pickle.loads(pickled).verbose == 7


def test_a_newer_pickle_is_refused(model, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(migrations, "VERSION", migrations.VERSION + 1)
        pickled = pickle.dumps(model)
    with pytest.raises(ValueError, match="upgrade hitopic"):
        pickle.loads(pickled)


def test_a_name_that_equals_the_first_words_stays_a_name(model):
    tree = model.get_topic_tree()
    named = tree.relabel({"0": tree["0"].label})
    for copy in (
        named,
        named.cut(0),
        TopicTree.from_json(named.to_json()),
        pickle.loads(pickle.dumps(named)),
    ):
        assert (copy["0"].name, copy["1"].name) == (tree["0"].label, None)
    assert named.relabel({"0": ""}) == tree


def test_a_label_given_to_a_topic_is_its_name():
    topic = Topic("0", "Pets", 0, 0, ("cat", "dog"), (0.5, 0.5), 1.0)
    assert [each.name for each in (topic, replace(topic, label="Zoo"), replace(topic, label=""))] == [
        "Pets",
        "Zoo",
        None,
    ]


def test_a_pickle_names_no_private_module(model):
    texts = [text for _, text, _ in pickletools.genops(pickle.dumps(model)) if isinstance(text, str)]
    assert {text for text in texts if text.startswith("hitopic")} == {"hitopic"}
