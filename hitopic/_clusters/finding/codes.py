"""Learns which documents belong to the user's codes, from labelled rows or from seed words.

Both kinds of evidence are concentrated in some regions of the space of document vectors. A linear classifier
learns the codes from examples in those regions, and the class "other" from rows far from all of them,
unless the labelled rows cover the corpus.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC
from torch import Tensor
from torch.nn.functional import normalize

from hitopic._clusters.coding import PassageLabels
from hitopic._clusters.finding.coverage import may_lack_code
from hitopic._clusters.finding.kmeans import clusters_of, find_centres
from hitopic._clusters.words.space import DocumentSpace, document_vectors
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.sparse import Rows, membership_matrix, proportions
from hitopic._inputs.codebook import NO_CODE, Codebook

# The density of evidence is measured at landmarks, which are k-means centres. Their number is the first value
# times the square root of the number of documents, or less if a landmark would get fewer examples than the
# second value. A row's logit for a landmark is their cosine times the third value.
_LANDMARKS_PER_ROOT, _EXAMPLES_PER_LANDMARK, _SHARPNESS = 4.0, 2.0, 25.0
_MOST_LANDMARKS, _LANDMARK_ROUNDS = 600, 4
# A row's support is the density of a code near it, divided by the density near the code's own evidence. A row
# with less support than the first value is an example of "other". A row with more than the second value is an
# example of a seeded topic.
_UNCOVERED, _SEEDED = 0.475, 0.5
# Seed words also occur outside their theme, so their support is relative to this quantile of the density. The
# support of a row that contains a seed word is multiplied by the second value.
_SEED_QUANTILE, _MENTION_FACTOR = 0.85, 3
# If the level has more topics than codes, each extra topic gets at least this many examples of "other".
_ROWS_PER_OTHER = 5
# The classifier reads at most this many labelled rows of a code, and this many other examples of a class.
_MOST_LABELLED, _MOST_INFERRED = 5000, 3000
# If there are fewer examples per code than the first value, a first classifier adds more. The second value is
# how many it adds per code, and it draws them from this fraction of its most certain rows.
FEW_LABELS, _MORE_EXAMPLES, _CERTAIN_SHARE = 15, 40, 0.8
# A labelled row counts this much more than an inferred example.
_LABEL_WEIGHT = 3.0
# The SVM's C, and the length of a document's vector relative to that of its word features.
_PENALTY, _VECTOR_LENGTH = 0.2, 1.2
# The folds of the cross-validation.
FOLDS = 5
# In it, at least this share of the coded rows must get a code, and not the class "other".
_LEAST_KEPT = 0.7


class Guide(NamedTuple):
    """What the user knows of the topics.

    `book` has the codes of the given rows. Its first codes are the seeded topics, and `seeds` has the columns
    of their seed words. `level` is the level of the tree that its first column of codes describes. If the
    rows are `passages`, each has one code of its text in `book`, and what they carry is `learned` beforehand.
    """

    book: Codebook
    seeds: Sequence[np.ndarray]
    level: int
    passages: PassageLabels | None = None
    learned: Learned | None = None

    def first_classes(self) -> np.ndarray:
        """Return the column of each level's first code in a `Classifier`."""
        return np.cumsum([0, *(len(names) + 1 for names in self.book.names[:-1])])


# The weights of a linear classifier, as features x classes. The features are the weighted words, the
# document's vector, its embedding if there is one, and a constant. Each level's codes are followed by its
# class "other".
Classifier = np.ndarray


class Trial(NamedTuple):
    """The counts of a cross-validation, as in `Coding`."""

    n_coded: int
    n_given: np.ndarray
    n_found: np.ndarray
    n_right: np.ndarray


class Learned(NamedTuple):
    """The `classifiers` as `train` gives them, with the `examples` and `scores` of all documents.

    With labels, `trial` is their cross-validation, and `covers` says whether they cover the corpus.
    """

    classifiers: list[Classifier]
    examples: np.ndarray
    scores: np.ndarray
    trial: Trial | None
    covers: bool


