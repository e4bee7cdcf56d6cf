"""Scores of a topic tree.

`report` gives all the scores of a fitted model. The functions for single scores take plain arrays, so you can
also use them on the topics of other libraries.
"""

from hitopic.metrics._codes import code_accuracy
from hitopic.metrics._comparison import match_topics, topic_stability, word_intrusion
from hitopic.metrics._documents import coverage, dendrogram_purity, describes, identifies, unused_topics
from hitopic.metrics._duplicates import near_duplicates
from hitopic.metrics._ranks import compare_ranks
from hitopic.metrics._report import coherence_scorer, report, topic_specialization
from hitopic.metrics._scores import clnpmi, npmi, topic_quality, topic_uniqueness
from hitopic.metrics._topic_loss import topic_modeling_loss

__all__ = [
    "clnpmi",
    "code_accuracy",
    "coherence_scorer",
    "compare_ranks",
    "coverage",
    "dendrogram_purity",
    "describes",
    "identifies",
    "match_topics",
    "near_duplicates",
    "npmi",
    "report",
    "topic_modeling_loss",
    "topic_quality",
    "topic_specialization",
    "topic_stability",
    "topic_uniqueness",
    "unused_topics",
    "word_intrusion",
]

# A pickle names a class by its module. With the public one, the private modules are free to move.
coherence_scorer.__module__ = __name__
