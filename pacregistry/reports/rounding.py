"""Shortened figures for people. Each is rounded to its own safe side."""

import math
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

UP, DOWN, NEAREST = ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN


def significant(value: float, rounding: str = NEAREST, digits: int = 6) -> str:
    if not math.isfinite(value):
        return str(float(value))
    number = Context(digits, rounding).create_decimal(repr(float(value)))
    if not number:
        return "0"
    if -5 < number.adjusted() < digits + 3:
        return f"{number.normalize() if rounding == NEAREST or number == number.to_integral() else number:f}"
    return f"{number.normalize() if rounding == NEAREST else number:e}".replace("e+", "e")


def decimals(value: float, rounding: str, places: int = 5) -> str:
    if not math.isfinite(value):
        return str(float(value))
    return f"{Decimal(repr(float(value))).quantize(Decimal(10) ** -places, rounding, Context(400)):f}"


def mass(log_mass: float, rounding: str, digits: int = 3) -> str:
    """exp(log_mass), such as 2.08e-390, however far below the floats it is."""
    if log_mass in (0, -math.inf):
        return "0" if log_mass else "1"
    if log_mass > -1e-2:
        digits += min(int(-math.log10(-log_mass)), 12)
    precise = Context(40, Emin=MIN_EMIN, Emax=MAX_EMAX).exp(Decimal(float(log_mass)))
    number = Context(digits, rounding, MIN_EMIN, MAX_EMAX).plus(precise)
    return f"{number:f}" if number.adjusted() > -4 else f"{number:e}"


def log10(log_mass: float) -> float:
    return float(log_mass) / math.log(10)


def given(value: float) -> str:
    """An input, in full."""
    return repr(float(value)).removesuffix(".0")
