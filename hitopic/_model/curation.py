"""How the edits have arranged a model's clusters into the tree that the user sees."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from hitopic._clusters.samples import NO_LEAF
from hitopic._compute.arrays import distributions
from hitopic._compute.sparse import membership_matrix
from hitopic._hierarchy import Hierarchy
from hitopic._storage.schema import Tagged
from hitopic.tree._rates import ModeMass

# This marks a topic that is not shown, in a list of sources.
GONE = NO_LEAF
_SMOOTHING = 0.1


@dataclass(frozen=True)
class ByLabel:
    """How many documents each cluster has from each author or month of a tensor.

    Attributes
    ----------
    tables : dict from mode to ModeMass
    hashes : ndarray
        The `row_hashes` of the documents that edits added to the tables.
    families : list of ndarray
        The clusters of each split whose documents had no labels. Only their sum is known.
    """

    tables: dict[str, ModeMass]
    hashes: np.ndarray
    families: list[np.ndarray]


@dataclass(frozen=True)
class Curation(Tagged, stored_as="curation"):
    """The edited tree. A visible leaf is one of the clusters of `Leaves`, or the sum of several.

    Attributes
    ----------
    hierarchy : Hierarchy
        The visible tree.
    sources : list of ndarray or None
        For each visible level, the column that each fitted topic of that level goes to, or `GONE`.
        The leaves' has an entry for every cluster. A level with None adds up its children.
    by_label : ByLabel or None
        None until an edit changes what the fit counted.
    smoothing : float
        The share of the mean fitted leaf in an added cluster's word distribution.
    new_words : list of str
        The words of the columns that `grow` and `add` put after the fitted ones.
    log : list of dict
        The entries of `edits_`.
    earlier_stamps : list of str
        The tree's stamp before each of the last entries. Versions before 0.4 kept none.
    text_checksums : dict from str to int
        For each of the log's "examples" that a page chose, the checksum by which pages know its text.
    """

    hierarchy: Hierarchy
    sources: list[np.ndarray | None]
    by_label: ByLabel | None
    smoothing: float
    new_words: list[str]
    log: list[dict[str, Any]]
    earlier_stamps: list[str] = field(default_factory=list, kw_only=True)
    text_checksums: dict[str, int] = field(default_factory=dict, kw_only=True)

    # A subclass may be shown by a subclass of `CuratedTopics`.
    curated_class: ClassVar[Any] = None

    @classmethod
    def untouched(cls, hierarchy: Hierarchy) -> Curation:
        return cls(hierarchy, [np.arange(size) for size in hierarchy.n_topics], None, _SMOOTHING, [], [])

    @property
    def leaf_of_cluster(self) -> np.ndarray:
        assert self.sources[-1] is not None
        return self.sources[-1]

    @property
    def only_renames(self) -> bool:
        return all(edit["action"] == "rename" for edit in self.log)

    def automatically_named(self) -> set[str]:
        """Return the ids of the topics whose names `name_topics` gave, and the user left."""
        # Each name that a rename gave, with the id that its topic has now, and whether it is automatic.
        given: set[tuple[str | None, str, bool]] = set()
        for edit in self.log:
            renamed = edit["names"] if edit["action"] == "rename" else {}
            given = {(edit["ids"].get(id, id), name, flag) for id, name, flag in given if id not in renamed}
            given |= {(id, name, bool(edit.get("automatic"))) for id, name in renamed.items()}
        names = self.hierarchy.names.items()
        return {id for id, name in names if (id, name, True) in given and (id, name, False) not in given}

    def weights(
        self, fitted: Sequence[np.ndarray], clusters: np.ndarray, *, as_shares: bool
    ) -> list[np.ndarray]:
        """Return rows x visible topics for each level, from those of the fitted levels and the clusters.

        With `as_shares`, the weight of dropped topics is divided among the others in proportion.
        """
        rescale = as_shares and any(edit["action"] == "drop" for edit in self.log)
        levels: list[np.ndarray] = []
        for level in reversed(range(self.hierarchy.n_levels)):
            columns = self.sources[level]
            if not levels:
                below, columns = clusters, self.leaf_of_cluster
            elif columns is None:
                below, columns = levels[0], self.hierarchy.parents[level]
            else:
                below = fitted[level]
            weights = below @ membership_matrix(columns, self.hierarchy.n_topics[level]).T.astype(below.dtype)
            levels.insert(0, distributions(weights).astype(below.dtype) if rescale else weights)
        return levels
