"""Small fitted pipelines, for the tests of the tables and the plots."""

from functools import cache

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline

import hitopic

ESTIMATORS = ["APHTM", "NeuralNCPD"]
# Four themes under two roots. The last has the words that a careless table or plot would mangle.
ROOTS = [["game", "team", "coach"], ["money", "price", "market"]]
THEMES = [
    ["goal", "puck", "ice", "skate"],
    ["pitch", "bat", "inning", "glove"],
    ["tax", "budget", "deficit", "debt"],
    ["$x^2$", "$\\oops{$", "</script>", "café"],
]


def corpus(n=120):
    """Return texts, and the theme of each."""
    random = np.random.default_rng(0)
    themes = np.arange(n) % 4
    return [" ".join(random.choice(ROOTS[theme // 2] + THEMES[theme], 30)) for theme in themes], themes


def pipeline(name, **options):
    model = getattr(hitopic, name)(**{"n_topics": (2, 4), "random_state": 0, **options})
    return make_pipeline(CountVectorizer(token_pattern=r"\S+"), model)


@cache
def fitted(name):
    return pipeline(name).fit(corpus()[0])
