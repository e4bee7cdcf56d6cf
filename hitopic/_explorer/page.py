"""One self-contained web page from the data of a topic tree."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Sequence
from importlib.resources import files
from string import Template
from typing import Any

from hitopic._explorer.page_data import page_data
from hitopic._explorer.scripts import bundle
from hitopic._explorer.shares import read_shares
from hitopic._inputs.texts import encodable
from hitopic.tree._origin import Origin
from hitopic.tree._topic import Topic

_FRAME_PIXELS = 680


def render_page(topics: Sequence[Topic], origin: Origin | None, title: str, shares: Any = None) -> str:
    """Return the explorer for a tree's topics, which come depth first."""
    data = page_data(topics, origin, read_shares(shares, topics, origin))
    style, script = _asset("style.css"), bundle("main", _asset)
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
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
        data=text.replace("<", "\\u003c"),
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


def _asset(name: str) -> str:
    return files("hitopic._explorer").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
