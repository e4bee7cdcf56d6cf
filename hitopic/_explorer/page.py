"""One self-contained web page from the dict of a topic tree."""

from __future__ import annotations

import base64
import hashlib
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from string import Template
from typing import Any

# Whole articles under every topic would make a page of many megabytes.
_EXCERPT_CHARACTERS = 1200
# The page shows at most three digits of a number.
_DIGITS = 5
_FRAME_PIXELS = 680
# They run as one script, in this order.
_SCRIPTS = ("shared.js", "list.js", "map.js", "detail.js", "main.js")


def render_page(tree: Mapping[str, Any], title: str) -> str:
    """Return the explorer for the result of `TopicTree.to_dict`."""
    style, script = _asset("style.css"), "\n".join(map(_asset, _SCRIPTS))
    data = json.dumps(_page_data(tree), ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    page = Template(_asset("page.html")).substitute(
        title=html.escape(title),
        # The browser itself then refuses any other script, and every request.
        policy=f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}",
        style=style,
        script=script,
        # Without a "<", no text can close the element that holds it.
        data=data.replace("<", "\\u003c"),
    )
    # A lone surrogate, which scraped text can hold and UTF-8 cannot, becomes its JSON escape.
    return page.encode("utf-8", "backslashreplace").decode("utf-8")


def render_frame(tree: Mapping[str, Any], title: str) -> str:
    """Return the explorer in a sandboxed frame, which shares no styles, keys or origin with its host."""
    return (
        f'<iframe title="{html.escape(title)}" sandbox="allow-scripts" '
        f'style="width:100%;height:{_FRAME_PIXELS}px;border:1px solid #8884;border-radius:8px;'
        f'box-sizing:border-box" srcdoc="{html.escape(render_page(tree, title))}"></iframe>'
    )


def _asset(name: str) -> str:
    return files("hitopic._explorer").joinpath("assets", name).read_text(encoding="utf-8")


def _digest(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _page_data(tree: Mapping[str, Any]) -> dict[str, Any]:
    """Keep what the page shows, with the labels of a mode stored once for all topics."""
    axes: dict[tuple[str, ...], int] = {}
    topics = [
        {
            **{key: topic[key] for key in ("id", "label", "level", "parent", "words", "anchors")},
            "size": _rounded(topic["size"]),
            "weights": [_rounded(weight) for weight in topic["weights"]],
            "documents": [
                {"row": best["row"], "weight": _rounded(best["weight"]), "text": _excerpt(best["text"])}
                for best in topic["documents"]
            ],
            "profiles": [
                {
                    "mode": mode,
                    "axis": axes.setdefault(tuple(map(str, profile["labels"])), len(axes)),
                    "weights": [_rounded(weight) for weight in profile["weights"]],
                }
                for mode, profile in topic["profiles"].items()
            ],
        }
        for topic in tree["topics"]
    ]
    return {"topics": topics, "axes": list(axes)}


def _rounded(number: float) -> float:
    return float(f"{number:.{_DIGITS}g}")


def _excerpt(text: str | None) -> str | None:
    return text if text is None or len(text) <= _EXCERPT_CHARACTERS else f"{text[:_EXCERPT_CHARACTERS]}…"
