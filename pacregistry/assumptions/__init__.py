"""Does a bound meet assumptions A1 and A2? A1: b does not decrease in x. A2: D is convex, and b does not
decrease in d.

- `check`: the public function and its report.
- `a1_a2`: proving or refuting one assumption. The proofs come from `inequalities`.
- `refutation` and `sampling`: the search for a `witness` against an assumption.
- `domain` and `divergence_range`: the points on which the assumptions are judged.
- `statistics`: the same questions for a `LossBound` or a `VoteBound`.
"""
