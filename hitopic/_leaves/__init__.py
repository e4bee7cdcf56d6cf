"""The words of each leaf, and the leaf of each document."""
