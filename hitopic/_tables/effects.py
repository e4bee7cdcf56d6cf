"""Regressions of each topic's share on what is known about the documents."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from hitopic._tables.compared import Compared
from hitopic._tables.design import INTERCEPT, Design, build_design, parse, read_columns
from hitopic._tables.groups import group_codes
from hitopic._validation import check_confidence, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# The plain clustered error is too small for few clusters, and the jackknife too slow for many.
_JACKKNIFE_UP_TO = 300
# Differences between shares past this decimal are rounding, which a test could find significant.
_DECIMALS = 6


def topic_effects(
    model: Any,
    X: Any,
    formula: str,
    data: Any,
    *,
    level: int = 0,
    cluster: Any = None,
    confidence: float = 0.95,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Regress each topic's share of a document on a formula, such as `"party + year"`.

    As in `topic_shares`, the shares do not depend on the documents' lengths, the model is held fixed,
    and rows with no known word are left out. The errors are robust to unequal variances. It needs the
    `stats` extra.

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
        The level of the topics; 0 is the coarsest and -1 the finest.
    cluster : str or array-like of shape (n_samples,), optional
        The speech, author or other unit of each row, or the column of `data` that holds it. The errors
        then allow for the rows of one unit being alike.
    confidence : float, default=0.95
        The coverage that the intervals aim for.
    tree : TopicTree, optional
        A tree of this model whose labels to use.
    embeddings : array-like of shape (n_samples, n_dimensions), optional
        As for `topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row for each topic and term but the intercept: `topic`, `label`, `term`, `effect`, `low`,
        `high`, `p_value` and `q_value`. An effect of 0.03 is three percentage points. `q_value` is
        Benjamini and Hochberg's false discovery rate among the topics, for that term.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> table = hitopic.topic_effects(pipe, texts, "job", {"job": ["vet"] * 10 + ["clerk"] * 10})
    >>> table[["topic", "term", "effect"]].round(2).to_numpy().tolist()
    [['0', 'job[T.vet]', 0.8], ['1', 'job[T.vet]', -0.8]]
    """
    pandas, fdr = require("pandas", extra="pandas"), require("statsmodels.stats.multitest", extra="stats")
    alpha, columns = 1 - check_confidence(confidence), read_columns(data)
    parsed, table = parse(formula, columns)
    if isinstance(cluster, str):
        if cluster not in columns:
            raise ValueError(f"cluster={cluster!r} is not among the columns of data, {list(columns)!r:.200}.")
        cluster = columns[cluster]
    beside = {f"data[{name!r}]": columns[name] for name in table}
    compared = Compared(model, X, level, tree, embeddings, cluster=cluster, **beside)
    design = build_design(parsed, table.iloc[compared.rows_of_X("data", len(table))])
    errors = _error_options(design, compared, cluster)

    terms = np.flatnonzero(np.array(design.terms) != INTERCEPT)
    shares = compared.row_shares().round(_DECIMALS)
    # Topics x terms each.
    effect, low, high, p_value = np.stack([_regress(y, design, errors, alpha)[:, terms] for y in shares.T], 1)
    return pandas.DataFrame(
        {
            "topic": np.repeat(compared.ids, len(terms)).tolist(),
            "label": [label for label in compared.labels for _ in terms],
            "term": [design.terms[at] for at in terms] * len(compared.ids),
            "effect": effect.ravel(),
            "low": low.ravel(),
            "high": high.ravel(),
            "p_value": p_value.ravel(),
            "q_value": np.column_stack([fdr.fdrcorrection(column)[1] for column in p_value.T]).ravel(),
        }
    )


def _error_options(design: Design, compared: Compared, cluster: Any) -> dict[str, Any]:
    """Return the arguments by which statsmodels estimates the errors."""
    if cluster is None:
        design.check_support(np.arange(len(compared.counted)), compared.counted.tolist(), "row")
        return {"cov_type": "HC3"}
    codes, names = group_codes(cluster, "cluster")
    used, units = np.unique(codes[compared.rows_of_X("cluster", len(codes))], return_inverse=True)
    design.check_support(units, names[used].tolist(), "the cluster")
    kind = "cluster-crv3" if len(used) <= _JACKKNIFE_UP_TO else "cluster"
    return {"cov_type": kind, "cov_kwds": {"groups": units}}


def _regress(shares: np.ndarray, design: Design, errors: dict[str, Any], alpha: float) -> np.ndarray:
    """Return the rows effect, low, high and p-value, with a column for each term."""
    if INTERCEPT in design.terms and not np.ptp(shares):
        return np.tile([[0.0], [0.0], [0.0], [1.0]], len(design.terms))
    linear_model = require("statsmodels.regression.linear_model", extra="stats")
    test = linear_model.OLS(shares, design.basis).fit(use_t=True, **errors).t_test(design.to_effects)
    return np.vstack([test.effect, *test.conf_int(alpha).T, np.nan_to_num(test.pvalue, nan=1.0)])
