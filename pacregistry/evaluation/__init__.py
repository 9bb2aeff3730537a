"""What is the value of a formula? The compiler, its back ends, and the search over parameters.

`compiler` turns a sympy expression into a program, which runs on each arithmetic in `backends`.
`compiled_bound` and `divergence` evaluate b and d in floats, with fast paths that `forms` selects.
`upward_rounding` and `accuracy_checks` confirm float results in ball arithmetic.
"""
