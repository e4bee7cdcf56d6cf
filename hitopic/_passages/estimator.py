"""The ByPassage estimator."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import Tags

from hitopic._aphtm import APHTM
from hitopic._clusters.scorer import with_largest
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.codebook import read_coded_rows
from hitopic._inputs.columns import rereadable
from hitopic._inputs.texts import read_strings, read_texts
from hitopic._model import functions
from hitopic._model.unwrap import unwrap
from hitopic._passages.fitting import fit_passages
from hitopic._storage import migrations
from hitopic._text.passages import SPLITS, Passages, choose_split
from hitopic._text.vectorizer import TextVectorizer
from hitopic._validation import check_choice, require
from hitopic.tree import TopicTree

if TYPE_CHECKING:
    import pandas as pd


class ByPassage(TransformerMixin, BaseEstimator):
    """A tree of topics for texts that each say several things, such as reviews and survey answers.

    It cuts the texts into passages, and fits `model` to those. A passage mentions the leaf that it is
    assigned to, and each leaf whose anchor it holds. Sizes and shares count the texts that mention a topic,
    so they can sum to more than 1. `hitopic.mentions` lists the mentions.

    Parameters
    ----------
    model : Pipeline, optional
        A vectorizer and an `APHTM`. The default is `make_pipeline(TextVectorizer(), APHTM("auto"))`. A
        `TextVectorizer` here counts the forms of a word, such as "zipper" and "zippers", as one.
    split : {"auto", "clauses", "sentences", "paragraphs"}, default="auto"
        A clause ends where a sentence or a line does, and at a comma, a semicolon, a slash or a dash. "auto"
        is "clauses" if the median text has up to 300 words, "sentences" up to 1,000, and then "paragraphs".

    Attributes
    ----------
    model_ : Pipeline
        The fitted copy of `model`. Its documents are passages.
    split_ : str
        The split that was used.
    n_topics_ : tuple of int
        The number of topics per level, roots first.
    codebook_ : dict or None
        What a fit with `labels` found, as in `APHTM`. Its figures count texts.
    edits_ : list of dict
        The edits that `hitopic.edit` has made since the fit.

    Examples
    --------
    >>> import hitopic
    >>> from sklearn.pipeline import make_pipeline
    >>> texts = ["Friendly staff, tasty breakfast.", "The staff was friendly.", "Breakfast is tasty."] * 9
    >>> pipe = make_pipeline(hitopic.TextVectorizer(), hitopic.APHTM(2, random_state=0))
    >>> model = hitopic.ByPassage(pipe).fit(texts)
    >>> [round(topic.size, 2) for topic in model.get_topic_tree()]
    [0.67, 0.67]
    """

    def __init__(self, model: Any = None, *, split: str = "auto") -> None:
        self.model = model
        self.split = split

    def fit(self, X: Any, y: Any = None, *, embeddings: Any = None, labels: Any = None) -> Self:
        """Learn the tree from the passages of `X`.

        Parameters
        ----------
        X : sequence of str
            Raw texts. A missing one is read as empty.
        y : None
            Ignored.
        embeddings : array-like of shape (n_passages, n_dimensions), optional
            One vector for each row of `passages(X)`.
        labels : sequence, optional
            For each text, a list of your own codes, or one code. An empty list says that no code applies, and
            None that the text was not coded. A table may have codes in several columns, or a column of 1 and
            0 for each code. Each code becomes a named root. The model learns which passages carry it, and
            only those mention its leaves, which have no anchors. Coded texts keep their codes. The other
            passages get topics of their own.
        """
        model = make_pipeline(TextVectorizer(), APHTM("auto")) if self.model is None else clone(self.model)
        if not (isinstance(model, Pipeline) and len(model) > 1 and isinstance(model[-1], APHTM)):
            raise TypeError(
                "model must be a Pipeline that turns texts into counts and ends with an APHTM, such as "
                f'make_pipeline(TextVectorizer(), APHTM("auto")); got {self.model!r:.120}.'
            )
        texts = _read(X)
        split = self._choose_split(texts)
        passages = texts if isinstance(texts, Passages) else Passages.cut(texts, split)
        if not len(passages):
            raise ValueError(f"None of the {passages.n_texts:,} texts of X has a word.")
        coded = None if labels is None else read_coded_rows("labels", labels, passages.n_texts, X)
        self.model_, self.split_ = fit_passages(model, passages, embeddings, coded), split
        return self

    def fit_transform(self, X: Any, y: Any = None, *, embeddings: Any = None, labels: Any = None) -> Any:
        """Learn the tree, and return `transform` of the same texts. The arguments are those of `fit`."""
        X = rereadable(X)
        return self.fit(X, embeddings=embeddings, labels=labels).transform(X, embeddings=embeddings)

    def passages(self, X: Any) -> pd.DataFrame:
        """Return the passages of `X`, before or after the fit.

        The table has the columns `row` (the position of the text in `X`), `start`, `end` and `text`, which is
        `X[row][start:end]`. A text without a word has no passage.
        """
        return passage_table(self._cut(X))

    def transform(self, X: Any, *, embeddings: Any = None) -> np.ndarray:
        """Return texts x topics, for the `level` of the model, which is the leaves by default.

        A weight is above 0 where the text mentions the topic, and grows with the number of words that do.
        Each row sums to 1, or is all zeros if the text mentions nothing.
        """
        return self.transform_levels(X, embeddings=embeddings)[unwrap(self).model._level()]

    def transform_levels(self, X: Any, *, embeddings: Any = None) -> list[np.ndarray]:
        """Return what `transform` gives at every level, roots first."""
        found = unwrap(self).mentions(X, embeddings)
        mentioned, passages, has_main = found.by_passage(), found.passages, found.main >= 0
        parts = mentioned * (found.mass / np.diff(mentioned.indptr).clip(1))[:, None]
        weights = (membership_matrix(passages.rows, passages.n_texts) @ parts).toarray()
        weights[weights.any(axis=1)] = distributions(weights[weights.any(axis=1)])
        main = torch.as_tensor(found.assignment.leaves[found.main[has_main]], device="cpu").long()
        weights[has_main] = with_largest(torch.from_numpy(weights[has_main]), main).numpy()
        return found.assignment.topics.hierarchy.sums(weights)

    def predict_path(self, X: Any, *, min_fit: float | None = None, embeddings: Any = None) -> np.ndarray:
        """Return the ids of each text's main topic, from its root to its leaf; see `hitopic.predict_path`."""
        return functions.predict_path(self, X, min_fit=min_fit, embeddings=embeddings)

    def get_topic_tree(self, feature_names: Any = None, **options: Any) -> TopicTree:
        """Return the tree; see `hitopic.get_topic_tree`. With `X`, the example documents are passages."""
        return functions.get_topic_tree(self, feature_names, **options)

    def score(self, X: Any, y: Any = None) -> float:
        """Return how well the model predicts the words of the passages of `X`, as `APHTM.score` does."""
        found = unwrap(self)
        return found.model.score(found.prepare(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the id of each column of `transform`."""
        return unwrap(self).model.get_feature_names_out()

    @property
    def n_topics_(self) -> tuple[int, ...]:
        return unwrap(self).model.n_topics_

    @property
    def codebook_(self) -> dict[str, Any] | None:
        return unwrap(self).model.codebook_

    @property
    def edits_(self) -> list[dict[str, Any]]:
        return unwrap(self).model.edits_

    def _cut(self, X: Any) -> Passages:
        texts = _read(X)
        if isinstance(texts, Passages):
            return texts
        return Passages.cut(texts, getattr(self, "split_", None) or self._choose_split(texts))

    def _choose_split(self, texts: Any) -> str:
        check_choice("split", self.split, ("auto", *SPLITS))
        return choose_split(texts) if self.split == "auto" else self.split

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), migrations.VERSION_KEY: migrations.VERSION}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(migrations.upgrade("ByPassage", state))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


ByPassage.__module__ = "hitopic"


def passage_table(passages: Passages) -> pd.DataFrame:
    pandas = require("pandas", extra="pandas")
    try:
        texts = pandas.Series(passages.texts, dtype=None if passages.texts else object)
    except UnicodeEncodeError:  # Arrow's strings cannot hold half of a surrogate pair, as scraped text can.
        texts = pandas.Series(passages.texts, dtype=object)
    return pandas.DataFrame(
        {"row": passages.rows, "start": passages.starts, "end": passages.ends, "text": texts}
    )


def _read(X: Any) -> Any:
    if isinstance(X, Passages):
        return X
    texts = read_texts("X", rereadable(X))
    if texts and not any(isinstance(text, str | bytes) for text in texts):
        raise ValueError(f"ByPassage takes raw texts, but X starts with {texts[0]!r:.80}.")
    return read_strings("X", texts)
