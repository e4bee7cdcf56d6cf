"""The columns of --labels and --checked: what their cells say, and how good the model's codes are."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import hitopic
from hitopic._command import say, values
from hitopic._command.rows import Rows, Settings
from hitopic._command.tables import cell_text
from hitopic._inputs.codebook import joined_codes, no_codes
from hitopic._model.unwrap import unwrap

# An empty cell was not coded. These say that somebody read the text, and found that no code applies.
_NONE_APPLIES = re.compile(
    r"\(?no codes?(?: applies)?\)?\.?|\(none\)|none of (?:these|the above)", re.IGNORECASE
)
# Files whose shares of checked rows differ with a smaller p-value than this were not sampled together.
_OTHER_RATE = 0.001

_DRAW = (
    'To draw a sample, sort the uncoded rows by a column of =RAND(), and code the first 200. Write "no code" '
    "where none applies."
)

# Each row's codes, or None if it was not coded.
Coded = list[list[str] | None]


def read(rows: Rows, settings: Settings) -> tuple[Coded | None, Coded | None]:
    """Return the coded and the checked rows. The two are read together, so that they spell a code alike."""
    names = [name for name in (settings.labels, settings.checked) if name and name in rows.cells]
    columns = {name: values.without(rows.cells[name], settings.missing) for name in names}
    cells = {cell for column in columns.values() for cell in column.unique()}
    marks = set(no_codes({cell or None for cell in cells}))
    parts = {cell: _listed(cell) for cell in sorted(cells - marks - {""})}
    joined = joined_codes({part for own in parts.values() for part in own})
    parts = {cell: [code for part in own for code in joined.get(part, [part])] for cell, own in parts.items()}
    if any(len(own) > 1 for own in parts.values()):
        # With one code to a row, "None" can be a code like the others. With several, it is their absence.
        parts = {cell: [code for code in own if code.casefold() != "none"] for cell, own in parts.items()}
    every = [code for column in columns.values() for cell in column for code in parts.get(cell, ())]
    usual = dict(zip(every, values.one_spelling(pd.Series(every, name="/".join(names))), strict=True))
    parts = {cell: list(dict.fromkeys(map(usual.__getitem__, own))) for cell, own in parts.items()}
    for name, column in columns.items():
        if found := sorted(marks.intersection(column)):
            n_rows = column.index[column.isin(found)].nunique()
            say(f"In {name!r}, {n_rows:,} rows with {' or '.join(map(repr, found))} count as not coded.")
    coded = {name: [parts.get(cell) for cell in column] for name, column in columns.items()}
    return coded.get(settings.labels or ""), coded.get(settings.checked or "")


def _listed(cell: str) -> list[str]:
    """Return the items of a list as JSON or Python writes it, or else the cell, unless no code applies."""
    if _NONE_APPLIES.fullmatch(cell):
        return []
    if cell.startswith("[") and cell.endswith("]"):
        with suppress(ValueError, SyntaxError, RecursionError):
            # NumPy writes no commas, and Python would join the neighbours into one string.
            items = ast.literal_eval(re.sub(r"""(?<=['"])\s+(?=['"])""", ",", cell))
            return [text for item in items if (text := cell_text(item).strip())]
    return [cell]


def reworded(error: ValueError, column: str | None) -> str:
    """Return the library's reason for refusing a sample, with advice for a spreadsheet."""
    reason = re.sub(r" (?:Draw the rows by lot|Fit with labels=).*", "", str(error))
    return f"The column {column!r} cannot correct the shares: {reason} {_DRAW}"


def check(labels: Coded | None, checked: Coded | None, settings: Settings) -> None:
    """Refuse, before the fit, what would leave nothing to learn from or to check by."""
    if labels is not None and not any(labels):
        raise ValueError(f"The column {settings.labels!r} (--labels) gives no row a code.")
    if checked is None:
        return
    if all(own is None for own in checked):
        raise ValueError(f"The column {settings.checked!r} (--checked) is empty. {_DRAW}")
    is_coded = [
        own is not None for own, check in zip(labels or checked, checked, strict=True) if check is not None
    ]
    if labels is not None and all(is_coded):
        raise ValueError(
            f"Every row of {settings.checked!r} (--checked) is also coded in {settings.labels!r}. The model "
            f"learns such rows, so they cannot check it. {_DRAW}"
        )


