"""Numbers as text, with directed rounding: callers round upper bounds UP and lower bounds DOWN.

The text is a `RoundedNumber`, which keeps the full value, so that `--digits` never rounds twice.
"""

import math
from collections.abc import Callable, Mapping
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

import sympy

from pacregistry.pickling import stored

UP, DOWN, NEAREST = ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
_ALL_DIGITS = 400  # The largest float has 309 before the point.


@stored
class RoundedNumber(str):
    """The text of a number, which can be written again with other digits.

    Attributes:
        style: The name, in STYLES, of the function that writes it.
        arguments: That function's arguments before the digits, such as the value and the direction.
        suffix: A remark that follows the number, such as " (vacuous)". `+` appends to it.
    """

    style: str
    arguments: tuple[object, ...]
    suffix = ""

    def __add__(self, remark: str) -> "RoundedNumber":
        number = RoundedNumber(str(self) + remark)
        number.style, number.arguments, number.suffix = self.style, self.arguments, self.suffix + remark
        return number

    def with_digits(self, digits: int) -> str:
        return STYLES[self.style](*self.arguments, digits) + self.suffix


def _rounded(style: str, *arguments: object, digits: int) -> RoundedNumber:
    number = RoundedNumber(STYLES[style](*arguments, digits))
    number.style, number.arguments = style, arguments
    return number


def significant(value: float, direction: str = NEAREST, digits: int = 6) -> str:
    return _rounded("significant", value, direction, digits=digits)


def to_digits(digits: int, direction: str = NEAREST) -> Callable[[float | None], str]:
    """`significant` as the formatter of a column, in which None is left blank."""
    return lambda value: "" if value is None else significant(value, direction, digits)


def decimals(value: float, direction: str, places: int = 5) -> str:
    """For a logarithm, whose decimal places are the significant digits of the number itself."""
    return _rounded("decimals", value, direction, digits=places)


def mass(log_mass: float, direction: str = NEAREST, digits: int = 3) -> str:
    """exp(log_mass), such as 2.08e-390, even where it would underflow a float."""
    return _rounded("mass", log_mass, direction, digits=digits)


def interval(low: float, high: float, digits: int) -> str:
    """[low, high], rounded outward."""
    return _rounded("interval", low, high, digits=digits)


def big_float(value: sympy.Float, digits: int) -> str:
    """A number outside the range of floats, rounded to nearest."""
    return _rounded("big float", value, digits=digits)


def as_written(value: float, text: str) -> str:
    """An input's own text, until fewer digits are asked for. It never loses a digit before the point."""
    number = RoundedNumber(text)
    number.style, number.arguments = "input", (value, text)
    return number


def _significant_text(value: float, direction: str, digits: int) -> str:
    if not math.isfinite(value):
        return str(float(value))
    number = Context(digits, direction).create_decimal(repr(float(value)))
    if not number:
        return "0"
    if -5 < number.adjusted() < digits + 3:
        return f"{number.normalize() if direction == NEAREST or number == number.to_integral() else number:f}"
    return f"{number.normalize() if direction == NEAREST else number:e}".replace("e+", "e")


def _decimals_text(value: float, direction: str, places: int) -> str:
    if not math.isfinite(value):
        return str(float(value))
    return (
        f"{Decimal(repr(float(value))).quantize(Decimal(10) ** -places, direction, Context(_ALL_DIGITS)):f}"
    )


def _mass_text(log_mass: float, direction: str, digits: int) -> str:
    if log_mass in (0, -math.inf):
        return "0" if log_mass else "1"
    if log_mass > -1e-2:
        # Near 1, the digits that matter come after the nines.
        digits += min(int(-math.log10(-log_mass)), 12)
    precise = Context(40, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(float(log_mass)))
    number = Context(digits, direction, MIN_EMIN, MAX_EMAX).plus(precise)
    return f"{number:f}" if number.adjusted() > -4 else f"{number:e}"


def _interval_text(low: float, high: float, digits: int) -> str:
    return f"[{_significant_text(low, DOWN, digits)}, {_significant_text(high, UP, digits)}]"


def _big_float_text(value: sympy.Float, digits: int) -> str:
    return str(sympy.Float(value, digits)).replace("e+", "e")


def _input_text(value: float, text: str, digits: int) -> str:
    if not math.isfinite(value) or value.is_integer():
        return text
    rounded = _significant_text(value, NEAREST, max(digits, len(str(int(abs(value))))))
    return text if float(rounded) == value else rounded


# Pickles hold these names, and the arguments of these functions.
STYLES: dict[str, Callable[..., str]] = {
    "significant": _significant_text,
    "decimals": _decimals_text,
    "mass": _mass_text,
    "interval": _interval_text,
    "big float": _big_float_text,
    "input": _input_text,
}


def log10(natural_log: float) -> float:
    return float(natural_log) / math.log(10)


def in_full(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def assignments(values: Mapping[str, float | None]) -> str:
    """Inputs for a title, as in "n = 100, delta = 0.05". None is left out."""
    return ", ".join(f"{name} = {in_full(value)}" for name, value in values.items() if value is not None)
