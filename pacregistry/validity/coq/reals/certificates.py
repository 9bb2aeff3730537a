"""Certificates of non-negativity: proofs built from known facts by sums, products, inverses and squares.

A certificate proves 0 <= C for some formula C, which Coq reads off the proof. The claim 0 <= p then needs
only the identity p = C.
"""

from dataclasses import dataclass
from fractions import Fraction

from pacregistry.validity.coq.script import Fact, keeping
from pacregistry.validity.coq.terms import Term


@dataclass(frozen=True)
class SignCertificate:
    """A Coq proof of 0 < C if `strict`, and otherwise of 0 <= C."""

    proof: str
    strict: bool

    @staticmethod
    def of_fact(fact: Fact) -> "SignCertificate":
        return SignCertificate(str(fact), fact.statement.head == "<")

    @staticmethod
    def of_number(value: Fraction) -> "SignCertificate":
        if value == 0:
            return SignCertificate("zero_is_nonnegative", False)
        top, bottom = (SignCertificate(f"(positive_number {k})", True) for k in value.as_integer_ratio())
        return top if value.denominator == 1 else top * bottom.inverse()

    @staticmethod
    def of_square(base: Term) -> "SignCertificate":
        return SignCertificate(f"(nonnegative_square {base.at_level(0)})", False)

    @property
    def weak(self) -> str:
        """A proof of 0 <= C."""
        return f"(nonnegative_of_positive {self.proof})" if self.strict else self.proof

    def __add__(self, other: "SignCertificate") -> "SignCertificate":
        if self.strict or other.strict:
            first, second = (self, other) if self.strict else (other, self)
            return SignCertificate(f"(positive_sum {first.proof} {second.weak})", True)
        return SignCertificate(f"(nonnegative_sum {self.proof} {other.proof})", False)

    def __mul__(self, other: "SignCertificate") -> "SignCertificate":
        if _ONE in (self, other):
            return other if self == _ONE else self
        if self.strict and other.strict:
            return SignCertificate(f"(positive_product {self.proof} {other.proof})", True)
        return SignCertificate(f"(nonnegative_product {self.weak} {other.weak})", False)

    def __pow__(self, exponent: int) -> "SignCertificate":
        kind = "positive" if self.strict else "nonnegative"
        return (
            self if exponent == 1 else SignCertificate(f"({kind}_power {exponent} {self.proof})", self.strict)
        )

    def inverse(self) -> "SignCertificate":
        return SignCertificate(f"(positive_inverse {self.proof})", True)

    def tactic(self, equations: list[Fact], denominators: str = "") -> str:
        """Proves the same sign of any formula that is identically C, given these equations for squares."""
        lemma = "positive_by" if self.strict else "nonnegative_by"
        rewriting = f" [{' '.join(map(str, equations))}]" if equations else ""
        clear = keeping(self.proof, denominators, *equations)
        return f"{clear}; apply ({lemma} {self.proof}); field{rewriting}; nonzero"


_ONE = SignCertificate("(positive_number 1)", True)
