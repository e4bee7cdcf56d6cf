"""The columns of a table that the texts came from, which a page must leave out wherever it leaves out a text.

Once the column `text` is dropped, nothing shows which they are. So `document_table` lists them in its
table's `attrs`. In a table that has lost that entry, they are still left out if they look like free text.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hitopic._inputs.texts import as_string

if TYPE_CHECKING:
    import pandas as pd

ATTRIBUTE = "hitopic_sources"
# So many rows are enough to tell whether most of them hold their text.
_CHECKED_ROWS = 200


def list_sources(table: pd.DataFrame, names: Sequence[Any]) -> str:
    """Return in JSON those of the columns that contain most rows' texts, as a speech does its paragraphs."""
    texts = table["text"].tolist()
    rows = [row for row, text in enumerate(texts) if text]
    rows = rows[:: len(rows) // _CHECKED_ROWS + 1]

    def is_source(column: pd.Series) -> bool:
        pairs = zip(rows, column.iloc[rows].tolist(), strict=True)
        return 2 * sum(_plain(texts[row]) in _plain(cell) for row, cell in pairs) > len(rows)

    return json.dumps([str(name) for name in names if is_source(table[name])])


def _plain(text: Any) -> str:
    return "".join(as_string(text).casefold().split())
