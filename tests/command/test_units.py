"""Whole texts, passages and paragraphs."""

import json
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run, sheet
from planted import zipf_texts
from several_themes import NEW_THEME, THEMES, leaf_of, reviews

import hitopic
from hitopic._command.reading import read_first
from hitopic._command.rows import Rows, Settings
from hitopic._command.unit import choose_unit


def test_the_unit_follows_from_how_many_themes_a_text_has():
    # Each theme's texts come in turn, so those that are 12 apart agree.
    parts = zipf_texts(list(range(12)), 612, 0, length=12)
    mixed = [f"{a}, {b}" for a, b in np.random.default_rng(0).permutation(parts).reshape(-1, 2)]
    same = [f"{parts[at]}, {parts[at + 12]}" for at in range(600) if at % 24 < 12]
    assert [choose_unit(texts, "cpu").unit for texts in (same, mixed)] == ["text", "passage"]
    assert choose_unit(parts, "cpu") == ("text", "100% of them are a single clause")
    for few in (mixed[:30], ["", "NA"], [f"a{n}, b{n}" for n in range(200)]):
        assert "too few" in choose_unit(few, "cpu").reason


def write(name, texts, truth):
    stars = [1 if "zipper" in own else 5 for own in truth]
    pd.DataFrame(
        {"Review": texts, "Stars": stars, "Id": [f"{name[0]}{n}" for n in range(len(texts))]}
    ).to_csv(name, index=False)


def test_passages_through_a_round_of_updates(page, capsys):
    texts, truth = reviews(400)
    write("may.csv", texts, truth)
    run("fit may.csv --text Review --outcome Stars --topics 2,6 --out out")
    out, model = capsys.readouterr().out, hitopic.load("out/model.npz")
    assert "Chose --unit passage, since the two halves" in out
    assert "A share counts the texts that mention a topic" in out
    topics, zipper, price = sheet("Topics").set_index("id"), leaf_of(model, "zipper"), leaf_of(model, "price")
    assert topics.loc[zipper, "n_documents"] == sum("zipper" in own for own in truth)
    assert topics.query("level == 1")["Stars: impact"].idxmax() == zipper

    Path("edits.json").write_text(json.dumps([{"action": "rename", "names": {price: "Mine"}}]))
    more, themes = reviews(200, 1, {"price": THEMES["price"], "zipper": THEMES["zipper"]} | NEW_THEME)
    write("june.csv", more, themes)
    run("update out june.csv --edits edits.json")
    assert "passages fit the tree poorly" in capsys.readouterr().out
    run("update out --grow")
    out, model = capsys.readouterr().out, hitopic.load("out/model.npz")
    smell, n_smells = leaf_of(model, "smell"), sum("smell" in own for own in themes)
    label = hitopic.get_topic_tree(model)[smell].label
    assert out.startswith(f"New topics:\n  {smell} {label}: {n_smells} texts, {n_smells} of them new\n")
    assert f"{price} Mine: " in out.partition("Rose in june.csv")[2].partition("Fell")[0]
    assert set(sheet("Mentions").query("topic == @smell")["row"]) == {
        401 + row for row, own in enumerate(themes) if "smell" in own
    }
    run("update out")
    assert (page["extras"].new_topics, page["extras"].is_new.sum()) == ([smell], 200)
    assert json.loads(Path("out/settings.json").read_text())["unit"] == "passage"


def test_the_users_unit_is_taken_without_a_trial(page, capsys):
    write("may.csv", *reviews(100))
    run("fit may.csv --text Review --topics 3 --unit text --out out")
    assert "Chose" not in capsys.readouterr().out
    assert sheet("Topics")["n_documents"].sum() == 100
    run("fit may.csv --text Review --unit passage --paragraphs", status=1)


def test_paragraphs_are_unwrapped_and_nothing_is_lost(page):
    paragraphs = [f"{text}." for text in zipf_texts([0, 1], 3, 0, length=60)]
    wrapped = "\n\n".join(textwrap.fill(text, 70) for text in paragraphs)
    texts = [wrapped, textwrap.fill(paragraphs[0], 60), "Dear Sir,\n- it broke\n* * *", "NA", ""]
    pd.DataFrame({"a": texts, "b": 1}).to_csv("a.csv", index=False)
    rows, _ = read_first([Path("a.csv")], Settings("", "a", paragraphs=True))
    assert rows.cells["a"].tolist() == [
        *paragraphs,
        paragraphs[0],
        "Dear Sir,",
        "- it broke",
        "* * *",
        "NA",
        "",
    ]
    assert rows.cells.index.tolist() == [1, 1, 1, 2, 3, 3, 3, 4, 5]


def test_a_long_cell_is_not_copied_for_each_paragraph(page):
    paragraphs = np.reshape(zipf_texts([0, 1, 2], 300, 0), (5, 60))
    table = pd.DataFrame({"a": map("\n\n".join, paragraphs), "Speaker": [*"ABCDE"]})
    table.assign(Source=table["a"].str.upper()).to_csv("a.csv", index=False)
    run("fit a.csv --text a --paragraphs --topics 3 --out out")
    documents, stored = sheet("Documents"), Rows.load(Path("out/rows.parquet"), Settings("", "a")).cells
    assert documents["Source"].dropna().tolist() == table["a"].str.upper().tolist()
    assert documents["Speaker"].tolist() == stored["Speaker"].tolist() == sorted("ABCDE" * 60)
    assert pd.read_parquet("out/rows.parquet")["Source"].count() == 5


def test_the_paragraphs_of_a_text_are_one_witness(page, capsys):
    def speeches(name, themes, seed):
        texts = ["\n\n".join(zipf_texts([own], 25, seed + at)) for at, own in enumerate(themes)]
        pd.DataFrame({"a": texts, "Votes": themes}).to_csv(name, index=False)

    speeches("may.csv", [0, 0, 0, 0, 1, 1, 1, 2, 2, 2], 0)
    speeches("june.csv", [0, 1, 1, 1, 2], 10)
    run("fit may.csv --text a --paragraphs --outcome Votes --topics 3 --out out")
    run("update out june.csv")
    assert "No topic rose or fell by more than chance in june.csv" in capsys.readouterr().out
    documents, model = sheet("Documents"), hitopic.load("out/model.npz")
    assert hitopic.topic_changes(model, documents["text"], documents["row"] > 10)["q_value"].min() < 0.01
    expected = hitopic.topic_outcomes(model, documents["text"], documents["Votes"], cluster=documents["row"])
    assert sheet("Topics")["Votes: low"].tolist() == pytest.approx(expected["low"].tolist())
    assert page["documents"][page["cluster"]].tolist() == documents["row"].tolist()
