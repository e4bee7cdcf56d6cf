"""How what an older hitopic stored becomes what this one stores.

A step takes plain data and returns plain data. It spells out the values of its own version, so an old
model goes on returning what it did.
"""

from collections.abc import Callable
from typing import Any

from hitopic._legacy import from_1, from_2

Attributes = dict[str, Any]


def _upgrade_model(attributes: Attributes) -> Attributes:
    # This step needs torch, which an old tree does not.
    from hitopic._legacy import from_3

    return from_3.upgrade_model(attributes)


def _upgrade_aphtm(attributes: Attributes) -> Attributes:
    return {**_upgrade_model(attributes), "learn_from": "documents"}


def _upgrade_vectorizer(attributes: Attributes) -> Attributes:
    """Mark a fitted TextVectorizer, so that it goes on reading texts by `_legacy/text.py`."""
    return {**attributes, "_respelled": None, "_forms": {}} if "stop_words_" in attributes else attributes


# (kind, version): the step from that version to the next. A kind that did not change has no entry.
STEPS: dict[tuple[str, int], Callable[[Attributes], Attributes]] = {
    ("APHTM", 1): from_1.upgrade_aphtm,
    ("NeuralNCPD", 1): from_1.upgrade_ncpd,
    ("Topic", 1): from_1.upgrade_topic,
    ("APHTM", 2): from_2.upgrade_aphtm,
    ("NeuralNCPD", 2): from_2.upgrade_ncpd,
    ("Topic", 2): from_2.upgrade_topic,
    ("APHTM", 3): _upgrade_aphtm,
    ("NeuralNCPD", 3): _upgrade_model,
    ("TextVectorizer", 3): _upgrade_vectorizer,
}
