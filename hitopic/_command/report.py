"""The figures that the explorer, the workbook and the printed summary share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

import hitopic
from hitopic._command import codes, values
from hitopic._command.rows import Rows, Settings, free_name
from hitopic._compute.arrays import ratio
from hitopic._compute.sparse import membership_matrix
from hitopic._model.mentions import Mentions
from hitopic._model.unwrap import unwrap


@dataclass(frozen=True)
class Report:
    """A named model and the rows of a folder. Each figure is worked out once, when it is first needed."""

    model: Any
    rows: Rows
    embeddings: Any
    settings: Settings
    checked: codes.Coded | None

    @property
    def texts(self) -> pd.Series:
        return self.rows.cells[self.settings.text]

    @cached_property
    def tree(self) -> hitopic.TopicTree:
        return hitopic.get_topic_tree(self.model)

    @cached_property
    def mentions(self) -> Mentions:
        return unwrap(self.model).mentions(self.texts, self.embeddings)

    @cached_property
    def members(self) -> list[Any]:
        """Texts x topics for each level, with a 1 where the text counts for the topic."""
        return [self.mentions.by_text(level) for level in range(len(self.tree.levels))]

    @cached_property
    def has_topic(self) -> np.ndarray:
        """The texts that every share is a share of."""
        return np.diff(self.members[-1].indptr) > 0

    def shares_in(self, groups: np.ndarray, n_groups: int) -> dict[str, np.ndarray]:
        """Return each topic's share of each group. A row of the group -1 is in none."""
        rows = membership_matrix(np.where(self.has_topic, groups, -1), n_groups)
        shares = [ratio((rows @ own).T.toarray(), rows.sum(axis=1)) for own in self.members]
        return {topic.id: shares[topic.level][topic.index] for topic in self.tree}

    @cached_property
    def shares(self) -> dict[str, float]:
        return {id: row[0] for id, row in self.shares_in(np.zeros(len(self.texts), dtype=int), 1).items()}

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The user's other columns, what was read from them, and last the file."""
        return self.rows.table(str(self.settings.text)).drop(columns=self.settings.text)

    @property
    def cluster(self) -> np.ndarray | None:
        """The paragraphs of one row have one group, date and outcome, so they are not independent."""
        return self.texts.index.to_numpy() if self.settings.paragraphs else None

    @cached_property
    def compared(self) -> dict[str, pd.Series]:
        """The groups, the date, the outcome, and the file if there are several."""
        cells, files = self.rows.cells, self.rows.files
        columns = {
            name: values.groups(cells[name], self.settings.missing)
            for name in self.settings.by
            if name in cells
        }
        columns |= {str(name): column for name, column in self.rows.values.items()}
        if files.nunique() > 1:
            # The files are listed in the order in which they came.
            columns[self.cells.columns[-1]] = files.astype(pd.CategoricalDtype(files.unique(), True))
        return columns

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """The columns that the explorer gets. It is often sent on, so it has only those that were named."""
        columns: dict[str, Any] = dict(self.compared)
        columns |= {
            name: self.cells[name] for name in self.settings.show if name in set(self.cells) - set(columns)
        }
        return columns | (
            {} if self.cluster is None else {free_name("Row of the file", columns): self.cluster}
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """The result of `document_table`, which ends with the `metadata`."""
        return hitopic.document_table(
            self.model, self.texts, tree=self.tree, embeddings=self.embeddings, metadata=self.metadata
        )

    @cached_property
    def is_new(self) -> np.ndarray | None:
        """The rows of the latest update, if there are earlier ones to compare them with."""
        is_new = self.texts.index > self.settings.n_earlier
        return is_new if (is_new & self.has_topic).any() and (~is_new & self.has_topic).any() else None

    @property
    def new_name(self) -> str:
        return self.rows[self.is_new].title

    @cached_property
    def changes(self) -> pd.DataFrame | None:
        if self.is_new is None:
            return None
        return hitopic.topic_changes(
            self.model, self.texts, self.is_new, cluster=self.cluster, embeddings=self.embeddings
        ).set_index("topic")

    @cached_property
    def accuracy(self) -> dict[str, tuple[float, float, int]]:
        return codes.cross_validated(self.model)

    @cached_property
    def corrected(self) -> list[pd.DataFrame]:
        if self.checked is None:
            return []
        return list(
            codes.corrected_shares(self.model, self.rows, self.settings, self.checked, self.embeddings)
        )
