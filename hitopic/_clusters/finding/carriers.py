"""Learns which passages carry each code, from codes that were given to whole texts.

A text has a code if any of its passages does, so this is multiple-instance learning. Each code has its own
logistic regression. Its threshold is moved to 0, which is the score of the class "other".
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse as sp
import torch
from scipy.special import expit
from torch import Tensor

from hitopic._clusters.coding import PassageLabels
from hitopic._clusters.finding.codes import FOLDS, Classifier, Learned, Trial
from hitopic._clusters.finding.coverage import may_lack_code
from hitopic._clusters.reading.corpus import Corpus, Stream
from hitopic._clusters.reading.embeddings import reduce_embeddings
from hitopic._clusters.words.space import DocumentSpace, document_vectors
from hitopic._compute.linear import Bags, fit_bags, logistic
from hitopic._compute.sparse import membership_matrix, unit_rows
from hitopic._compute.weighting import weigh
from hitopic._inputs.codebook import NO_CODE
from hitopic._validation import warn

# The cost of a mistake, as scikit-learn's C. Those on a rare code cost more, by this power of its rarity.
_COST, _BALANCE = 3.0, 0.5
# The lengths of a passage's vector and of the constant feature, where its words have the length 1.
_VECTOR_LENGTH, _CONSTANT = 0.6, 3.0
# The thresholds are set on a sample of uncoded texts with about this many passages.
_UNCODED_PASSAGES = 60_000
# At most this many uncoded texts serve as examples of no code. Together they count as the coded ones do.
_MOST_INFERRED = 1000
# Between a threshold and the one that cross-validation suggests lie at most this many standard errors.
_ERRORS = 2.0
# For chosen examples, this many thresholds are tried. The examples' scores are blurred by the second value
# times their spread, and the third number of them is put down to luck.
_CUTS, _BLUR, _LUCKY_EXAMPLES = 300, 0.15, 2
# A threshold is in a gap if under the second share of the texts above it are within the first value of it.
# A few examples cannot show where a group of texts ends, so such a threshold is preferred by the third.
_GAP, _IN_GAP, _GAP_FACTOR = 0.5, 0.05, 1.5
# With this many texts that were no examples, scores are compared by their ranks among those.
_FEWEST_RANKED = 500
# The score of a code that no passage with a known word has.
_NEVER = -10.0
# From this many coded texts on, the fit warns if their codes cannot be learned.
_FEWEST_COMPARED = 100


def learn_carriers(
    labels: PassageLabels,
    corpus: Corpus,
    space: DocumentSpace,
    axes: tuple[Any, Any],
    clustered: tuple[sp.csr_array, Tensor | None],
) -> Learned:
    """Learn the codes, and score the `clustered` passages' counts and reduced embeddings.

    `axes` has the mean and the principal axes of any embeddings.
    """
    random, coded = corpus.random(Stream.LABELLED), labels.coded
    passages, texts = _read(labels, corpus, space, axes, random)
    has_code, is_coded = coded.has_code[texts], coded.is_coded[texts]
    is_open = _open_texts(passages, has_code, is_coded, space, corpus.seed)
    weights = is_coded.astype(float)
    inferred = random.permutation(np.flatnonzero(is_open & ~is_coded))[:_MOST_INFERRED]
    weights[inferred] = min(is_coded.sum() / max(len(inferred), 1), 1) * is_open.mean()

    classifiers, need_codes = [], not len(inferred) and bool(coded.has_code[coded.is_coded].any(axis=1).all())
    for width in sorted({space.words.shape[1], passages.vectors.shape[1]}):
        own = passages._replace(vectors=passages.vectors[:, :width])
        classifier, found = _classifier(
            own, has_code, weights, is_coded, not is_open.all(), need_codes, random
        )
        classifiers.append(classifier)
    right = found & has_code[is_coded]
    trial = Trial(int(coded.is_coded.sum()), coded.has_code.sum(axis=0), found.sum(axis=0), right.sum(axis=0))
    _check(trial, coded.names, has_code.any(axis=0))

    rows = _passages(*clustered, space)
    scores = rows.scores(classifiers[-1][:-1]) + classifiers[-1][-1]
    examples = np.where(scores.argmax(axis=1) == len(coded.names), len(coded.names), NO_CODE)
    return Learned(classifiers, examples[:, None], scores, trial, not len(inferred))


def _check(trial: Trial, names: list[str], has_words: np.ndarray) -> None:
    if not has_words.all():
        lacking = [names[code] for code in np.flatnonzero(~has_words)]
        warn(f"labels gives {lacking!r:.200} only to texts with no known word, so no other text gets them.")
    # A code that nearly every text has is found by chance, too.
    shares = trial.n_given / trial.n_coded
    excess, variance = (
        trial.n_right.sum() - trial.n_found @ shares,
        trial.n_found @ (shares * (1 - shares) ** 2),
    )
    if (
        trial.n_coded >= _FEWEST_COMPARED
        and trial.n_given @ (1 - shares) >= _FEWEST_COMPARED / 2
        and excess <= 3 * variance**0.5
    ):
        warn(
            "labels do not agree with the words of X: texts get their codes no more often than by chance. "
            "Codes are matched to texts by position, so check that both are in the same order."
        )


def _passages(counts: sp.csr_array, embeddings: Tensor | None, space: DocumentSpace) -> Bags:
    weighted = weigh(counts, space.weights)
    parts = document_vectors(weighted, space.words), *([] if embeddings is None else [embeddings])
    return Bags(weighted, torch.cat(parts, dim=1).cpu().numpy(), np.arange(counts.shape[0]))


def _read(
    labels: PassageLabels,
    corpus: Corpus,
    space: DocumentSpace,
    axes: tuple[Any, Any],
    random: np.random.Generator,
) -> tuple[Bags, np.ndarray]:
    """Return the passages with a known word of all coded texts and of some others, and those texts."""
    is_coded = labels.coded.is_coded
    is_read = is_coded | (random.random(len(is_coded)) * len(labels.texts) < _UNCODED_PASSAGES)
    rows = np.union1d(corpus.rows, np.flatnonzero(corpus.copy_of >= 0))
    rows = rows[is_read[labels.texts[rows]]]
    if not is_coded[labels.texts[rows]].any():
        raise ValueError("None of the coded texts of labels has a known word. Code longer texts.")
    parts = [
        _passages(
            block.counts,
            None if block.embeddings is None else reduce_embeddings(block.embeddings, *axes),
            space,
        )
        for block in corpus.blocks(rows, space.words.device)
    ]
    words, vectors, _ = zip(*parts, strict=True)
    texts, bags = np.unique(labels.texts[rows], return_inverse=True)
    return Bags(sp.vstack(words, format="csr"), np.vstack(vectors), bags), texts


def _open_texts(
    passages: Bags, has_code: np.ndarray, is_coded: np.ndarray, space: DocumentSpace, seed: int
) -> np.ndarray:
    """Return `may_lack_code` for whole texts. The class of one is its rarest code."""
    points = document_vectors(unit_rows(membership_matrix(passages.bags) @ passages.words), space.words)
    return may_lack_code(points, np.where(is_coded, rarest_codes(has_code), NO_CODE), seed)


def rarest_codes(has_code: np.ndarray) -> np.ndarray:
    """Return the rarest code of each row, or the number of codes if it has none."""
    counts = np.where(has_code, has_code.sum(axis=0), len(has_code) + 2)
    return np.pad(counts, ((0, 0), (0, 1)), constant_values=len(has_code) + 1).argmin(axis=1)


def _classifier(
    passages: Bags,
    has_code: np.ndarray,
    weights: np.ndarray,
    is_coded: np.ndarray,
    is_sample: bool,
    need_codes: bool,
    random: np.random.Generator,
) -> tuple[Classifier, np.ndarray]:
    """Return the classifier, and coded texts x codes: what each gets from one that has not seen it."""
    lengths = np.append(np.full(passages.vectors.shape[1], _VECTOR_LENGTH), _CONSTANT).astype(np.float32)
    passages = passages._replace(
        vectors=np.pad(passages.vectors, ((0, 0), (0, 1)), constant_values=1) * lengths
    )

    def fit(is_taken: np.ndarray) -> np.ndarray:
        # A fold costs as much as the whole, so that their scores have one scale.
        own, targets = weights[is_taken, None], has_code[is_taken]
        shares = (np.sum(own * targets, axis=0) / own.sum()).clip(1e-4, 1 - 1e-4)
        costs = own * np.where(targets, shares, 1 - shares) ** -_BALANCE
        costs *= _COST * weights.sum() / costs.sum(axis=0)
        return fit_bags(passages.take(is_taken), targets, costs, logistic)

    classifier, taught = fit(weights > 0), random.permutation(np.flatnonzero(weights))
    scores, folds = passages.pool(np.maximum, passages.scores(classifier)), np.full(len(weights), -1)
    folds[taught[np.argsort(rarest_codes(has_code[taught]), kind="stable")]] = np.arange(len(taught)) % FOLDS
    is_new = weights == 0
    for fold in range(min(FOLDS, len(taught)) if len(taught) > 1 else 0):
        own = passages.pool(np.maximum, passages.scores(fit(~is_new & (folds != fold))))
        scores[folds == fold] = own[folds == fold]
        # A fold has learned less, so its scores spread less. They get the values of the same ranks.
        if is_new.sum() >= _FEWEST_RANKED:
            for code, pair in enumerate(zip(np.sort(own[is_new].T), np.sort(scores[is_new].T), strict=True)):
                scores[folds == fold, code] = np.interp(own[folds == fold, code], *pair)

    choose = _threshold_of_sample if is_sample else _threshold_of_examples
    is_known, thresholds = has_code.any(axis=0), np.full(has_code.shape[1], np.inf)
    for code in np.flatnonzero(is_known).tolist():
        thresholds[code] = choose(scores[:, code], scores[is_coded, code], has_code[is_coded, code])
    if need_codes:
        thresholds[is_known] += _room_for_the_rest((scores - thresholds)[:, is_known])
    classifier[-len(lengths) :] *= lengths[:, None]
    classifier[:, ~is_known] = 0
    classifier[-1] -= np.where(is_known, thresholds, -_NEVER)
    margins = scores[is_coded] - thresholds
    is_best = need_codes & (margins == margins.max(axis=1, keepdims=True))
    return np.pad(classifier, ((0, 0), (0, 1))), (margins > 0) | is_best


def _room_for_the_rest(margins: np.ndarray) -> np.ndarray:
    """A text without a code will get its best one. Return how far each threshold rises to make up for it."""
    n_codes, rises = np.sum(margins > 0, axis=1), np.zeros(margins.shape[1])
    for code, n_more in enumerate(np.bincount(margins[n_codes == 0].argmax(axis=1), minlength=len(rises))):
        # Only a text with another code can give this one up.
        spare = np.sort(margins[(margins[:, code] > 0) & (n_codes > 1), code])
        if n_lost := min(n_more, len(spare) // 2):
            rises[code] = spare[n_lost - 1 : n_lost + 1].mean()
    return rises


def _threshold_of_sample(everyone: np.ndarray, coded: np.ndarray, has_code: np.ndarray) -> float:
    """Give the code to as many texts as have it, by the coded ones. The arrays have texts' scores.

    One estimate is the code's share of the coded texts. The other is the score that as many of them exceed as
    have the code. That is better if the classifier is good, and also holds if they were drawn by code.
    """
    n_given, order = int(has_code.sum()), np.argsort(-coded, kind="stable")
    cuts = _cuts(coded[order])
    distinct, counts = (each[::-1] for each in np.unique(everyone, return_counts=True))
    above = np.append(0, np.cumsum(counts)) / len(everyone)
    by_share = _cuts(distinct)[np.abs(above - has_code.mean()).argmin()]
    spread = round(_ERRORS * (n_given * (1 - has_code.mean())) ** 0.5)
    highest = cuts[n_given - spread] if n_given > spread else np.inf
    by_share = np.clip(by_share, cuts[min(n_given + spread, len(coded))], highest)
    return by_share + has_code[order[:n_given]].mean() ** 2 * (cuts[n_given] - by_share)


def _threshold_of_examples(everyone: np.ndarray, coded: np.ndarray, has_code: np.ndarray) -> float:
    """Chosen examples say nothing of a code's share, so maximise recall^2 / share, which rises with F1.

    Only the recall beyond chance counts, or a code that is hard to learn would go to most texts.
    """
    cuts, own = np.linspace(everyone.min(), everyone.max(), _CUTS) - 1e-3, coded[has_code]
    recall = expit((own - cuts[:, None]) / (_BLUR * own.std() + 1e-3)).mean(axis=1)
    share, *around = (
        1 - np.sort(everyone).searchsorted(cuts + step) / len(everyone) for step in (0, -_GAP, _GAP)
    )
    excess = (recall - share - min(_LUCKY_EXAMPLES / len(own), 0.25)).clip(0)
    is_in_gap = around[0] - around[1] < _IN_GAP * share
    return cuts[np.argmax(excess**2 / share * np.where(is_in_gap, _GAP_FACTOR, 1))]


def _cuts(scores: np.ndarray) -> np.ndarray:
    """Return the thresholds that 0, 1, 2, ... of these descending scores exceed."""
    padded = np.concatenate([scores[:1] + 1, scores, scores[-1:] - 1]).astype(float)
    return (padded[:-1] + padded[1:]) / 2
