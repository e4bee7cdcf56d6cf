"""The benchmarks of checked samples and of changes run on a user's own file."""

import runpy
import sys

import pytest


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        (
            "checked.py texts.jsonl.gz --coded 40 --checked 40 --draws 3",
            "| texts, level 2 | 4 | 25.0% | 100.0%",
        ),
        ("changes.py texts.jsonl.gz --month 2020-04 --draws 3 --fits 1", "| Seen by the fit | 3 | 100.0%"),
    ],
)
def test_it_prints_its_tables(command, expected, scripts, folder, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", command.split())
    runpy.run_path(str(scripts / sys.argv[0]), run_name="__main__")
    assert expected in capsys.readouterr().out
