import copy
import datetime
import io
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from full_disk import disk_full_after
from hypothesis import given
from hypothesis import strategies as st
from sample_models import ESTIMATORS, fitted
from sample_trees import MARKUP, SCRIPTS, even_tree, news_tree, tensor_model, topic, tree_of

import hitopic
from hitopic.tree import Document, Topic, TopicTree
from hitopic.tree._topic import set_origin


@pytest.fixture
def tree():
    return news_tree()


def ids(topics):
    return [topic.id for topic in topics]


def test_iteration_is_depth_first_and_levels_are_in_column_order(tree):
    assert ids(tree) == ["0", "0.0", "0.1", "1", "1.0", "1.1"]
    assert ids(tree.levels[1]) == ["1.0", "0.0", "0.1", "1.1"]
    assert ids(tree["0"].children) == ["0.0", "0.1"]
    assert tree["1.1"].parent is tree["1"]
    assert tree["1"].parent is None


def test_ids_are_ordered_as_numbers():
    assert ids(even_tree(12))[-3:] == ["9", "10", "11"]


def test_printing_draws_the_branches(tree):
    assert str(tree.subtree("1").relabel({"1.0": "Debt"})).splitlines() == [
        "1 (25.0%) money, market, taxes, bank",
        "├─ 1.0 (15.0%) Debt: budget, deficit, tax",
        "└─ 1.1 (10.0%) tax, stock, Börse",
    ]


def test_control_characters_cannot_break_the_drawing():
    drawing = str(tree_of(("a\nb", "\x1b[2J", "c\u2028d", "\ud83d")))
    assert len(drawing.splitlines()) == 2
    assert b"\x1b" not in drawing.encode()


def test_a_chain_of_single_children_is_drawn_once():
    sizes = {"0": 0.6, "0.0": 0.6, "0.0.0": 0.4, "0.0.1": 0.2, "1": 0.4, "1.0": 0.4, "1.0.0": 0.4}
    tree = TopicTree(
        Topic(id, "", id.count("."), at, ("word",), (1.0,), size)
        for at, (id, size) in enumerate(sizes.items())
    )
    names = dict.fromkeys(["0", "0.0"], "Pets") | dict.fromkeys(["1", "1.0", "1.0.0"], "Tax")
    assert str(tree.relabel(names)).splitlines() == [
        "0 > 0.0 (60.0%) Pets: word",
        "├─ 0.0.0 (40.0%) word",
        "└─ 0.0.1 (20.0%) word",
        "1 > 1.0 > 1.0.0 (40.0%) Tax: word",
    ]
    assert str(tree.subtree("1").relabel({"1": "Money", "1.0": "Money", "1.0.0": "Tax"})).splitlines() == [
        "1 > 1.0 (40.0%) Money: word",
        "└─ 1.0.0 (40.0%) Tax: word",
    ]


@pytest.mark.parametrize(
    ("topics", "message"),
    [
        ([], "at least one"),
        ([topic("0", 0, 1, "a"), topic("0", 1, 1, "b")], "same id"),
        ([topic("0", 0, 1, "a"), topic("1.0", 0, 1, "b")], "'1.0' has no parent"),
        ([topic("sport", 0, 1, "a")], "id must be .* got 'sport'"),
        ([Topic("0.1", "", 0, 0, ("a",), (1.0,), 1.0)], "cannot be at level 0"),
    ],
)
def test_topics_that_form_no_tree_are_refused(topics, message):
    with pytest.raises(ValueError, match=message):
        TopicTree(topics)


@pytest.mark.parametrize(
    "use", [lambda t: t[0], lambda t: t["7"], lambda t: t.subtree("7"), lambda t: t.relabel({"7": "x"})]
)
def test_an_unknown_id_shows_what_ids_look_like(tree, use):
    with pytest.raises(KeyError, match=r"Ids are strings such as '1\.0'"):
        use(tree)


def test_a_subtree_keeps_ids_levels_and_columns_and_leaves_the_tree_whole():
    tree = even_tree(12, 2, 2)
    branch = tree.subtree("1")
    assert ids(branch) == ["1", "1.0", "1.0.0", "1.0.1", "1.1", "1.1.0", "1.1.1"]
    twig = branch.subtree("1.1")
    assert (twig["1.1"].level, twig["1.1"].index, twig["1.1"].parent) == (1, 3, None)
    assert tree["1.1"].parent is tree["1"]
    assert ids(twig.cut(0)) == ["1.1"]
    assert TopicTree.from_json(twig.to_json()) == twig


