"""A fitted model's view of a corpus, as tables."""

from hitopic._tables.changes import topic_changes
from hitopic._tables.documents import document_table
from hitopic._tables.effects import topic_effects
from hitopic._tables.excel import to_excel
from hitopic._tables.outcomes import topic_outcomes
from hitopic._tables.pyldavis import to_pyldavis
from hitopic._tables.shares import topic_shares
from hitopic._tables.wording import topic_words

__all__ = [
    "document_table",
    "to_excel",
    "to_pyldavis",
    "topic_changes",
    "topic_effects",
    "topic_outcomes",
    "topic_shares",
    "topic_words",
]
