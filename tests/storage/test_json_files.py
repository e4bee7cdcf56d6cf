"""Trees and files of edits that people have changed by hand."""

import pytest
from sample_models import fitted

import hitopic

READERS = {
    "edits": lambda path: hitopic.edit.apply(fitted("NeuralNCPD"), path),
    "tree": hitopic.TopicTree.from_json,
}


@pytest.mark.parametrize(
    ("text", "key"),
    [
        ('[{"action": "rename", "names": {"0": "Sport"}, "names": {"1": "Money"}}]', "names"),
        ('[{"action": "rename", "names": {"0": "Sport", "0": "Money"}}]', "0"),
        ('{"format": "hitopic edits", "version": 2, "edits": [{"action": "drop"}], "edits": []}', "edits"),
    ],
)
def test_a_key_given_twice_loses_no_edit(text, key, tmp_path):
    (tmp_path / "edits.json").write_text(text, encoding="utf-8")
    with pytest.raises(ValueError, match=rf"edits\.json is not .* the key '{key}' is given twice"):
        READERS["edits"](tmp_path / "edits.json")


@pytest.mark.parametrize("kind", READERS)
def test_another_encoding_is_named_as_the_cause(kind, tmp_path):
    (tmp_path / "file.json").write_text('{\n"name": "Café"}', encoding="cp1252")
    with pytest.raises(ValueError, match=r"not in the encoding UTF-8 \(line 2 has the byte 0xe9\)\. Save"):
        READERS[kind](tmp_path / "file.json")


def test_another_format_is_named():
    with pytest.raises(ValueError, match=r"got the format 'hitopic édits' and the keys \['format'\]"):
        READERS["edits"]({"format": "hitopic édits"})
