"""A sparse tensor with a name for every mode and a label for every position."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres, from_entries, read_tensor
from hitopic._compute.sparse import membership_matrix
from hitopic._compute.weighting import inverse_document_frequency, tfidf
from hitopic._inputs.columns import column_names, row_index
from hitopic._inputs.groups import Labels, distinct_labels, read_complete, read_metadata
from hitopic._inputs.vocabulary import in_column_order, read_vocabulary
from hitopic._validation import check_choice, check_counts

__all__ = ["LabeledTensor"]

Label = str | int | float | bool


class _Documents(NamedTuple):
    """The documents that a tensor pools. Pickles name this class, so its place and fields are a format."""

    counts: sp.csr_array
    # Shape (order - 1, n_documents): each one's position in every mode but the words.
    cells: np.ndarray
    # Which rows they were of the `n_given` that `from_documents` took.
    rows: np.ndarray
    n_given: int
    # The pandas index of those rows, if they had one.
    row_labels: list[Any] | None

    def in_slices(self, slices: np.ndarray, n_slices: int) -> _Documents:
        """Return those of some slices, which are numbered anew. A slice may come twice."""
        kept, places = membership_matrix(slices, n_slices)[self.cells[0]].nonzero()
        cells = np.vstack([places, self.cells[1:, kept]])
        return self._replace(counts=self.counts[kept], cells=cells, rows=self.rows[kept])


class LabeledTensor:
    """A sparse nonnegative tensor, with a name for every mode (axis) and a label for every position.

    Samples lie along mode 0 and words along the last mode. `tensor[rows]` selects samples by
    position, so cross-validation can split it. To build one from texts, use `from_documents`.

    Parameters
    ----------
    data : array-like or sparse, of order 2 or more
    labels : mapping from str to sequence
        The name of each mode, in order, and a label for each of its positions. Labels other than
        strings, numbers and booleans become strings.

    Attributes
    ----------
    shape : tuple of int
    labels : dict from str to tuple
    weighting : {"tfidf", None}
        The weighting that `from_documents` applied to the counts.

    Examples
    --------
    >>> from hitopic import LabeledTensor
    >>> metadata = {"author": ["Ann", "Ann", "Bo"], "year": [2020, 2021, 2021]}
    >>> LabeledTensor.from_documents([[2, 0], [1, 1], [0, 3]], metadata, feature_names=["cat", "tax"])
    <LabeledTensor author (2) x year (2) x word (2), 4 nonzeros>
    """

    # Only `from_documents` keeps them, and a pickle of format version 1 has none.
    _documents: _Documents | None = None

    def __init__(self, data: Any, labels: Mapping[str, Any]) -> None:
        self._fibres: Fibres = read_tensor(data, min_samples=0)
        self._idf: np.ndarray | None = None
        if not isinstance(labels, Mapping) or len({str(name) for name in labels}) != self.ndim:
            raise ValueError(f"labels must map {self.ndim} different mode names to their labels, in order.")
        self.labels: dict[str, tuple[Label, ...]] = {}
        for (name, values), size in zip(labels.items(), self.shape, strict=True):
            column = read_complete(name, in_column_order(values), size, "positions")
            self.labels[str(name)] = tuple(map(_plain, column.values))

    @classmethod
    def from_documents(
        cls,
        counts: Any,
        metadata: Any,
        *,
        feature_names: Any = None,
        weighting: str | None = None,
        like: Any = None,
    ) -> LabeledTensor:
        """Build a tensor by summing the rows of a document-term matrix that have the same metadata.

        The tensor also stores the original rows, which `NeuralNCPD(learn_from="documents")` needs. A slice of
        the tensor keeps its rows too.

        Parameters
        ----------
        counts : array-like or sparse of shape (n_documents, n_words)
        metadata : table, or mapping from str to sequence
            A pandas, polars or Arrow table with one column per mode. Its rows are matched with the
            documents by position. Labels are sorted, and numbers or dates that are written as text are sorted
            by value. Pandas periods, NumPy dates in days or longer units, and ordered categories keep their
            order, and also their labels that no document has.
        feature_names : sequence of str or fitted vectorizer, optional
            The labels of the last mode, which is named "word".
        weighting : {"tfidf", None}, default=None
            "tfidf" weights the summed counts as `TfidfTransformer` does, with each cell as a document.
        like : LabeledTensor, or a NeuralNCPD that was fitted on one, optional
            Use its words, its weighting and IDF, and its labels in every mode except the first. A model that
            was fitted on it can then `transform` the result. The column of `metadata` that is not one of
            those modes becomes the first mode.

        Returns
        -------
        LabeledTensor of shape (*n_labels, n_words)
        """
        if hasattr(model := getattr(like, "best_estimator_", like), "_empty_tensor"):
            like = model._empty_tensor()
        check_choice("weighting", weighting, ("tfidf", None))
        header = column_names(counts)
        if feature_names is None and like is None:
            feature_names = header
        rows = check_counts(counts)
        matrix, (n_rows, n_words) = rows.tocoo(), rows.shape
        columns = read_metadata(metadata, counts, n_rows)
        known = None if header is None else [str(word) for word in header]
        words = None
        if feature_names is not None:
            words = tuple(read_vocabulary(feature_names, n_words, known, rows))
        if like is None:
            binned = {name: _bins(name, column) for name, column in columns.items()}
            words = words or tuple(f"x{column}" for column in range(n_words))
            word_mode: dict[str, tuple[Label, ...]] = {"word": words}
        else:
            _check_like(like, columns, n_words, words, weighting)
            _, *others, last = like.labels
            if known is not None and words is None:
                _check_header(known, like.labels[last])
            (first,) = columns.keys() - others
            binned = {first: _bins(first, columns[first])}
            binned |= {name: _known_bins(name, columns[name], like.labels[name]) for name in others}
            word_mode = {last: like.labels[last]}
        if word_mode.keys() & binned.keys():
            raise ValueError('metadata has a column named "word", which names the last mode. Rename it.')
        labels = {name: bins for name, (bins, _) in binned.items()} | word_mode
        cells = np.array([codes for _, codes in binned.values()])
        coords = (*(codes[matrix.row] for codes in cells), matrix.col)
        fibres = from_entries(tuple(map(len, labels.values())), coords, matrix.data)
        idf = None if like is None else like._idf
        if like is None and weighting:
            idf = inverse_document_frequency(fibres, ProcessGroup())
        documents = _Documents(rows, cells, np.arange(n_rows), n_rows, _row_labels(counts, metadata))
        return cls._assemble(fibres if idf is None else tfidf(fibres, idf), labels, idf, documents)

    @classmethod
    def _assemble(
        cls,
        fibres: Fibres,
        labels: dict[str, Any],
        idf: np.ndarray | None,
        documents: _Documents | None = None,
    ) -> LabeledTensor:
        tensor = cls.__new__(cls)
        tensor._fibres, tensor.labels, tensor._idf, tensor._documents = fibres, labels, idf, documents
        return tensor

    @property
    def shape(self) -> tuple[int, ...]:
        return self._fibres.shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def weighting(self) -> str | None:
        return None if self._idf is None else "tfidf"

    def to_coo(self) -> sp.coo_array:
        """Return a copy of the entries as a SciPy array of the same shape."""
        return self._fibres.to_coo()

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> LabeledTensor:
        """Select samples by an integer, a slice, integers or a mask. Mode 0 is always kept."""
        rows = self._positions(key)
        whole = self.to_coo()
        kept, samples = membership_matrix(rows, len(self))[whole.coords[0]].nonzero()
        coords = (samples, *(at[kept] for at in whole.coords[1:]))
        fibres = from_entries((len(rows), *self.shape[1:]), coords, whole.data[kept])
        name, labels = next(iter(self.labels.items()))
        kept_labels = self.labels | {name: tuple(labels[row] for row in rows)}
        documents = self._documents and self._documents.in_slices(rows, len(self))
        return self._assemble(fibres, kept_labels, self._idf, documents)

    def _positions(self, key: Any) -> np.ndarray:
        # scikit-learn asks for `X[rows, ...]`.
        first, *rest = key if isinstance(key, tuple) and key else (key,)
        if all(part is ... or (isinstance(part, slice) and part == slice(None)) for part in rest):
            rows = np.atleast_1d(np.arange(len(self))[first])
            if rows.ndim == 1:
                return rows
        raise IndexError(f"A LabeledTensor can be indexed along mode 0 only; got {key!r}.")

    def __repr__(self) -> str:
        modes = " x ".join(f"{name} ({len(labels)})" for name, labels in self.labels.items())
        weighted = ", TF-IDF" if self.weighting else ""
        return f"<LabeledTensor {modes}, {np.count_nonzero(self._fibres.entries):,} nonzeros{weighted}>"


def _fibres_of(X: Any, *, allow_missing: bool = False, min_samples: int = 1) -> Fibres:
    """Return the checked entries of a tensor, labeled or not."""
    if isinstance(X, LabeledTensor):
        return X._fibres
    return read_tensor(X, allow_missing=allow_missing, min_samples=min_samples)


def _row_labels(counts: Any, metadata: Any) -> list[Any] | None:
    columns = metadata.values() if isinstance(metadata, Mapping) else [metadata]
    return next((list(index) for data in (*columns, counts) if (index := row_index(data)) is not None), None)


def _plain(value: Any) -> Label:
    """Return a label that JSON can hold."""
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        value = value.item()
    return value if type(value) in (str, int, float, bool) else str(value)


def _bins(name: str, column: Labels) -> tuple[tuple[Label, ...], np.ndarray]:
    """Return the labels of a mode in order, and each document's position among them."""
    bins = distinct_labels(name, column)
    position = {label: at for at, label in enumerate(bins)}
    return tuple(map(_plain, bins)), np.array([position[value] for value in column.values])


