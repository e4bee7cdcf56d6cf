"""The step from format version 3 to version 4. The fitted clusters, and their counts, become `Leaves`."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.census import Census
from hitopic._clusters.clusters import Clusters, Space
from hitopic._clusters.counts import LeafWordCounts
from hitopic._clusters.leaves import Leaves, Scoring
from hitopic._clusters.rules import Codes, Copies
from hitopic._legacy import models
from hitopic._legacy.additions import Addition, Parts
from hitopic._legacy.topics import Curation1, Curation2, Curation3
from hitopic._model.topics import FittedTopics
from hitopic._storage.schema import export, restore

Plain = dict[str, Any]
_SCORING = (
    "vector_weight",
    "path_weight",
    "word_power",
    "word_power_beside_embedding",
    "embedding_scale",
    "no_match",
)
_CLUSTER_TENSORS = (
    "word_weights", "leaf_words", "leaf_mass", "document_words", "leaf_vectors", "least_match",
    "embedding_mean", "embedding_axes", "leaf_embeddings", "leaf_classes", "class_words", "class_vectors",
)  # fmt: skip


def upgrade_model(attributes: Plain) -> Plain:
    if "_state" not in attributes:
        return attributes
    state = dict(attributes["_state"])
    ranking = state["ranking"] = dict(state["ranking"])
    # These flags are all that tells which format the model was fitted in.
    version = 1 + ranking.pop("has_typical") + ranking.pop("shows_scores")
    if state["fit_scale"]:
        state["fit_scale"] = _without(state["fit_scale"], "of_best_leaf")
    counts, census = restore(state.pop("leaf_counts"), LeafWordCounts), state.pop("census")
    leaves = Leaves.counted(counts, census and restore(census, Census))
    upgrade = _upgrade_aphtm if "tensors" in state else _upgrade_ncpd
    fitted = restore(upgrade(state, leaves, version), FittedTopics)  # type: ignore[type-abstract]
    if isinstance(fitted, models.APHTM1):
        fitted = fitted.with_expected_counts()
    edits = attributes["_curated"]
    if edits:
        additions = [restore(each, Addition) for each in edits["additions"]]
        edits = _without(edits, "additions") | {"stored_as": "curation", "by_label": None, "smoothing": 0.1}
        if additions:
            kind = (Curation1, Curation2, Curation3)[version - 1].stored_as
            edits |= {
                "stored_as": kind,
                "additions": export(additions),
                "fitted_counts": export(fitted.leaves.counts),
            }
            fitted = replace(fitted, leaves=_with_additions(fitted, additions, len(edits["new_words"])))
    return {**attributes, "_state": export(fitted), "_curated": edits}


def _upgrade_aphtm(state: Plain, leaves: Leaves, version: int) -> Plain:
    tensors, encoding = state["tensors"], state["encoding"]
    unused = _CLUSTER_TENSORS
    if version > 1:
        leaves = _with_clusters(leaves, tensors, encoding, state["hierarchy"]["parents"])
        unused += ("edge_logits", "fusion_weight", "fusion_bias", *(["discounts"] if version == 3 else []))  # type: ignore[assignment]
    graph = state["graph"]
    return state | {
        "stored_as": f"aphtm {version}",
        "leaves": export(leaves),
        "tensors": _without(tensors, *unused),
        "encoding": _without(encoding, *_SCORING, "files_by_component"),
        "graph": {
            "data": graph["weights"],
            "indices": graph["columns"],
            "indptr": graph["offsets"],
            "shape": (len(graph["offsets"]) - 1,) * 2,
        },
    }


def _upgrade_ncpd(state: Plain, leaves: Leaves, version: int) -> Plain:
    stored, hashes, has_documents = (
        state.pop("stored_clusters"),
        state.pop("hashes"),
        state.pop("learn_from") == "documents",
    )
    if stored:
        leaves = _with_clusters(leaves, stored["tensors"], stored["filing"], stored["parents"])
    if state["word_support"] is None:
        has_counts = version == 2 and (has_documents or len(state["levels"][-1]["profiles"]) == 2)
        state["word_support"] = leaves.in_corpus if has_counts else _least_support(state)
    if has_documents:
        n_filed = leaves.census.n_filed if leaves.census else state["levels"][-1]["mass"]
        state |= {"n_filed": n_filed, "hashes": hashes}
    kind = "ncpd from documents" if has_documents else "ncpd"
    return state | {"stored_as": kind if version == 3 else f"{kind} {version}", "leaves": export(leaves)}


def _least_support(state: Plain) -> np.ndarray:
    """Return a lower bound on the number of cells that hold each word."""
    idf, frequency = (
        state["units"]["idf"] if state["idf"] is None and state["units"] else state["idf"],
        state["marginals"][-1],
    )
    if idf is None:
        return np.zeros(len(frequency))
    # The IDF gives ratios of 1 + the number of cells, and the rarest word is in at least one cell.
    return 2 * np.exp(idf[frequency > 0].max(initial=1) - idf) - 1


def _with_clusters(leaves: Leaves, tensors: Plain, filing: Plain, parents: list[np.ndarray]) -> Leaves:
    weights, mass, least = tensors["word_weights"], tensors["leaf_mass"], tensors["least_match"]
    embeddings = (
        np.zeros((len(mass), 0), np.float32)
        if tensors["leaf_embeddings"] is None
        else tensors["leaf_embeddings"]
    )
    classifier = [tensors[name] for name in ("leaf_classes", "class_words", "class_vectors")]
    return replace(
        leaves,
        parents=parents,
        space=Space(
            weights,
            np.zeros(len(weights), bool),
            tensors["document_words"],
            tensors["embedding_mean"],
            tensors["embedding_axes"],
        ),
        clusters=Clusters(
            sp.csr_array(tensors["leaf_words"]),
            mass,
            tensors["leaf_vectors"],
            embeddings,
            tensors["usage"],
            np.zeros_like(mass),
        ),
        scoring=Scoring(**{name: filing[name] for name in _SCORING}),
        copies=Copies(int(np.sum(least == 0)), float(least.max())) if least.any() else None,
        codes=None if classifier[0] is None else Codes(classifier[0], classifier[1], classifier[2], None),
    )


def _with_additions(fitted: FittedTopics, additions: list[Addition], n_new_words: int) -> Leaves:
    """Return the leaves with the counts that the edits left. Each part becomes a cluster."""
    leaves, n_words = fitted.leaves, len(fitted.frequency) + n_new_words
    parts, census = Parts(leaves.counts, additions, n_words), leaves.census
    for addition in additions if census else ():
        assert census is not None and addition.census is not None  # noqa: PT018
        census = replace(census, n_filed=addition.expected_counts(census.n_filed)).plus(addition.census)
    if census:
        is_split = np.isin(
            np.arange(len(census.n_filed)),
            np.hstack([[], *(each.rivals for each in additions if each.is_split)]),
        )
        census = replace(census, n_filed=census.n_filed.clip(0) * ~is_split)
    table, n_filed = parts.filed
    table.sum_duplicates()
    # The sums stay in double precision, as they were.
    counts = replace(leaves.counts.with_table(table, n_filed), counts=table.data)
    in_corpus, n_documents = parts.corpus()
    leaves = leaves.with_words(
        in_corpus * (parts.frequency(fitted.frequency) > 0), n_documents, are_added=True
    )
    return replace(leaves, counts=counts, in_corpus=in_corpus, n_documents=n_documents, census=census)


def _without(plain: Plain, *names: str) -> Plain:
    return {name: value for name, value in plain.items() if name not in names}