def test_a_cut_drops_the_finer_levels(tree):
    assert ids(tree.cut(0)) == ids(tree.cut(-2)) == ["0", "1"]
    assert tree.cut(0)["0"].children == ()
    assert len(tree["0"].children) == 2
    assert tree.cut(-1) == tree
    with pytest.raises(ValueError, match="level must be a whole number from -2 to 1"):
        tree.cut(2)


def test_relabel_returns_a_new_tree_and_can_be_undone(tree):
    named = tree.relabel({"0": "Sport"})
    assert named["0.1"].parent.label == "Sport"
    assert tree["0"].label == "game, team, season"
    assert named != tree
    assert named.relabel({"0": ""}) == tree
    assert tree.relabel(pd.Series({"0": "Sport"})) == named


@pytest.mark.parametrize(("labels", "message"), [(["Sport"], "must map ids"), ({"0": np.nan}, "topic '0'")])
def test_relabel_refuses_what_is_no_label(tree, labels, message):
    with pytest.raises(TypeError, match=message):
        tree.relabel(labels)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("tax", ["1.1", "1.0", "1"]),
        ("tax budget", ["1.0", "1.1", "1"]),
        ("ice,team", ["0.0", "0"]),
        ("bat bat goal", ["0.0", "0.1"]),
        ("BO\u0308RSE", ["1.1"]),
        ("referee", ["0"]),
        ('"tax"', ["1.1", "1.0", "1"]),
        ("#puck. -inning", ["0.0", "0.1"]),
        ("“ice-team”", ["0.0", "0"]),
        ("2004", ["1.1"]),
        (".*", []),
        (" , ", []),
    ],
)
def test_search_ranks_more_terms_then_whole_words_then_early_words(tree, query, expected):
    assert ids(tree.search(query)) == expected


def test_search_puts_a_given_label_before_a_keyword(tree):
    assert ids(tree.relabel({"1.1": "Team finances"}).search("team")) == ["1.1", "0", "0.0"]


def test_search_takes_a_string(tree):
    with pytest.raises(TypeError, match="query must be a string"):
        tree.search(["tax"])


def test_the_table_has_a_row_a_topic(tree):
    frame = tree.to_frame()
    assert list(frame.index) == ids(tree)
    assert frame.loc["1.0"].to_dict() == {
        "label": "budget, deficit, tax",
        "level": 1,
        "index": 0,
        "parent": "1",
        "size": 0.15,
        "words": ["budget", "deficit", "tax"],
        "weights": [0.4, 0.2, 0.1],
        "anchors": [],
    }
    assert list(frame.index[frame["parent"].isna()]) == ["0", "1"]


def test_the_table_says_how_to_get_pandas(tree, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        tree.to_frame()


@pytest.mark.parametrize(
    "clone",
    [lambda t: TopicTree.from_json(t.to_json()), lambda t: pickle.loads(pickle.dumps(t)), copy.deepcopy],
)
def test_a_copy_is_equal_and_linked(tree, clone):
    other = clone(tree)
    assert other == tree
    assert other["0.1"].parent is other["0"]
    assert list(other["0"].profiles["year"]) == [2001, 2002, 2003, 2004]


@pytest.mark.parametrize("texts", [MARKUP, SCRIPTS])
def test_text_stays_intact_in_print_search_table_and_file(texts, tmp_path):
    tree = tree_of(texts)
    tree.to_json(tmp_path / "tree.json")
    assert (
        TopicTree.from_json(tmp_path / "tree.json")
        == TopicTree.from_json(str(tmp_path / "tree.json"))
        == tree
    )
    assert texts[0] in (tmp_path / "tree.json").read_text(encoding="utf-8")
    assert tree.to_frame().loc["0", "words"] == list(texts)
    for text in texts:
        assert text in str(tree)
        assert ids(tree.search(text))


@given(st.lists(st.text(min_size=1), min_size=2, max_size=4))
def test_any_text_survives_json(texts):
    tree = tree_of(tuple(texts))
    assert TopicTree.from_json(tree.to_json()) == tree


def test_half_an_emoji_and_a_byte_order_mark_survive_a_file(tmp_path):
    tree, path = tree_of(("cut \ud83d", "b")), tmp_path / "tree.json"
    tree.to_json(path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes())
    assert TopicTree.from_json(path) == TopicTree.from_json(path.read_text(encoding="utf-8")) == tree


def test_numpy_numbers_and_dates_become_json():
    labels = [np.int64(7), np.float32(0.5), pd.Period("2016-02"), datetime.date(2016, 2, 1), np.str_("a")]
    fields = {
        "documents": (Document(np.int64(3), np.float32(0.5)),),
        "profiles": {"time": dict.fromkeys(labels, np.float32(0.25))},
    }
    record = json.loads(TopicTree([topic("0", np.int64(0), np.float32(1), "a", **fields)]).to_json())
    assert record["topics"][0]["profiles"]["time"]["labels"] == [7, 0.5, "2016-02", "2016-02-01", "a"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 4', '"version": 5', "upgrade hitopic"),
        ('"words"', '"terms"', "'words' is missing"),
        ('"size": 0.75', '"size": NaN', "topic '0', the field 'size'.*nan"),
        ('"id": "0.1"', '"id": 0.1', "id must be a string"),
        ('"id": "0.1"', '"id": "4.1"', "topic '4.1', the field 'parent'"),
        ('"topics": [', '"topics": ', "JSON is broken"),
    ],
)
def test_damaged_json_names_the_cause(tree, old, new, message):
    with pytest.raises(ValueError, match=f"not a readable topic tree.*{message}"):
        TopicTree.from_json(tree.to_json().replace(old, new))


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.cut(0),
        lambda t: t.subtree("0"),
        lambda t: t.relabel({"0": "Sport"}),
        lambda t: TopicTree(t),
        lambda t: TopicTree.from_json(t.cut(0).to_json()),
        lambda t: pickle.loads(pickle.dumps(t)),
        copy.deepcopy,
    ],
)
def test_a_topic_remembers_its_model_and_its_next_child(tree, change):
    stamped = TopicTree(set_origin(copy.copy(each), "abc", 5) for each in tree)
    assert stamped == tree
    assert (change(stamped)["0"]._stamp, change(stamped)["0"]._next_child) == ("abc", 5)
    assert (change(tree)["0"]._stamp, change(tree)["0"]._next_child) == (None, 2)


