"""The examples, and the Python blocks of the README and the docs, run as a reader would run them."""

import os
import re
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {
    page.name: "\n".join(blocks)
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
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


def skip_if_pyldavis_is_missing(code):
    """It needs gensim, which cannot be installed on the newest Python."""
    if "import pyLDAvis" in code and not find_spec("pyLDAvis"):
        pytest.skip("needs pyLDAvis")


def count_topics(output):
    return len(re.findall(r"^[│├└─ ]*\d+(\.\d+)* \([\d.]+%\) \w", output, re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_the_code_of_a_page_runs(page, tmp_path):
    skip_if_pyldavis_is_missing(PAGES[page])
    (tmp_path / "page.py").write_text(PAGES[page], encoding="utf-8")
    run(tmp_path, "page.py")


def test_the_first_example_shows_progress_and_a_tree_that_fits_a_screen_or_two(tmp_path):
    result = run(tmp_path, EXAMPLES / "state_of_the_union.py")
    assert 15 <= count_topics(result.stdout) <= 80
    assert "100%" in result.stderr
    assert (tmp_path / result.stdout.split()[-1]).name == "report.html"
    assert (tmp_path / result.stdout.split()[-1]).is_file()


def test_the_tensor_example(tmp_path):
    output = run(tmp_path, EXAMPLES / "sotu_tensor.py").stdout
    assert count_topics(output) == 2 + 4 + 8
    assert "Lincoln" in output


def test_the_exploring_example(tmp_path):
    run(tmp_path, EXAMPLES / "explore.py", "out")
    assert {"explorer.html", "tree.png", "heatmaps.png"} <= {
        path.name for path in (tmp_path / "out").iterdir()
    }


def test_the_curating_example(tmp_path):
    output = run(tmp_path, EXAMPLES / "curate.py", "out").stdout
    before, after = map(int, re.findall(r"(\d+)% (?:of the|fit nothing)", output))
    assert after < before
    assert "Armed forces" in output
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"taxonomy.npz", "topics.xlsx"}


def test_the_example_under_torchrun(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    job = ["--nproc-per-node", 2, "--master-addr", "127.0.0.1", "--master-port", port]
    output = run(tmp_path, "-m", "torch.distributed.run", *job, EXAMPLES / "several_processes.py").stdout
    assert count_topics(output) == (4 + 12) + (2 + 4)
