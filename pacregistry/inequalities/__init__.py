"""Does an inequality hold on a region? The prover and its proof steps.

- `prover`: the one entry, `Prover.prove`, and the order in which it tries the `tactics`.
- `region`: the set of points, with interval enclosures, normal forms and the sample filter on it.
- `monotonicity`, `convexity` and `realness` reduce those properties to inequalities.
- `claims` and `steps`: what a proof asserts, and how it is printed.
"""
