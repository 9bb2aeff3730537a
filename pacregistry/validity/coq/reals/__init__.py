"""Proving inequalities between real numbers, with a Coq proof of every step.

`context` holds the hypotheses, and is the entry. It brings both sides to a `normal_form`: a quotient of
`polynomials`, whose generators are the variables and the logarithms, roots and other functions that remain.
`signs` proves a polynomial non-negative, by `elimination` of one generator after another with the library's
`estimates`. What Coq checks in the end is an identity, and `certificates`: sums of products of known facts.

`cases` splits on what the hypotheses leave open, and `samples` prunes the search. Nothing here is trusted.
"""
