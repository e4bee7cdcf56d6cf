"""Other topic models behind one interface. Flat ones are fitted once a level, on all cores."""

import warnings
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import joblib
import numpy as np
import tomotopy
from sklearn.decomposition import NMF, LatentDirichletAllocation
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

SIZES = (8, 32, 128)
LDA_ITERATIONS, LDA_SWEEPS, HLDA_SWEEPS = 20, 500, 100
WORKERS = joblib.cpu_count()

warnings.filterwarnings("ignore", category=ConvergenceWarning)
warnings.filterwarnings("ignore", "The training result may differ")


class Fitted(NamedTuple):
    """Word distributions by level, each topic's parent, and a function from counts to weights by level."""

    components: list
    parents: list
    transform_levels: Callable | None


def link(components, transform_levels):
    """Make a tree of flat fits: a topic's parent is the most similar topic one level up."""
    unit = [normalize(level) for level in components]
    parents = [(fine @ coarse.T).argmax(axis=1) for coarse, fine in pairwise(unit)]
    return Fitted([normalize(level, norm="l1") for level in components], parents, transform_levels)


def sklearn_nmf(X):
    tfidf = TfidfTransformer().fit(X)
    weighted = tfidf.transform(X)
    models = [NMF(size, init="nndsvda", random_state=0).fit(weighted) for size in SIZES]

    def transform_levels(X):
        return [
            normalize(m.transform(tfidf.transform(X)) * m.components_.sum(axis=1), norm="l1") for m in models
        ]

    return link([model.components_ for model in models], transform_levels)


def sklearn_lda(X):
    models = [
        LatentDirichletAllocation(size, max_iter=LDA_ITERATIONS, n_jobs=WORKERS, random_state=0).fit(X)
        for size in SIZES
    ]
    return link([model.components_ for model in models], lambda X: [model.transform(X) for model in models])


def tokens(X):
    ends = X.indptr[1:-1]
    rows = zip(np.split(X.indices, ends), np.split(X.data, ends), strict=True)
    return [list(map(str, np.repeat(words, counts).tolist())) for words, counts in rows]


def sample(model, documents, sweeps):
    for document in filter(None, documents):
        model.add_doc(document)
    model.train(sweeps, workers=WORKERS)
    return model


def word_distributions(model, topics, n_words):
    components = np.zeros((len(topics), n_words))
    components[:, list(map(int, model.used_vocabs))] = [model.get_topic_word_dist(k) for k in topics]
    return components


def tomotopy_lda(X):
    documents = tokens(X)
    models = [sample(tomotopy.LDAModel(k=size, seed=0), documents, LDA_SWEEPS) for size in SIZES]

    def infer(model, documents):
        known = set(model.used_vocabs)
        filled = [row for row, document in enumerate(documents) if known.intersection(document)]
        weights = np.full((len(documents), model.k), 1 / model.k)
        weights[filled] = model.infer([model.make_doc(documents[row]) for row in filled], workers=WORKERS)[0]
        return weights

    return link(
        [word_distributions(model, range(model.k), X.shape[1]) for model in models],
        lambda X: [infer(model, tokens(X)) for model in models],
    )


def tomotopy_hlda(X):
    """Three levels under one root, which is left out. It picks its own numbers of topics."""
    model = sample(tomotopy.HLDAModel(depth=4, seed=0), tokens(X), HLDA_SWEEPS)
    live = [k for k in range(model.k) if model.is_live_topic(k)]
    levels = [[k for k in live if model.level(k) == level] for level in (1, 2, 3)]
    parents = [
        np.array([coarse.index(model.parent_topic(k)) for k in fine]) for coarse, fine in pairwise(levels)
    ]
    return Fitted([word_distributions(model, level, X.shape[1]) for level in levels], parents, None)


FLAT = {"scikit-learn NMF": sklearn_nmf, "tomotopy LDA": tomotopy_lda, "scikit-learn LDA": sklearn_lda}
