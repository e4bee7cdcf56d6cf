"""Trees of topics from text and tensors, with the scikit-learn API."""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING

from hitopic._legacy.old_modules import register_old_modules as _register_old_modules

__version__ = "0.4.0"

# Importing torch takes seconds, so each name is imported from its module when it is first used.
_MODULES = {
    "APHTM": "_aphtm",
    "ByPassage": "_passages",
    "LabeledTensor": "tensor",
    "NeuralNCPD": "_ncpd",
    "TextVectorizer": "_text.vectorizer",
    "Topic": "tree",
    "TopicPipeline": "_model.pipeline",
    "TopicTree": "tree",
    "document_table": "_tables",
    "get_topic_tree": "_model.functions",
    "load": "_persistence",
    "mentions": "_tables.mentions",
    "predict_path": "_model.functions",
    "save": "_persistence",
    "to_excel": "_tables",
    "to_pyldavis": "_tables",
    "topic_changes": "_tables",
    "topic_effects": "_tables",
    "topic_outcomes": "_tables",
    "topic_shares": "_tables",
    "topic_words": "_tables",
    "transform_levels": "_model.functions",
}
__all__ = [
    "APHTM",
    "ByPassage",
    "LabeledTensor",
    "NeuralNCPD",
    "TextVectorizer",
    "Topic",
    "TopicPipeline",
    "TopicTree",
    "anchors",
    "cooccurrence",
    "document_table",
    "edit",
    "get_topic_tree",
    "load",
    "mentions",
    "metrics",
    "plot",
    "predict_path",
    "save",
    "to_excel",
    "to_pyldavis",
    "topic_changes",
    "topic_effects",
    "topic_outcomes",
    "topic_shares",
    "topic_words",
    "transform_levels",
]

if TYPE_CHECKING:
    from hitopic import anchors, cooccurrence, edit, metrics, plot
    from hitopic._aphtm import APHTM
    from hitopic._model.functions import get_topic_tree, predict_path, transform_levels
    from hitopic._model.pipeline import TopicPipeline
    from hitopic._ncpd import NeuralNCPD
    from hitopic._passages import ByPassage
    from hitopic._persistence import load, save
    from hitopic._tables import (
        document_table,
        to_excel,
        to_pyldavis,
        topic_changes,
        topic_effects,
        topic_outcomes,
        topic_shares,
        topic_words,
    )
    from hitopic._tables.mentions import mentions
    from hitopic._text.vectorizer import TextVectorizer
    from hitopic.tensor import LabeledTensor
    from hitopic.tree import Topic, TopicTree
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return globals().setdefault(name, getattr(_import_module(f"hitopic.{_MODULES[name]}"), name))
        if name in (*__all__, "tensor", "tree"):
            return _import_module(f"hitopic.{name}")
        raise AttributeError(f"module 'hitopic' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]


_register_old_modules()
