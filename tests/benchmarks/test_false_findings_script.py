"""The benchmark of false findings runs on a user's own file."""

import runpy
import sys

import pandas as pd


def test_it_prints_a_row_for_each_table_and_finds_what_it_planted(
    scripts, records, tmp_path, monkeypatch, capsys
):
    frame = pd.DataFrame(records * 3)
    frame.assign(text=frame["text"] + frame.index.map(" n{}".format), unit=frame.index // 2).to_csv(
        tmp_path / "a.csv"
    )
    options = ["--text", "text", "--cluster", "unit", "--runs", "3", "--no-page"]
    monkeypatch.setattr(sys, "argv", ["false_findings.py", str(tmp_path / "a.csv"), *options])
    runpy.run_path(str(scripts / "false_findings.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert sum(line.startswith("| `topic_") for line in lines) == 6
    assert any(line.startswith("| 15% against 1% | 100.0%") for line in lines)
