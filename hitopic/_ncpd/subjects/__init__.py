"""`learn_from="documents"`: a thin layer that weighs the clusters of `Leaves`, and counts them by mode."""
