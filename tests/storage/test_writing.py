"""Every file is written whole or not at all, and an error names it."""

import errno
import gc
import os
import sys
import warnings
from pathlib import Path

import pytest
from full_disk import disk_full_after
from sample_models import corpus, fitted, pipeline

import hitopic

TEXTS, _ = corpus()
WRITERS = {
    "save": lambda path: hitopic.save(fitted("NeuralNCPD"), path),
    "to_json": lambda path: hitopic.get_topic_tree(fitted("NeuralNCPD")).to_json(path),
    "to_html": lambda path: hitopic.get_topic_tree(fitted("NeuralNCPD")).to_html(path),
    "to_excel": lambda path: hitopic.to_excel(fitted("NeuralNCPD"), TEXTS, path),
}


@pytest.fixture(params=WRITERS)
def write(request):
    fitted("NeuralNCPD")
    return WRITERS[request.param]


def locked(source, *_, **__):
    raise PermissionError(errno.EACCES, "It is used by another process", str(source))


def test_a_full_disk_leaves_the_old_file(write, tmp_path):
    write(path := tmp_path / "result")
    old = path.read_bytes()
    with disk_full_after(100), pytest.raises(OSError, match="too large") as caught:
        write(path)
    assert (path.read_bytes(), os.listdir(tmp_path)) == (old, ["result"])
    assert caught.value.filename == str(path)


@pytest.mark.parametrize("n_texts", [len(TEXTS), 2], ids=["among the rows", "while packing"])
def test_a_full_disk_leaves_no_file_of_a_workbook_open(n_texts, tmp_path, monkeypatch):
    model, complaints = fitted("NeuralNCPD"), []
    gc.collect()
    monkeypatch.setattr(sys, "unraisablehook", lambda unraisable: complaints.append(unraisable.exc_value))
    with warnings.catch_warnings():
        warnings.simplefilter("error", ResourceWarning)
        with disk_full_after(100), pytest.raises(OSError, match="too large"):
            hitopic.to_excel(model, TEXTS[:n_texts], tmp_path / "result")
        gc.collect()
    assert complaints == []


def test_a_locked_file_is_named(write, tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(PermissionError, match="another process") as caught:
        write(tmp_path / "result")
    assert (caught.value.filename, os.listdir(tmp_path)) == (str(tmp_path / "result"), [])


def test_a_link_and_the_permissions_stay(write, tmp_path):
    (target := tmp_path / "target").write_bytes(b"old")
    target.chmod(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert (target.read_bytes() != b"old", target.stat().st_mode & 0o777) == (True, 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        text = WRITERS["to_json"](path)
        assert reader.read().decode() == text


@pytest.mark.parametrize(("method", "problem"), [("replace", "written"), ("unlink", "removed")])
def test_a_locked_checkpoint_warns_and_the_fit_goes_on(method, problem, tmp_path, monkeypatch):
    def locked_checkpoint(self, *others, **options):
        return (locked if path in (self, *others) else original)(self, *others, **options)

    path, original = tmp_path / "fit.npz", getattr(Path, method)
    monkeypatch.setattr(Path, method, locked_checkpoint)
    with pytest.warns(UserWarning, match=f"fit.npz' cannot be {problem}") as caught:
        pipe = pipeline("APHTM", checkpoint=path).fit(TEXTS)
    assert len(caught) == 1
    assert (pipe.transform(TEXTS) == fitted("APHTM").transform(TEXTS)).all()
