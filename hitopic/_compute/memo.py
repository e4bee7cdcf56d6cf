"""Lets several public functions share the counting and assigning of the same texts.

Each of them takes a model and raw texts, so a report that calls five would read the texts five times.
Nothing is kept outside `remembering`, and inside it nobody may change an input or a result in place.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

Result = TypeVar("Result")
_KEPT: ContextVar[dict[Hashable, tuple[Sequence[Any], Any]] | None] = ContextVar("kept", default=None)


@contextmanager
def remembering() -> Iterator[None]:
    """Keep the latest result of each job until the block ends."""
    token = _KEPT.set({})
    try:
        yield
    finally:
        _KEPT.reset(token)


def recall(job: Hashable, inputs: Sequence[Any]) -> Any:
    """Return the job's latest result if it had these inputs, or else None.

    Dicts, lists and strings are compared by their content, and all else by identity.
    """
    earlier, result = (_KEPT.get() or {}).get(job, ((), None))
    return result if len(earlier) == len(inputs) and all(map(_is_same, earlier, inputs)) else None


def keep(job: Hashable, inputs: Sequence[Any], result: Result) -> Result:
    if (kept := _KEPT.get()) is not None:
        kept[job] = inputs, result
    return result


def once(job: Hashable, inputs: Sequence[Any], compute: Callable[[], Result]) -> Result:
    """Return `compute()`, or what it gave before. With the number of rows in `job`, samples evict nothing."""
    result = recall(job, inputs)
    return keep(job, inputs, compute()) if result is None else result


def _is_same(first: Any, second: Any) -> bool:
    if type(first) is type(second) is dict:
        # An estimator has this attribute only while a Pipeline fits it.
        first, second = (own | {"_parent_callback_ctx": None} for own in (first, second))
    return first is second or (type(first) is type(second) in (dict, list, str) and first == second)
