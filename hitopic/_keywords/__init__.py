"""Which words a topic shows."""

from hitopic._keywords.distinct import (
    RANKING,
    Cohesion,
    Ranking,
    distinct_words,
    measure_cohesion,
    merge_cohesion,
    profile_logits,
)
from hitopic._keywords.top import Keywords, top_columns

__all__ = [
    "RANKING",
    "Cohesion",
    "Keywords",
    "Ranking",
    "distinct_words",
    "measure_cohesion",
    "merge_cohesion",
    "profile_logits",
    "top_columns",
]
