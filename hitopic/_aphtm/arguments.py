"""The checks of APHTM's parameters, and of the documents that its methods receive."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import validate_data

from hitopic._aphtm.checkpoint import check_checkpoint
from hitopic._aphtm.fitting import Settings
from hitopic._clusters.finding.shape import largest_shape
from hitopic._compute.runtime import thread_budget
from hitopic._inputs.columns import check_row_order
from hitopic._model.agreement import new_embeddings, training_embeddings
from hitopic._model.base import fitted_topics
from hitopic._validation import (
    check_choice,
    check_integer,
    check_level,
    check_max_iter,
    check_n_topics,
    check_number,
    refuse_negative,
    refuse_text,
)


def read_settings(model: Any) -> Settings:
    check_choice("learn_from", model.learn_from, ("documents", "words"))
    is_auto = isinstance(model.n_topics, str) and model.n_topics == "auto"
    n_topics = None if is_auto else check_n_topics(model.n_topics)
    check_level(model.level, len(n_topics or largest_shape()))
    check_checkpoint(model.checkpoint)
    thread_budget(model.n_jobs)
    paths = ("cluster_weight", "intra_weight", "inter_weight", "contrastive_weight")
    automatic = isinstance(model.batch_size, str) and model.batch_size == "auto"
    return Settings(
        learn_from=model.learn_from,
        n_topics=n_topics,
        paths=tuple(check_number(name, getattr(model, name)) for name in paths),
        graph_strength=check_number("graph_strength", model.graph_strength),
        n_anchors=check_integer("n_anchors", model.n_anchors),
        max_iter=check_max_iter(model.max_iter),
        tol=check_number("tol", model.tol),
        batch_size=None if automatic else check_integer('batch_size, unless "auto",', model.batch_size),
        learning_rate=check_number("learning_rate", model.learning_rate, positive=True),
    )


def check_method(model: Any, settings: Settings, *, embeddings: Any, labels: Any) -> None:
    """Refuse what only clusters of documents can use, if the model learns from words."""
    is_given = {
        'n_topics="auto"': settings.n_topics is None,
        "seed_words": isinstance(model.seed_words, Mapping) and bool(model.seed_words),
        "embeddings": embeddings is not None,
        "labels": labels is not None,
    }
    if settings.learn_from == "words" and (name := next(filter(is_given.get, is_given), None)):
        raise ValueError(
            f'{name} needs learn_from="documents"; got learn_from="words", which clusters no documents. '
            f'Use learn_from="documents", or fit without {name}.'
        )


def check_X(model: Any, X: Any, *, reset: bool, may_be_empty: bool = False) -> Any:
    """Return an array or a CSR matrix; one that is already either is not copied."""
    refuse_text(X)
    if sp.issparse(X) and X.format == "coo" and X.dtype.kind in "iu":
        # The conversion to CSR adds up repeated entries, which small integers cannot hold.
        X = X.astype(np.float64)
    if not reset and sp.issparse(X) and X.shape[-1] != model.n_features_in_:
        raise ValueError(
            f"X has {X.shape[-1]} features, but APHTM is expecting {model.n_features_in_} features as input. "
            "If the vectorizer has changed, fit again."
        )
    # scikit-learn's checks take as long as filing a row, and a vectorizer's output passes them all.
    is_plain = sp.issparse(X) and X.format == "csr" and X.dtype.kind in "iuf" and X.ndim == 2 and X.shape[0]
    if reset or not is_plain or hasattr(model, "feature_names_in_") or not np.isfinite(X.data.sum()):
        X = validate_data(
            model, X, reset=reset, accept_sparse="csr", ensure_min_samples=0 if may_be_empty else 1
        )
    if X.shape[0]:
        refuse_negative(X, "APHTM")
    return X


def check_training(
    model: Any, X: Any, embeddings: Any, *, may_be_empty: bool
) -> tuple[Any, np.ndarray | None]:
    """Check the documents of a new fit."""
    check_row_order({"X": X, "embeddings": embeddings})
    X = check_X(model, X, reset=True, may_be_empty=may_be_empty)
    return X, training_embeddings(X, embeddings)


def check_new(
    model: Any, X: Any, embeddings: Any, *, may_be_empty: bool = False
) -> tuple[Any, np.ndarray | None]:
    """Check documents against a fitted model."""
    if embeddings is not None:
        check_row_order({"X": X, "embeddings": embeddings})
    X = check_X(model, X, reset=False, may_be_empty=may_be_empty)
    return X, new_embeddings(fitted_topics(model), X, embeddings)
