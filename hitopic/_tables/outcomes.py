"""A rating or another number, by topic."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import stats

from hitopic._compute.means import mean_differences
from hitopic._inputs.numbers import read_numbers
from hitopic._tables.compared import Compared
from hitopic._validation import check_confidence, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


def topic_outcomes(
    model: Any,
    X: Any,
    outcome: Any,
    *,
    level: int = 0,
    count: str = "texts",
    cluster: Any = None,
    confidence: float = 0.95,
    tree: TopicTree | None = None,
    embeddings: Any = None,
) -> pd.DataFrame:
    """Return the mean of a number in each topic, and its difference from the mean of all other documents.

    A document counts for the topic that `predict_path` assigns it to, and the model is treated as fixed. Rows
    that have no topic or no outcome are left out. A difference does not show that the topic is its cause.

    Under `ByPassage`, a text counts once for each topic that it mentions. Longer texts mention more topics,
    so if they tend to have a lower outcome, so do most topics. Compare the topics with each other, or pass
    `count="passages"`, which compares a topic's passages with all other passages.

    Parameters
    ----------
    model : fitted estimator, pipeline or search
    X : array-like, sparse or sequence of str
        What `model.transform` takes.
    outcome : array-like of shape (n_samples,)
        A number for each row, by position, such as a rating. True and False count as 1 and 0.
    level : int, default=0
        The level of the topics; 0 means the roots and -1 the leaves.
    count : {"texts", "passages"}, default="texts"
        As for `topic_shares`.
    cluster : array-like of shape (n_samples,), optional
        The product, author or other unit of each row. The intervals then allow for similar rows within a
        unit.
    confidence : float, default=0.95
        The confidence level of the intervals.
    tree, embeddings : optional
        As for `topic_shares`.

    Returns
    -------
    pandas.DataFrame
        One row per topic: `topic`, `label`, `n_documents`, `mean`, `difference`, `low`, `high`, `p_value`,
        `q_value` and `impact`. The interval and the p-value are for the difference, and are NaN for a topic
        with fewer than two rows or clusters. `q_value` is Benjamini and Hochberg's false discovery rate.
        `impact` is how much the overall mean would change if the topic's rows had the mean of the others. It
        is largest for a common topic with a low mean.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.feature_extraction.text import CountVectorizer
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["cat dog pet"] * 12 + ["tax debt bank"] * 8
    >>> pipe = make_pipeline(CountVectorizer(), hitopic.APHTM(2, random_state=0)).fit(texts)
    >>> table = hitopic.topic_outcomes(pipe, texts, [4, 5] * 6 + [1, 2] * 4)
    >>> table[["topic", "mean", "difference", "impact"]].round(2).to_numpy().tolist()
    [['0', 4.5, 3.0, -1.8], ['1', 1.5, -3.0, 1.2]]
    """
    pandas = require("pandas", extra="pandas")
    confidence, values = check_confidence(confidence), read_numbers("outcome", outcome)
    compared = Compared(model, X, level, tree, embeddings, count, outcome=outcome, cluster=cluster)
    values, clusters = values[compared.rows_of_X("outcome", len(values))], compared.row_clusters(cluster)
    rows = compared.counted[~np.isnan(values[compared.counted])]
    if not len(rows):
        raise ValueError("outcome is missing for every row that has a topic. Pass a column with numbers.")
    units = None if clusters is None else clusters[rows]
    found = mean_differences(values[rows], compared.members[rows], units, confidence)
    q_value, is_tested = found["p_value"].copy(), ~np.isnan(found["p_value"])
    q_value[is_tested] = stats.false_discovery_control(q_value[is_tested])
    impact = np.where(found["n_documents"] > 0, -found["difference"] * found["n_documents"] / len(rows), 0)
    return pandas.DataFrame(
        {"topic": compared.ids, "label": compared.labels, **found, "q_value": q_value, "impact": impact}
    )
