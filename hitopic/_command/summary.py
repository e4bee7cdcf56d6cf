"""What the command prints when it has finished. Each function returns lines."""

import math

import numpy as np
import pandas as pd

from hitopic._command.report import Report
from hitopic._inputs.missing import is_placeholder
from hitopic._inputs.steps import plain_vocabulary
from hitopic._model.known_words import known_words
from hitopic._model.unwrap import unwrap
from hitopic._text.vectorizer import joined_forms
from hitopic.tree._topic import Topic, one_line

# About this many topics are printed, and at most this many that rose or fell.
_MOST_LINES, _MOST_CHANGES = 48, 6
_FALSE_DISCOVERIES = 0.05
# About 5% of texts of the training kind have a fit below this. Three times as many suggest new themes.
_POOR_FIT = 0.05
# One new word may be a name or a signature.
_FEWEST_WORDS = 2
MODELS_COUNT = (
    "A code's share is the model's count, with its mistakes. Precision and recall are cross-validated on "
    "your coded rows."
)


def percent(share: float) -> str:
    """Write a share so that only none reads as 0% and only all as 100%."""
    if math.isnan(share):
        return "unknown"
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def news(report: Report, has_grown: bool) -> list[str]:
    """Name the new topics, and the leaves whose share of the new rows is not that of the earlier ones."""
    new, changes, lines = [report.tree[id] for id in report.settings.new_topics], report.changes, []
    sizes = report.members[-1].sum(axis=0)
    if new or has_grown:
        lines.append("New topics:" if new else "No new topic was found.")
    for topic in sorted(new, key=lambda topic: -sizes[topic.index]):
        part = "" if changes is None else f", {changes['n_new'][topic.id]:,} of them new"
        lines.append(f"  {_name(topic)}: {sizes[topic.index]:,.0f} {report.settings.noun}{part}")
    if changes is not None:
        moved = changes[
            (changes["q_value"] < _FALSE_DISCOVERIES) & ~changes.index.isin([own.id for own in new])
        ]
        where = f"in {one_line(report.new_name)}, against the earlier rows"
        for verb, sign in (("Rose", 1), ("Fell", -1)):
            own = moved[sign * moved["difference"] > 0].sort_values("difference", key=abs, ascending=False)
            lines += [f"{verb} {where}:"] * bool(len(own))
            for id, row in own[:_MOST_CHANGES].iterrows():
                words = f" ({one_line(', '.join(row['words']))})" * bool(row["words"] and sign > 0)
                shares = f"{percent(row['share_old'])} to {percent(row['share_new'])}"
                lines.append(f"  {_name(report.tree[id])}: {shares}{words}")
            lines += [f"  and {len(own) - _MOST_CHANGES} more"] * (len(own) > _MOST_CHANGES)
        if moved.empty:
            lines.append(f"No {'other ' * bool(new)}topic rose or fell by more than chance {where}.")
    return [*lines[:-1], f"{lines[-1]}\n"] if lines else []


def topics(report: Report, only_roots: bool = False) -> list[str]:
    """Draw each root, and as many of its largest children as fit on a screen or two.

    The shares are those of the report's rows. A topic's own size is that of the training texts.
    """
    tree, shares, lines = report.tree, report.shares, []
    n_shown = 0 if only_roots else _MOST_LINES // len(tree.levels[0]) - 1
    for root in tree.levels[0]:
        children = sorted(root.children, key=lambda child: -shares[child.id])
        # An only child has the texts of its parent, and one child among many says little.
        shown = children[:n_shown] if min(len(children), n_shown) > 1 else []
        # The table below has the codes.
        for topic in (root, *shown) if shown or root.id not in report.accuracy else ():
            share = percent(shares[topic.id]) + " by the model's count" * (topic.id in report.accuracy)
            lines.append(one_line(f"{'  ' * topic.level}{topic.id} ({share}) {topic.label}"))
        if 0 < len(shown) < len(children):
            lines.append(f"  and {len(children) - n_shown} more")
    return [
        *lines,
        *_codes(report),
        f"\nTopics per level: {', '.join(str(len(own)) for own in tree.levels)}.",
    ]


