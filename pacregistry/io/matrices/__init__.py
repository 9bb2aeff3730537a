"""Matrices of predictors by examples, for `losses`, `vote` and `prior --losses`."""
