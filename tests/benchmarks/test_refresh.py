"""The tables in the benchmarks' pages are replaced by what their commands print."""

import re
from importlib import import_module

import pytest

PAGE = """Before.

```sh
python {name}.py
```

<!-- output -->

| old |

<!-- end -->

After.
"""


def test_only_the_chosen_tables_are_replaced(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE.format(name="first") + PAGE.format(name="second"))
    (tmp_path / "second.py").write_text(r"print('Fitting\n\nTitle\n\n| new |\n| 1 |')")
    import_module("refresh").refresh(page, ["second"], tmp_path)
    new = PAGE.format(name="second").replace("| old |", "Title\n\n| new |\n| 1 |")
    assert page.read_text() == PAGE.format(name="first") + new


def test_a_failed_command_leaves_its_table(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(PAGE.format(name="half"))
    (tmp_path / "half.py").write_text("print('| half |'); raise SystemExit(1)")
    with pytest.raises(SystemExit, match="failed"):
        import_module("refresh").refresh(page, [], tmp_path)
    assert page.read_text() == PAGE.format(name="half")


def test_each_table_has_a_command_with_a_script(scripts):
    text = "".join(page.read_text(encoding="utf-8") for page in scripts.glob("*.md"))
    assert len(import_module("refresh").SECTION.findall(text)) == text.count("<!-- output -->") > 0
    assert set(re.findall(r"\$BENCHMARKS/(\S+\.py)", text)) <= {path.name for path in scripts.glob("*.py")}
