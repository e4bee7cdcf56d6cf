"""A fitted model's view of a corpus, as tables for pandas and for pyLDAvis."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from collections.abc import Set as AbstractSet
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.linalg import eigh
from scipy.special import entr
from sklearn.utils import check_random_state

from hitopic._fibres import read_tensor
from hitopic._pipeline import Unwrapped, unwrap
from hitopic._validation import check_integer, check_level, check_number, is_text, require
from hitopic.tensor import LabeledTensor
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd

# Resamples are drawn in blocks of at most this many rows in all (8 MB an array), or singly.
_BLOCK_ROWS = 1_000_000
# More periods than this between the first and the last mean that their unit is a mistake.
_MAX_PERIODS = 20_000
# NumPy dates in these units are bins, as in `LabeledTensor`. Its weeks end on Wednesday.
_NUMPY_PERIODS = {"Y": "Y", "M": "M", "W": "W-WED", "D": "D"}
# pyLDAvis takes the logarithm of every probability.
_LEAST_PROBABILITY = 1e-12


def document_table(estimator: Any, X: Any, *, tree: TopicTree | None = None) -> pd.DataFrame:
    """Return a table of documents with their paths through the tree.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.

    Returns
    -------
    pandas.DataFrame
        One row a sample, with the index of `X` if that is a pandas object. Each level `l` has the
        columns `topic_l` (the id that `predict_path` gives), `label_l` and `share_l` (that topic's
        part of the row's weight; NaN for a row without weight). Raw text is kept as `text`.
    """
    pandas = require("pandas", extra="pandas")
    found = unwrap(estimator)
    labels = _labels(found, tree)
    X = list(X) if isinstance(X, Iterator) else X
    levels = found.model.transform_levels(found.prepare(X))
    path = found.model._path_columns(levels[-1].argmax(axis=1))
    table: dict[str, Any] = {}
    for level, (ids, weights, columns) in enumerate(zip(found.model._ids(), levels, path, strict=True)):
        table[f"topic_{level}"] = [ids[column] for column in columns]
        table[f"label_{level}"] = [labels[id] for id in table[f"topic_{level}"]]
        table[f"share_{level}"] = _ratio(weights[np.arange(len(weights)), columns], weights.sum(axis=1))
    if is_text(X) and getattr(X, "ndim", 1) == 1:
        table["text"] = list(X)
    return pandas.DataFrame(table, index=X.index if hasattr(X, "iloc") else None)


def topic_shares(
    estimator: Any,
    X: Any,
    groups: Any,
    *,
    level: int = 0,
    confidence: float = 0.95,
    n_resamples: int = 1000,
    random_state: Any = 0,
    tree: TopicTree | None = None,
) -> pd.DataFrame:
    """Return each topic's share of each group or period, with a bootstrap interval.

    A share is the topic's weight summed over the group's rows, divided by the weight of all topics
    of the level. So each row counts once for APHTM, and by its mass for NeuralNCPD. The percentile
    interval resamples rows within the group and holds the model fixed.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes.
    groups : array-like of shape (n_samples,)
        The group of each row, by position. A pandas categorical keeps its order and its unused
        categories. Periods, such as `dates.dt.to_period("M")` or NumPy's `datetime64[M]`, run from
        the first to the last with no gap. Other values are sorted.
    level : int, default=0
        The level of the topics; 0 is the coarsest and -1 the finest.
    confidence : float, default=0.95
        The coverage that the intervals aim for.
    n_resamples : int, default=1000
        Bootstrap samples a group.
    random_state : int, RandomState or None, default=0
        Seeds the resampling.
    tree : TopicTree, optional
        A tree of this model whose labels to use, such as one from `relabel`.

    Returns
    -------
    pandas.DataFrame
        One row a group and topic, with the columns `group`, `topic` (the id), `label`, `share`,
        `low`, `high` and `n_documents`. An empty group has NaN shares, and a group of one row has
        NaN for `low` and `high`.
    """
    pandas = require("pandas", extra="pandas")
    found = unwrap(estimator)
    level = check_level(level, len(found.model._sizes))
    n_resamples = check_integer("n_resamples", n_resamples, minimum=2)
    if check_number("confidence", confidence, positive=True) >= 1:
        raise ValueError(f"confidence must lie between 0 and 1, as 0.95 does; got {confidence!r}.")
    random = check_random_state(random_state)
    ids, labels = found.model._ids()[level], _labels(found, tree)
    codes, names = _group_codes(groups)
    weights = found.model.transform_levels(found.prepare(X))[level]
    if len(codes) != len(weights):
        raise ValueError(f"groups has {len(codes)} values, but X has {len(weights)} rows.")

    sizes = np.bincount(codes, minlength=len(names))
    members = np.split(np.argsort(codes, kind="stable"), np.cumsum(sizes)[:-1])
    share, low, high = np.hstack(
        [_bootstrap(weights[rows].astype(np.float64), confidence, n_resamples, random) for rows in members]
    )
    return pandas.DataFrame(
        {
            "group": names.repeat(len(ids)),
            "topic": ids * len(names),
            "label": [labels[id] for id in ids] * len(names),
            "share": share,
            "low": low,
            "high": high,
            "n_documents": sizes.repeat(len(ids)),
        }
    )


def to_pyldavis(estimator: Any, X: Any, *, level: int = -1, feature_names: Any = None) -> dict[str, Any]:
    """Return the arguments of `pyLDAvis.prepare` for one level.

    Call `pyLDAvis.prepare(**to_pyldavis(pipe, texts))`. Its topic `k` is column `k` of the level,
    which is `tree.levels[level][k]`.

    Parameters
    ----------
    estimator : fitted estimator, pipeline or search
        The topic model.
    X : array-like, sparse or sequence of str
        What `estimator.transform` takes. Its counts set the sizes of the circles.
    level : int, default=-1
        The level of the topics; 0 is the coarsest and -1 the finest.
    feature_names : sequence of str or fitted vectorizer, optional
        The vocabulary, if no pipeline supplies it.

    Returns
    -------
    dict
        The five arrays that pyLDAvis needs, the options that keep the topic numbers, and `mds`.
    """
    found = unwrap(estimator)
    level = check_level(level, len(found.model._sizes))
    vocabulary = found.vocabulary(feature_names)
    counts = found.prepare(X)
    weights = found.model.transform_levels(counts)[level]
    data = counts._fibres if isinstance(counts, LabeledTensor) else read_tensor(counts, allow_missing=True)
    lengths, *_, frequency = data.marginals()
    if not lengths.any():
        raise ValueError("X holds none of the model's words, so pyLDAvis has nothing to size the topics by.")
    return {
        "topic_term_dists": _distributions(found.model._components(level)),
        "doc_topic_dists": _distributions(weights),
        "doc_lengths": lengths,
        "vocab": vocabulary,
        "term_frequency": frequency,
        "sort_topics": False,
        "start_index": 0,
        "mds": _principal_coordinates,
    }


def _labels(found: Unwrapped, tree: TopicTree | None) -> dict[str, str]:
    """Return the label of every id: from `tree` where that has the topic, or else the model's own."""
    own = found.model.get_topic_tree(found.vocabulary())
    if tree is not None and not isinstance(tree, TopicTree):
        raise TypeError(f"tree must be a TopicTree from get_topic_tree; got a {type(tree).__name__}.")
    for topic in tree or ():
        if topic.id not in own or own[topic.id].index != topic.index:
            raise ValueError(f"tree is from another model: its topic {topic.id!r} does not match this one.")
    return {topic.id: topic.label for topic in (*own, *(tree or ()))}


def _group_codes(groups: Any) -> tuple[np.ndarray, pd.Index]:
    """Return the number of each row's group, and the groups in order."""
    pandas = require("pandas", extra="pandas")
    is_list = pandas.api.types.is_list_like(groups) and not isinstance(groups, Mapping | AbstractSet)
    if not is_list or getattr(groups, "ndim", 1) != 1:
        raise ValueError(
            f"groups must hold one value for each row of X, such as a column of a table; got {groups!r:.80}."
        )
    if isinstance(groups, np.ndarray) and groups.dtype.kind == "M":
        unit = _NUMPY_PERIODS.get(np.datetime_data(groups.dtype)[0])
        groups = pandas.DatetimeIndex(groups).to_period(unit) if unit else groups
    values = pandas.Series(groups.to_flat_index() if isinstance(groups, pandas.Index) else groups)
    values = values.infer_objects()
    missing = np.flatnonzero(values.isna())
    if len(missing):
        raise ValueError(
            f"groups is missing for {len(missing)} row(s), first at position {missing[0]}. "
            "Drop those rows, or give them a group of their own with fillna."
        )
    if isinstance(values.dtype, pandas.CategoricalDtype):
        every = pandas.CategoricalIndex(values.cat.categories, dtype=values.dtype)
        return values.cat.codes.to_numpy(dtype=np.intp), every
    if isinstance(values.dtype, pandas.PeriodDtype) and len(values):
        ordinals = pandas.PeriodIndex(values).asi8
        first, last = int(ordinals.min()), int(ordinals.max())
        if last - first >= _MAX_PERIODS:
            raise ValueError(
                f"groups spans {last - first + 1:,} periods, from {values.min()} to {values.max()}. "
                'Use longer ones, such as dates.dt.to_period("M").'
            )
        every = pandas.PeriodIndex.from_ordinals(np.arange(first, last + 1), freq=values.dtype.freq)
        return ordinals - first, every
    try:
        return values.factorize(sort=True)
    except TypeError as error:
        raise ValueError(f"groups must hold values of one kind, such as names or years ({error}).") from error


def _bootstrap(
    weights: np.ndarray, confidence: float, n_resamples: int, random: np.random.RandomState
) -> np.ndarray:
    """Return the rows share, low and high for one group's weights."""
    n_topics = weights.shape[1]
    result = np.full((3, n_topics), np.nan)
    result[0] = _ratio(weights.sum(axis=0), weights.sum())
    # A row without weight says nothing about the shares, and a resample of only such rows has none.
    weights = weights[weights.any(axis=1)]
    n_rows = len(weights)
    if n_rows < 2:
        return result
    sums = np.empty((n_resamples, n_topics))
    step = max(1, _BLOCK_ROWS // n_rows)
    for start in range(0, n_resamples, step):
        block = sums[start : start + step]
        draws = random.randint(n_rows, size=(len(block), n_rows))
        draws += n_rows * np.arange(len(block))[:, None]
        block[:] = np.bincount(draws.ravel(), minlength=draws.size).reshape(draws.shape) @ weights
    tail = (1 - confidence) / 2
    result[1:] = np.quantile(sums / sums.sum(axis=1, keepdims=True), [tail, 1 - tail], axis=0)
    return result


def _ratio(part: np.ndarray, whole: Any) -> np.ndarray:
    return np.divide(part, whole, out=np.full(part.shape, np.nan), where=whole > 0)


def _distributions(weights: np.ndarray) -> np.ndarray:
    """Return rows that sum to 1 and hold no zero; an empty row becomes uniform."""
    weights = weights.astype(np.float64)
    rows = np.fmax(_ratio(weights, weights.sum(axis=1, keepdims=True)), _LEAST_PROBABILITY)
    return rows / rows.sum(axis=1, keepdims=True)


def _principal_coordinates(distributions: Any) -> np.ndarray:
    """Lay topics out as pyLDAvis does by default, by classical scaling of Jensen-Shannon divergences.

    Its own function uses a solver for unsymmetric matrices, whose result can turn complex when
    topics are alike, and then cannot be saved. It also fails for a single topic.
    """
    rows = np.asarray(distributions)
    entropy = entr(rows).sum(axis=1)
    divergence = np.zeros((len(rows), len(rows)))
    for i, row in enumerate(rows):
        divergence[i, :i] = entr((rows[:i] + row) / 2).sum(axis=1) - (entropy[:i] + entropy[i]) / 2
    centering = np.eye(len(rows)) - 1 / len(rows)
    values, vectors = eigh(-centering @ (divergence + divergence.T) ** 2 @ centering / 2)
    best = (vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :2]
    return np.pad(best, ((0, 0), (0, 2 - best.shape[1])))
