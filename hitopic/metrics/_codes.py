"""How well a model's topics agree with a person's codes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._compute.corrected import Checked, corrected_mean
from hitopic._inputs.columns import check_row_order, rereadable
from hitopic._inputs.grouping import Groups, group_codes
from hitopic._inputs.numbers import read_weights
from hitopic._model.unwrap import unwrap
from hitopic._validation import check_confidence, require
from hitopic.metrics._sample import CheckedSample

if TYPE_CHECKING:
    import pandas as pd


def code_accuracy(
    model: Any,
    X: Any,
    checked: Any,
    *,
    groups: Any = None,
    cluster: Any = None,
    sample_weight: Any = None,
    confidence: float = 0.95,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return each code's precision, recall and F1 in a checked sample, with intervals.

    The model gives a text a code if it assigns the text to the topic of that name or, under `ByPassage`, if
    the text mentions that topic. A text without any topic counts as a miss.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : array-like, sparse or sequence of str
        What `model.transform` takes: all the rows, or only those that are checked.
    checked : array-like of shape (n_samples,), or a table of such columns
        A person's codes for a random sample of the rows, as for `hitopic.topic_shares`. A sample that is
        plainly not random, or that the model has learned, is refused.
    groups : array-like of shape (n_samples,), or a table or dict of such columns, optional
        The group of each row. The table then has each group's scores.
    cluster, sample_weight, confidence, embeddings : optional
        As for `hitopic.topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row for each code, at every level: `topic`, `label`, `precision`, `recall` and `f1`, each followed
        by its limits, such as `recall_low` and `recall_high`. A score that no checked row bears on is NaN.
        The counts are unweighted: `n_checked` rows, of which `n_coded` got the code from the person,
        `n_assigned` from the model, and `n_both` from both. With `groups`, the first column is `group`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> model = hitopic.edit.rename(model, {"0": "Pets", "1": "Money"})
    >>> checked = ["Pets", None] * 5 + ["Money", None] * 5
    >>> table = hitopic.metrics.code_accuracy(model, X, checked)
    >>> table[["label", "precision", "recall"]].round(2).to_numpy().tolist()
    [['Pets', 0.83, 1.0], ['Money', 1.0, 0.8]]
    """
    require("pandas", extra="pandas")
    found, X, confidence = unwrap(model), rereadable(X), check_confidence(confidence)
    mentions, names = found.mentions(X, embeddings), found.topics.hierarchy.names
    n_rows, sample = mentions.passages.n_texts, CheckedSample(found, mentions, X, checked, names, None)
    grouped, rows = Groups(np.zeros(n_rows) if groups is None else groups), np.arange(n_rows)
    check_row_order({"X": X, "cluster": cluster, "sample_weight": sample_weight, **grouped.given})
    units = rows if cluster is None else group_codes(cluster, "cluster")[0]
    weights = np.ones(n_rows) if sample_weight is None else read_weights(sample_weight)
    for name, values in {"groups": grouped.codes, "cluster": units, "sample_weight": weights}.items():
        if len(values) != n_rows:
            raise ValueError(f"{name} has {len(values)} values, but X has {n_rows} rows.")
    sample.check_random(grouped.codes, units, weights)
    rows = np.flatnonzero(sample.codes.is_checked)
    scores = [
        _scores(assigned, truth, weights[own], np.unique(units[own], return_inverse=True)[1], confidence)
        for own in grouped.members(rows, rows)
        for assigned, truth in zip(sample.codes.assigned[own].T, sample.codes.truth[own].T, strict=True)
    ]
    columns = {name: [row[name] for row in scores] for name in scores[0]}
    table = grouped.table(sample.ids, [names[id] for id in sample.ids], **columns)
    return table.drop(columns="group") if groups is None else table


def _scores(
    assigned: np.ndarray, truth: np.ndarray, weights: np.ndarray, units: np.ndarray, confidence: float
) -> dict[str, Any]:
    """Each score comes from the rate at which the model and the person agree among some rows."""
    both = (assigned & truth)[:, None]
    scores: dict[str, Any] = {}
    codes = Checked(np.zeros_like(both), both, np.ones(len(both), dtype=bool), np.zeros(len(both)))
    for name, base in {"precision": assigned, "recall": truth, "f1": assigned | truth}.items():
        rate = corrected_mean(codes.take(base), weights[base], units[base], confidence)[:, 0]
        values = 2 * rate / (1 + rate) if name == "f1" else rate
        scores |= dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))
    counts = {"n_coded": truth.sum(), "n_assigned": assigned.sum(), "n_both": both.sum()}
    return {**scores, "n_checked": len(both), **counts}
