"""What a page needs to take up the edits that were made on earlier pages of its model."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hitopic._hierarchy import make_stamp
from hitopic.tree._history import History, checksum, with_texts
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic, next_child


def page_history(
    topics: Sequence[Topic],
    origin: Origin | None,
    data: Mapping[str, Any],
    rows: Mapping[str, Any] | None,
    assigned: Sequence[str],
) -> History:
    """Return the model's history. If the tree does not know it, the history starts with the tree.

    `assigned` has the texts or passages that edits can name.
    """
    history = (origin and origin.history) or History(
        ids=[topic.id for topic in topics],
        names={id: checksum(name) for id, name in (data["names"] or {}).items()},
        next_child={"": data["nextRoot"] or 0} | {topic.id: next_child(topic) for topic in topics},
        entries=[],
        stamps=[data["model"]],
        old_pages={},
        replaced_pages={},
    )
    # The fingerprints in a history are those of whole trees.
    is_whole = data["part"] == [None, None]
    pages = {data["fingerprint"]: len(history["entries"])} | (history["old_pages"] if is_whole else {})
    if rows is not None:
        pages |= {with_rows(tree, rows): position for tree, position in pages.items()}
    texts = (text.encode(errors="surrogatepass") for text in assigned)
    return with_texts({**history, "old_pages": pages}, texts)


def with_rows(fingerprint: str, rows: Mapping[str, Any]) -> str:
    """Return the fingerprint of a page with documents, from that of its tree."""
    return make_stamp(fingerprint, rows["positions"], rows["checksums"])


def read_page(html: str) -> dict[str, Any]:
    """Return the data of a page of any version, without its documents, or nothing if it is no page."""
    found = re.search(r'<script id="data" type="application/json">([^<]*)</script>', html)
    return json.loads(found[1]) if found else {}
