"""Trees from other tools. Each function fits on some rows, assigns all rows, and gives keywords."""

import os
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.cluster.hierarchy import cut_tree, linkage
from sklearn.cluster import KMeans
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

# Numba, which EVoC and BERTopic use, ignores OMP_NUM_THREADS, and would raise torch's threads to its own.
if "OMP_NUM_THREADS" in os.environ:
    os.environ.setdefault("NUMBA_NUM_THREADS", os.environ["OMP_NUM_THREADS"])

SIZES, N_WORDS, LSA_DIMENSIONS = (8, 32, 128), 10, 96


class Filing(NamedTuple):
    """Rows x levels of topic columns, and for each level, topics x keyword columns."""

    paths: np.ndarray
    keywords: list


def sums_by(topics, rows):
    """Add up the rows of each topic."""
    return sp.csr_array((np.ones(len(topics)), (topics, np.arange(len(topics))))) @ rows


def ward_tree(leaves, centres, counts, train):
    """Cut Ward's tree of the centres at each size. Keywords go by c-TF-IDF, as in BERTopic."""
    merges = linkage(centres, "ward")
    paths = np.column_stack([cut_tree(merges, min(size, len(centres)))[leaves, 0] for size in SIZES])
    keywords = []
    for topics in paths.T:
        totals = np.zeros((topics.max() + 1, counts.shape[1]))
        totals[: topics[train].max() + 1] = sums_by(topics[train], counts[train]).toarray()
        idf = np.log(1 + totals.sum(axis=1).mean() / totals.sum(axis=0).clip(1))
        keywords.append(np.argsort(-totals * idf, axis=1, kind="stable")[:, :N_WORDS])
    return Filing(paths, keywords)


def kmeans_ward(vectors, corpus, train, seed, kmeans=KMeans):
    clusters = kmeans(min(SIZES[-1], len(train)), random_state=seed).fit(vectors[train])
    return ward_tree(clusters.predict(vectors), normalize(clusters.cluster_centers_), corpus.counts, train)


def on_embeddings(corpus, train, seed):
    return kmeans_ward(corpus.embeddings, corpus, train, seed)


def on_lsa(corpus, train, seed, kmeans=KMeans):
    tfidf = TfidfTransformer(sublinear_tf=True).fit(corpus.counts[train]).transform(corpus.counts)
    axes = TruncatedSVD(min(LSA_DIMENSIONS, tfidf.shape[1]), random_state=seed).fit(tfidf[train])
    return kmeans_ward(normalize(axes.transform(tfidf)), corpus, train, seed, kmeans)


def bertopic(corpus, train, seed):
    """BERTopic at its defaults, which take no seed."""
    from bertopic import BERTopic

    found, _ = BERTopic().fit_transform([corpus.texts[row] for row in train], corpus.embeddings[train])
    return with_outliers(np.array(found), corpus, train)


def evoc(corpus, train, seed):
    """EVoC at its defaults. Of its layers of clusters, the leaves are those nearest to ours in number."""
    from evoc import EVoC

    layers = EVoC(random_state=seed).fit(corpus.embeddings[train].astype(np.float32)).cluster_layers_
    return with_outliers(
        min(layers, key=lambda layer: abs(np.log((layer.max() + 1) / SIZES[-1]))), corpus, train
    )


def with_outliers(found, corpus, train):
    """Outliers and new rows go to the nearest cluster."""
    inside = train[found >= 0]
    centres = normalize(sums_by(found[found >= 0], corpus.embeddings[inside]))
    leaves = (corpus.embeddings @ centres.T).argmax(axis=1)
    leaves[inside] = found[found >= 0]
    return ward_tree(leaves, centres, corpus.counts, train)
