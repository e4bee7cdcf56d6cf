"""The argument `checked`: a person's codes for a random sample of the texts, beside the model's."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import rel_entr

from hitopic._clusters.coding import text_hashes
from hitopic._clusters.samples import NO_LEAF
from hitopic._compute import memo
from hitopic._compute.arrays import divide
from hitopic._compute.corrected import Checked
from hitopic._compute.sparse import membership_matrix
from hitopic._inputs.codebook import read_coded_rows
from hitopic._inputs.missing import is_placeholder
from hitopic._model.mentions import Mentions
from hitopic._model.unwrap import Unwrapped
from hitopic._validation import warn

# A random sample is refused by chance at most this often. The bound is loose: in practice it is far rarer.
_FALSE_REFUSALS = 1e-3
# It is no accident if so many checked rows lie in one run, or all lack a code that the model gave them.
_MANY_ROWS = 20
# So many checked rows may bear the mark of a coded text by chance.
_FEW_ROWS = 4
# A sample was drawn by cluster if its rows share clusters this many times as often as by chance.
_CLUMPED = 1.3
# These say that no code applies, so they need no topic.
_CATCH_ALLS = {"other", "none", "no code"}
_DRAW = (
    "Draw the rows by lot, as with table.sample(200), and code all of them. Write [] where no code applies, "
    "and None only in the rows that were not drawn."
)


class CheckedSample:
    """The codes that a person and the model gave to each row of `X`. `names` has the topics' names by id.

    Attributes
    ----------
    ids : list of str
        The topics that stand for a code, at `level` or else at all levels, in the order of the tree.
    codes : Checked
        It has a column for each of those.
    rows : ndarray of int
        The rows that the sample stands for.
    """

    def __init__(
        self,
        found: Unwrapped,
        mentions: Mentions,
        X: Any,
        checked: Any,
        names: Mapping[str, str],
        level: int | None,
    ) -> None:
        if not mentions.samples.are_documents:
            raise ValueError("checked holds the codes of texts, but the rows of X are slices of a tensor.")
        self._found, self._mentions, hierarchy = found, mentions, found.topics.hierarchy
        truth, self._is_checked = _read(found, checked, X, mentions.passages.n_texts, names)
        levels = range(hierarchy.n_levels) if level is None else [level]
        every = [id for at in levels for id in hierarchy.ids[at]]
        self.ids = [id for id in every if id in truth]
        if not self.ids:
            others = [at for at, ids in enumerate(hierarchy.ids) if truth.keys() & ids]
            raise ValueError(f"No topic of level {level} has a code of checked. Pass level={others[0]}.")
        mentioned = sp.hstack([mentions.by_text(at) for at in levels], format="csr")
        self._labels = [names.get(id, id) for id in every]
        self._mentioned = mentioned[:, : hierarchy.n_topics[levels[0]]]
        assigned = mentioned[:, np.flatnonzero(np.isin(every, self.ids))].astype(bool).toarray()
        self.rows, self._taught = self._population(X), self._taught_rows()
        trusted = np.zeros(len(assigned))
        for is_taught in self._taught.values():
            # A sample of the other rows says nothing about these, whose codes the model has learned.
            if is_taught.any() and self._is_checked[~is_taught].any():
                inside, outside = (self._is_checked[own].mean() for own in (is_taught, ~is_taught))
                trusted = np.maximum(trusted, (is_taught & ~self._is_checked) * (1 - inside / outside))
        by_person = np.column_stack([truth[id] for id in self.ids])
        self.codes = Checked(assigned, by_person, self._is_checked, trusted)
        is_absent = ~by_person.any(axis=0) & (assigned[self._is_checked].sum(axis=0) >= _MANY_ROWS)
        if absent := [names[id] for id, lacks in zip(self.ids, is_absent, strict=True) if lacks]:
            warn(
                f"No checked row has the code(s) {absent!r:.200}, though the model gave each to many of "
                "them. A code that a checked row lacks is taken not to apply, so check rows for every code."
            )

    def check_random(
        self,
        strata: np.ndarray,
        clusters: np.ndarray | None,
        sample_weight: np.ndarray,
        traits: Mapping[str, np.ndarray] | None = None,
    ) -> None:
        """Refuse a sample that is unlike the rows that it stands for. It may favour some of the `strata`.

        Each argument, and the True or False of each further trait, has a value for each row of X.
        """
        # Rows without a topic are not compared, since a person may have skipped those that say nothing.
        rows = np.flatnonzero((np.diff(self._mentioned.indptr) > 0) & (sample_weight > 0))
        strata = strata[rows]
        is_checked, weights = self._is_checked[rows], 1 - self.codes.trusted[rows]
        if not is_checked.any():
            raise ValueError("checked has codes only for rows that have no topic or no weight.")
        lengths = np.bincount(
            self._mentions.passages.rows, self._mentions.assignment.lengths, len(self._is_checked)
        )[rows]
        short, long = np.quantile(lengths, [0.25, 0.75])
        traits = {
            "are among the shortest": lengths < short,
            "are among the longest": lengths > long,
            "have a sample_weight above the mean": sample_weight[rows] > sample_weight[rows].mean(),
            **{name: values[rows] for name, values in (traits or {}).items()},
        }
        taught = {name: is_taught[rows] for name, is_taught in self._taught.items()}
        columns = sp.hstack(
            [sp.csr_array(np.column_stack([*taught.values(), *traits.values()])), self._mentioned[rows]],
            format="csr",
        ).astype(float)
        names = [*taught, *traits, *(f"have the topic {label!r}" for label in self._labels)]
        found, in_strata = is_checked @ columns / is_checked.sum(), np.bincount(strata, is_checked)

        def expected(weights: np.ndarray) -> np.ndarray:
            chances = weights * divide(in_strata, np.bincount(strata, weights))[strata]
            return chances @ columns / is_checked.sum()

        is_taught = np.arange(len(found)) < len(taught)
        usual = np.where(is_taught, np.minimum(found, expected(np.ones(len(rows)))), expected(weights))
        # This is Chernoff's bound, which also holds without replacement and within strata.
        divergence = rel_entr(found, usual) + rel_entr((1 - found).clip(0), (1 - usual).clip(1e-12))
        surprise = divergence * _n_draws(is_checked, None if clusters is None else clusters[rows])
        is_odd = surprise > np.log(2 * len(found) / _FALSE_REFUSALS)
        if is_odd.any():
            at = int(np.argmax(is_odd) if is_odd[is_taught].any() else np.argmax(surprise))
            raise ValueError(
                f"checked is not a random sample: {found[at]:.0%} of its rows {names[at]}, against "
                f"{usual[at]:.0%} of all rows. "
                + ("The model has learned such rows, so they cannot check it. " if is_taught[at] else "")
                + _DRAW
            )
        places = np.flatnonzero(self._is_checked)
        if _MANY_ROWS <= len(places) == np.ptp(places) + 1 <= len(self._is_checked) / 2:
            warn(
                f"The checked rows are those from {places[0]} to {places[-1]}, counted from 0. The results "
                "hold only if all rows are in random order."
            )

    def _population(self, X: Any) -> np.ndarray:
        """Return the rows that have a topic, and those that the model cannot read, if the person coded any.

        A true share should not depend on the model. But empty texts and dropped topics are left out.
        """
        found, passages, n_texts = self._found, self._mentions.passages, len(self._is_checked)
        has_topic = np.diff(self._mentioned.indptr) > 0
        is_read = np.bincount(passages.rows, self._mentions.assignment.clusters != NO_LEAF, n_texts) > 0
        unread = np.flatnonzero(~(has_topic | is_read)[passages.rows])
        if self._is_checked[passages.rows[unread]].any():
            texts = passages.texts if found.by_passage is not None else found.passages(X, n_texts).texts
            if any(texts):
                unread = unread[[not is_placeholder(texts[at]) for at in unread]]
            has_topic[passages.rows[unread]] = self._is_checked[passages.rows[unread]].any()
        return np.flatnonzero(has_topic)

    def _taught_rows(self) -> dict[str, np.ndarray]:
        """Return the texts whose codes the model may have been told. A few are there by chance."""
        mentions, coding, n_texts = self._mentions, self._found.topics.coding, len(self._is_checked)
        is_pinned = np.broadcast_to(mentions.assignment.is_pinned, len(mentions.passages.rows))
        taught = {
            "were reassigned by hand": membership_matrix(mentions.passages.rows, n_texts) @ is_pinned > 0
        }
        if coding is None:
            return taught
        texts = None if self._found.by_passage is None else mentions.passages.rows
        words = mentions.samples.words
        is_marked = memo.once("marks", (words, coding), lambda: coding.marks.has(words, texts, n_texts))
        n_taught, most = np.sum(self._is_checked & is_marked), max(self._is_checked.sum() / 2, _FEW_ROWS)
        if n_taught > most:
            # A copy of a coded text may be another person's answer, so only the texts that occur once tell.
            hashes = text_hashes(words, coding.marks.n_words, texts, n_texts)
            _, copy_of, n_copies = np.unique(hashes, return_inverse=True, return_counts=True)
            n_taught = np.sum(self._is_checked & is_marked & (n_copies[copy_of] == 1))
        if n_taught > most:
            raise ValueError(
                f"About {n_taught} of the {self._is_checked.sum()} checked rows were among the labels of the "
                f"fit. The model has learned such rows, so they cannot check it. Check other rows. {_DRAW}"
            )
        return {"seem to be among the labels of the fit": is_marked, **taught}


def _read(
    found: Unwrapped, checked: Any, X: Any, n_rows: int, names: Mapping[str, str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return, for each topic that stands for a code, the rows that have it; and the rows that are checked.

    A code of the fit keeps its topic when that is renamed, and counts even if no checked row has it.
    """
    coding, coded = found.topics.coding, found.topics.coded_topics()
    fitted = {id: coding.names[at] for id, at in coded.items()} if coding else {}
    known = {_key(name): " ".join(name.split()) for name in fitted.values()}
    given = read_coded_rows("checked", checked, n_rows, X, known=list(known.values()))
    rows = {_key(name): own for name, own in zip(given.names, given.has_code.T, strict=True) if own.any()}
    if not given.is_coded.any():
        raise ValueError(
            "checked gives no row a code: every value is missing. Check some rows, or leave it out."
        )
    truth: dict[str, np.ndarray] = {}
    used: set[str] = set()
    for ids in found.topics.hierarchy.ids:
        owners: dict[str, str] = {}
        for id in ids:
            keys = {_key(fitted.get(id, ""))} | ({_key(names.get(id, ""))} - known.keys())
            for key in keys & rows.keys():
                if owners.setdefault(key, id) != id:
                    raise ValueError(
                        f"The topics {owners[key]!r} and {id!r} are both named {names[id]!r}, so checked "
                        "cannot tell them apart. Merge them, or rename one."
                    )
            if id in fitted or keys & rows.keys():
                truth[id] = np.any(
                    [np.zeros(n_rows, bool), *(rows[key] for key in keys & rows.keys())], axis=0
                )
        used |= owners.keys()
        # If the codes of a whole level are absent, nobody checked that level.
        if rows and not owners:
            truth = {id: own for id, own in truth.items() if id not in ids}
    strange = [name for name in given.names if _key(name) in rows.keys() - used - _CATCH_ALLS]
    if not truth:
        raise ValueError(
            f"None of the codes in checked, {strange!r:.200}, is the name of a topic. The names are "
            f"{list(names.values())!r:.200}. Fit with labels=, or give topics those names with edit.rename."
        )
    if strange:
        warn(
            f"checked has the code(s) {strange!r:.200}, for which there is no topic, so they count for none. "
            "If one is misspelt, correct it."
        )
    return truth, given.is_coded


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _n_draws(is_checked: np.ndarray, clusters: np.ndarray | None) -> float:
    """Return the number of checked rows, or of their clusters if those were drawn whole."""
    n_checked = is_checked.sum()
    if clusters is None:
        return n_checked
    by_chance = 1 + (n_checked - 1) * np.sum((np.bincount(clusters) / len(clusters)) ** 2)
    together = np.sum(np.bincount(clusters[is_checked]) ** 2) / n_checked
    return n_checked / together if together > _CLUMPED * by_chance else n_checked
