"""The proof rules, one to a file. Each file opens with the argument that makes its rule sound.

To add a rule, write its file here, and call it from the place that fits its kind:

| the rule | such as | is called from |
|---|---|---|
| rewrites the goal, or splits it | `scale`, `cases`, `unions.branches` | `proof_search.ProofSearch` |
| derives a new bound from a premise | `unions.levels`, `unions.geometric_grid` |
`proof_search.DERIVING_RULES` |
| bounds one divergence by another | Pinsker's inequality | `divergence._named_inequalities` |
| shows that b is above a given formula | `catoni`, `kl_slope` | `pointwise._attempts` |

A deriving rule is a function `(goal, premise) -> Iterator[ProvedInstance]`.

Make each step with `Region.step`, so that it holds its claims. Then add a formula that needs the rule to
tests/validity/test_steps.py, which checks those claims, and a false twin to tests/validity/test_soundness.py.
The tests also export that formula to Coq. A rule that derives a bound, or changes the divergence, names its
lemma of the Coq library in a `NamedResult`. If the library has no such lemma, the export says so.
"""
