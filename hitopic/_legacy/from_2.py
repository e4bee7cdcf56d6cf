"""The steps from format version 2 to version 3."""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp


def upgrade_aphtm(attributes: dict[str, Any]) -> dict[str, Any]:
    if "_state" not in attributes:
        return attributes
    state = dict(attributes["_state"])
    tensors = state["tensors"] = dict(state["tensors"])
    tensors["least_match"] = np.zeros_like(tensors["usage"])
    tensors["document_words"] = np.zeros((len(tensors["frequency"]), 0), np.float32)
    tensors["leaf_vectors"] = np.zeros((len(tensors["usage"]), 0), np.float32)
    tensors |= dict.fromkeys(["leaf_classes", "class_words", "class_vectors"])
    filing = {"files_by_component": False, "path_weight": 0.0, "vector_weight": 0.0}
    state["encoding"] = state["encoding"] | filing
    if state["fit_scale"] is not None:
        state["fit_scale"] = {**state["fit_scale"], "of_best_leaf": True}
    if tensors["mixture_weight"] is None:
        del tensors["mixture_weight"], tensors["mixture_bias"]
        return _upgrade_topics(attributes, state, state["presence"])
    # A version-1 network. Zeros switch off what it lacks, and its own class works out the rest.
    n_words, n_leaves = len(tensors["frequency"]), len(tensors["usage"])
    shapes = {"discounts": n_words, "word_weights": n_words, "leaf_words": (n_words, n_leaves)}
    tensors |= {
        name: np.zeros(shape, np.float32) for name, shape in (shapes | {"leaf_mass": n_leaves}).items()
    }
    state["leaf_normaliser"] = np.zeros(n_leaves)
    return _upgrade_topics(attributes, state, _word_counts(np.zeros((n_leaves, n_words)), np.zeros(n_leaves)))


def upgrade_ncpd(attributes: dict[str, Any]) -> dict[str, Any]:
    if "_state" not in attributes:
        return attributes
    state: dict[str, Any] = {
        **attributes["_state"],
        "fit_scale": None,
        "word_support": None,
        "stored_clusters": None,
    }
    state["hashes"] = None
    state["modes"] = {**state["modes"], "counts": None, "unit": None}
    sizes, words = state["hierarchy"]["sizes"][-1], state["levels"][-1]["profiles"][-1]
    return _upgrade_topics(
        attributes, state, state["presence"] or _word_counts(sizes[:, None] * words, sizes)
    )


def upgrade_topic(attributes: dict[str, Any]) -> dict[str, Any]:
    """One topic cannot know its rates. Its tree works them out from the sizes and profiles."""
    return {**attributes, "rates": {}}


def _upgrade_topics(
    attributes: dict[str, Any], state: dict[str, Any], counts: dict[str, Any]
) -> dict[str, Any]:
    """An old model has no census, so it keeps the sizes that it stored. Its keywords keep their weights."""
    ranking = {**state["ranking"], "has_typical": state["presence"] is not None, "shows_scores": False}
    state = _with_counts({**state, "ranking": ranking, "boilerplate": None}, counts)
    if curated := attributes["_curated"]:
        additions = [
            _with_counts(each, each["presence"]) | {"pins": None, "by_label": None}
            for each in curated["additions"]
        ]
        curated = {**curated, "additions": additions}
    return {**attributes, "_state": state, "_curated": curated}


def _with_counts(stored: dict[str, Any], counts: dict[str, Any]) -> dict[str, Any]:
    """Give a state or an addition its table of words, which was `presence`, and lose the unused part."""
    kept = {name: value for name, value in stored.items() if name != "presence"}
    table = {name: value for name, value in counts.items() if name != "proportions"}
    return {**kept, "leaf_counts": table, "census": None}


def _word_counts(dense: np.ndarray, n_documents: np.ndarray) -> dict[str, Any]:
    table = sp.csr_array(dense.astype(np.float32))
    return {
        "counts": table.data,
        "columns": table.indices.astype(np.int32),
        "offsets": table.indptr.astype(np.int32),
        "n_words": dense.shape[1],
        "n_documents": n_documents,
        "least_lift": 1.3,
    }
