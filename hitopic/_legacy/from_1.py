"""The steps from format version 1 to version 2."""

from typing import Any

import numpy as np

from hitopic._hierarchy import Hierarchy
from hitopic._storage.schema import export

# Version 1 had these in its code.
_RANKING = {
    "breadth": (1.0, 0.25),
    "cohesion": (4.0, 36.0),
    "rivalry": 0.5,
    "repeat_penalty": 3.0,
    "sharing_penalty": 3.0,
    "n_core": 10,
    "n_contested": 15,
    "n_candidates": 64,
    "cosine_scale": 10.0,
    "smoothing": 0.05,
}
_ENCODING = {
    "em_steps": 4,
    "inner_prior": 16.0,
    "outer_prior": 0.25,
    "half_trust": 12.0,
    "feature_scale": 4.0,
    "max_correction": 2.0,
    "unseen": 0.01,
    "half_support": 10.0,
    "seed_logit": 2.0,
    "evenness": 0.5,
    # Its components were not clusters of documents, so these had no part.
    "word_power": 0.0,
    "word_power_beside_embedding": 0.0,
    "embedding_scale": 0.0,
    "no_match": 0.0,
    "component_share": 0.0,
    "keyword_lift": 0.0,
}
_CLUSTER_TENSORS = (
    "word_weights",
    "leaf_words",
    "leaf_mass",
    "embedding_mean",
    "embedding_axes",
    "leaf_embeddings",
)
_UNCHANGED = ("graph_strength", "anchors", "word_counts", "n_documents", "seed", "losses", "n_passes")
# It ended the name of a tensor that each level has with the level's number.
_LEVEL_TENSORS = {
    "topics": "topic_vectors",
    "scale": "log_scales",
    "pins": "pins",
    "hierarchy": "edge_logits",
}


def upgrade_aphtm(attributes: dict[str, Any]) -> dict[str, Any]:
    if "n_features_in_" not in attributes and "_state" not in attributes:
        return attributes
    old, seeded = attributes["_state"], attributes.pop("_seeded")
    hierarchy = _hierarchy(old["parents"], old["sizes"])
    hierarchy["names"] = dict(zip(hierarchy["ids"][seeded["level"]], seeded["names"], strict=False))
    tensors: dict[str, Any] = {name: [] for name in _LEVEL_TENSORS.values()}
    # The levels were stored in order.
    for key, array in old["network"].items():
        name, _, level = _tensor_key(key).partition(".")
        tensors[name] = [*tensors[name], array] if level else array
    attributes["_curated"] = None
    attributes["_state"] = {
        "hierarchy": hierarchy,
        "vocabulary": attributes.pop("_vocabulary"),
        "ranking": _RANKING,
        "presence": None,
        "tensors": tensors | dict.fromkeys([*_CLUSTER_TENSORS, "discounts"]),
        "leaf_normaliser": None,
        "fit_scale": None,
        "encoding": _ENCODING,
        "graph": dict(zip(("weights", "columns", "offsets"), old["graph"], strict=True)),
        "cohesion": [{"columns": columns, "values": values} for columns, values in old["cohesion"]],
        "moments": {_tensor_key(key): parts for key, parts in old["moments"].items()},
        **{name: old[name] for name in _UNCHANGED},
    }
    return attributes


def upgrade_ncpd(attributes: dict[str, Any]) -> dict[str, Any]:
    new_parameters = {"loss": "squared", "learn_from": "cells"}
    attributes |= new_parameters
    if "n_features_in_" not in attributes and "_sizes" not in attributes:
        return attributes
    take = attributes.pop
    columns = [str(name) for name in attributes.get("feature_names_in_", ())]
    attributes["_curated"] = None
    attributes["_state"] = {
        "hierarchy": _hierarchy(take("_parents"), take("_sizes")),
        "vocabulary": take("_vocabulary") or columns or None,
        "ranking": {**_RANKING, "breadth": (1.0, 0.7)},
        "presence": None,
        **new_parameters,
        "levels": [
            {"mass": mass, "profiles": profiles}
            for mass, profiles in zip(take("_masses"), take("_profiles"), strict=True)
        ],
        "approximations": take("_approximations"),
        "leaf_shares": take("_leaf_shares"),
        "modes": {"names": take("_modes"), "labels": take("_labels")},
        "units": None,
        "idf": take("_idf"),
        "marginals": [*take("_marginals"), take("_frequency")],
        "errors": take("reconstruction_errors_"),
        "losses": take("loss_curve_"),
        "n_folds": 4,
    }
    # Both are now read off the state.
    del attributes["weighting_"], attributes["n_iter_"]
    return attributes


def upgrade_topic(attributes: dict[str, Any]) -> dict[str, Any]:
    """Version 1 kept only a label, which was the first three words unless the user had named the topic."""
    is_named = attributes["label"] not in ("", ", ".join(map(str, attributes["words"][:3])))
    return {**attributes, "name": attributes["label"] if is_named else None}


def _hierarchy(parents: list[np.ndarray], sizes: list[np.ndarray]) -> dict[str, Any]:
    """Version 1 did not store ids, but numbered siblings in column order, as a fit still does."""
    return export(Hierarchy.from_parents(parents, sizes))


def _tensor_key(old: str) -> str:
    name, _, level = old.rpartition("_")
    if level.isdecimal():
        return f"{_LEVEL_TENSORS[name]}.{level}"
    return "word_vectors" if old == "words" else old
