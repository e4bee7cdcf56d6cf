"""Reads `labels=`: the codes that a user gave to some rows, at one level or several."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hitopic._inputs.columns import check_row_order, is_missing, table_columns
from hitopic._inputs.groups import read_labels
from hitopic._inputs.missing import is_placeholder

# The number of a row's code, if it has none.
NO_CODE = -1


class Codebook(NamedTuple):
    """Lists have one item for each level of codes, coarsest first.

    Attributes
    ----------
    names : list of list of str
    parents : list of ndarray
        Each code's parent among the codes of the level above; `NO_CODE` at the first level.
    codes : ndarray of shape (n_rows, n_levels)
        Each row's code, or `NO_CODE`.
    """

    names: list[list[str]]
    parents: list[np.ndarray]
    codes: np.ndarray


def label_columns(labels: Any, n_rows: int, X: Any) -> list[list[Any]]:
    """Return each column of `labels` as a list with one value for each row of `X`."""
    if labels is None:
        return []
    is_dict = isinstance(labels, Mapping) and all(np.ndim(column) == 1 for column in labels.values())
    table = labels if is_dict else table_columns("labels", labels)
    if table is None and (isinstance(labels, list | tuple) or getattr(labels, "ndim", 1) == 2):
        rows = np.asarray(labels, dtype=object)
        table = dict(enumerate(rows.T)) if rows.ndim == 2 else None
    given = {"labels": labels} if table is None else {f"labels[{key!r}]": table[key] for key in table}
    check_row_order({"X": X, **given})
    columns = [read_labels(name, column).values for name, column in given.items()]
    for name, column in zip(given, columns, strict=True):
        if len(column) != n_rows:
            raise ValueError(
                f"{name} has {len(column)} values, but X has {n_rows} rows. Give one for each row, in "
                "order, and None for a row without a code."
            )
        if wrong := [value for value in column if isinstance(value, list | tuple | set | dict | np.ndarray)]:
            raise ValueError(
                f"{name} must hold one code for each row; got {wrong[0]!r:.80}. For several levels of codes, "
                "pass a table with the coarsest column first."
            )
    return [[_spelling(value) for value in column] for column in columns]


def build_codebook(
    everyone: Sequence[Counter], columns: list[list[Any]], n_rows: int, seeded: Sequence[str]
) -> Codebook:
    """Number the codes. `everyone` counts each process's rows of `columns`; `seeded` adds top codes."""
    paths = sum(everyone, Counter())
    names, readings = [], []
    for level in range(max(len(columns), bool(seeded))):
        counts: Counter[Any] = Counter()
        for path, count in paths.items():
            counts[path[level]] += count
        level_names, reading = _read_level(counts, seeded if level == 0 else ())
        if level_names:
            names.append(level_names)
            readings.append((level, reading))
    if columns and not any(code != NO_CODE for _, reading in readings for code in reading.values()):
        raise ValueError(
            "labels gives no row a code: every value is missing. Code some rows, or leave it out."
        )
    numbered = np.array([[reading[path[level]] for level, reading in readings] for path in paths], dtype=int)
    parents = [
        _parents(names, level, numbered.reshape(len(paths), len(names))) for level in range(len(names))
    ]
    codes = np.full((n_rows, len(names)), NO_CODE, dtype=np.int32)
    for at, (level, reading) in reversed(list(enumerate(readings if columns else ()))):
        codes[:, at] = [reading[value] for value in columns[level]]
        # A row that gives only its fine code has that code's parent.
        if at + 1 < len(names):
            codes[:, at] = np.where(
                codes[:, at + 1] == NO_CODE, codes[:, at], parents[at + 1][codes[:, at + 1]]
            )
    return Codebook(names, parents, codes)


def _spelling(value: Any) -> str | None:
    """Return a code as text, with its spaces tidied; None for no code. The float 2.0 becomes "2"."""
    if is_missing(value):
        return None
    if isinstance(value, Real) and not isinstance(value, bool) and float(value).is_integer():
        return str(int(value))  # type: ignore[call-overload]
    text = value.decode() if isinstance(value, bytes) else str(value)
    return " ".join(unicodedata.normalize("NFC", text).split()) or None


def _read_level(counts: Counter, seeded: Sequence[str]) -> tuple[list[str], dict[Any, int]]:
    """Return the names of a level's codes, and each value's number. Spellings that differ in case are one."""
    uncoded: set[Any] = {None, *no_codes(counts.keys() - set(seeded))}
    merged = Counter({value: count for value, count in counts.items() if value not in uncoded})
    merged += Counter({None: counts.total() - merged.total()})
    uncoded |= {"-1"} if _is_minus_one_none(merged) else set()
    spellings: dict[str, str] = {}
    for value in [*seeded, *sorted(counts.keys() - uncoded, key=lambda value: (-counts[value], value))]:
        spellings.setdefault(value.casefold(), value)
    labelled = [name for name in spellings.values() if name not in seeded]
    names = [*seeded, *sorted(labelled, key=_natural_order)]
    numbers = {name.casefold(): number for number, name in enumerate(names)}
    return names, {value: NO_CODE if value in uncoded else numbers[value.casefold()] for value in counts}


def no_codes(values: Collection[str | None]) -> list[str]:
    """Return the values, such as "NA" and "-99", that a program wrote for a row without a code."""
    found = [value for value in values if value and is_placeholder(value) and not value.isdecimal()]
    if {"+", "++"} & set(values):  # In a scale of signs, a dash is a code.
        found = [value for value in found if value.strip("-–")]
    # Where the uncoded rows are empty, somebody chose "None" as a code.
    return [value for value in found if value.casefold() != "none" or None not in values]


def _natural_order(name: str) -> list[Any]:
    """Sort "code 2" before "code 10"."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", name.casefold()))]


def _is_minus_one_none(counts: Counter) -> bool:
    """Whether -1 marks the rows without a code, as in scikit-learn, and is not a code of a scale."""
    others = counts.keys() - {None, "-1"}
    if "-1" not in counts or any(value[0] == "-" and value[1:].isdecimal() for value in others):
        return False
    if not others <= {"0", "1"} or counts["-1"] > counts.total() / 2:
        return True
    if None not in counts:
        raise ValueError(
            "labels holds only -1, 0 and 1, so -1 may be a code or may mean that a row has none. Write None "
            'for no code, or give the codes names, such as "negative".'
        )
    return False


def _parents(names: list[list[str]], level: int, paths: np.ndarray) -> np.ndarray:
    """Return the parent of each code of a level, from the distinct rows of codes."""
    parents = np.full(len(names[level]), NO_CODE)
    for code, name in enumerate(names[level] if level else ()):
        above = np.setdiff1d(paths[paths[:, level] == code, level - 1], NO_CODE)
        if len(above) != 1:
            found = " and ".join(repr(names[level - 1][parent]) for parent in above[:3]) or "no code"
            raise ValueError(
                f"labels puts the code {name!r} under {found}, but each code needs exactly one parent. Put "
                "the coarsest column first, and give codes that differ in meaning different names."
            )
        parents[code] = above[0]
    return parents
