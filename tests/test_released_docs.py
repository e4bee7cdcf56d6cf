"""The code in the README and docs of hitopic 0.3.0 (commit 554af11) runs unchanged.

released_docs/ holds the Python blocks of each page, and is never edited.
"""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from test_docs import PAGES, skip_if_pyldavis_is_missing

FOLDER = Path(__file__).parent / "released_docs"


@pytest.mark.parametrize("page", sorted(path.stem for path in FOLDER.glob("*.txt")))
def test_the_code_of_a_released_page_runs(page, tmp_path, monkeypatch):
    path = FOLDER / f"{page}.txt"
    if path.read_text(encoding="utf-8") in PAGES.values():
        pytest.skip("the code is identical to today's page, which test_docs.py runs")
    skip_if_pyldavis_is_missing(path.read_text(encoding="utf-8"))
    # The pages leave only files and figures behind, so they can share this process and its imports.
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("Agg")
    try:
        runpy.run_path(str(path), run_name="__main__")
    finally:
        plt.close("all")
