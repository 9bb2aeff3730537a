"""Reads matrices of predictors by examples. `losses` and `votes` are the entry points."""
