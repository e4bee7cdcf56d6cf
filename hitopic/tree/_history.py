"""A model's earlier states, in JSON types, so that edits made on one of them can be carried forward."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, TypedDict

from hitopic._hierarchy import make_stamp

# A digest has this many bytes, so that JavaScript reads it exactly.
DIGEST_BYTES = 6
_PLAIN_FIELDS = ("action", "topic", "topics", "parent", "n_topics", "automatic", "ids", "added")


class History(TypedDict):
    """The fitted tree and the edits since. A position is a number of edits.

    Trees and pages are shared, so names and queries are here only as checksums.

    Attributes
    ----------
    ids, names, next_child
        The tree at position 0, as in a `Hierarchy`.
    entries : list of dict
        The `summary` of each edit.
    stamps : list of str or None
        The stamp at each position. Versions before 0.4 stored only the last, so some are unknown.
    old_pages : dict from str to int
        The position of each `fingerprint` under which a page from those versions may have kept edits.
    replaced_pages : dict from str to int
        The same for the pages that the command has replaced, whose fingerprints include their documents.
    """

    ids: list[str]
    names: dict[str, int]
    next_child: dict[str, int]
    entries: list[dict[str, Any]]
    stamps: list[str | None]
    old_pages: dict[str, int]
    replaced_pages: dict[str, int]


def read_history(record: Mapping[str, Any]) -> History:
    return History(
        ids=list(record["ids"]),
        names=dict(record["names"]),
        next_child=dict(record["next_child"]),
        entries=list(map(dict, record["entries"])),
        stamps=list(record["stamps"]),
        old_pages=dict(record["old_pages"]),
        replaced_pages=dict(record["replaced_pages"]),
    )


def checksum(text: str) -> int:
    """Return the number by which a page knows a text."""
    return zlib.crc32(text.encode(errors="surrogatepass"))


def digest(text: bytes) -> int:
    """Return the number by which `edits_` knows a text."""
    return int.from_bytes(hashlib.blake2b(text, digest_size=DIGEST_BYTES).digest(), "big")


def hidden(name: Any) -> int | None:
    """Return what stands for a name or a query, or None if there is none."""
    if not isinstance(name, str | None):
        raise TypeError(f"A name or a query must be a string or None; got {name!r:.80}.")
    return checksum(name.strip()) if name and name.strip() else None


def summary(edit: Mapping[str, Any]) -> dict[str, Any]:
    """Return what a history keeps of an edit. It has a checksum, or None, for each of its documents."""
    entry = {field: edit[field] for field in _PLAIN_FIELDS if field in edit}
    entry |= {
        own: hidden(edit[field]) for own, field in [("name", "name"), ("search", "query")] if field in edit
    }
    if "names" in edit:
        entry["names"] = {id: hidden(name) for id, name in edit["names"].items()}
    if "checksums" in edit:
        entry["checksums"] = edit["checksums"]
    elif "examples" in edit:
        entry |= {"examples": edit["examples"], "checksums": [None] * len(edit["examples"])}
    return entry


def with_texts(history: History, texts: Iterable[bytes]) -> History:
    """Find the checksums of those examples that are among these texts, and forget all digests."""
    wanted = {example for entry in history["entries"] for example in entry.get("examples", ())}
    found = {own: zlib.crc32(text) for text in (texts if wanted else ()) if (own := digest(text)) in wanted}
    entries = [dict(entry) for entry in history["entries"]]
    for entry in entries:
        if "examples" in entry:
            entry["checksums"] = list(map(found.get, entry.pop("examples")))
    return {**history, "entries": entries}


def fingerprint(stamp: str | None, names: Mapping[str, str | None]) -> str:
    """Return the digest of a tree by which its page files its edits. `names` is depth first."""
    return make_stamp(stamp, list(names.items()))
