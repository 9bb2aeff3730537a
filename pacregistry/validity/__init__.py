"""Is a formula a valid bound? `prove` derives it from cited theorems, and `audit` looks for a counterexample.

- `proof`: the public function `prove` and its verdict.
- `goal`: what must be proved of a bound.
- `proof_search`: the order in which the `rules` are tried. Add a proof rule in `rules`.
- `audit`: the search for a learning problem on which the formula fails.
- `reversals`: the search for a point at which one bound is above another.
- `coq`: a proof as a file that Coq checks.
- `appendix`: a verdict as LaTeX.
- `gate`: what a verdict allows, for the functions that compute with a bound.
"""
