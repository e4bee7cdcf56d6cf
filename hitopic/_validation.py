"""Checks of arguments and input, and their messages."""

import importlib
import math
import sys
import traceback
import warnings
from collections.abc import Collection, Iterator, MappingView, Sequence
from itertools import pairwise
from numbers import Integral, Real
from types import ModuleType
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_array

# Past this many topics in a level, the topics x topics and topics x words arrays outgrow a laptop.
MAX_TOPICS = 4096
# The packages whose code can run between the user's call and a warning.
_LIBRARIES = {"hitopic", "sklearn", "joblib", "torch", "contextlib", "functools"}


def warn(message: str) -> None:
    """Give a UserWarning that points at the user's own line, however deep in pipelines the model is."""
    frames = traceback.walk_stack(sys._getframe())
    packages = [frame.f_globals.get("__name__", "").partition(".")[0] for frame, _ in frames]
    depth = next((at for at, package in enumerate(packages) if package not in _LIBRARIES), 1)
    warnings.warn(message, stacklevel=depth + 1)


def require(module: str, *, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to get it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(
            f"This needs {package}. Run `pip install {package}`, or install hitopic's [{extra}] extra."
        ) from error


def is_integer(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def check_integer(name: str, value: Any, *, minimum: int = 1) -> int:
    if not is_integer(value) or value < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}; got {value!r}.")
    return int(value)


def check_number(name: str, value: Any, *, positive: bool = False) -> float:
    """Return a finite number that is at least 0, or above 0 if `positive`."""
    number = float(value) if isinstance(value, Real) else math.nan
    if not math.isfinite(number) or number < 0 or (positive and number == 0):
        bound = "above 0" if positive else "of at least 0"
        raise ValueError(f"{name} must be a finite number {bound}; got {value!r}.")
    return number


def check_confidence(confidence: Any) -> float:
    if check_number("confidence", confidence, positive=True) >= 1:
        raise ValueError(f"confidence must lie between 0 and 1, as 0.95 does; got {confidence!r}.")
    return float(confidence)


def check_choice(name: str, value: Any, choices: Collection[str | None]) -> None:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def check_max_iter(max_iter: Any) -> int | None:
    """Return the number, or None for "auto"."""
    if isinstance(max_iter, str) and max_iter == "auto":
        return None
    if not is_integer(max_iter) or max_iter < 0:
        raise ValueError(f'max_iter must be "auto" or a whole number of at least 0; got {max_iter!r}.')
    return int(max_iter)


def check_n_topics(n_topics: Any) -> tuple[int, ...]:
    """Return the number of topics a level, coarsest first."""
    sizes = list(n_topics) if isinstance(n_topics, list | tuple | range) or np.ndim(n_topics) else [n_topics]
    if not sizes or not all(is_integer(size) and size >= 1 for size in sizes):
        raise ValueError(
            f"n_topics must be a whole number of at least 1, or one such number a level; got {n_topics!r}."
        )
    if sizes[0] > sizes[-1]:
        sizes.reverse()
    if any(coarse >= fine for coarse, fine in pairwise(sizes)):
        raise ValueError(
            f"n_topics must rise or fall strictly from level to level, as (2, 4, 8) does; got {n_topics!r}."
        )
    if sizes[-1] > MAX_TOPICS:
        raise ValueError(f"n_topics allows at most {MAX_TOPICS} topics a level; got {n_topics!r}.")
    return tuple(int(size) for size in sizes)


def check_level(level: Any, n_levels: int, name: str = "level") -> int:
    """Return a level counted from 0, the coarsest."""
    if not is_integer(level) or not -n_levels <= level < n_levels:
        raise ValueError(
            f"{name} must be a whole number from {-n_levels} to {n_levels - 1} "
            f"for a tree of {n_levels} level(s); got {level!r}."
        )
    return int(level) % n_levels


def is_text(X: Any) -> bool:
    """Whether X is one string, or a column or table of any library whose first value is one."""
    if isinstance(X, str | bytes):
        return True
    if sp.issparse(X):
        return False
    if hasattr(X, "iloc") and hasattr(X, "to_numpy"):
        X = X.iloc[:1].to_numpy()
    elif isinstance(
        data := nw.from_native(X, pass_through=True, allow_series=True), nw.DataFrame | nw.Series
    ):
        X = data.head(1).to_numpy()
    elif hasattr(X, "to_pylist"):
        X = (X.columns[0] if hasattr(X, "columns") else X)[:1].to_pylist()
    if isinstance(X, np.ndarray):
        return X.size > 0 and isinstance(X.flat[0], str | bytes)
    # pandas' Index and arrays are not registered as sequences, but all have `tolist`.
    is_column = hasattr(X, "tolist") and getattr(X, "ndim", 0) == 1
    is_flat = is_column or isinstance(X, Sequence | MappingView | set)
    return is_flat and is_text(next((item for item in X if item is not None), None))


def refuse_negative(X: Any, whom: str) -> None:
    """Refuse an array or a sparse matrix with a value below 0. NaN passes."""
    values = X.data if sp.issparse(X) else X
    if values.size and np.fmin.reduce(values, axis=None) < 0:
        raise ValueError(
            f"Negative values in data passed to {whom}, which takes counts or other weights of at least 0. "
            "If they come from a HashingVectorizer, give it alternate_sign=False."
        )


def refuse_text(X: Any) -> None:
    if is_text(X) or isinstance(X, Iterator):
        raise ValueError(
            "X must hold counts, not raw text or an iterator. Put a CountVectorizer before the model, "
            "as in make_pipeline(CountVectorizer(), model)."
        )


def check_counts(X: Any) -> sp.csr_array:
    """Return a document-term matrix as a canonical float64 CSR copy."""
    refuse_text(X)
    checked = check_array(X, accept_sparse="csr", input_name="X")
    refuse_negative(checked, "hitopic")
    counts = sp.csr_array(checked, dtype=np.float64, copy=True)
    counts.sum_duplicates()
    counts.eliminate_zeros()
    return counts
