"""Reads and checks what `NeuralNCPD.fit` is given, in agreement with any other processes."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

import numpy as np
import scipy.sparse as sp

from hitopic._clusters.reading.boilerplate import Boilerplate
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.fibres import Fibres
from hitopic._inputs.columns import check_row_order
from hitopic._inputs.vocabulary import read_vocabulary
from hitopic._model.agreement import training_embeddings
from hitopic._ncpd.arguments import check_counts, check_documents_only
from hitopic._ncpd.documents import (
    are_documents,
    documents_of,
    own_embeddings,
    read_documents,
    without_boilerplate,
)
from hitopic._ncpd.fitting import Settings, TrainingData, check_size
from hitopic._ncpd.modes import Modes
from hitopic._ncpd.units import training_units
from hitopic.tensor import LabeledTensor


def read_training_data(
    X: Any,
    data: Fibres,
    settings: Settings,
    processes: ProcessGroup,
    *,
    columns: Any = None,
    feature_names: Any = None,
    embeddings: Any = None,
) -> TrainingData:
    """`data` holds the entries of `X`, and `columns` the names of its columns if it is a table."""
    with processes.together():
        vocabulary = _vocabulary(X, data, columns, feature_names)
        rows, pooling = read_documents(X, data) if settings.learn_from == "documents" else (data, None)
        check_counts(settings.loss, X, rows, pooling)
        check_documents_only(settings.learn_from, embeddings)
        if embeddings is not None:
            check_row_order({"X": X, "embeddings": embeddings})
            embeddings = own_embeddings(documents_of(X, len(data.shape)), embeddings)
            embeddings = training_embeddings(rows.slice_words(), embeddings)
    width = None if embeddings is None else embeddings.shape[1]
    shapes = {"the shape of X after mode 0": data.shape[1:], "the width of embeddings": width}
    processes.agree(**shapes, **asdict(settings))
    check_size(rows.shape, settings, processes)
    is_text = pooling is not None or (are_documents(X, data) and data.observed is None)
    boilerplate = Boilerplate.learn(rows.slice_words(), processes) if all(processes.gather(is_text)) else None
    rows = without_boilerplate(rows, boilerplate)
    # A tensor that kept its documents knows better than its cells which words are rare.
    kept = X._documents if isinstance(X, LabeledTensor) and pooling is None else None
    support = np.bincount(
        sp.csr_array(kept.counts if kept else rows.values).indices, minlength=data.shape[-1]
    )
    modes, units = Modes.of(X, data).joined(processes, vocabulary), training_units(X, data, processes)
    support = processes.total(support)
    return TrainingData(rows, pooling, embeddings, modes, units, vocabulary, boilerplate, support, processes)


def _vocabulary(X: Any, data: Fibres, columns: Any, feature_names: Any) -> list[str] | None:
    names = list(list(X.labels.values())[-1]) if isinstance(X, LabeledTensor) else columns
    known = None if names is None else read_vocabulary(names, data.shape[-1])
    if feature_names is None:
        return known
    return read_vocabulary(feature_names, data.shape[-1], known, data.values)
