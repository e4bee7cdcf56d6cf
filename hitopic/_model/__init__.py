"""What both estimators share: a fitted model's topics, its edits, and its place in a pipeline."""
