"""Array code generated from declarations, and the searches that run on it."""
