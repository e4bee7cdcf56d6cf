"""P-values and intervals for the sum of a number over a topic's rows.

With a rare event or a skewed amount, such a sum is far from normal in a small topic, above all in the tails
that a table of many topics looks at. So the test takes the shape of its null distribution from the numbers
of all rows. It is the likelihood ratio test of a logistic regression of being in the topic on the number,
which is also the leading term of the saddlepoint approximation to the permutation test.

The explorer has the same steps in significance.js.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.special import expit, logit

from hitopic._compute.arrays import divide

# Bins are this fine on the log-odds scale of the ranks. The most extreme values then have a bin each, and a
# million different values need under 200.
_BINS_PER_LOGIT = 8
# Newton's method stops at this gain in log likelihood. A topic without any event needs about 30 steps.
_TOLERANCE, _MOST_STEPS = 1e-10, 200


class Bins(NamedTuple):
    """Rows of nearly equal value: each row's bin, and each bin's mean value and size, in rising order."""

    of_row: np.ndarray
    values: np.ndarray
    sizes: np.ndarray


def make_bins(values: np.ndarray) -> Bins:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - counts / 2) / len(values)
    of_row = np.unique(np.floor(_BINS_PER_LOGIT * logit(ranks)), return_inverse=True)[1][codes]
    sizes = np.bincount(of_row)
    return Bins(of_row, np.bincount(of_row, values) / sizes, sizes)


def likelihood_ratio(bins: Bins, chances: np.ndarray, excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each topic's likelihood ratio statistic, and the chances that would explain its sum.

    `chances`, of shape (n_topics, n_bins), say how likely a row is to be in the topic under the null
    hypothesis. `excess` is how far each topic's sum lies above the sum that those chances predict.
    """
    _, x, sizes = bins
    n_rows = chances @ sizes
    # Binning can put a sum just beyond what so many rows can reach.
    edges, sums = np.append(0, sizes.cumsum()), np.append(0, (sizes * x).cumsum())
    least, most = np.interp(n_rows, edges, sums), sums[-1] - np.interp(edges[-1] - n_rows, edges, sums)
    target = (chances @ (sizes * x) + excess).clip(least, most)
    odds, gain, reach = logit(chances), np.zeros(len(excess)), np.ones(len(excess))
    active = np.arange(len(excess))
    for _ in range(_MOST_STEPS):
        now, n = odds[active], n_rows[active]
        fitted = expit(now)
        weights = sizes * fitted * (1 - fitted)
        centre = divide(weights @ x, weights.sum(axis=1))
        centred, total = x - centre[:, None], target[active] - n * centre
        scores = n - fitted @ sizes, total - (fitted * centred) @ sizes
        level = divide(scores[0], weights.sum(axis=1))
        slope = divide(scores[1], (weights * centred**2).sum(axis=1))
        is_open = reach[active] * (level * scores[0] + slope * scores[1]) > _TOLERANCE
        # No row's log odds move by much more than all of them have moved so far, or a step could overflow.
        step = level[:, None] + slope[:, None] * centred
        length = reach[active] / np.maximum(1, np.abs(step).max(axis=1) / np.abs(now).max(axis=1).clip(1))
        moved = now + length[:, None] * step
        rise = length * (level * n + slope * total) - (np.logaddexp(0, moved) - np.logaddexp(0, now)) @ sizes
        is_better = is_open & (rise > 0)
        odds[active[is_better]] = moved[is_better]
        gain[active[is_better]] += rise[is_better]
        reach[active] = np.where(is_better, 1, reach[active] / 2)
        if not len(active := active[is_open]):
            break
    return 2 * gain, expit(odds)


def lopsidedness(bins: Bins, chances: np.ndarray) -> np.ndarray:
    """Return how much larger the sum's jumps are upward than downward: 1 for a rare event, 0 if symmetric."""
    sizes = bins.sizes * chances * (1 - chances) * np.abs(bins.values)
    return 2 * divide((sizes * (1 - 2 * chances)) @ bins.values, sizes.sum(axis=1))


def overdispersion(
    observed: np.ndarray, fitted: np.ndarray, null: np.ndarray, growth: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Return the `observed` variance of an estimate over the variance that the test's own fit implies.

    The fit can explain a wide spread by a few extreme values. So it is credited with no more than the `null`
    variance and the `growth` that a count would show. `prior` steadies the ratio where both are near 0.
    """
    return divide(observed + prior, np.minimum(fitted, null + growth.clip(0)) + prior)


def conclude(
    estimate: np.ndarray,
    error: np.ndarray,
    jump: np.ndarray,
    statistic: np.ndarray,
    freedom: np.ndarray,
    confidence: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ends of the interval, and the p-value of a `statistic` on the scale of t squared.

    The interval is Student's. A sample may lack the rare large `jump`, so on that side it is Wilson's.
    """
    student, root = stats.t(freedom), np.sqrt(statistic)
    critical, shift = student.isf((1 - confidence) / 2), stats.norm.isf((1 - confidence) / 2) ** 2 * jump / 2
    down, up = (side + np.hypot(side, critical * error) for side in ((-shift).clip(0), shift.clip(0)))
    # The test knows more about 0 than the interval does. Where they disagree, the limit is the test's own.
    toward = np.where(estimate > 0, down, up)
    is_at_odds = ((toward < np.abs(estimate)) != (root > critical)) & (root > 0)
    toward = np.where(is_at_odds, divide(np.abs(estimate) * critical, root), toward)
    down, up = np.where(estimate > 0, toward, down), np.where(estimate > 0, up, toward)
    return estimate - down, estimate + up, 2 * student.sf(root)
