"""Trees of topics from text and tensors, with the scikit-learn API."""

from hitopic import anchors, cooccurrence, edit, metrics, plot
from hitopic._aphtm import APHTM
from hitopic._ncpd import NeuralNCPD
from hitopic._persistence import load, save
from hitopic._pipeline import TopicPipeline, get_topic_tree, predict_path, transform_levels
from hitopic._storage.old_modules import register_old_modules as _register_old_modules
from hitopic._tables import document_table, to_excel, to_pyldavis, topic_effects, topic_shares, topic_words
from hitopic.tensor import LabeledTensor
from hitopic.tree import Topic, TopicTree

__version__ = "0.2.0"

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
    "edit",
    "get_topic_tree",
    "load",
    "metrics",
    "plot",
    "predict_path",
    "save",
    "to_excel",
    "to_pyldavis",
    "topic_effects",
    "topic_shares",
    "topic_words",
    "transform_levels",
]

_register_old_modules()