def test_the_start_of_a_word_beats_its_middle():
    tree = TopicTree(
        [topic("0", 0, 0.4, "upward"), topic("1", 1, 0.3, "a wartime"), topic("2", 2, 0.3, "b c war")]
    )
    assert ids(tree.search("war")) == ["2", "1", "0"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_word_that_is_no_keyword_finds_the_leaf_of_its_documents(name):
    tree = hitopic.get_topic_tree(fitted(name), n_words=1)
    shown = {word for each in tree for word in (*each.words, *each.anchors)}
    hidden = sorted({"goal", "puck", "skate", "pitch", "inning", "glove", "budget", "debt", "café"} - shown)
    copies = [tree.relabel({"0": "A"}), TopicTree.from_json(tree.to_json()), pickle.loads(pickle.dumps(tree))]
    assert len(hidden) >= 3
    for word, (root, leaf) in zip(
        hidden, hitopic.predict_path(fitted(name), [f"{w} " * 20 for w in hidden]), strict=True
    ):
        assert [each.search(word)[0].id for each in (tree, *copies, tree.subtree(root))] == [leaf] * 5
        assert tree.cut(0).search(word)[0].id == root
    assert tree.search("zebra") == []


@pytest.mark.parametrize("name", ESTIMATORS)
def test_a_word_that_no_training_document_held_finds_nothing(name):
    counts = np.tile([[3, 2, 0, 0, 0], [0, 0, 0, 2, 3]], (10, 1))
    model = getattr(hitopic, name)(2, random_state=0).fit(counts)
    tree = model.get_topic_tree(["cat", "dog", "zebra", "tax", "debt"], n_words=1)
    assert [len(tree.search(word)) for word in ("dog", "zebra", "tax")] == [1, 0, 1]


def test_a_label_of_a_mode_finds_the_leaf_of_its_theme():
    tree = tensor_model()[0].get_topic_tree()
    for query, theme in [("ada", 0), ("Di Ng", 3), ("2016-02", 2), ('"2015-02"', 0)]:
        (leaf,) = [each for each in tree.levels[-1] if f"t{theme}w0" in each.words]
        assert tree.search(query)[0] == leaf
    assert len(tree.search("2016-02")) == 1


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Börse, \\u7ecf"), ("ascii", "B\\xf6rse, \\u7ecf")]
)
def test_a_tree_prints_to_a_stream_of_any_encoding(encoding, word, monkeypatch):
    tree = TopicTree([topic("0", 0, 1, "a"), topic("0.0", 0, 0.5, "b"), topic("0.1", 1, 0.5, "Börse 经")])
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), encoding))
    print(tree, tree["0.1"], sep="\n", flush=True)
    assert stream.buffer.getvalue().decode(encoding).splitlines() == [
        "0 (100.0%) a",
        "|- 0.0 (50.0%) b",
        f"`- 0.1 (50.0%) {word}",
        f"0.1 (50.0%) {word}",
    ]


