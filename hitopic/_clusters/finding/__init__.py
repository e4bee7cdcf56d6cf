"""Clustering documents into a tree."""
