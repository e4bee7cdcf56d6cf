"""Raw texts, in whatever container they come."""

from __future__ import annotations

from typing import Any

from hitopic._inputs.columns import check_row_order, column_values, is_missing


def read_texts(name: str, data: Any) -> list[Any]:
    """Return one document a row, as a vectorizer takes them. A missing one, a blank cell, becomes ""."""
    return ["" if is_missing(text) else text for text in column_values(name, data, "texts")]


def read_documents(documents: Any, X: Any, n_rows: int) -> list[str]:
    """Return the argument `documents`: the text to show for each of the `n_rows` rows of `X`."""
    check_row_order({"X": X, "documents": documents})
    texts = read_texts("documents", documents)
    if len(texts) != n_rows:
        raise ValueError(f"documents has {len(texts)} texts, but X has {n_rows} rows.")
    return [as_string(text) for text in texts]


def as_string(text: Any) -> str:
    """Return a text or a word as a plain string."""
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)