class _Examples(NamedTuple):
    features: sp.csr_array
    classes: np.ndarray
    weights: np.ndarray
    is_labelled: np.ndarray


def find_examples(
    guide: Guide,
    rows: sp.csr_array,
    points: Tensor,
    n_spare: Sequence[int | None],
    processes: ProcessGroup,
    generator: torch.Generator,
) -> tuple[np.ndarray, bool]:
    """Return documents x levels of the class that each is an example of, and whether labels cover the corpus.

    The documents are those of all processes. The class after a level's codes is "other". `n_spare` is each
    level's number of topics for "other", or None if it is chosen from the data.
    """
    examples, covers = np.vstack(processes.gather(guide.book.codes)), True
    for level, (names, spare) in enumerate(zip(guide.book.names, n_spare, strict=True)):
        classes, best = examples[:, level], np.zeros(len(examples))
        if spare == 0:
            classes[classes == len(names)] = NO_CODE
        members = membership_matrix(np.where(classes == len(names), NO_CODE, classes), len(names))
        has_labels, is_open = members.nnz > 0, np.ones(len(classes), dtype=bool)
        if has_labels and spare != 0:
            best = _support(points, members.T, None, generator).max(axis=1)
            is_open = may_lack_code(points, classes, generator.initial_seed())
        if level == 0 and guide.seeds:
            evidence = _seed_evidence(guide.seeds, rows, processes)
            support = _support(points, evidence, _SEED_QUANTILE, generator)
            is_seeded = (classes == NO_CODE) & (support.max(axis=1) >= _SEEDED)
            classes[is_seeded] = support.argmax(axis=1)[is_seeded]
            # A row that contains a seed word is "other" only if it is clearly about something else.
            best = np.maximum(
                best, support.max(axis=1) * np.where(evidence.sum(axis=1) > 0, _MENTION_FACTOR, 1)
            )
        free = np.flatnonzero(classes == NO_CODE)
        if spare != 0:
            n_uncovered = np.sum(is_open[free] & (best[free] < _UNCOVERED))
            n_others = max(n_uncovered, _ROWS_PER_OTHER * (spare or 0) - np.sum(classes == len(names)))
            order = np.lexsort((best[free], ~is_open[free]))
            classes[free[order[:n_others]]] = len(names)
            covers &= bool(level or not n_uncovered)
        elif not has_labels:
            # Every topic is seeded, so each remaining row joins the one with the nearest centre.
            centres = normalize(Rows(membership_matrix(classes, len(names)), points.device).times(points))
            classes[free] = clusters_of(points, centres)[free]
    return processes.gather((examples, covers))[0]


def _seed_evidence(seeds: Sequence[np.ndarray], rows: sp.csr_array, processes: ProcessGroup) -> sp.csc_array:
    """Return documents x seeded topics. A common seed word, which often has other senses, counts for less."""
    n_holding = processes.total(np.bincount(rows.indices, minlength=rows.shape[1]))
    weights = np.zeros((rows.shape[1], len(seeds)))
    for code, words in enumerate(seeds):
        weights[words, code] = 1 / n_holding[words].clip(1)
    # The square root keeps a short row that is mostly a seed word from outweighing all other rows.
    return sp.csc_array(np.sqrt(np.vstack(processes.gather(proportions(rows) @ weights))))


def _support(
    points: Tensor, evidence: sp.csc_array, quantile: float | None, generator: torch.Generator
) -> np.ndarray:
    """Return documents x codes: the density of each code's evidence near the row, relative to its usual one.

    The usual density is the mean, or the `quantile`, of the density near the rows that have the evidence.
    """
    n_landmarks = min(_LANDMARKS_PER_ROOT * len(points) ** 0.5, _MOST_LANDMARKS)
    n_landmarks = max(
        min(n_landmarks, evidence.nnz / _EXAMPLES_PER_LANDMARK), 4 * evidence.shape[1] ** 0.5, 8
    )
    landmarks = find_centres(points, int(n_landmarks), _LANDMARK_ROUNDS, generator)
    members = (points @ (_SHARPNESS * landmarks).T).softmax(dim=1)
    sizes = members.sum(dim=0).clamp_min(1e-6)
    rates = Rows(sp.csr_array(evidence.T), points.device).times(members) / sizes
    density, own = (members @ rates.T).cpu().numpy(), (members.square() @ (1 / sizes)).cpu().numpy()
    for kind in range(evidence.shape[1]):
        at = slice(*evidence.indptr[kind : kind + 2])
        rows, values = evidence.indices[at], evidence.data[at]
        # A row's own evidence is left out, unless there is hardly any other.
        around = np.maximum(density[rows, kind] - values * own[rows], density[rows, kind] / 2)
        usual = (
            np.inf if not len(rows) else around.mean() if quantile is None else np.quantile(around, quantile)
        )
        density[:, kind] /= usual
    return density


