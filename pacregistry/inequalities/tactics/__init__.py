"""The methods by which `Prover.prove` establishes an inequality. Each is sound, and none is complete.

`signs_of_parts`, `algebra`, `reductions` and `comparison` hold the tactics. The other files serve them.
"""

from enum import Flag, auto


class Method(Flag):
    """Groups of tactics that cost time. Interval arithmetic and the signs of parts need no flag."""

    NONE = 0
    ALGEBRA = auto()
    """Cylindrical decomposition and calculus, which are slow where they fail."""
    REWRITING = auto()
    """Normal forms, and reductions that suit the formulas of PAC-Bayes bounds."""
    SMALL_N = auto()
    """Taking the first few values of n one at a time. It needs REWRITING."""
    ALL = ALGEBRA | REWRITING | SMALL_N
