"""An exact point at which an assumption fails."""

from dataclasses import dataclass
from decimal import Context
from fractions import Fraction
from typing import Literal, TypeAlias

from pacregistry.pickling import public

WitnessKind: TypeAlias = Literal["decrease", "increase", "chord", "nonreal"]

# A decimal with more digits than this is no easier to read than a fraction.
_EXACTLY = Context(prec=40)


def exact_text(value: Fraction) -> str:
    """A fraction as a reader would type it, with powers of ten kept short."""
    text = str(value)
    if len(text) <= 14:
        return text
    for digits in (0, 1, 2, 4):  # Written as a short number plus a tiny one, if both are short.
        near = Fraction(round(value * 10**digits), 10**digits)
        if (
            near
            and near != value
            and len(str(near)) < 12
            and len(tail := _scientific(abs(value - near))) < 12
        ):
            return f"{near} {'+' if value > near else '-'} {tail}"
    return _scientific(value)


def _scientific(value: Fraction) -> str:
    top, bottom = (str(part) for part in value.as_integer_ratio())
    short_top, short_bottom = top.rstrip("0"), bottom.rstrip("0")
    power = len(top) - len(short_top) - len(bottom) + len(short_bottom)
    if abs(power) < 5:
        return str(value)
    if (
        1e-4 < abs(value) < 1e6
        and Fraction(decimal := f"{_EXACTLY.divide(*value.as_integer_ratio()):f}") == value
    ):
        return decimal
    return f"{short_top}e{power}" + ("" if short_bottom == "1" else f"/{short_bottom}")


@public
@dataclass(frozen=True)
class Witness:
    """An exact point at which assumption A1 or A2 fails. `check` defines them.

    Attributes:
        kind: "decrease" or "increase", with two points between which the formula moves the wrong way;
            "chord", with three points of which the middle one is above the chord; or "nonreal", with one
            point.
        variable: The name of the symbol that varies: "x", "d", "t" or a statistic.
        points: The values of that symbol.
        at: The value of each other symbol.
        values: The formula at each point, to enough digits to show the failure.
        detail: The size of the failure, in words.
    """

    kind: WitnessKind
    variable: str
    points: tuple[Fraction, ...]
    at: dict[str, Fraction]
    values: tuple[str, ...]
    detail: str

    def __str__(self) -> str:
        name = "D" if self.variable == "t" else "b"
        places = [f"{name}({self.variable} = {exact_text(point)})" for point in self.points]
        setting = ", ".join(f"{symbol} = {exact_text(value)}" for symbol, value in self.at.items())
        listed = ", ".join(f"{place} = {value}" for place, value in zip(places, self.values, strict=False))
        return f"{f'with {setting}: ' if setting else ''}{listed or places[0]} {self.detail}"
