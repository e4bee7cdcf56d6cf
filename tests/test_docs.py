"""The examples, and the Python blocks of the README and the docs, run as a reader would run them."""

import os
import re
import runpy
import socket
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.relative_to(ROOT).as_posix(): "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("examples/*/*.md"))]
    if (blocks := BLOCK.findall(page.read_text(encoding="utf-8")))
}
EXAMPLES = ROOT / "examples"


def run(folder, *arguments):
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    environment = {**os.environ, "MPLBACKEND": "Agg", "PYTHONUTF8": "1", "GLOO_SOCKET_IFNAME": loopback}
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8", timeout=600
    )
    assert result.returncode == 0, result.stderr
    return result


def run_page(path, folder, monkeypatch):
    """The pages leave only files and figures behind, so they can share this process and its imports."""
    monkeypatch.chdir(folder)
    plt.switch_backend("Agg")
    try:
        runpy.run_path(str(path), run_name="__main__")
    finally:
        plt.close("all")


def count_topics(output):
    lines = re.findall(r"^[│├└─ ]*(?:[\d.]+ > )*[\d.]+ \([\d.]+%\) \w", output, re.MULTILINE)
    return sum(1 + line.count(">") for line in lines)


@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_a_page_runs(page, tmp_path, monkeypatch):
    (tmp_path / "page.py").write_text(PAGES[page], encoding="utf-8")
    run_page(tmp_path / "page.py", tmp_path, monkeypatch)


def test_the_readme_links_to_every_page_and_to_no_missing_file():
    links = set(re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8")))
    assert [link for link in links if not (ROOT / link).exists()] == []
    assert {f"docs/{page.name}" for page in ROOT.glob("docs/*.md")} <= links


@pytest.mark.slow
def test_the_first_example_shows_progress_and_a_tree_that_fits_a_screen_or_two(tmp_path):
    result = run(tmp_path, EXAMPLES / "state_of_the_union.py")
    assert 15 <= count_topics(result.stdout) <= 80
    assert "100%" in result.stderr
    assert (tmp_path / result.stdout.split()[-1]).name == "report.html"
    assert (tmp_path / result.stdout.split()[-1]).is_file()


@pytest.mark.slow
def test_the_tensor_example(tmp_path):
    output = run(tmp_path, EXAMPLES / "sotu_tensor.py").stdout
    assert count_topics(output) == 2 + 4 + 8
    assert "Lincoln" in output


@pytest.mark.slow
def test_the_exploring_example(tmp_path):
    run(tmp_path, EXAMPLES / "explore.py", "out")
    assert {"explorer.html", "tree.png", "heatmaps.png"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }


@pytest.mark.slow
def test_the_curating_example(tmp_path):
    output = run(tmp_path, EXAMPLES / "curate.py", "out").stdout
    before, after = map(int, re.findall(r"(\d+)% (?:of the|fit nothing)", output))
    assert after < before
    assert "Armed forces" in output
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"taxonomy.npz", "topics.xlsx"}


@pytest.mark.slow
def test_the_example_under_torchrun(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    output = run(tmp_path, "-m", "torch.distributed.run", *job, EXAMPLES / "several_processes.py").stdout
    assert count_topics(output) == (4 + 12) + (2 + 4)