@pytest.mark.parametrize("method", ["to_json", "to_html"])
def test_a_full_disk_leaves_the_old_file(tree, method, tmp_path):
    (path := tmp_path / "tree").write_text("old")
    with disk_full_after(100), pytest.raises(OSError, match="too large") as caught:
        getattr(tree, method)(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    assert caught.value.filename == str(path)


def edited(tree, id, version=None, **fields):
    """Read the tree's JSON after someone changed these fields of one topic."""
    data = json.loads(tree.to_json())
    next(record for record in data["topics"] if record["id"] == id).update(fields)
    if version == 1:
        newer = ("name", "stamp", "next_child", "checksums")
        data = {
            "version": 1,
            "topics": [{k: v for k, v in r.items() if k not in newer} for r in data["topics"]],
        }
    return TopicTree.from_json(json.dumps(data))


@pytest.mark.parametrize(
    ("before", "fields", "name"),
    [
        ("", {"label": "Cash"}, "Cash"),
        ("", {"name": "Cash"}, "Cash"),
        ("", {"label": None}, None),
        ("", {"label": 2024}, "2024"),
        ("", {"label": None, "version": 1}, None),
        ("", {"label": "Cash", "version": 1}, "Cash"),
        ("", {"name": "Cash", "checksums": None}, "Cash"),
        ("", {"label": "Cash", "checksums": None}, "Cash"),
        ("", {"name": "money, market, taxes"}, "money, market, taxes"),
        ("Debt", {"label": "Cash"}, "Cash"),
        ("Debt", {"name": "Cash"}, "Cash"),
        ("Debt", {"label": "Cash", "name": "Cash"}, "Cash"),
        ("Debt", {"label": None}, None),
        ("Debt", {"label": ""}, None),
        ("Debt", {"label": "money, market, taxes"}, None),
        ("Debt", {"name": None}, None),
        ("Debt", {"name": ""}, None),
        ("Debt", {"label": "money, market, taxes", "name": None}, None),
    ],
)
def test_an_edit_of_the_label_or_of_the_name_is_honoured(tree, before, fields, name):
    after = edited(tree.relabel({"1": before}), "1", **fields)["1"]
    assert (after.name, after.label) == (name, name or "money, market, taxes")


def test_a_word_deleted_with_its_weight_leaves_the_label(tree):
    after = edited(tree, "1", words=["market", "taxes", "bank"], weights=[0.2, 0.1, 0.05])["1"]
    assert (after.name, after.label) == (None, "market, taxes, bank")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"parent": "0"}, "'parent' is '0', but that id has the parent '1'"),
        ({"parent": "0", "version": 1}, "'parent' is '0'"),
        ({"parent": None}, "'parent' is None"),
        ({"label": "A", "name": "B"}, "'label' is 'A' but the field 'name' is 'B'"),
        ({"label": "A", "name": None}, "'label' is 'A' but the field 'name' is None"),
        ({"label": ["A"]}, "'label' is wrong"),
        ({"words": ["budget", "tax"]}, "'words' has 2 entries but 'weights' has 3"),
        ({"words": "abc"}, "'words' is wrong: 'abc' is not a list"),
        ({"words": None, "version": 1}, "'words' is wrong"),
        ({"anchors": [None]}, "'anchors' is wrong: None is not a text"),
        ({"size": "15%"}, "'size' is wrong"),
        ({"size": -1}, "'size' is wrong"),
        ({"level": 0}, "'level' is 0, but that id is at level 1"),
        ({"index": 0.5}, "'index' is wrong"),
        ({"documents": [{"row": 1, "weight": 1}]}, "'documents' is wrong: the field 'text' is missing"),
        (
            {"profiles": {"year": {"labels": [1], "weights": []}}},
            "'profiles'.*'year'.*'labels' has 1 entries",
        ),
    ],
)
def test_an_edit_that_cannot_be_honoured_names_the_topic_and_the_field(tree, fields, message):
    with pytest.raises(ValueError, match=f"in topic '1.0', the field {message}"):
        edited(tree.relabel({"1.0": "Debt"}), "1.0", **fields)


def test_a_field_typed_twice_is_refused(tree):
    with pytest.raises(ValueError, match="'name' is given twice in topic '1'"):
        TopicTree.from_json(tree.to_json().replace('"id": "1",', '"id": "1", "name": "Cash",'))


def test_a_word_deleted_from_the_vocabulary_is_refused():
    data = tensor_model()[0].get_topic_tree().to_dict()
    del data["model"]["vocabulary"]["words"][0]
    with pytest.raises(ValueError, match="field 'model' is damaged"):
        TopicTree.from_dict(data)
