"""Whether to count whole texts or the passages in them.

If a text has one theme, a model gives both of its halves the same topic. The trial fits a small model, and
measures by Cohen's kappa how often it does so for texts that it has not seen.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
from sklearn.metrics import cohen_kappa_score
from sklearn.pipeline import make_pipeline

import hitopic
from hitopic._inputs.missing import is_placeholder
from hitopic._text.passages import Passages

# The trial reads the first characters of at most this many texts, and fits this many topics.
_MOST_TEXTS, _CHARACTERS, _TOPICS = 4000, 1500, (4, 16)
# It holds out a quarter of the texts, and needs this many of those to say anything.
_HELD_OUT, _FEWEST = 0.25, 20
# Titles and queries stay below this share of texts with several clauses, and survey answers above it.
_LEAST_DIVIDED = 0.2
# With all those texts, kappa is 0.4 to 0.7 for articles, and at most 0.2 for reviews of like products.
_KAPPA = 0.33
# A model of fewer texts is less sure of every half. Kappa was found to fall with this power of their number.
_POWER = 0.375


class Choice(NamedTuple):
    unit: str
    reason: str


def choose_unit(texts: Sequence[str], device: str) -> Choice:
    """Choose alike for any order of the texts, and for any seed."""
    distinct = sorted({text[:_CHARACTERS] for text in texts})
    order = np.random.default_rng(0).permutation(len(distinct))[:_MOST_TEXTS]
    sample = [distinct[at] for at in order if not is_placeholder(distinct[at])]
    passages = Passages.cut(sample, "clauses")
    bounds = np.searchsorted(passages.rows, np.arange(len(sample) + 1))
    divided = np.flatnonzero(np.diff(bounds) > 1)
    if len(divided) < _LEAST_DIVIDED * len(sample):
        return Choice("text", f"{1 - len(divided) / len(sample):.0%} of them are a single clause")
    held = divided[: min(int(_HELD_OUT * len(sample)), len(divided) // 2)]
    halves = []
    for row in held:
        starts = passages.starts[bounds[row] + 1 : bounds[row + 1]]
        middle = starts[np.abs(starts - len(sample[row]) / 2).argmin()]
        halves += [sample[row][:middle], sample[row][middle:]]
    first, second = _topics_of(halves, [sample[at] for at in np.setdiff1d(range(len(sample)), held)], device)
    if len(first) < _FEWEST or len({*first, *second}) < 2:
        return Choice("text", "there are too few different ones to tell whether a text has several themes")
    kappa, limit = cohen_kappa_score(first, second), _KAPPA * (len(sample) / _MOST_TEXTS) ** _POWER
    measured = f"(agreement {max(kappa, 0):.2f}; whole texts need {limit:.2f})"
    if kappa >= limit:
        return Choice("text", f"the two halves of a text tend to have the same topic {measured}")
    return Choice("passage", f"the two halves of a text mostly have different topics {measured}")


def _topics_of(halves: list[str], others: list[str], device: str) -> np.ndarray:
    """Return the leaves of the first and of the second halves, for the texts in which both have one."""
    # Training the network would move no text to another leaf.
    estimator = hitopic.APHTM(_TOPICS, max_iter=0, random_state=0, device=device)
    model = make_pipeline(hitopic.TextVectorizer(), estimator)
    leaves = np.zeros((0, 2), dtype=str)
    # Whatever is wrong with the texts, the real fit will say so, and of all of them.
    with warnings.catch_warnings(action="ignore"), suppress(ValueError):
        if len(halves) >= 2 * _FEWEST:
            leaves = hitopic.predict_path(model.fit(others), halves)[:, -1].reshape(-1, 2)
    return leaves[(leaves != "").all(axis=1)].T
