"""Lets a benchmark call the tables many times on the same texts, which are then assigned only once."""

from contextlib import ExitStack, contextmanager
from functools import cache
from unittest import mock

from hitopic._compute import memo
from hitopic._tables.compared import Compared


@contextmanager
def assigned_once():
    kept = {}

    def compared(model, X, level, tree, embeddings, count="texts", **beside):
        key = id(model), id(X), level, count
        if key not in kept:
            kept[key] = Compared(model, X, level, tree, embeddings, count), model, X
            found = kept[key][0]
            found.tally, found.left_out = cache(found.tally), cache(found.left_out)
        return kept[key][0]

    with memo.remembering(), ExitStack() as stack:
        for module in ("changes", "effects", "outcomes", "shares"):
            stack.enter_context(mock.patch(f"hitopic._tables.{module}.Compared", compared))
        yield
