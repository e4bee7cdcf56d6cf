"""All that only a stored model of formats 1-3 needs. It is chosen once, when such a model is opened."""
