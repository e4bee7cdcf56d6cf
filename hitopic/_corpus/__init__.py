"""From a corpus to clusters of documents, which both models use as leaves."""