def has_few_examples(examples: np.ndarray, book: Codebook) -> bool:
    n_codes = len(book.names[-1])
    return bool(np.isin(examples[:, -1], range(n_codes)).sum() < FEW_LABELS * n_codes)


def more_examples(
    examples: np.ndarray, scores: np.ndarray, links: sp.csr_array, guide: Guide, random: np.random.Generator
) -> np.ndarray:
    """Add examples of the finest codes: rows whose own and neighbours' `scores` clearly favour one code."""
    own, mean = scores[:, guide.first_classes()[-1] :], proportions(links)
    joint, examples = own + mean @ (mean @ own), examples.copy()
    second, first = np.partition(joint, -2, axis=1)[:, -2:].T
    best = np.where(examples[:, -1] == NO_CODE, joint.argmax(axis=1), NO_CODE)
    for code in range(own.shape[1] - 1):
        rows = np.flatnonzero(best == code)
        rows = rows[np.argsort((second - first)[rows], kind="stable")[: int(_CERTAIN_SHARE * len(rows))]]
        examples[random.permutation(rows)[:_MORE_EXAMPLES], -1] = code
    return examples


def train(
    guide: Guide,
    weighted: sp.csr_array,
    space: DocumentSpace,
    embeddings: Tensor | None,
    examples: np.ndarray,
    processes: ProcessGroup,
    random: np.random.Generator,
) -> tuple[list[Classifier], np.ndarray]:
    """Return the classifiers, and the scores of the last one.

    The first classifier reads the words. With `embeddings`, a second one reads those too. The scores are
    documents x classes, for the documents of all processes.
    """
    vectors, classifiers = np.zeros((weighted.shape[0], 0), dtype=np.float32), []
    for part in (document_vectors(weighted, space.words), *([] if embeddings is None else [embeddings])):
        vectors = np.hstack([vectors, part.cpu().numpy()])
        classifiers.append(_train_levels(guide, weighted, vectors, examples, processes, random))
    by_word, by_vector, constant = np.split(classifiers[-1], [weighted.shape[1], -1])
    scores = weighted.astype(np.float32) @ by_word + vectors @ by_vector + constant
    return classifiers, np.vstack(processes.gather(scores))


def cross_validate(
    guide: Guide,
    weighted: sp.csr_array,
    space: DocumentSpace,
    embeddings: Tensor | None,
    examples: np.ndarray,
    processes: ProcessGroup,
    random: np.random.Generator,
    may_shift: bool,
) -> tuple[Trial | None, np.ndarray]:
    """Give each labelled row, if there are any, its code by a classifier that has not seen it.

    Also return what to add to each class's score. If it `may_shift`, "other" is lowered until the codes keep
    most of their own rows. The many examples of "other" would swamp a broad code that has few.
    """
    shifts = np.zeros(sum(len(names) + 1 for names in guide.book.names), dtype=np.float32)
    if not any(processes.gather((guide.book.codes != NO_CODE).any())):
        return None, shifts
    parts = document_vectors(weighted, space.words), *([] if embeddings is None else [embeddings])
    vectors, n_coded, counts = torch.cat(parts, dim=1).cpu().numpy(), 0, []
    for level, names in enumerate(guide.book.names):
        taught = _examples_of(guide, level, weighted, vectors, examples, processes, random)
        rows = np.flatnonzero(taught.is_labelled)
        folds, scores = np.full(len(taught.classes), -1), np.zeros((len(taught.classes), len(names) + 1))
        folds[rows[np.argsort(taught.classes[rows], kind="stable")]] = np.arange(len(rows)) % FOLDS
        for fold in range(min(FOLDS, len(rows))):
            weights = _fit_svm(_Examples(*(field[folds != fold] for field in taught)), len(names) + 1)
            scores[folds == fold] = taught.features[folds == fold] @ weights[:-1] + weights[-1]
        given, scores = taught.classes[rows], scores[rows]
        leads = (scores[:, -1] - scores[:, :-1].max(axis=1))[given < len(names)]
        if may_shift and len(leads):
            shift = -max(np.quantile(leads, _LEAST_KEPT), 0)
            shifts[guide.first_classes()[level] + len(names)] = shift
            scores[:, -1] += shift
        found = scores.argmax(axis=1)
        counts.append(
            [np.bincount(at, minlength=len(names) + 1)[:-1] for at in (given, found, given[given == found])]
        )
        n_coded = max(n_coded, len(rows))
    return Trial(n_coded, *np.hstack(counts)), processes.gather(shifts)[0]


