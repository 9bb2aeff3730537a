"""Converts the arguments of public calls to arrays, checks their ranges, and aligns their pandas labels.

- `inputs` checks one argument, and `call` all those of a call that broadcast together.
- `quantities` is the table of a certificate's inputs, which the file reader shares.
- `labels`, `frames` and `gradients` handle pandas indexes, DataFrames and differentiable tensors.
- `masses` checks weights, `matrices` a matrix of predictors by examples, and `votes` voters' predictions.
- `suspects` finds the rows and columns of a matrix that are neither predictors nor examples.
"""