def _codes(report: Report) -> list[str]:
    lines = []
    if report.accuracy:
        lines.append(f"\n{MODELS_COUNT}")
        rows = [
            [percent(report.shares[id]), _whole(precision), _whole(recall), f"{n:,}", _name(report.tree[id])]
            for id, (precision, recall, n) in report.accuracy.items()
        ]
        lines += _table(["model's count", "precision", "recall", "coded rows", "code"], rows)
        if (coding := unwrap(report.model).topics.coding) and not coding.covers:
            lines.append("The coded rows cover only a part of the texts, so the rest has topics of its own.")
        if not report.corrected:
            lines.append("To correct the shares, code a random sample of the other rows, and pass --checked.")
    for figures in report.corrected:
        whole = figures[figures["column"] == ""]
        where = f" of {one_line(name)}" if (name := whole["texts"].iloc[0]) else ""
        lines.append(f"\nShares{where}, corrected by {whole['n_checked'].iloc[0]:,} checked rows:")
        rows = [
            [percent(own.share), f"{percent(own.low)} to {percent(own.high)}", own.label]
            for own in whole.itertuples()
        ]
        lines += _table(["share", "95% interval", "code"], rows)
    return lines


def counts(report: Report) -> list[str]:
    texts, n_assigned = report.texts, report.has_topic.sum()
    n_empty = (texts == "").sum()
    n_left = len(texts) - n_empty - n_assigned
    read = (
        f"Read {texts.index.nunique():,} rows"
        + f" with {len(texts):,} paragraphs" * report.settings.paragraphs
    )
    line = f"{read}: {n_assigned:,} assigned, {n_empty:,} empty, {n_left:,} with no topic."
    return [line, meaning_of_shares(report)] if report.settings.unit == "passage" else [line]


def meaning_of_shares(report: Report) -> str:
    if report.settings.unit != "passage":
        return f"A share counts the {report.settings.noun} assigned to a topic, among all that have one."
    return (
        "A share counts the texts that mention a topic, so shares add up to more than 100%. "
        f"The average text mentions {report.members[-1].sum() / max(report.has_topic.sum(), 1):.1f} leaves."
    )


def advice(report: Report, is_new: np.ndarray) -> list[str]:
    """Advise --grow if many of these rows, or of their passages, are unlike the training texts."""
    noun, found = report.settings.noun, unwrap(report.model)
    if found.by_passage is None:
        new = report.table.loc[is_new, ["text", "fit"]]
    else:
        every = found.mentions(report.texts, report.embeddings, fit=True)
        fit = every.assignment.fit(known_words(found, every.passages, len(every.passages)).unknown)
        noun, new = (
            "passages",
            pd.DataFrame({"text": every.passages.texts, "fit": fit})[is_new[every.passages.rows]],
        )
    new = new[~new["text"].map(is_placeholder).astype(bool)]
    is_poor: pd.Series = new["fit"] < _POOR_FIT
    # A stock answer counts once, since it is no theme however often it comes.
    if is_poor[~new["text"].duplicated()].sum() <= 3 * _POOR_FIT * new["text"].nunique():
        return _unknown_words(report) if report.rows.n_learned < report.rows.last else []
    return [f"{is_poor.sum():,} {noun} fit the tree poorly. To add their themes, run update with --grow."]


def _unknown_words(report: Report) -> list[str]:
    """A small new theme lowers the fit of few texts, but its words rise."""
    steps = unwrap(report.model).before
    known = {*(plain_vocabulary(steps) or ()), *joined_forms(steps)}
    risen = () if report.changes is None else report.changes.sort_values("q_value")["words"]
    unknown = list(dict.fromkeys(word for words in risen for word in words if word not in known))
    if len(unknown) < _FEWEST_WORDS:
        return []
    listed = one_line(", ".join(unknown[:_MOST_CHANGES]))
    return [f"Words that the tree lacks have risen: {listed}. To add their themes, run update with --grow."]


def _table(header: list[str], rows: list[list[str]]) -> list[str]:
    """Align all columns but the last, which has names of any width."""
    widths = [max(len(row[at]) for row in (header, *rows)) for at in range(len(header) - 1)]
    return [one_line("  ".join(["", *map(str.rjust, row, widths), row[-1]])) for row in (header, *rows)]


def _whole(share: float) -> str:
    return f"{share:.0%}" if 0.01 <= share <= 0.99 else percent(share)


def _name(topic: Topic) -> str:
    return one_line(f"{topic.id} {topic.label}")