def _train_levels(
    guide: Guide,
    weighted: sp.csr_array,
    vectors: np.ndarray,
    examples: np.ndarray,
    processes: ProcessGroup,
    random: np.random.Generator,
) -> Classifier:
    """Fit a linear SVM for each level of codes. The arrays have this process's rows."""
    classifier = np.hstack(
        [
            _fit_svm(
                _examples_of(guide, level, weighted, vectors, examples, processes, random), len(names) + 1
            )
            for level, names in enumerate(guide.book.names)
        ]
    )
    classifier[weighted.shape[1] : -1] *= _VECTOR_LENGTH
    return processes.gather(classifier)[0]


def _examples_of(
    guide: Guide,
    level: int,
    weighted: sp.csr_array,
    vectors: np.ndarray,
    examples: np.ndarray,
    processes: ProcessGroup,
    random: np.random.Generator,
) -> _Examples:
    """Gather a level's examples from all processes."""
    classes, is_labelled = examples[:, level], guide.book.codes[:, level] != NO_CODE
    rows = np.concatenate(
        [
            random.permutation(np.flatnonzero((classes == code) & (is_labelled == kind)))[
                : most // processes.size
            ]
            for kind, most in ((True, _MOST_LABELLED), (False, _MOST_INFERRED))
            for code in range(len(guide.book.names[level]) + 1)
        ]
    )
    features = sp.hstack([weighted[rows], sp.csr_array(_VECTOR_LENGTH * vectors[rows])], format="csr")
    weights = np.where(is_labelled[rows], _LABEL_WEIGHT, 1.0)
    parts: list[Any] = processes.gather((features, classes[rows], weights, is_labelled[rows]))
    for code, words in enumerate(guide.seeds if level == 0 else ()):
        # Each seed word also serves as a one-word example of its topic.
        others = (np.full(len(words), value) for value in (code, _LABEL_WEIGHT, False))
        parts.append((membership_matrix(words, features.shape[1]).T, *others))
    matrices, *arrays = zip(*parts, strict=True)
    return _Examples(sp.vstack(matrices, format="csr"), *map(np.concatenate, arrays))


def _fit_svm(examples: _Examples, n_classes: int) -> np.ndarray:
    """Return (features + 1) x classes weights. A class with no example scores below all others."""
    features, classes, weights, _ = examples
    result, present = np.zeros((features.shape[1] + 1, n_classes), dtype=np.float32), np.unique(classes)
    result[-1] = np.where(np.isin(np.arange(n_classes), present), 0, -10)
    if len(present) > 1:
        features.indices, features.indptr = (
            features.indices.astype(np.int32),
            features.indptr.astype(np.int32),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            svm = LinearSVC(C=_PENALTY, dual=True, tol=0.05, max_iter=50, random_state=0).fit(
                features, classes, weights
            )
        learned = np.vstack([svm.coef_.T, svm.intercept_])
        result[:, present] = np.hstack([-learned, learned]) if len(present) == 2 else learned
    return result
