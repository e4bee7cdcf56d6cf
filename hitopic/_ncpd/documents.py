"""`learn_from="documents"`: subjects come from a tensor's documents, and its other modes say who and when."""

from typing import Any, NamedTuple

import numpy as np

from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._clusters.reading.embeddings import check_embeddings
from hitopic._compute.fibres import Fibres, from_entries, read_tensor
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.columns import check_same_order, row_index
from hitopic.tensor import LabeledTensor, _Documents


class Pooling(NamedTuple):
    """Where documents lie in a tensor. `cells` is modes x documents, and `lengths` are those modes'."""

    cells: np.ndarray
    lengths: tuple[int, ...]

    def sums(self, rows: Any, mode: int) -> Any:
        """Return the sum of the documents' rows at each position of a mode."""
        return membership_matrix(self.cells[mode], self.lengths[mode]) @ rows

    def tensor(self, documents: Fibres) -> Fibres:
        entries = documents.to_coo()
        rows, words = entries.coords
        return from_entries((*self.lengths, documents.shape[-1]), (*self.cells[:, rows], words), entries.data)


def are_documents(X: Any, data: Fibres) -> bool:
    """Whether the rows of `X`, whose entries are `data`, are documents and not the slices of a tensor."""
    return len(data.shape) == 2 and not isinstance(X, LabeledTensor)


def read_documents(X: Any, data: Fibres) -> tuple[Fibres, Pooling | None]:
    """Return the documents of `X`, whose entries are `data`, and how it pools them, if it does."""
    if (kept := documents_of(X, len(data.shape))) is None:
        return data, None
    return read_tensor(kept.counts, min_samples=0), Pooling(kept.cells, data.shape[:-1])


def without_boilerplate(documents: Fibres, boilerplate: Boilerplate | None) -> Fibres:
    """Strip a document-term matrix. One with missing entries stays as it is."""
    if boilerplate is None or documents.observed is not None:
        return documents
    return read_tensor(boilerplate.strip(documents.slice_words().sorted_indices()), min_samples=0)


def documents_of(X: Any, order: int) -> _Documents | None:
    """Return the documents that a tensor pools, or None for a plain matrix, whose rows are documents."""
    if not isinstance(X, LabeledTensor) and order == 2:
        return None
    if not isinstance(X, LabeledTensor) or X._documents is None:
        raise ValueError(
            'learn_from="documents" needs the documents of X, but this tensor has only their sums. Build it '
            'by LabeledTensor.from_documents(counts, table[["author", "month"]], feature_names=vectorizer), '
            "with a row of counts for each document."
        )
    return X._documents


def own_embeddings(documents: _Documents | None, embeddings: Any) -> Any:
    """Return the embeddings of a tensor's documents, from those of all rows that `from_documents` took."""
    if documents is None or embeddings is None:
        return embeddings
    check_same_order("embeddings", row_index(embeddings), "the tensor's metadata", documents.row_labels)
    checked = check_embeddings(embeddings, documents.n_given, rows_of="the matrix behind the tensor")
    assert checked is not None
    return checked if np.array_equal(documents.rows, np.arange(len(checked))) else checked[documents.rows]
