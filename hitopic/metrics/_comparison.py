"""Checks that a topic is real: does another fit find it, and can a reader spot a word from another topic?"""

from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy.optimize import linear_sum_assignment
from sklearn.base import clone
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state

from hitopic._hierarchy import root_number
from hitopic._model.unwrap import unwrap
from hitopic._validation import check_integer, check_number
from hitopic.tree import TopicTree

# Ten keywords are too few to tell a topic that moved a little from one that is gone.
_COMPARED_WORDS = 30


class Match(NamedTuple):
    """A topic's counterpart in another tree: its `id` (None if there is none) and a `similarity` up to 1."""

    id: str | None
    similarity: float


class Question(NamedTuple):
    """Shuffled `words`. All except the `intruder` are keywords of the topic with the id `topic`."""

    topic: str
    words: tuple[str, ...]
    intruder: str


def match_topics(tree: TopicTree, other: TopicTree) -> dict[str, Match]:
    """Pair the topics of two trees one to one, level by level, for the greatest total similarity.

    The similarity of two topics is the cosine between the square roots of their keyword weights.
    The trees may have different vocabularies and numbers of topics. Build both with `n_words=30` or so.

    Returns
    -------
    dict from str to Match
        For each id of `tree`, the `id` of its counterpart in `other` and their `similarity`.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> tree = hitopic.get_topic_tree(model)
    >>> hitopic.metrics.match_topics(tree, tree)["1"].id
    '1'
    """
    if len(tree.levels) != len(other.levels):
        raise ValueError(
            f"The trees have {len(tree.levels)} and {len(other.levels)} levels. Cut the deeper one."
        )
    matches = {topic.id: Match(None, 0.0) for topic in tree}
    for ours, theirs in zip(tree.levels, other.levels, strict=True):
        bags = [dict(zip(topic.words, np.sqrt(topic.weights), strict=True)) for topic in (*ours, *theirs)]
        unit = normalize(DictVectorizer().fit_transform(bags))
        similarity = (unit[: len(ours)] @ unit[len(ours) :].T).toarray()
        for row, column in zip(*linear_sum_assignment(similarity, maximize=True), strict=True):
            if similarity[row, column] > 0:
                matches[ours[row].id] = Match(theirs[column].id, min(1.0, float(similarity[row, column])))
    return matches


def topic_stability(
    estimator: Any, X: Any, *, n_seeds: int = 4, random_state: Any = None, n_jobs: int | None = None
) -> dict[str, float]:
    """Fit again with other seeds, and return each topic's mean similarity to its counterparts.

    Parameters
    ----------
    estimator : fitted model, pipeline or search
    X : documents
        The training data. For a pipeline, pass the raw texts.
    n_seeds : int, default=4
        The number of additional fits.
    random_state : int, RandomState or None, default=None
        Determines the seeds of those fits.
    n_jobs : int, optional
        The number of fits that joblib runs in parallel.

    Returns
    -------
    dict from str to float
        For each topic id, a value from 0 (no other fit finds the topic) to 1 (all fits find the same
        keywords).

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> round(hitopic.metrics.topic_stability(model, X, n_seeds=1, random_state=0)["0"], 1)
    1.0
    """
    found = unwrap(estimator)
    seeds = check_random_state(random_state).randint(2**31, size=check_integer("n_seeds", n_seeds))
    vocabulary = found.vocabulary()
    tree = found.model.get_topic_tree(vocabulary, n_words=_COMPARED_WORDS)
    if found.by_passage is None:
        model, data, options = found.model, found.prepare(X), {"feature_names": vocabulary}
    else:
        # Its fit does more than fit the inner model to the counts.
        model, data, options = found.by_passage, found.passages(X), {}
        model = clone(model).set_params(model=model.model_) if model.model is None else model
    others = Parallel(n_jobs=n_jobs)(
        delayed(_refit)(clone(model), int(seed), data, options) for seed in seeds
    )
    matches = [match_topics(tree, other) for other in others]
    return {topic.id: float(np.mean([match[topic.id].similarity for match in matches])) for topic in tree}


def _refit(model: Any, seed: int, X: Any, options: dict[str, Any]) -> TopicTree:
    changes = {"random_state": seed, "checkpoint": None, "distributed": False, "verbose": 0}
    ends = {name: name.rpartition("__")[2] for name in model.get_params()}
    model.set_params(**{name: changes[end] for name, end in ends.items() if end in changes})
    return model.fit(X, **options).get_topic_tree(n_words=_COMPARED_WORDS)


def word_intrusion(
    tree: TopicTree, *, share: float = 0.125, n_words: int = 5, random_state: Any = None
) -> list[Question]:
    """Write the AP-HTM paper's questions for readers: which of these words does not belong?

    The intruder is the first keyword of another topic of the same level, from another root if possible. It is
    never a keyword of the topic that the question is about.

    Parameters
    ----------
    tree : TopicTree
    share : float, default=0.125
        The fraction of each level's topics to ask about, rounded up.
    n_words : int, default=5
        The number of the topic's own keywords in a question.
    random_state : int, RandomState or None, default=None

    Returns
    -------
    list of Question
        Each has the `topic`'s id, the shuffled `words` and the `intruder`. A topic gets no question if no
        intruder can be found for it.

    Examples
    --------
    >>> import hitopic
    >>> X = [[3, 2, 1, 0, 0, 0]] * 12 + [[0, 0, 0, 3, 2, 1]] * 8  # The word counts of 20 documents.
    >>> model = hitopic.APHTM(2, random_state=0).fit(X)
    >>> question = hitopic.metrics.word_intrusion(hitopic.get_topic_tree(model, n_words=3), random_state=0)[0]
    >>> len(question.words), question.intruder in question.words
    (4, True)
    """
    if check_number("share", share, positive=True) > 1:
        raise ValueError(f"share must be at most 1; got {share!r}.")
    n_words, random = check_integer("n_words", n_words), check_random_state(random_state)
    questions = []
    for level in tree.levels:
        for position in random.permutation(len(level))[: int(np.ceil(share * len(level)))]:
            topic = level[position]
            others = [other for other in level if other.words[0] not in topic.words]
            unrelated = [other for other in others if root_number(other.id) != root_number(topic.id)]
            if candidates := unrelated or others:
                intruder = candidates[random.randint(len(candidates))].words[0]
                words = [*topic.words[:n_words], intruder]
                random.shuffle(words)
                questions.append(Question(topic.id, tuple(words), intruder))
    return questions
