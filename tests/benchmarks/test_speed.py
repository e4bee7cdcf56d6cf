"""The timing of trees gives each method its threads and its version of the package."""

import os
import runpy
import sys
from importlib import import_module
from pathlib import Path

import pytest


def run(scripts, monkeypatch, arguments):
    monkeypatch.setattr(sys, "argv", ["speed.py", "--trees", "texts.jsonl.gz", *arguments.split()])
    runpy.run_path(str(scripts / "speed.py"), run_name="__main__")


def test_each_method_is_timed_in_its_own_environment(scripts, folder, monkeypatch, capsys):
    started = []

    def in_this_process(job, method, *arguments):
        started.append((method, os.environ["OMP_NUM_THREADS"], os.environ.get("PYTHONPATH") == "other"))
        return job(method, *arguments) | {"peak_gb": 0}

    import_module("ncpd_speed")  # It must not keep the stand-ins.
    import_module("trees")
    monkeypatch.setattr(import_module("common"), "in_fresh_process", in_this_process)
    monkeypatch.setattr(import_module("common"), "timed", lambda *_: (None, len(started)))
    Path("other/hitopic").mkdir(parents=True)
    Path("other/hitopic/__init__.py").touch()
    run(scripts, monkeypatch, "--checkout other --threads 3")
    assert started == [("aphtm", "3", False), ("aphtm", "3", True), ("on_lsa", "3", False)]
    assert "| APHTM in other | 3 | 2.00 (0.50) |" in capsys.readouterr().out


def test_a_folder_without_the_package_is_refused(scripts, folder, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        run(scripts, monkeypatch, "--checkout .")
    assert "holds the package hitopic" in capsys.readouterr().err
