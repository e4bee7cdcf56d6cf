"""A tree of format 1 has no stamp, so it is matched with its model by its content."""

from collections.abc import Sequence

import numpy as np

from hitopic._hierarchy import LABEL_WORDS
from hitopic._legacy.topics import Topics2
from hitopic._model.unwrap import Unwrapped
from hitopic._tables.tree_check import REMEDY, mismatch
from hitopic._text.vectorizer import poor_keywords
from hitopic._validation import warn
from hitopic.tree import Topic, TopicTree

# Sizes are stored as they are. Word probabilities are computed anew, and machines round differently.
_SIZE_TOLERANCE, _WEIGHT_TOLERANCE = 1e-9, 1e-5
# After more training, a topic must give its old keywords this share of the probability that the
# topic which suits them best does. Neighbours can trade places, so only most topics must.
_LEAST_MATCH, _MOST_TOPICS = 0.5, 0.9


def check_unstamped(found: Unwrapped, tree: TopicTree) -> None:
    levels = [unstamped for level in tree.levels if (unstamped := [t for t in level if t._stamp is None])]
    if doubtful := [topics for topics in levels if not _has_same_numbers(found, topics)]:
        _check_words(found, doubtful)


def _has_same_numbers(found: Unwrapped, topics: Sequence[Topic]) -> bool:
    """Whether each topic has the size of its own column of the level, and of no other. This is quick.

    Counts of documents are often equal by chance, so a model that has those compares its keywords' weights.
    """
    if not isinstance(found.topics, Topics2):
        weights = found.topics.label_words(poor_keywords(found.before))[topics[0].level].weights
        return all(np.allclose(weights[t.index, : len(t.weights)], t.weights[:LABEL_WORDS]) for t in topics)
    sizes = found.topics.hierarchy.sizes[topics[0].level]
    return len(sizes) > 1 and all(
        np.flatnonzero(np.abs(sizes - topic.size) < _SIZE_TOLERANCE).tolist() == [topic.index]
        for topic in topics
    )


def _check_words(found: Unwrapped, levels: Sequence[Sequence[Topic]]) -> None:
    """Require the model's word probabilities; after `partial_fit`, keywords that suit their topics."""
    column = {word: at for at, word in enumerate(found.words() or ())}
    is_known = all(word in column for topics in levels for topic in topics for word in topic.words)
    for topics in levels:
        components = found.topics.components(topics[0].level)
        if all(_has_same_weights(topic, components, column if is_known else None) for topic in topics):
            continue
        # Only `partial_fit` leaves the optimizer's moments in a state.
        if not getattr(found.topics, "moments", None) or (column and not is_known):
            raise mismatch(topics[0])
        if not is_known:
            warn(
                "tree cannot be checked against this model, which has been trained further and does not "
                f"know its words. If it is another model's, the labels are wrong. {REMEDY}"
            )
            return
        logs = np.log(components.clip(np.finfo(np.float32).tiny))
        strays = [topic for topic in topics if not _still_matches(topic, logs, column)]
        if len(topics) - len(strays) < _MOST_TOPICS * len(topics):
            raise mismatch(strays[0])


def _has_same_weights(topic: Topic, components: np.ndarray, column: dict[str, int] | None) -> bool:
    """Whether each keyword has its probability; or, if the columns are unknown, whether some word has."""
    row = components[topic.index]
    return bool(topic.words) and all(
        np.isclose(row if column is None else row[column[word]], weight, _WEIGHT_TOLERANCE, atol=0).any()
        for word, weight in zip(topic.words, topic.weights, strict=True)
    )


def _still_matches(topic: Topic, logs: np.ndarray, column: dict[str, int]) -> bool:
    """Compare the topics by the log probabilities that they give to the old keywords."""
    if not sum(topic.weights):
        return False
    means = np.average(logs[:, [column[word] for word in topic.words]], axis=1, weights=topic.weights)
    return bool(means[topic.index] - means.max() >= np.log(_LEAST_MATCH))
