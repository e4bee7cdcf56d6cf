"""Tells a cell with several codes, such as "App;Billing", from one code such as "Price, value"."""

import re
from collections.abc import Collection, Sequence

# The first seldom stand inside a code's name, and the others often do.
_CLEAR, _UNCLEAR = r"[;|\n；]", (r"[,，、]", r"[/+]")
# A cell with more parts than this is a remark.
_MOST_PARTS = 50

_Key = tuple[str, ...]


def joined_codes(values: Collection[str]) -> dict[str, list[str]]:
    """Return the parts of each value that holds several codes. The other values show which marks divide."""
    parts = {value: [value] for value in values}
    for marks in (_CLEAR, *_UNCLEAR):
        split = _split({part for own in parts.values() for part in own}, marks)
        parts = {
            value: [code for part in own for code in split.get(part, [part])] for value, own in parts.items()
        }
    return {value: own for value, own in parts.items() if own != [value]}


def _split(values: Collection[str], marks: str) -> dict[str, list[str]]:
    # With its marks at the odd places, so that a code that holds one keeps its spelling.
    pieces = {value: re.split(rf"({marks}(?:\s|{marks})*)", _trimmed(value, marks)) for value in values}
    keys = {
        value: tuple(" ".join(part.casefold().split()) for part in own[::2]) for value, own in pieces.items()
    }
    keys = {value: key for value, key in keys.items() if all(key) and len(key) <= _MOST_PARTS}
    distinct = sorted(set(keys.values()), key=lambda key: (len(key), key))
    if not _divides(distinct, is_clear=marks == _CLEAR):
        return {}
    codes = {(part,) for key in distinct for part in key} if marks == _CLEAR else _find_codes(distinct)
    return {
        value: ["".join(pieces[value][2 * start : 2 * end - 1]).strip() for start, end in _spans(key, codes)]
        for value, key in keys.items()
    }


def _trimmed(value: str, marks: str) -> str:
    """Remove a mark at the end, as some forms write it. The signs of "C++" stay."""
    return value if "+" in marks else re.sub(rf"^(?:\s|{marks})+|(?<![\s;|,])(?:\s|{marks})+$", "", value)


def _divides(keys: Sequence[_Key], is_clear: bool) -> bool:
    """Whether a value is made of others, or has the parts of another in another order."""
    known, joined = set(keys), [key for key in keys if len(key) > 1]
    if len({frozenset(key) for key in joined}) < len(joined):
        return True
    if is_clear:
        later = {part for key in joined for part in key[1:]}
        return any(key[:1] in known or key[0] in later for key in joined) or any(
            (own,) in known for own in later
        )
    return any(
        all(key[a:b] in known for a, b in own) for key in joined if len(own := _spans(key, known, 1)) > 1
    )


def _find_codes(keys: Sequence[_Key]) -> set[_Key]:
    """Take the shortest values for codes, and then the shortest rests that those leave of the others."""
    codes: set[_Key] = {key for key in keys if len(key) == 1}
    # The parts of "App, Staff" are two codes if "Staff, App" occurs too.
    pairs = {key for key in keys if len(key) == 2}
    codes |= {(part,) for pair in pairs if pair[::-1] in pairs for part in pair}
    while rests := {key[a:b] for key in keys for a, b in _spans(key, codes)} - codes:
        shortest = min(map(len, rests))
        codes |= {rest for rest in rests if len(rest) == shortest}
    return codes


def _spans(key: _Key, codes: Collection[_Key], n_spared: int = 0) -> list[tuple[int, int]]:
    """Cut a value into the longest known codes and the runs between them. With 1, the whole is no code."""
    spans, start, at = [], 0, 0
    while at < len(key):
        ends = range(min(len(key), at + len(key) - n_spared), at, -1)
        if (end := next((end for end in ends if key[at:end] in codes), None)) is None:
            at += 1
            continue
        spans += [(start, at)] * (start < at) + [(at, end)]
        start = at = end
    return spans + [(start, at)] * (start < at)