def _known_bins(name: str, column: Labels, labels: tuple[Label, ...]) -> tuple[tuple[Label, ...], np.ndarray]:
    position = {label: at for at, label in enumerate(labels)}
    values = [_plain(value) for value in column.values]
    unknown = list(dict.fromkeys(value for value in values if value not in position))
    if unknown:
        raise ValueError(
            f"{name!r} has {len(unknown)} label(s) that `like` lacks, such as {unknown[0]!r}. Only the "
            "first mode can take new labels: drop those documents, or build the tensor without `like` and "
            f"call transform(X, mode={name!r})."
        )
    return labels, np.array([position[value] for value in values])


def _check_header(header: list[str], words: tuple[Label, ...]) -> None:
    expected = [str(word) for word in words]
    if header != expected and set(header) == set(expected):
        raise ValueError(
            "The columns of counts are the words of `like` in another order. "
            'Select them in its order, as in counts[list(like.labels["word"])].'
        )


def _check_like(like: Any, columns: dict[str, Any], n_words: int, words: Any, weighting: str | None) -> None:
    if not isinstance(like, LabeledTensor):
        raise ValueError(f"like must be a LabeledTensor or a NeuralNCPD; got a {type(like).__name__}.")
    _, *others, last = like.labels
    if len(columns) != like.ndim - 1 or not columns.keys() >= set(others):
        raise ValueError(
            f"metadata has the columns {list(columns)}, but `like` needs {others} and one for the samples."
        )
    if n_words != like.shape[-1] or words not in (None, tuple(map(str, like.labels[last]))):
        raise ValueError(
            f"The {n_words} words of counts are not the {like.shape[-1]} words of `like`. "
            "Use `transform` of the vectorizer that made `like`."
        )
    if weighting not in (None, like.weighting):
        raise ValueError(f"weighting={weighting!r}, but `like` is not weighted, and its weighting is used.")


LabeledTensor.__module__ = "hitopic"
