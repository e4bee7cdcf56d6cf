"""Trees of topics from text and tensors, with the scikit-learn API."""

from importlib import import_module as _import_module
from typing import Any as _Any

from hitopic import anchors, cooccurrence, metrics
from hitopic._aphtm import APHTM
from hitopic._ncpd import NeuralNCPD
from hitopic._persistence import load, save
from hitopic._pipeline import TopicPipeline, get_topic_tree, predict_path, transform_levels
from hitopic._tables import document_table, to_pyldavis, topic_shares
from hitopic.tensor import LabeledTensor
from hitopic.tree import Topic, TopicTree

__version__ = "0.1.0"

__all__ = [
    "APHTM",
    "LabeledTensor",
    "NeuralNCPD",
    "Topic",
    "TopicPipeline",
    "TopicTree",
    "anchors",
    "cooccurrence",
    "document_table",
    "get_topic_tree",
    "load",
    "metrics",
    "predict_path",
    "save",
    "to_pyldavis",
    "topic_shares",
    "transform_levels",
]


def __getattr__(name: str) -> _Any:
    # matplotlib is optional and slow to import, so `hitopic.plot` loads on first use.
    if name == "plot":
        return _import_module("hitopic.plot")
    raise AttributeError(f"module 'hitopic' has no attribute {name!r}")
