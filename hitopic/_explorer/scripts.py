"""Joins the page's JavaScript modules into one script, since inline modules cannot import each other.

A module may use two forms only: `import { a, b } from "./other.js";` and `export const` or
`export function`. Each keeps a scope of its own and may use `await`, and nothing becomes global.
"""

from __future__ import annotations

import re
from collections.abc import Callable

_IMPORT = re.compile(r'^import (\{[^}]*\}) from "\./(\w+)\.js";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:const|function) ([\w$]+))", re.MULTILINE)


def bundle(entry: str, read: Callable[[str], str]) -> str:
    """Return the module `entry`, after all that it imports. `read` returns the text of a file."""
    modules: dict[str, str] = {}

    def add(name: str) -> None:
        source = read(f"{name}.js")
        for _, needed in _IMPORT.findall(source):
            if needed not in modules:
                add(needed)
        exports = ", ".join(exported for _, exported in _EXPORT.findall(source))
        body = _EXPORT.sub(r"\1", _IMPORT.sub(r"const \1 = modules.\2;", source))
        modules[name] = f"modules.{name} = await (async () => {{\n{body}return {{ {exports} }};\n}})();\n"

    add(entry)
    return f'"use strict";\n(async () => {{\nconst modules = {{}};\n{"".join(modules.values())}}})();\n'
