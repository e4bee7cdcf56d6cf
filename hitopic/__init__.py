"""Trees of topics from text and tensors, with the scikit-learn API."""

from hitopic import anchors, cooccurrence, edit, metrics, plot
from hitopic._aphtm import APHTM
from hitopic._model.functions import get_topic_tree, predict_path, transform_levels
from hitopic._model.pipeline import TopicPipeline
from hitopic._ncpd import NeuralNCPD
from hitopic._persistence import load, save
from hitopic._storage.old_modules import register_old_modules as _register_old_modules
from hitopic._tables import document_table, to_excel, to_pyldavis, topic_effects, topic_shares, topic_words
from hitopic.tensor import LabeledTensor
from hitopic.tree import Document as _Document
from hitopic.tree import Topic, TopicTree

__version__ = "0.3.0"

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

# A pickle names a class by its module. With the public one, the private modules are free to move.
for _public in (APHTM, LabeledTensor, NeuralNCPD, Topic, TopicPipeline, TopicTree):
    _public.__module__ = __name__
_Document.__module__, metrics.coherence_scorer.__module__ = "hitopic.tree", "hitopic.metrics"
_register_old_modules()
