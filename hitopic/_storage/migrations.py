"""How what an older hitopic stored becomes what this one stores.

A step takes plain data and returns plain data. It spells out the values of its own version, and
never reads today's defaults, so an old model goes on returning what it did.
"""

from collections.abc import Callable, Mapping
from typing import Any

from hitopic._storage import version_1, version_2, version_3

VERSION = 4
# The attribute of a pickle that holds its version. Version 1 had none.
VERSION_KEY = "_format_version"

Attributes = dict[str, Any]
# (kind, version): the step from that version to the next. A kind that did not change has no entry.
_STEPS: dict[tuple[str, int], Callable[[Attributes], Attributes]] = {
    ("APHTM", 1): version_1.upgrade_aphtm,
    ("NeuralNCPD", 1): version_1.upgrade_ncpd,
    ("Topic", 1): version_1.upgrade_topic,
    ("APHTM", 2): version_2.upgrade_aphtm,
    ("NeuralNCPD", 2): version_2.upgrade_ncpd,
    ("Topic", 2): version_2.upgrade_topic,
    ("TextVectorizer", 3): version_3.upgrade_vectorizer,
}


def upgrade(kind: str, stored: Mapping[str, Any]) -> Attributes:
    """Return an object's stored attributes in today's format, without their version."""
    attributes = dict(stored)
    version = check_version(attributes.pop(VERSION_KEY, 1))
    try:
        for old in range(version, VERSION):
            if step := _STEPS.get((kind, old)):
                attributes = step(attributes)
    except KeyError as error:
        raise ValueError(f"the field {error} is missing") from error
    return attributes


def check_version(version: Any) -> int:
    if type(version) is not int or version < 1:
        raise ValueError(f"its version is {version!r}, which no hitopic writes")
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, newer than the {VERSION} that this hitopic reads; "
            "upgrade hitopic"
        )
    return version
