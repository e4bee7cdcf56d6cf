"""Whether the coded rows cover the corpus, as a random sample does, or only some of its themes."""

import numpy as np
import torch
from scipy.stats import poisson, rankdata
from torch import Tensor

from hitopic._clusters.finding.kmeans import clusters_of, find_centres

# The largest numbers of coded rows and of other rows whose distances are compared.
_MOST_CODED, _MOST_OTHERS = 4000, 4000
# The coded rows are spread like the others if their `_gap`, plus this many standard errors, is below the
# second value. The gap is about .3 if half of the themes have no code, and up to .17 if all have equally many
# examples but very unequal sizes.
_ERRORS, _MOST_GAP = 1.7, 0.22
# A region is the cells nearest to one cell. These are the number of cells, and the sizes of the regions.
_CELLS, _ROUNDS, _REGION_SIZES = 256, 4, (1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128)
# A region is empty if it has at most this share of the coded rows that it should have, and chance would leave
# it so few less often than the second value. That is small, because thousands of regions are tried.
_EMPTY_SHARE, _CHANCE = 0.2, 1e-4


def may_lack_code(points: Tensor, classes: np.ndarray, seed: int) -> np.ndarray:
    """Return which documents may be on a theme that has no code. `classes` is negative for an uncoded one.

    If the coded rows are spread like the others, only those in a region without coded rows may be. Otherwise,
    and if they are too few to show it, any document may be.
    """
    random = np.random.default_rng(seed)
    coded, others = (random.permutation(np.flatnonzero(at)) for at in (classes >= 0, classes < 0))
    if not len(others):
        return np.zeros(len(classes), dtype=bool)
    coded = coded[:_MOST_CODED]
    standard_error = ((1 / len(coded) + 1 / min(len(others), _MOST_OTHERS)) / 3) ** 0.5
    if len(coded) < 2 or _gap(points, coded, others[:_MOST_OTHERS]) + _ERRORS * standard_error > _MOST_GAP:
        return np.ones(len(classes), dtype=bool)
    return _in_empty_region(points, classes, classes[coded][clusters_of(points, points[coded])], seed)


def _gap(points: Tensor, coded: np.ndarray, others: np.ndarray) -> float:
    """Return how much nearer to a coded row the coded rows are than the others, as a rank correlation."""
    cosines = points[np.append(coded, others)] @ points[coded].T
    cosines.fill_diagonal_(-1)
    # Copies of a text must tie, whatever the rounding.
    ranks = rankdata(cosines.amax(dim=1).cpu().numpy().round(5))
    return 2 * (ranks[: len(coded)].mean() - ranks[len(coded) :].mean()) / len(ranks)


def _in_empty_region(points: Tensor, classes: np.ndarray, nearest: np.ndarray, seed: int) -> np.ndarray:
    """Each code has its own rate of coded rows, among the documents whose `nearest` coded row has it."""
    is_coded, n_classes = classes >= 0, classes.max() + 1
    rates = np.bincount(classes[is_coded]) / np.bincount(nearest, minlength=n_classes).clip(1)
    centres = find_centres(points, min(_CELLS, len(points)), _ROUNDS, torch.Generator().manual_seed(seed))
    cells, order = clusters_of(points, centres), (-centres @ centres.T).argsort().argsort().cpu().numpy()
    regions = np.vstack([order < size for size in _REGION_SIZES])
    found, expected = (
        regions @ np.bincount(cells, each, len(centres)) for each in (is_coded, rates[nearest])
    )
    is_empty = (found <= _EMPTY_SHARE * expected) & (poisson.cdf(found, expected) < _CHANCE)
    return regions[is_empty].any(axis=0)[cells]
