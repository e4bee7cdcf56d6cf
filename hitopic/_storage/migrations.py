"""The version of the format, and the one way in for what any version stored."""

from collections.abc import Mapping
from typing import Any

VERSION = 4
# The attribute of a pickle that holds its version. Version 1 had none.
VERSION_KEY = "_format_version"


def upgrade(kind: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Return an object's stored attributes in today's format, without their version."""
    attributes = dict(stored)
    version = check_version(attributes.pop(VERSION_KEY, 1))
    try:
        for old in range(version, VERSION):
            from hitopic._legacy.steps import STEPS

            if step := STEPS.get((kind, old)):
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
