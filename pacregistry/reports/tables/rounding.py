"""Shortened figures for people. Each is rounded to its own safe side."""

import math
from collections.abc import Callable
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from functools import partial

from pacregistry.pickling import stored

UP, DOWN, NEAREST = ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
_ALL_DIGITS = 400  # The largest float has 309 before the point.


@stored
class Figure(str):
    """A rounded number that can be rounded again, from its full value and to the same side."""

    redo: Callable[[int], str]
    suffix = ""

    @classmethod
    def of(cls, text: str, redo: Callable[[int], str]) -> "Figure":
        figure = cls(text)
        figure.redo = redo
        return figure

    def __add__(self, other: str) -> "Figure":
        """A remark such as " (vacuous)" stays with the number."""
        figure = Figure.of(str(self) + other, self.redo)
        figure.suffix = self.suffix + other
        return figure

    def to(self, digits: int) -> str:
        return str(self.redo(digits)) + self.suffix


def significant(value: float, rounding: str = NEAREST, digits: int = 6) -> str:
    return Figure.of(_significant(value, rounding, digits), partial(_significant, value, rounding))


@stored
def _significant(value: float, rounding: str, digits: int) -> str:
    if not math.isfinite(value):
        return str(float(value))
    number = Context(digits, rounding).create_decimal(repr(float(value)))
    if not number:
        return "0"
    if -5 < number.adjusted() < digits + 3:
        return f"{number.normalize() if rounding == NEAREST or number == number.to_integral() else number:f}"
    return f"{number.normalize() if rounding == NEAREST else number:e}".replace("e+", "e")


@stored
def decimals(value: float, rounding: str, places: int = 5) -> str:
    """For a logarithm, whose decimal places are the digits of the number itself."""
    if not math.isfinite(value):
        return str(float(value))
    number = Decimal(repr(float(value))).quantize(Decimal(10) ** -places, rounding, Context(_ALL_DIGITS))
    return Figure.of(f"{number:f}", partial(decimals, value, rounding))


@stored
def mass(log_mass: float, rounding: str, digits: int = 3) -> str:
    """exp(log_mass), such as 2.08e-390, however far below the floats it is."""
    if log_mass in (0, -math.inf):
        return "0" if log_mass else "1"
    if log_mass > -1e-2:
        # Near 1, the digits that matter come after the nines.
        digits += min(int(-math.log10(-log_mass)), 12)
    precise = Context(40, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(float(log_mass)))
    number = Context(digits, rounding, MIN_EMIN, MAX_EMAX).plus(precise)
    text = f"{number:f}" if number.adjusted() > -4 else f"{number:e}"
    return Figure.of(text, partial(mass, log_mass, rounding))


def as_given(value: float, text: str) -> Figure:
    """An input as it was written, until fewer digits are asked for. It never loses any before the point."""
    return Figure.of(text, partial(_shortened, value, text))


def _shortened(value: float, text: str, digits: int) -> str:
    if not math.isfinite(value) or value.is_integer():
        return text
    rounded = _significant(value, NEAREST, max(digits, len(str(int(abs(value))))))
    return text if float(rounded) == value else rounded


def log10(log_mass: float) -> float:
    return float(log_mass) / math.log(10)


def given(value: float) -> str:
    """An input, in full."""
    return repr(float(value)).removesuffix(".0")
