"""Numbers as text, with directed rounding: callers round upper bounds UP and lower bounds DOWN.

The text is a `RoundedNumber`, which keeps the full value, so that `--digits` never rounds twice.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal
from typing import ParamSpec

import sympy

from pacregistry.pickling import stored

P = ParamSpec("P")

UP, DOWN, NEAREST = ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN
_ALL_DIGITS = 400  # The largest float has 309 before the point.
_styles: dict[str, Callable[..., str]] = {}


@stored
class RoundedNumber(str):
    """The text of a number, which can be written again with other digits.

    Attributes:
        style: The name of the function that wrote it.
        arguments: That function's positional arguments, such as the value and the direction.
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
        return _styles[self.style](*self.arguments, digits=digits) + self.suffix


def _style(write: Callable[P, str]) -> Callable[P, str]:
    """Makes `write` return a RoundedNumber. Pickles hold its name and its arguments, so those must stay."""
    _styles[write.__name__] = write

    @functools.wraps(write)
    def rounded(*arguments: P.args, **digits: P.kwargs) -> str:
        number = RoundedNumber(write(*arguments, **digits))
        number.style, number.arguments = write.__name__, arguments
        return number

    return rounded


@_style
def significant(value: float, direction: str = NEAREST, /, *, digits: int = 6) -> str:
    if not math.isfinite(value):
        return str(float(value))
    number = Context(digits, direction).create_decimal(repr(float(value)))
    if not number:
        return "0"
    if -5 < number.adjusted() < digits + 3:
        return f"{number.normalize() if direction == NEAREST or number == number.to_integral() else number:f}"
    return f"{number.normalize() if direction == NEAREST else number:e}".replace("e+", "e")


@_style
def decimals(value: float, direction: str, /, *, digits: int = 5) -> str:
    """With `digits` decimal places. For a logarithm, those are the significant digits of the number."""
    if not math.isfinite(value):
        return str(float(value))
    number = Decimal(repr(float(value))).quantize(Decimal(10) ** -digits, direction, Context(_ALL_DIGITS))
    return f"{number:f}"


@_style
def mass(log_mass: float, direction: str = NEAREST, /, *, digits: int = 3) -> str:
    """exp(log_mass), such as 2.08e-390, even where it would underflow a float."""
    if log_mass in (0, -math.inf):
        return "0" if log_mass else "1"
    if log_mass > -1e-2:
        # Near 1, the digits that matter come after the nines.
        digits += min(int(-math.log10(-log_mass)), 12)
    precise = Context(40, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(float(log_mass)))
    number = Context(digits, direction, MIN_EMIN, MAX_EMAX).plus(precise)
    return f"{number:f}" if number.adjusted() > -4 else f"{number:e}"


@_style
def interval(low: float, high: float, /, *, digits: int) -> str:
    return f"[{significant(low, DOWN, digits=digits)}, {significant(high, UP, digits=digits)}]"


@_style
def big_float(value: sympy.Float, /, *, digits: int) -> str:
    """A number outside the range of floats, rounded to nearest."""
    return str(sympy.Float(value, digits)).replace("e+", "e")


@_style
def as_written(value: float, text: str, /, *, digits: int | None = None) -> str:
    """An input's own text, unless fewer digits are asked for. It never loses a digit before the point."""
    if digits is None or not math.isfinite(value) or value.is_integer():
        return text
    rounded = str(significant(value, digits=max(digits, len(str(int(abs(value)))))))
    return text if float(rounded) == value else rounded


def inside_range(value: float, distance: float, digits: int = 6) -> str:
    """With `digits` digits of its `distance` from the nearer end of its range, so that it stays inside."""
    extra = max(0, int(math.log10(abs(value) / distance))) if value and 0 < distance < math.inf else 0
    # With two digits, the rounding error is at most half the distance.
    return significant(value, digits=min(max(digits, 2) + extra, 17))


@_style
def parameters(values: Sequence[tuple[str, float, float]], /, *, digits: int | None = None) -> str:
    """Each parameter's name, value and distance, as in `inside_range`. Only LaTeX gives them fewer digits."""
    return ", ".join(f"{name}={inside_range(value, distance)}" for name, value, distance in values)


def to_digits(digits: int, direction: str = NEAREST) -> Callable[[float | None], str]:
    """`significant` as the formatter of a column, in which None is left blank."""
    return lambda value: "" if value is None else significant(value, direction, digits=digits)


def log10(natural_log: float) -> float:
    return float(natural_log) / math.log(10)


def in_full(value: float) -> str:
    return repr(float(value)).removesuffix(".0")


def assignments(values: Mapping[str, float | None]) -> str:
    """Inputs for a title, as in "n = 100, delta = 0.05". None is left out."""
    return ", ".join(f"{name} = {in_full(value)}" for name, value in values.items() if value is not None)
