"""The explorer and the workbook of a folder."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hitopic
from hitopic._command.report import Report
from hitopic._command.summary import MODELS_COUNT, meaning_of_shares
from hitopic._explorer.documents import OWN_COLUMNS
from hitopic._explorer.extras import Extras
from hitopic._explorer.metadata import encode_column
from hitopic._explorer.page import write_page
from hitopic._tables.excel import make_sheets
from hitopic._tables.sheets import PERCENT, Column, write_workbook

_TWO_DECIMALS, _THREE_DECIMALS = "0.00", "0.000"
_OUTCOME_FIGURES = {
    **dict.fromkeys(("mean", "difference", "low", "high"), _TWO_DECIMALS),
    **dict.fromkeys(("q_value", "impact"), _THREE_DECIMALS),
}
_SHARE = ["share", "low", "high"]


def write_explorer(report: Report, path: Path) -> None:
    table, settings = report.table, report.settings
    known: dict[str, Any] = {}
    # The table renames a column such as "fit", whose name it uses itself.
    names = dict(
        zip(report.metadata, table.columns[len(table.columns) - len(report.metadata) :], strict=True)
    )
    if report.changes is not None:
        known |= {"is_new": report.is_new, "new_name": report.new_name}
        known |= {"changes": report.changes.reset_index()}
    for figures in report.corrected[-1:]:
        whole = figures[figures["column"] == ""]
        known |= {"corrected": dict(zip(whole["topic"], whole[_SHARE].to_numpy(), strict=True))}
        known |= {"n_checked": whole["n_checked"].iloc[0], "checked_in": whole["texts"].iloc[0]}
    shown = [names[name] for name in settings.show if name in names and name not in report.compared]
    # The outcome was checked when it was read, with advice for the command.
    warnings.filterwarnings("ignore", ".*looks like a code for no answer")
    write_page(
        report.tree,
        path,
        f"Topics of {settings.title}",
        documents=table,
        outcome=names[str(settings.outcome)] if settings.outcome in report.rows.values else None,
        cluster=None if report.cluster is None else table.columns[-1],
        sample="auto",
        extras=Extras(shown=shown, new_topics=settings.new_topics, accuracy=report.accuracy, **known),
    )


def write_sheets(report: Report, path: Path) -> None:
    table = report.table.iloc[:, : len(report.table.columns) - len(report.metadata)].copy(deep=False)
    for name, column in report.cells.items():
        while name in table or OWN_COLUMNS.fullmatch(name):
            name = f"metadata_{name}"
        table[name] = column
    sheets = make_sheets(report.model, report.tree, table, report.mentions, "auto")
    sheets["Topics"] += _figures(report)
    if report.corrected:
        figures = pd.concat(report.corrected).replace({"texts": {"": report.settings.title}})
        names = ["texts", "n_checked", "column", "group", "topic", "label", *_SHARE]
        sheets["Corrected shares"] = [Column(own, figures[own], PERCENT * (own in _SHARE)) for own in names]
    notes = [*_notes(report), *(sheets.pop("About")[0].values if "About" in sheets else ())]
    write_workbook(path, sheets | {"About": [Column("note", notes)]})


def _figures(report: Report) -> Iterator[Column]:
    """Yield the columns that the sheet "Topics" gets from the user's options."""
    settings, ids = report.settings, [topic.id for topic in report.tree]

    def column(name: str, by_id: Mapping[str, Any] | pd.Series, pattern: str | None = PERCENT) -> Column:
        return Column(name, [by_id.get(id) for id in ids], pattern)

    yield column("share (the model's count)" if report.accuracy else "share", report.shares)
    for at, name in enumerate(("precision", "recall", "n_coded") if report.accuracy else ()):
        yield column(
            name, {id: own[at] for id, own in report.accuracy.items()}, PERCENT * (name != "n_coded")
        )
    if settings.new_topics:
        yield column("is new", dict.fromkeys(settings.new_topics, "yes"))
    if report.changes is not None:
        yield column("update: change in share", report.changes["difference"])
        yield column("update: q_value", report.changes["q_value"], _THREE_DECIMALS)
    if settings.outcome in report.rows.values:
        options = {"cluster": report.cluster, "embeddings": report.embeddings}
        figures = pd.concat(
            hitopic.topic_outcomes(
                report.model, report.texts, report.rows.values[settings.outcome], level=level, **options
            ).set_index("topic")
            for level in range(len(report.tree.levels))
        )
        for name, pattern in _OUTCOME_FIGURES.items():
            yield column(f"{settings.outcome}: {name}", figures[name], pattern)
    for name, values in report.compared.items():
        if name == settings.outcome and name not in settings.by:
            continue
        # The groups and the periods are those of the explorer.
        found = encode_column(name, values, n_held=len(values), may_hold_text=True, groups=None) or {}
        groups = found.get("groups", [])
        codes = np.array([*found.get("groupOf", [-1] * len(found["values"])), -1], dtype=int)[found["codes"]]
        shares = report.shares_in(np.where(codes < len(groups), codes, -1), len(groups))
        for at, group in enumerate(groups):
            yield Column(f"{name}: {group}", np.array([shares[id][at] for id in ids]), PERCENT)


def _notes(report: Report) -> Iterator[str]:
    yield meaning_of_shares(report)
    yield 'In "Topics", size is about the texts that the model learned from, and share about these rows.'
    if report.compared.keys() - {report.settings.outcome}:
        yield 'A column such as "Region: North" has each topic\'s share of that group or period.'
    if (outcome := report.settings.outcome) in report.rows.values:
        yield f'"{outcome}: difference" is the mean minus that of the other texts, with a 95% interval.'
        yield f'"{outcome}: impact" is how the overall mean would change if these texts were like the others.'
    if report.changes is not None:
        yield f'"update: change in share" compares the leaves in {report.new_name} with the earlier rows.'
    if report.changes is not None or outcome in report.rows.values:
        yield "A difference with a q_value above 0.05 may well be chance."
    if report.accuracy:
        yield MODELS_COUNT
        yield "Precision is how often a given code is right, and recall how many of its texts are found."
    if report.corrected:
        yield 'The sheet "Corrected shares" allows for those mistakes, with 95% intervals from low to high.'
