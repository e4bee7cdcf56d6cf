"""A model while it gets the edits of a file."""

from __future__ import annotations

import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from hitopic._model.base import curated_topics
from hitopic._model.history import history_of
from hitopic._model.unwrap import unwrap
from hitopic.edit._anchors import anchors_of
from hitopic.edit._carrying import ClashError, Edit
from hitopic.edit._documents import Documents
from hitopic.edit._subject import Subject
from hitopic.tree._history import History, summary, with_texts


class ModelTarget:
    """The `Target` whose `model` is replaced by `apply_one(model, edit)` at each edit."""

    def __init__(
        self, model: Any, X: Documents | None, texts: Any, apply_one: Callable[[Any, Edit], Any]
    ) -> None:
        self.model, self._X, self._given_texts, self._apply_one = model, X, texts, apply_one

    def history(self) -> History:
        history = history_of(unwrap(self.model).topics)
        has_texts = self._X is not None and (self._given_texts is not None or self._X.texts)
        return with_texts(history, self._texts if has_texts else ())

    def make(self, edit: Edit) -> Edit:
        if edit["action"] in ("add", "split"):
            self._documents()
        try:
            self.model = self._apply_one(self.model, edit)
        except ValueError as error:
            raise ClashError(error) from error
        curation = curated_topics(unwrap(self.model).model).curation
        entry = curation.log[-1]
        if "checksums" not in edit:
            return summary(entry)
        known = dict(zip(map(str, entry["examples"]), edit["checksums"], strict=True))
        curation = replace(curation, text_checksums=curation.text_checksums | known)
        self.model = Subject(self.model, "rename").result(curation)
        return summary({**entry, "checksums": edit["checksums"]})

    def find(self, rows: Sequence[int], checksums: Sequence[int]) -> list[int | None]:
        own = self._checksums
        anywhere = {checksum: row for row, checksum in enumerate(own)}
        return [
            row if row < len(own) and own[row] == checksum else anywhere.get(checksum)
            for row, checksum in zip(rows, checksums, strict=True)
        ]

    def name(self, id: str) -> str | None:
        return unwrap(self.model).topics.hierarchy.names.get(id)

    def anchors(self, id: str) -> list[str]:
        return anchors_of(self.model, id)

    def _documents(self) -> Documents:
        if self._X is None:
            raise ValueError("It needs the documents that it was made on. Pass them as X.")
        return self._X

    @cached_property
    def _texts(self) -> list[bytes]:
        return self._documents().raw_texts(unwrap(self.model), self._given_texts)

    @cached_property
    def _checksums(self) -> list[int]:
        return list(map(zlib.crc32, self._texts))
