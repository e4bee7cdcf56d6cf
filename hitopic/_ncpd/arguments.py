"""The checks of NeuralNCPD's parameters, and of the data that they call for."""

from typing import Any

from hitopic import _validation as checks
from hitopic._compute.fibres import Fibres
from hitopic._compute.runtime import thread_budget
from hitopic._ncpd.documents import Pooling
from hitopic._ncpd.fitting import Settings
from hitopic._ncpd.losses import LOSSES
from hitopic._ncpd.ranks import MOST_LEVELS
from hitopic._ncpd.units import evident_weighting
from hitopic.tensor import LabeledTensor

# Merging the leaves and projecting a slice both take time as the cube of the rank.
MAX_RANK = 512
_CHOICES = {
    "learn_from": ("cells", "documents"),
    "loss": tuple(LOSSES),
    "hierarchy": ("tree", "per_mode"),
    "linkage": ("reconstruction", "ward"),
    "weighting": ("auto", "tfidf", None),
    "missing": ("error", "impute"),
}
# Pairs of a parameter and a value that do not go together.
_CONFLICTS = [
    (("loss", "poisson"), ("hierarchy", "per_mode")),
    (("loss", "poisson"), ("weighting", "tfidf")),
    (("loss", "poisson"), ("missing", "impute")),
    (("learn_from", "documents"), ("hierarchy", "per_mode")),
    (("learn_from", "documents"), ("missing", "impute")),
]


def read_settings(model: Any) -> Settings:
    is_auto = isinstance(model.n_topics, str) and model.n_topics == "auto"
    n_topics = None if is_auto else checks.check_n_topics(model.n_topics)
    if n_topics and n_topics[-1] > MAX_RANK:
        raise ValueError(f"n_topics allows at most {MAX_RANK} topics a level; got {model.n_topics!r}.")
    checks.check_level(model.level, len(n_topics) if n_topics else MOST_LEVELS)
    for name, choices in _CHOICES.items():
        checks.check_choice(name, getattr(model, name), choices)
    for pair in _CONFLICTS:
        if all(getattr(model, name) == value for name, value in pair):
            first, second = (f'{name}="{value}"' for name, value in pair)
            raise ValueError(f"{first} does not support {second}. Leave one of them at its default.")
    thread_budget(model.n_jobs)
    return Settings(
        n_topics=n_topics,
        loss=model.loss,
        learn_from=model.learn_from,
        hierarchy=model.hierarchy,
        linkage=model.linkage,
        weighting=model.weighting,
        n_init=checks.check_integer("n_init", model.n_init),
        max_iter=checks.check_max_iter(model.max_iter),
        tol=checks.check_number("tol", model.tol),
    )


def check_counts(loss: str, X: Any, rows: Fibres, pooling: Pooling | None) -> None:
    """Refuse TF-IDF where a loss needs counts. `rows` holds the cells of `X`, or its documents if pooled."""
    if not LOSSES[loss].needs_counts:
        return
    if pooling is None and isinstance(X, LabeledTensor) and X.weighting:
        raise ValueError(
            f'loss="{loss}" needs counts, but X was built with weighting="{X.weighting}". Build it without.'
        )
    if weighting := evident_weighting(rows):
        raise ValueError(
            f'loss="{loss}" needs counts, but X holds {weighting}. '
            'Use a CountVectorizer with no TfidfTransformer or Normalizer after it, or loss="squared".'
        )


def check_documents_only(learn_from: str, embeddings: Any) -> None:
    if embeddings is not None and learn_from != "documents":
        raise ValueError(
            'NeuralNCPD takes embeddings only with learn_from="documents". Set that, or leave them out.'
        )
