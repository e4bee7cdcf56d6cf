"""The command's folder: the user's work stays, a run counts whole or not at all, and runs take turns."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from planted import zipf_texts

import hitopic
from hitopic._command import main

FIT = ["fit", "2024/survey.csv", "--text", "Answer", "--topics", "2"]
OUT = Path("survey-topics")
FILES = {"report.html", "report.xlsx", "model.npz", "rows.parquet", "settings.json", "checksums.json"}


def run(*arguments):
    return main(list(map(str, arguments)))


def write(path, seed):
    Path(path).parent.mkdir(exist_ok=True)
    pd.DataFrame({"Answer": zipf_texts([0, 1], 80, seed), "Age": range(80)}).to_csv(path, index=False)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(base := tmp_path_factory.mktemp("first"))
        write("2024/survey.csv", 0)
        write("2025/survey.csv", 1)
        assert run(*FIT) == 0
    return base


@pytest.fixture(autouse=True)
def _in_a_copy(first, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first, tmp_path / "work"))


@pytest.fixture
def refused(monkeypatch, capsys):
    """Check that a command stops with this message, before any work and without a change."""

    def check(arguments, message):
        before = contents()
        with monkeypatch.context() as patch:
            patch.setattr(hitopic.APHTM, "fit", lambda *_, **__: pytest.fail("The fit has begun."))
            patch.setattr(hitopic.edit, "name_topics", lambda *_, **__: pytest.fail("The work has begun."))
            assert run(*arguments) == 1
        assert message in capsys.readouterr().err
        assert contents() == before

    return check


def contents():
    return {path.name: path.is_file() and path.read_bytes() for path in OUT.iterdir()}


def annotate():
    workbook = openpyxl.load_workbook(OUT / "report.xlsx")
    workbook["Topics"]["K1"] = "my note"
    workbook.save(OUT / "report.xlsx")
    return (OUT / "report.xlsx").read_bytes()


def during_the_run(monkeypatch, action):
    save = hitopic.save

    def save_and_act(*arguments):
        monkeypatch.setattr(hitopic, "save", save)
        save(*arguments)
        action()

    monkeypatch.setattr(hitopic, "save", save_and_act)


@pytest.mark.parametrize("arguments", [FIT, ["update", OUT, "2025/survey.csv"]], ids=["fit", "update"])
def test_modes_links_and_other_files_stay(arguments):
    Path("shared").mkdir()
    (OUT / "report.html").rename("shared/page.html")
    (OUT / "report.html").symlink_to("../shared/page.html")
    np.save(OUT / "embeddings.npy", np.arange(3))
    for name in FILES:
        (OUT / name).chmod(0o600)
    inode = os.stat("shared/page.html").st_ino
    assert run(*arguments) == 0
    assert {(OUT / name).stat().st_mode & 0o777 for name in FILES} == {0o600}
    assert (OUT / "report.html").is_symlink()
    assert os.stat("shared/page.html").st_ino != inode
    assert np.load(OUT / "embeddings.npy").tolist() == [0, 1, 2]
    assert (set(contents()), os.listdir("shared")) == (FILES | {"embeddings.npy"}, ["page.html"])


@pytest.mark.parametrize("arguments", [FIT, ["update", OUT]], ids=["fit", "update"])
def test_a_protected_locked_or_annotated_workbook_stops_the_run_at_once(arguments, refused, monkeypatch):
    (OUT / "report.xlsx").chmod(0o444)
    refused(arguments, "report.xlsx: Cannot write the file (it is read-only)")
    (OUT / "report.xlsx").chmod(0o644)

    def open_in_excel(source, target):
        raise PermissionError(errno.EACCES, "It is used by another process")

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", open_in_excel)
        refused(arguments, "close the program")
    annotate()
    refused(arguments, "report.xlsx has changes")
    (OUT / "report.xlsx").rename(OUT / "notes.xlsx")
    assert run(*arguments) == 0


def test_notes_made_during_a_run_stay(monkeypatch, capsys):
    during_the_run(monkeypatch, annotate)
    assert run("update", OUT) == 1
    assert "changed during the run" in capsys.readouterr().err
    assert openpyxl.load_workbook(OUT / "report.xlsx")["Topics"]["K1"].value == "my note"


@pytest.mark.parametrize("has_record", [True, False])
def test_fit_replaces_only_the_topics_of_the_same_file(has_record, refused):
    if not has_record:
        (OUT / "checksums.json").unlink()
    refused(["fit", "2025/survey.csv", *FIT[2:]], "topics of another file")
    assert run(*FIT) == 0
    write("2024/survey.csv", 2)  # The user corrects the file.
    assert run(*FIT) == run("update", OUT, "2025/survey.csv") == 0
    refused(FIT, "topics of another file")
    refused(["fit", "2025/survey.csv", *FIT[2:]], "topics of another file")


def test_fit_keeps_edits_and_foreign_files(refused):
    hitopic.save(hitopic.edit.rename(hitopic.load(OUT / "model.npz"), {"0": "Mine"}), OUT / "model.npz")
    assert run("update", OUT) == 0
    refused(FIT, "holds a model with your edits")
    for name in FILES - {"report.html"}:
        (OUT / name).unlink()
    refused(FIT, "report.html is not from hitopic fit")


def test_a_folder_without_a_record_updates_and_keeps_the_notes(capsys):
    (OUT / "checksums.json").unlink()
    notes = annotate()
    assert run("update", OUT) == run("update", OUT) == 0
    assert (OUT / "report-earlier.xlsx").read_bytes() == notes
    assert capsys.readouterr().err.count("report-earlier.xlsx") == 1
    assert set(contents()) == FILES | {"report-earlier.xlsx", "report-earlier.html"}


def test_a_second_run_says_why_it_cannot_start(monkeypatch, capsys):
    for name in ("First", "Second"):
        Path(name).write_text(json.dumps([{"action": "rename", "names": {"0": name}}]))
    statuses = []
    during_the_run(monkeypatch, lambda: statuses.append(run("update", OUT, "--edits", "Second")))
    assert (run("update", OUT, "--edits", "First"), statuses) == (0, [1])
    assert "Another run of hitopic is using" in capsys.readouterr().err
    assert hitopic.get_topic_tree(hitopic.load(OUT / "model.npz"))["0"].name == "First"


@pytest.mark.parametrize(("error", "status"), [(OSError("The disk is full."), 1), (KeyboardInterrupt(), 130)])
def test_a_failed_run_leaves_the_folder_as_it_was(monkeypatch, error, status):
    (OUT / "report.html").unlink()
    before, replace = contents(), os.replace

    def fail_at_the_model(source, target):
        if Path(source).name == ".hitopic-model.npz.new":
            raise error
        replace(source, target)

    monkeypatch.setattr(os, "replace", fail_at_the_model)
    assert run("update", OUT, "2025/survey.csv") == status
    assert contents() == before
    assert run(*FIT, "--out", "deep/out") == status
    assert not os.path.exists("deep")


def test_a_terminated_run_leaves_nothing(monkeypatch):
    def terminate():
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    before = contents()
    during_the_run(monkeypatch, terminate)
    assert run("update", OUT, "2025/survey.csv") == 143
    assert (contents(), signal.getsignal(signal.SIGTERM)) == (before, signal.SIG_DFL)


def test_the_next_run_undoes_one_that_died_among_its_renames():
    program = (
        "import os; from hitopic._command import main; replace = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if str(a).endswith('settings.json.new') else replace(a, b)\n"
        "main(['update', 'survey-topics', '2025/survey.csv'])"
    )
    rows = pd.read_parquet(OUT / "rows.parquet")
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=False).returncode == 9
    assert not (OUT / "settings.json").exists()
    assert run("update", OUT) == 0
    assert set(contents()) == FILES
    pd.testing.assert_frame_equal(pd.read_parquet(OUT / "rows.parquet"), rows)
