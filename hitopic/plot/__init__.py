"""Pictures of trees, models and shares.

Each function draws on the matplotlib axes `ax`, by default on a new figure, and returns the axes.
"""

from hitopic.plot._effects import topic_effects
from hitopic.plot._map import vector_map
from hitopic.plot._model import loss_curve, specialization
from hitopic.plot._outcomes import topic_outcomes
from hitopic.plot._profiles import profile_heatmaps
from hitopic.plot._ranks import compare_ranks
from hitopic.plot._shares import shares_by_group, shares_heatmap, topics_over_time
from hitopic.plot._tree import topic_tree
from hitopic.plot._words import topic_words

__all__ = [
    "compare_ranks",
    "loss_curve",
    "profile_heatmaps",
    "shares_by_group",
    "shares_heatmap",
    "specialization",
    "topic_effects",
    "topic_outcomes",
    "topic_tree",
    "topic_words",
    "topics_over_time",
    "vector_map",
]
