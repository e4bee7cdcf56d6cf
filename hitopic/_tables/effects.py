"""Regressions of each topic's share on what is known about the documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from hitopic._compute.corrected import CorrectedSum
from hitopic._inputs.grouping import group_codes
from hitopic._tables.compared import Compared
from hitopic._tables.design import build_design, parse, read_columns
from hitopic._tables.regression import Regression
from hitopic._validation import check_confidence, require
from hitopic.metrics._sample import CheckedSample
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def topic_effects(
    model: Any,
    X: Any,
    formula: str,
    data: Any,
    *,
    level: int = 0,
    count: str = "texts",
    checked: Any = None,
    cluster: Any = None,
    sample_weight: Any = None,
    confidence: float = 0.95,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Estimate how each topic's share depends on other columns, by a formula such as `"party + year"`.

    For each topic, this regresses a 0/1 variable (whether a document is assigned to the topic) on the
    formula. As in `topic_shares`, the counts are corrected for very short rows, the model is treated as
    fixed, and rows that have no topic are left out. The standard errors are robust to unequal variances. This
    function needs the `stats` extra.

    Under `ByPassage` the variable is whether a text mentions the topic. Longer texts mention more topics, so
    this warns if the categories differ in length. Then pass `count="passages"`, or add the length to the
    formula, as in `"party + np.log(n_words)"`.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : array-like, sparse or sequence of str
        What `model.transform` takes.
    formula : str
        The right-hand side, in the language of `formulaic`: `"party * year"`, `"party + bs(year, df=4)"`,
        or `"C(party, Treatment('Republican'))"` to choose the reference. It is run as Python code.
    data : table or dict of columns
        A row for each row of `X`, by position. Text and periods are categories, of which the first is
        the reference.
    level : int, default=0
        The level of the topics; 0 means the roots and -1 the leaves.
    count : {"texts", "passages"}, default="texts"
        As for `topic_shares`.
    checked : array-like of shape (n_samples,), or a table of such columns, optional
        As for `topic_shares`. The effects on those codes are then corrected for the model's mistakes, also
        where it errs more in one category. Categories may be sampled at different rates only if the formula
        gives each combination of them its own term, as `"party"` and `"party * region"` do.
    cluster : str or array-like of shape (n_samples,), optional
        The speech, author or other unit of each row, or the column of `data` that contains it. The standard
        errors then allow for similar rows within a unit.
    sample_weight : array-like of shape (n_samples,), optional
        As for `topic_shares`.
    confidence : float, default=0.95
        The confidence level of the intervals.
    tree : TopicTree, optional
        As for `topic_shares`.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        As for `topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row for each topic and each term except the intercept: `topic`, `label`, `term`, `effect`, `low`,
        `high`, `p_value` and `q_value`. An effect of 0.03 is three percentage points. `q_value` is Benjamini
        and Hochberg's false discovery rate among the topics, for that term. `reference` is the category that
        the term is compared with. If the term interacts with other columns, `at` gives the values of those
        columns at which the effect is measured: the mean of a numeric column, or the reference category.
        With `checked`, the column `is_checked` says which effects are corrected.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> table = hitopic.topic_effects(model, X, "job", {"job": ["vet"] * 10 + ["clerk"] * 10})
    >>> table[["topic", "term", "effect"]].round(2).to_numpy().tolist()
    [['0', 'job[T.vet]', 0.8], ['1', 'job[T.vet]', -0.8]]
    """
    pandas = require("pandas", extra="pandas")
    confidence, columns = check_confidence(confidence), read_columns(data)
    parsed, table = parse(formula, columns)
    if isinstance(cluster, str):
        if cluster not in columns:
            raise ValueError(f"cluster={cluster!r} is not among the columns of data, {list(columns)!r:.200}.")
        cluster = columns[cluster]
    beside = {f"data[{name!r}]": columns[name] for name in table}
    beside |= {"cluster": cluster, "sample_weight": sample_weight}
    compared = Compared(model, X, level, tree, embeddings, count, **beside)
    weights, clusters = compared.row_weights(sample_weight), compared.row_clusters(cluster)
    given_rows = compared.rows_of_X("data", len(table))

    def regression_on(rows: np.ndarray) -> Regression:
        rows = rows[weights[rows] > 0]
        design = build_design(parsed, table.iloc[given_rows[rows]])
        regression = Regression(design, rows, weights[rows], None if clusters is None else clusters[rows])
        if cluster is None:
            what, names = "row", np.unique(given_rows[rows]) if compared.counts_passages else rows
        else:
            codes, names = group_codes(cluster, "cluster")
            what, names = "the cluster", names[np.unique(codes[given_rows[rows]])]
        regression.design.check_support(regression.units, names.tolist(), what)
        return regression

    regression, n_topics, added = regression_on(compared.counted), len(compared.ids), {}
    regression.warn_of_lengths(compared)
    design, terms = regression.design, regression.terms
    results = regression.effects(compared.tally().values, n_topics, confidence)
    if checked is not None:
        sample = compared.checked_sample(checked)
        if len(sample.rows) > len(compared.counted):
            # A category that only unread texts have would be a term that the other topics lack.
            wider = regression_on(sample.rows)
            regression = wider if wider.design.terms == design.terms else regression
        is_checked = np.isin(compared.ids, sample.ids)
        kinds = table.groupby(list(table), sort=False, observed=True).ngroup().to_numpy()
        results[:, is_checked] = _corrected(regression, sample, kinds, clusters, weights, confidence)
        added["is_checked"] = is_checked.repeat(len(terms))
    effect, low, high, p_value = results
    return pandas.DataFrame(
        {
            "topic": np.repeat(compared.ids, len(terms)).tolist(),
            "label": [label for label in compared.labels for _ in terms],
            "term": [design.terms[at] for at in terms] * n_topics,
            "effect": effect.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
            "p_value": p_value.ravel(),
            "q_value": stats.false_discovery_control(p_value, axis=0).ravel(),
            "reference": [design.reference[at] for at in terms] * n_topics,
            "at": [design.at[at] for at in terms] * n_topics,
            **added,
        }
    )


def _corrected(
    regression: Regression,
    sample: CheckedSample,
    kinds: np.ndarray,
    clusters: np.ndarray | None,
    weights: np.ndarray,
    confidence: float,
) -> np.ndarray:
    """Return effect, low, high and p-value, each as codes x terms. Rows of one kind have equal data."""
    rows, names = regression.rows, regression.design.terms
    # If each kind has a term, an effect is a difference between kinds, and each has its own checked rows.
    used, own_kinds = np.unique(kinds[rows], return_inverse=True)
    is_saturated, is_high = len(used) == len(names), np.zeros((len(names), len(kinds)), dtype=bool)
    is_high[:, rows] = [regression.loads(at) > 0 for at in range(len(names))]
    sides = {f"lie on the high side of {names[at]!r}": is_high[at] for at in regression.terms}
    sample.check_random(kinds * is_saturated, clusters, weights, sides)
    codes, results = sample.codes.take(rows), []
    for at in regression.terms:
        strata = own_kinds if is_saturated else is_high[at, rows].astype(np.intp)
        total = CorrectedSum(
            codes, regression.loads(at), strata, regression.units, regression.residuals, confidence
        )
        results.append([total.estimate, *total.limits(), total.p_value()])
    return np.transpose(results, (1, 2, 0))
