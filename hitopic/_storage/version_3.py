"""The steps from format version 3 to version 4."""

from typing import Any


def upgrade_vectorizer(attributes: dict[str, Any]) -> dict[str, Any]:
    """Mark a fitted TextVectorizer, so that it goes on reading texts by `_legacy/text.py`."""
    return {**attributes, "_respelled": None} if "stop_words_" in attributes else attributes
