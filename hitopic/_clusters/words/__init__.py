"""Word vectors and the word graph, learned from a corpus."""
