"""Raw texts, in whatever container they come."""

from collections.abc import Iterable, Mapping
from typing import Any

import scipy.sparse as sp

from hitopic._inputs.columns import check_row_order, column_values, is_missing
from hitopic._validation import is_text


def read_texts(name: str, data: Any) -> list[Any]:
    """Return one document per row, as a vectorizer takes them. A missing value becomes ""."""
    texts = column_values(name, data, "texts")
    return texts if _are_strings(texts) else ["" if is_missing(text) else text for text in texts]


def read_strings(name: str, data: Any) -> list[str]:
    """Return `read_texts` as plain strings."""
    texts = read_texts(name, data)
    return texts if _are_strings(texts) else list(map(as_string, texts))


def _are_strings(texts: list[Any]) -> bool:
    """This is many times quicker than a look at each text, and a report reads its texts dozens of times."""
    return set(map(type, texts)) <= {str}


def texts_in(X: Any) -> list[Any] | None:
    """Return the rows of a pipeline's input if it is one column of raw text, and otherwise None."""
    is_wide = tuple(getattr(X, "shape", ()))[1:] not in ((), (1,))
    is_collection = isinstance(X, Iterable) or hasattr(X, "__len__")
    if is_wide or not is_collection or sp.issparse(X) or isinstance(X, str | bytes | Mapping):
        return None
    texts = read_texts("X", X)
    return texts if is_text(texts) else None


def read_documents(documents: Any, X: Any, n_rows: int) -> list[str]:
    """Return the argument `documents`: the text to show for each of the `n_rows` rows of `X`."""
    check_row_order({"X": X, "documents": documents})
    texts = read_strings("documents", documents)
    if len(texts) != n_rows:
        raise ValueError(f"documents has {len(texts)} texts, but X has {n_rows} rows.")
    return texts


def as_string(text: Any) -> str:
    """Return a text or a word as a plain string."""
    return text.decode(errors="replace") if isinstance(text, bytes) else str(text)


def encodable(text: str, encoding: str = "utf-8") -> str:
    """Write what an encoding lacks as an escape, which JSON reads back as the same character.

    UTF-8 lacks only the halves of surrogate pairs, which scraped text can hold.
    """
    return text.encode(encoding, "backslashreplace").decode(encoding)
