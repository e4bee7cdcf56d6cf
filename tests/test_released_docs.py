"""The code in the README and docs of hitopic 0.3.0 (commit 554af11) runs unchanged.

released_docs/ holds the Python blocks of each page, and is never edited.
"""

from importlib.util import find_spec
from pathlib import Path

import pytest
from test_docs import run_page

pytestmark = pytest.mark.slow
FOLDER = Path(__file__).parent / "released_docs"


@pytest.mark.parametrize("page", sorted(path.stem for path in FOLDER.glob("*.txt")))
def test_the_code_of_a_released_page_runs(page, tmp_path, monkeypatch):
    path = FOLDER / f"{page}.txt"
    if "import pyLDAvis" in path.read_text(encoding="utf-8") and not find_spec("pyLDAvis"):
        pytest.skip("needs pyLDAvis, whose gensim cannot be installed on the newest Python")
    run_page(path, tmp_path, monkeypatch)
