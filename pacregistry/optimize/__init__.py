"""Where is a root or a minimum? Numerical methods that know nothing of PAC-Bayes bounds.

`roots`, `brent` and `global_minimum` work in floats, on a whole batch of problems at once (see
`arithmetic.batches`). `branch_and_bound` solves one problem rigorously.
"""
