"""The command, from a file to its reports and through a round of updates."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from planted import zipf_texts

import hitopic
from hitopic._command import main, outputs


def write(path, themes, n_rows, seed):
    table = pd.DataFrame({"Review": zipf_texts(themes, n_rows, seed), "Stars": np.resize(themes, n_rows)})
    table["Shop"] = np.resize(["north", "south", None], n_rows)
    table["Day"] = pd.date_range("2024-01-01", periods=n_rows).strftime("%d/%m/%Y")
    table["Email"] = "private@mail.example"
    table.loc[0, "Review"], table.loc[1, "Review"] = None, "unheard"
    table.to_csv(path, index=False)
    return table


def run(*arguments):
    return main(list(map(str, arguments)))


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    base = tmp_path_factory.mktemp("first")
    write(base / "may.csv", [0, 1, 2, 3], 400, 0)
    options = ["--text", "review", "--by", "Shop", "--date", "Day", "--outcome", "Stars", "--topics", "2,4"]
    assert run("fit", base / "may.csv", *options, "--out", base / "out") == 0
    (base / "may.csv").unlink()
    return base / "out"


@pytest.fixture
def folder(first, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(first, tmp_path / "out")


def sheet(folder, name):
    as_text = dict.fromkeys(["id", "topic_0", "topic_1"], str)
    return pd.read_excel(folder / "report.xlsx", name, dtype=as_text, engine="openpyxl")


def names(folder):
    return {topic.id: topic.name for topic in hitopic.get_topic_tree(hitopic.load(folder / "model.npz"))}


def test_the_reports_agree_with_the_model_and_the_file(folder):
    given, documents = write("may.csv", [0, 1, 2, 3], 400, 0), sheet(folder, "Documents")
    paths = hitopic.predict_path(hitopic.load(folder / "model.npz"), given["Review"])
    assert documents["topic_1"].fillna("").tolist() == paths[:, 1].tolist()
    assert sorted(documents.groupby("topic_1")["Stars"].median()) == [0, 1, 2, 3]
    assert documents["Day (as read)"].iloc[1] == pd.Timestamp("2024-01-02")
    assert sheet(folder, "Topics").set_index("id")["label"].to_dict() == names(folder)
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all(name in page for name in names(folder).values())


def test_the_page_gets_only_the_columns_that_were_named(folder, monkeypatch):
    seen = {}
    monkeypatch.setattr(outputs, "write_page", lambda *_, **options: seen.update(options))
    assert run("update", folder) == 0
    assert list(seen["documents"].columns[-4:]) == ["text", "Shop", "Day", "Stars"]
    assert seen["outcome"] == "Stars"


def test_fit_needs_only_a_file_and_says_what_it_did(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("may.csv", [0, 1, 2], 300, 0)
    assert run("fit", "may.csv", "--text", "Review") == 0
    out, error = capsys.readouterr()
    assert "Read 300 rows: 298 assigned, 1 empty, 1 with no topic." in out
    assert names(tmp_path / "may-topics")["0"] in out
    assert out.endswith(f"Open may-topics{os.sep}report.html\n")
    assert "Naming the topics" in error
    assert "warning" not in error


def test_a_round_of_updates_keeps_names_and_ids(folder, capsys):
    before = names(folder)
    (folder.parent / "edits.json").write_text(json.dumps([{"action": "rename", "names": {"0": "Mine"}}]))
    assert run("update", folder, "--edits", "edits.json") == 0
    assert names(folder) == before | {"0": "Mine"}
    write("june.csv", [0, 1, 9], 240, 1)
    assert run("update", folder, "june.csv") == 0
    out, shares = capsys.readouterr().out, sheet(folder, "Documents")["topic_0"].value_counts(normalize=True)
    assert "run update with --grow" in out
    assert f"0 ({shares.get('0', 0):.1%}) Mine" in out.split("Open ")[-2]
    assert run("update", folder, "--grow", "june.csv") == 0
    after, documents = names(folder), sheet(folder, "Documents")
    assert after.items() > (before | {"0": "Mine"}).items()
    new_leaf = documents.loc[documents["Stars"] == 9, "topic_1"].mode()[0]
    assert new_leaf not in before
    assert after[new_leaf].startswith("t9w")
    assert len(documents) == 640


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit none.csv", "none.csv: No such file"),
        ("fit may.csv", "pass --text COLUMN. Its columns are: 'Review', 'Stars'"),
        ("fit may.csv --text Review --by Store", "no column 'Store' (--by). Its columns are: 'Review'"),
        ("fit may.csv --text Review --outcome Shop", "is not a number"),
        ("fit may.csv --text Review --encoding klingon", "unknown encoding"),
        ("fit may.csv --text Review --out may.csv", "must be a folder"),
        ("update .", "not a folder that hitopic fit wrote"),
        ("update out --edits may.csv", "not a readable file of edits"),
    ],
)
def test_an_error_is_one_line(folder, capsys, arguments, message):
    write("may.csv", [0, 1], 100, 0)
    assert run(*arguments.split()) == 1
    last = capsys.readouterr().err.splitlines()[-1]
    assert last.startswith("hitopic: error: ")
    assert message in last


@pytest.mark.parametrize(
    ("module", "extra"), [("python_calamine", "cli"), ("sentence_transformers", "embed")]
)
def test_a_missing_extra_is_named(monkeypatch, capsys, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    assert run("fit", "may.csv", *["--embed", "model"] * (extra == "embed")) == 1
    assert f"[{extra}] extra" in capsys.readouterr().err


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "hitopic", "fit", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--outcome COLUMN" in result.stdout
    assert not {"torch", "sklearn", "pandas"} & set(result.stderr.split())


def test_paragraphs_and_an_outcome_with_a_name_that_the_table_uses(tmp_path):
    texts = zipf_texts([0, 1], 120, 0)
    table = pd.DataFrame(
        {"body": map("\n\n".join, zip(texts[::2], texts[1::2], strict=True)), "fit": range(60)}
    )
    table.to_csv(tmp_path / "notes.csv", index=False)
    options = ["--text", "body", "--outcome", "fit", "--paragraphs", "--topics", "2", "--out", tmp_path]
    assert run("fit", tmp_path / "notes.csv", *options) == 0
    documents = sheet(tmp_path, "Documents")
    assert documents["text"].tolist() == texts
    assert (documents["row"] - 1).tolist() == documents["metadata_fit"].tolist() == sorted([*range(60)] * 2)
    assert documents.groupby("row")["topic_0"].nunique().median() == 2


def test_codes_become_the_top_topics(tmp_path):
    codes = pd.Series(["Price", "Fit", None] * 10).reindex(range(300))
    pd.DataFrame({"body": zipf_texts([0, 1, 2], 300, 0), "code": codes}).to_csv(
        tmp_path / "notes.csv", index=False
    )
    assert run("fit", tmp_path / "notes.csv", "--text", "body", "--labels", "code", "--out", tmp_path) == 0
    labels = sheet(tmp_path, "Documents")["label_0"]
    assert [labels[theme::3].mode()[0] for theme in (0, 1)] == ["Price", "Fit"]
