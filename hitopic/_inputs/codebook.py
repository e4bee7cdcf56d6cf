"""Reads `labels=`: the codes that a user gave to some rows, one or several to a row."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from hitopic._inputs.columns import check_row_order, column_names, is_missing, table_columns
from hitopic._inputs.groups import read_labels
from hitopic._inputs.joined_codes import joined_codes
from hitopic._inputs.missing import is_placeholder

# The number of a row's code, if it has none.
NO_CODE = -1
# What a table with a column for each code holds where the code applies, and where it does not.
_TICKS, _NO_TICKS = {"1", "true", "yes", "y", "x", "✓"}, {"0", "false", "no", "n"}


class Codebook(NamedTuple):
    """Lists have one item for each level of codes, coarsest first.

    Attributes
    ----------
    names : list of list of str
    parents : list of ndarray
        Each code's parent among the codes of the level above; `NO_CODE` at the first level.
    codes : ndarray of shape (n_rows, n_levels)
        Each row's code, or `NO_CODE`. The number after a level's codes says that none of them applies.
    """

    names: list[list[str]]
    parents: list[np.ndarray]
    codes: np.ndarray


class CodedRows(NamedTuple):
    """Codes of which a row may have any number.

    Attributes
    ----------
    names : list of str
    has_code : ndarray of bool, of shape (n_rows, n_codes)
    is_coded : ndarray of bool, of shape (n_rows,)
        Whether somebody coded the row. Such a row may have no code, if none applies.
    """

    names: list[str]
    has_code: np.ndarray
    is_coded: np.ndarray


def read_coded_rows(name: str, labels: Any, n_rows: int, X: Any, known: Sequence[str] = ()) -> CodedRows:
    """Read an argument in which a row holds a code, a list of codes, or None if it was not coded.

    An empty list says that no code applies. A row of a table has the codes of all its columns, or if they
    hold only ticks, the names of those that it ticks. The `known` codes come first, in their own spelling,
    also if no row has them.
    """
    given = _columns(name, labels, n_rows, X, False)
    columns = [_cells(key, column) for key, column in given.items()]
    header = labels if isinstance(labels, Mapping) else column_names(labels)
    columns = _ticked(columns, list(range(len(columns)) if header is None else header))
    counts = Counter(code for column in columns for cell in column for code in (cell or (None,)))
    names, numbers = _read_level(counts, known)
    has_code, is_coded = np.zeros((n_rows, len(names) + 1), dtype=bool), np.zeros(n_rows, dtype=bool)
    for column in columns:
        for row, cell in enumerate(column):
            if cell is not None:
                has_code[row, [numbers[code] for code in cell]] = True
                is_coded[row] |= not cell
    has_code = has_code[:, :NO_CODE]
    return CodedRows(names, has_code, is_coded | has_code.any(axis=1))


def label_columns(labels: Any, n_rows: int, X: Any) -> list[list[str | None]]:
    """Return each column of `labels` as a list with one code for each row of `X`, or "" if none applies."""
    columns = []
    for name, column in ({} if labels is None else _columns("labels", labels, n_rows, X, True)).items():
        cells = _cells(name, column)
        if wrong := [value for value, cell in zip(column, cells, strict=True) if cell and len(cell) > 1]:
            raise ValueError(
                f"{name} must hold one code for each row; got {wrong[0]!r:.80}. For several codes to a text, "
                "use hitopic.ByPassage().fit(texts, labels=...). For several levels of codes, pass a table "
                "with the coarsest column first."
            )
        columns.append([None if cell is None else "".join(cell) for cell in cells])
    return columns


def _columns(name: str, labels: Any, n_rows: int, X: Any, rows_are_paths: bool) -> dict[str, list[Any]]:
    """Return the columns by the names that messages give them. Equally long lists may be a table's rows."""
    is_dict = isinstance(labels, Mapping) and all(is_list(column) for column in labels.values())
    table = labels if is_dict else table_columns(name, labels)
    is_nested = rows_are_paths and isinstance(labels, list | tuple)
    if table is None and (is_nested or getattr(labels, "ndim", 1) == 2):
        rows = np.asarray(labels, dtype=object)
        table = dict(enumerate(rows.T)) if rows.ndim == 2 else None
    given = {name: labels} if table is None else {f"{name}[{key!r}]": table[key] for key in table}
    check_row_order({"X": X, **given})
    columns = {key: read_labels(key, column).values for key, column in given.items()}
    for key, column in columns.items():
        if len(column) != n_rows:
            raise ValueError(
                f"{key} has {len(column)} values, but X has {n_rows} rows. Give one for each row, in "
                "order, and None for a row without a code."
            )
    return columns


def is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)


def _cells(name: str, column: list[Any]) -> list[list[str] | None]:
    """Return each row's distinct codes, or None if it was not coded."""
    cells: list[list[str] | None] = []
    for value in column:
        if value is None:
            cells.append(None)
            continue
        items = list(value) if is_list(value) else [value]
        if any(is_list(item) or isinstance(item, Mapping) for item in items):
            raise ValueError(f"Each row of {name} must be a code or a list of codes; got {value!r:.80}.")
        codes = {code.casefold(): code for code in map(code_name, items) if code}
        # A list of blanks, as "".split(";") gives, is an empty cell.
        cells.append(list(codes.values()) if codes or not items else None)
    joined = joined_codes({code for cell in cells for code in cell or ()})
    return [cell and [part for code in cell for part in joined.get(code, [code])] for cell in cells]


def _ticked(columns: list[list[list[str] | None]], header: list[Any]) -> list[list[list[str] | None]]:
    """If several columns hold only such values as 1 and 0, put each one's name in place of its ticks."""
    values = {code.casefold() for column in columns for cell in column for code in cell or ()}
    if len(columns) < 2 or not values <= _TICKS | _NO_TICKS:
        return columns
    return [
        [cell and [code_name(name) or "?"] * (cell[0].casefold() in _TICKS) for cell in column]
        for name, column in zip(header, columns, strict=True)
    ]


def build_codebook(
    everyone: Sequence[Counter], columns: list[list[Any]], n_rows: int, seeded: Sequence[str]
) -> Codebook:
    """Number the codes. `everyone` counts each process's rows of `columns`; `seeded` adds top codes."""
    paths = sum(everyone, Counter())
    names, readings = [], []
    for level in range(max(len(columns), bool(seeded))):
        counts: Counter[Any] = Counter()
        for path, count in paths.items():
            counts[path[level] or None] += count
        level_names, reading = _read_level(counts, seeded if level == 0 else ())
        if level_names:
            names.append(level_names)
            readings.append((level, reading | {"": NO_CODE}))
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
    if readings and columns:
        has_none = np.array([value == "" for value in columns[readings[0][0]]], dtype=bool)
        codes[has_none & (codes[:, 0] == NO_CODE)] = [len(level) for level in names]
    return Codebook(names, parents, codes)


def code_name(value: Any) -> str | None:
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
                "the coarsest column first, and give codes that differ in meaning different names. For "
                "several codes to a text, use hitopic.ByPassage."
            )
        parents[code] = above[0]
    return parents
