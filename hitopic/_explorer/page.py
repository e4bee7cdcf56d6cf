"""One self-contained web page from the data of a topic tree."""

from __future__ import annotations

import base64
import gzip
import hashlib
import html
import json
import os
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from hitopic._explorer.documents import documents_data
from hitopic._explorer.page_data import page_data
from hitopic._explorer.past import page_history, with_rows
from hitopic._explorer.scripts import bundle
from hitopic._explorer.shares import read_shares
from hitopic._inputs.texts import encodable
from hitopic._storage.atomic import write_bytes
from hitopic.tree import TopicTree
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic

_FRAME_PIXELS = 680
# In bytes for each character.
_NEARLY_ASCII = 1.02


def write_page(tree: TopicTree, path: str | os.PathLike[str], title: str, **options: Any) -> None:
    """Write the explorer. `options` are those of `TopicTree.to_html`, and the command's `extras`."""
    write_bytes(path, render_page(list(tree), tree._origin, title, **options).encode("utf-8"))


def render_page(
    topics: Sequence[Topic],
    origin: Origin | None,
    title: str,
    shares: Any = None,
    documents: Any = None,
    **options: Any,
) -> str:
    """Return the explorer for a tree's topics, which come depth first. `options` are for the documents."""
    tables, packed = read_shares(shares, topics, origin), b""
    if documents is None and (given := [name for name, value in options.items() if value is not None]):
        raise ValueError(f"{given[0]} needs documents. Pass documents=hitopic.document_table(model, texts).")
    rows, assigned = (
        (None, []) if documents is None else documents_data(documents, topics, origin, tables, **options)
    )
    data = page_data(topics, origin, tables)
    data["history"] = page_history(topics, origin, data, rows, assigned)
    if rows is not None:
        data["byPassage"] = "passages" in rows
        # Kept edits name documents by their rows, so on other documents they must be carried forward.
        data["fingerprint"] = with_rows(data["fingerprint"], rows)
        # The table has every text that the page may show, and the large parts go where they are compressed.
        for record in data["topics"]:
            record["documents"] = []
        data["texts"], rows["data"] = [], {name: data.pop(name) for name in ("charts", "search")}
        packed = _pack(rows)
    style, script = _asset("style.css"), bundle("main", _asset)
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title),
        # The browser itself then refuses any other script, and every request.
        policy=(
            "default-src 'none'; base-uri 'none'; form-action 'none'; img-src data:; "
            f"style-src {_digest(style)}; script-src {_digest(script)}"
        ),
        style=style,
        script=script,
        # Without a "<", no text can close the element that holds it.
        data=_json(data).replace("<", "\\u003c"),
        corpus=base64.b64encode(packed).decode(),
    )
    return encodable(page)


def render_frame(topics: Sequence[Topic], origin: Origin | None, title: str, drawing: str) -> str:
    """Return the explorer in a sandboxed frame, which shares no styles, keys or origin with its host.

    A notebook that is not trusted strips the frame. The text `drawing` is hidden only while it is there.
    """
    return (
        "<div><style>iframe.hitopic-explorer + pre { display: none !important; }</style>"
        f'<iframe class="hitopic-explorer" title="{html.escape(title)}" '
        'sandbox="allow-scripts allow-downloads" '
        f'style="width:100%;height:{_FRAME_PIXELS}px;border:1px solid #8884;border-radius:8px;'
        f'box-sizing:border-box" srcdoc="{html.escape(render_page(topics, origin, title))}"></iframe>'
        f"<pre>{html.escape(drawing)}</pre></div>"
    )


def _pack(rows: dict[str, Any]) -> bytes:
    """A browser decodes pure ASCII ten times as fast, so a few other characters are escaped."""
    text = encodable(_json(rows))
    if len(text.encode()) < _NEARLY_ASCII * len(text):
        text = _json(rows, ensure_ascii=True)
    return gzip.compress(text.encode(), compresslevel=6, mtime=0)


def _json(value: Any, *, ensure_ascii: bool = False) -> str:
    return json.dumps(value, ensure_ascii=ensure_ascii, allow_nan=False, separators=(",", ":"))


def _asset(name: str) -> str:
    return files("hitopic._explorer").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
