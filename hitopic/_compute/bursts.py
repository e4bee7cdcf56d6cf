"""The words that burst in new rows, against old ones."""

import numpy as np
from scipy.stats import hypergeom

# A word is news if its share of the rows has risen this many times. Less is often a change of wording.
LEAST_RISE = 5.0


def bursting_words(
    in_new: np.ndarray,
    n_new: float,
    in_old: np.ndarray,
    n_old: float,
    *,
    least_rise: float = LEAST_RISE,
    alpha: float = 0.05,
) -> np.ndarray:
    """Return the columns of the words that burst, with the strongest evidence first.

    `in_new` and `in_old` say how many of the `n_new` and `n_old` rows hold each word. A word bursts if its
    share is `least_rise` times as large in the new rows, and a hypergeometric test finds that significant.
    If the new rows are a random part of all rows, the chance that any word is returned is at most `alpha`.
    """
    n_new, n_old = round(n_new), round(n_old)
    new, old = np.rint(in_new).clip(0, n_new), np.rint(in_old).clip(0, n_old)
    columns = np.flatnonzero((new * n_old >= least_rise * old * n_new) & (new * n_old > old * n_new))
    if not len(columns):
        return columns
    log_p = _log_tail(new[columns], n_new, old[columns], n_old)
    # This is Tarone's correction: a word that is too rare ever to be significant does not count as a test.
    totals = (new + old)[new + old > 0]
    most = totals.clip(max=n_new)
    least = np.sort(_log_tail(most, n_new, totals - most, n_old))
    limits = np.log(alpha / np.arange(1, len(least) + 1))
    limit = limits[np.argmax(np.searchsorted(least, limits, side="right") <= np.arange(1, len(least) + 1))]
    order = np.argsort(log_p, kind="stable")
    return columns[order[log_p[order] <= limit]]


def _log_tail(new: np.ndarray, n_new: int, old: np.ndarray, n_old: int) -> np.ndarray:
    """Return a close upper bound on the log chance that so many of a word's rows, or more, are new.

    Each term of the tail is a smaller share of the last, so a geometric series bounds it. SciPy's `sf`
    underflows for a strong burst, and its `logsf` loops over the words in Python.
    """
    ratio = old * (n_new - new) / ((new + 1) * (n_old - old + 1))
    return hypergeom.logpmf(new, n_new + n_old, new + old, n_new) - np.log1p(-ratio.clip(max=1 - 1e-12))
