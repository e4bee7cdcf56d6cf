"""From documents to the leaves of a tree, and from a new document to its leaf."""
