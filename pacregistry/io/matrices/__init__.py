"""Reads matrices of predictors by examples, for `losses`, `vote` and `prior --losses`.

`losses` and `votes` are the entry points, and share `matrix`. `classes` parses class labels, `weights` reads
a posterior and a prior, and `companions` pairs a separate file of weights, labels or a mask with the matrix.
"""
