"""The end of a chain of upper bounds on the true risk: that b is at least the last of them."""

import sympy

from pacregistry.inequalities.claims import Relation
from pacregistry.inequalities.prover import Prover
from pacregistry.inequalities.steps import Steps, printed_steps


def compare_with_b(prover: Prover, b: sympy.Expr, upper: sympy.Expr) -> Steps | None:
    """A proof that b >= upper by the inequality prover, where the previous step printed `upper`."""
    region = prover.region
    if not (steps := prover.prove(b, upper)):
        return None
    if region.normal_form(b) == region.normal_form(upper):
        return region.step(Relation(b, "=", upper), "This upper bound is b itself.")
    if printed_steps(steps):
        return region.step(Relation(b, ">=", upper), "It remains to show that b is at least that.") + steps
    return region.step(Relation(b, ">=", upper), "Compared part by part, b is at least that.") + steps
