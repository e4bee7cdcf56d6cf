"""A corpus in which volume and chance both point away from the truth.

The subject "storm" is 20% of the documents, but 60% in month 6 and of the author Keen. Month 3 and the
author Prolific have by far the most documents. Month 8 and the author Rare have five documents, all on
storms. Month 4 has none.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from hitopic import LabeledTensor, NeuralNCPD

MONTHS = list(range(1, 9))
SUBJECTS = ("storm", "flood", "tax", "debt")
_N_WORDS = 12


class Corpus(NamedTuple):
    X: np.ndarray
    table: pd.DataFrame
    tensor: LabeledTensor


@cache
def corpus():
    random = np.random.default_rng(0)
    months = random.choice([1, 2, 3, 5, 6, 7], 1500, p=[0.08, 0.08, 0.6, 0.08, 0.08, 0.08])
    authors = random.choice(["Ada", "Bo", "Keen", "Prolific"], 1500, p=[0.1, 0.1, 0.1, 0.7])
    is_storm = random.random(1500) < np.where((months == 6) | (authors == "Keen"), 0.6, 0.2)
    subjects = np.append(np.where(is_storm, 0, random.integers(1, 4, 1500)), [0] * 5)
    # Each subject has words of its own, and borrows a few from its sibling.
    words = np.kron(np.kron(np.eye(2), [[0.95, 0.05], [0.05, 0.95]]), np.ones(_N_WORDS) / _N_WORDS)
    X = random.multinomial(15, words[subjects])
    table = pd.DataFrame(
        {
            "author": [*authors, *["Rare"] * 5],
            "month": pd.Categorical([*months, *[8] * 5], MONTHS, ordered=True),
            "subject": np.array(SUBJECTS)[subjects],
        }
    )
    names = [f"{name}{at}" for name in SUBJECTS for at in range(_N_WORDS)]
    return Corpus(X, table, LabeledTensor.from_documents(X, table[["author", "month"]], feature_names=names))


@cache
def fitted(**options):
    return NeuralNCPD((2, 4), n_init=1, max_iter=5, random_state=0, **options).fit(corpus().tensor)


def subject(tree, name):
    return next(leaf for leaf in tree.levels[-1] if leaf.words[0].startswith(name))
