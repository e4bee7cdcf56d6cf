"""Anchor words: the words that are common in one topic and rare in all others."""

from typing import Any

import numpy as np
import torch
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_array

from hitopic._aphtm.anchors import top_anchors
from hitopic._aphtm.decoder import Decoder
from hitopic._clusters.finding.kmeans import spherical_kmeans
from hitopic._clusters.words.svd import choose_dimensions, embed_words
from hitopic._compute.distributed import ProcessGroup
from hitopic._compute.runtime import torch_defaults
from hitopic._validation import check_counts, check_integer

__all__ = ["detect_anchors", "find_anchors"]

# Cosines times this are the logits of a topic that has not been trained (Eq. 11).
_START_SCALE = 7.0
# Only this many of the weightiest words are clustered; the rest would not move a centre.
_CLUSTERED_WORDS = 10_000
# A word's weight in the clustering is its frequency x topicality to this power. With more, common
# words take too many topics; with none, many go to leftover rare words.
_WEIGHT_POWER = 0.25


@torch_defaults()
def find_anchors(components: Any, *, n_anchors: int = 1) -> np.ndarray:
    """Return the anchor words of any topic model's topics.

    A word scores p(word | topic) x p(topic | word)^2, with all topics equally likely (Eq. 8, 12).

    Parameters
    ----------
    components : array-like of shape (n_topics, n_words)
        Nonnegative topic-word weights, such as `components_` of LDA, NMF or APHTM.
    n_anchors : int, default=1
        The number of anchors per topic. At most `n_words` are returned.

    Returns
    -------
    ndarray of shape (n_topics, n_anchors)
        The anchor words' column numbers, best first.

    Examples
    --------
    >>> find_anchors([[50, 30, 0], [50, 0, 30]]).tolist()
    [[1], [2]]
    """
    weights = check_array(components, dtype=np.float64, ensure_non_negative=True, input_name="components")
    topics = torch.tensor(weights)
    topics /= topics.sum(dim=1, keepdim=True).clamp_min(torch.finfo(topics.dtype).tiny)
    return top_anchors(topics.T, torch.ones_like(topics[0]), check_integer("n_anchors", n_anchors)).numpy()


@torch_defaults()
def detect_anchors(X: Any, n_topics: int, *, n_anchors: int = 1, random_state: Any = None) -> np.ndarray:
    """Find anchor words in a corpus by clustering its word vectors, with no model to train.

    Parameters
    ----------
    X : array-like or sparse of shape (n_documents, n_words)
        Counts.
    n_topics : int
        The number of clusters.
    n_anchors : int, default=1
        The number of anchors per cluster.
    random_state : int, RandomState or None, default=None
        The random seed for the vectors and the clustering.

    Returns
    -------
    ndarray of shape (n_topics, n_anchors)
        The anchor words' column numbers, best first.

    Examples
    --------
    >>> X = [[3, 2, 0, 0], [2, 3, 0, 0], [0, 0, 3, 2], [0, 0, 2, 3]] * 5
    >>> sorted((detect_anchors(X, 2, random_state=0)[:, 0] // 2).tolist())  # One of each pair of words.
    [0, 1]
    """
    counts, n_anchors = check_counts(X), check_integer("n_anchors", n_anchors)
    totals = torch.as_tensor(counts.sum(axis=0))
    if check_integer("n_topics", n_topics) > (n_used := int((totals > 0).sum())):
        raise ValueError(f"n_topics={n_topics} is more than the {n_used} words that occur in X.")
    generator = torch.Generator().manual_seed(int(check_random_state(random_state).randint(2**31)))
    width = choose_dimensions(n_topics, n_used)
    vectors, explained = embed_words(counts, ProcessGroup(), width, generator, torch.device("cpu"))
    frequency = (totals / totals.sum()).float()
    importance = (frequency * explained) ** _WEIGHT_POWER + 1e-12
    weights, kept = importance.topk(min(_CLUSTERED_WORDS, len(vectors)))
    # Small problems can afford restarts, and a poor start costs them a larger share of their topics.
    n_starts = int(np.clip(64 // n_topics, 1, 8))
    centres = spherical_kmeans(vectors[kept], weights, n_topics, generator, n_starts=n_starts)
    lift = Decoder(vectors, _START_SCALE * centres, frequency).lift()
    return top_anchors(lift, frequency, n_anchors).numpy()
