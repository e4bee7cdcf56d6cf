"""What the workbook and the printed summary say about groups, periods, outcomes and updates."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run, sheet
from planted import zipf_texts

from hitopic._command import run as command
from hitopic._command.summary import percent


def write(name, themes, month, n_rows=240):
    random, themes = np.random.default_rng(month), np.resize(themes, n_rows)
    table = pd.DataFrame(
        {"a": zipf_texts(list(themes), n_rows, month), "Stars": themes + random.random(n_rows)}
    )
    table["Shop"] = random.choice(["=North", "South", ""], n_rows)
    table["Day"] = [f"2024-{month + 3 * (row % 2):02}-01" for row in range(n_rows)]
    table["Title"], table["Email"] = [f"Title {month} {row}" for row in range(n_rows)], "me@mail.example"
    table.loc[0, "a"] = ""
    table.to_csv(name, index=False)


def test_the_topics_sheet_has_the_outcome_the_groups_and_the_periods(page):
    write("a.csv", [0, 1, 2, 3, 3], 1)
    run("fit a.csv --text a --by Shop --date Day --outcome Stars --show title --topics 2,4 --out out")
    rows = sheet("Documents").dropna(subset="topic_0")
    for topic in sheet("Topics").to_dict("records"):
        is_in = rows[f"topic_{topic['level']}"] == topic["id"]
        expected = {
            "share": is_in.mean(),
            "Stars: mean": rows["Stars"][is_in].mean(),
            "Stars: impact": rows["Stars"][~is_in].mean() - rows["Stars"].mean(),
            "Shop: =North": is_in[rows["Shop"] == "=North"].mean(),
            "Day: 2024-04": is_in[rows["Day"] == "2024-04-01"].mean(),
            "Day: 2024-02": np.nan,
        }
        assert {name: topic[name] for name in expected} == pytest.approx(expected, nan_ok=True)
    assert (page["extras"].shown, "Email" in page["documents"]) == (["Title"], False)
    run("update out --show Email")
    assert page["extras"].shown == ["Title", "Email"]
    run("update out --show Phone", status=1)


def test_an_update_leads_with_what_is_new(page, capsys):
    write("may.csv", [0, 1, 2], 5, 300)
    write("june.csv", [0, 1, 2], 6)
    write("july.csv", [0, 0, 0, 0, 1, 9], 7)
    run("fit may.csv --text a --topics 3 --out out")
    capsys.readouterr()
    run("update out june.csv")
    assert capsys.readouterr().out.startswith("No topic rose or fell by more than chance in june.csv")
    run("update out july.csv --grow")
    lead = capsys.readouterr().out.partition("\n\n")[0]
    assert re.match(
        r"New topics:\n  3 t9w.*: 40 texts, 40 of them new\nRose in july.csv, against the earlier rows:\n"
        r"  \d t0w.*: 33.\d% to 66.\d%.*\nFell in july.csv.*\n  \d t2w.*: 33.\d% to 0%\n  \d t1w",
        lead,
    )
    assert (page["extras"].new_name, page["extras"].new_topics) == ("july.csv", ["3"])
    assert sheet("Topics").dropna(subset="is new")["id"].tolist() == ["3"]
    run("update out june.csv --replace")
    assert (page["extras"].is_new, page["extras"].new_topics) == (None, [])


def test_growth_is_advised_for_a_few_texts_with_new_words(page, capsys):
    write("may.csv", [0, 1, 2], 5, 300)
    write("june.csv", [0, 1, 2], 6)
    june = pd.read_csv("june.csv")
    june.loc[3:75:3, "a"] += " bedbugs infested"
    june.to_csv("june.csv", index=False)
    run("fit may.csv --text a --topics 3 --out out")
    run("update out june.csv")
    assert re.search(r"lacks have risen: (bedbugs, infested|infested, bedbugs)\. To", capsys.readouterr().out)


def test_a_language_model_is_announced_first_and_asked_only_when_named(page, monkeypatch, capsys):
    prompts = []

    class Namer:
        def __init__(self, name):
            self.notice = lambda: f"Texts go to {name}."

        def __call__(self, prompt):
            assert prompts or capsys.readouterr().err.startswith("Texts go to tiny.")
            prompts.append(prompt)
            return f"Name {len(prompts)}"

    monkeypatch.setattr(command, "LanguageModel", Namer)
    write("may.csv", [0, 1, 2], 5)
    write("june.csv", [0, 9], 6)
    run("fit may.csv --text a --topics 3 --name-with tiny --out out")
    run("update out")
    run("update out june.csv --grow --name-with tiny")
    assert sorted(sheet("Topics")["label"]) == [f"Name {n}" for n in (1, 2, 3, 4)]
    run("update out --name-with tiny")
    assert sorted(sheet("Topics")["label"]) == [f"Name {n}" for n in (5, 6, 7, 8)]
    assert "tiny" not in Path("out/settings.json").read_text()


def test_only_none_reads_as_none():
    shares = [0, 0.0004, 0.001, 0.1234, 0.9996, 1]
    assert list(map(percent, shares)) == ["0%", "<0.1%", "0.1%", "12.3%", ">99.9%", "100%"]