def describe(labels: Coded, rows: Rows, column: str) -> str:
    """Say what was read, so that a cell that was split wrongly is seen at once."""
    coded = [own for own, is_later in zip(labels, rows.cells.index.duplicated(), strict=True) if not is_later]
    counts = pd.Series([code for own in coded for code in own or ()]).value_counts()
    n_coded, n_several = sum(own is not None for own in coded), sum(len(own or ()) > 1 for own in coded)
    kinds = f", {n_several:,} with several codes" * bool(n_several)
    kinds += f", {coded.count([]):,} with none" * ([] in coded)
    listed = ", ".join(f"{code!r} ({n:,})" for code, n in counts.items())
    return f"{column!r} has {n_coded:,} coded rows{kinds}. Its {len(counts):,} codes are {listed:.600}"


def as_labels(coded: Coded) -> list[Any]:
    """Give a single code without its list, since equally long lists would be read as levels of codes."""
    return [own[0] if own and len(own) == 1 else own for own in coded]


def cross_validated(model: Any) -> dict[str, tuple[float, float, int]]:
    """Return the precision, the recall and the number of coded texts of each topic that stands for a code."""
    topics = unwrap(model).topics
    if (own := topics.coding) is None:
        return {}
    coded = topics.coded_topics().items()
    return {id: (own.precision[at], own.recall[at], int(own.n_given[at])) for id, at in coded}


def corrected_shares(
    model: Any, rows: Rows, settings: Settings, checked: Coded, embeddings: Any
) -> Iterator[pd.DataFrame]:
    """Yield the codes' corrected shares in each set of rows that a checked sample was drawn from.

    The column "texts" names that set, unless it is all rows. "column" is "" or else a column of --by.
    """
    texts, found = rows.cells[settings.text], unwrap(model)
    is_checked = np.array([own is not None for own in checked])
    ids = found.topics.hierarchy.ids
    levels = [at for at, own in enumerate(ids) if found.topics.coded_topics().keys() & set(own)] or [0]
    for name, is_in in _populations(rows.files, is_checked, (texts != "").to_numpy()):
        options: dict[str, Any] = {
            "checked": as_labels([own for own, inside in zip(checked, is_in, strict=True) if inside]),
            "cluster": texts.index[is_in].to_numpy() if settings.paragraphs else None,
            "embeddings": None if embeddings is None else embeddings[is_in[found.passages(texts).rows]],
        }
        groups = {
            own: values.groups(rows.cells[own], settings.missing) for own in settings.by if own in rows.cells
        }
        tables = []
        for column, own in {"": None, **groups}.items():
            own = None if own is None else own[is_in].map(cell_text).replace("", "(missing)")
            for level in levels:
                table = hitopic.topic_shares(model, texts[is_in], own, level=level, **options)
                tables.append(table[table["is_checked"]].assign(column=column))
        yield pd.concat(tables).assign(texts=name, n_checked=texts.index[is_in & is_checked].nunique())


def _populations(files: pd.Series, is_checked: np.ndarray, has_text: np.ndarray) -> list[tuple[str, Any]]:
    """A sample from May says nothing sure about the model's mistakes in June."""
    is_counted = has_text & ~files.index.duplicated()
    counts = pd.crosstab(files.to_numpy()[is_counted], is_checked[is_counted])
    if True not in counts:
        return []
    sampled = [name for name in files.unique() if counts[True].get(name, 0)]
    for names in (list(counts.index), sampled):
        own = counts.loc[names].loc[:, lambda table: table.any()]
        if min(own.shape) == 1 or stats.chi2_contingency(own).pvalue > _OTHER_RATE:
            is_all = len(names) == len(counts)
            return [("" if is_all else ", ".join(names), files.isin(names).to_numpy() | is_all)]
    return [(name, (files == name).to_numpy()) for name in sampled]
