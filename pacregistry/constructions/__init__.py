"""New bounds from a general theorem: `Bound.from_comparator` and `Bound.from_divergence`.

Each result is an ordinary `Bound`. What has no closed form is a function in its b, with an atom of its own.
`theorems.py` recognises such a bound for `prove`.
"""
