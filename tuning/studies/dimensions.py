"""The values that one parameter may take: a list of choices, of which a fixed value is one, or a range."""

import math
from dataclasses import dataclass
from typing import Any

from vhaf.errors import InputError
from vhaf.settings import unknown

_SCALES = ("int", "float", "log")


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


@dataclass(frozen=True)
class Choice:
    values: tuple[Any, ...]

    def extremes(self) -> tuple[Any, ...]:
        return self.values

    @property
    def in_order(self) -> list[Any] | None:
        """None unless all are numbers."""
        return sorted(self.values) if all(map(_is_number, self.values)) else None

    def nearest(self, wanted: Any) -> Any:
        if _is_number(wanted):
            return min(self.values, key=lambda value: abs(value - wanted))
        return wanted if wanted in self.values else self.values[0]

    def at(self, quantile: float) -> Any:
        return self.values[min(int(quantile * len(self.values)), len(self.values) - 1)]

    def written(self) -> Any:
        return list(self.values) if len(self.values) > 1 else self.values[0]


@dataclass(frozen=True)
class Range:
    scale: str
    low: float
    high: float

    def extremes(self) -> tuple[Any, ...]:
        return self.low, self.high

    def nearest(self, wanted: float) -> float:
        inside = min(max(wanted, self.low), self.high)
        return round(inside) if self.scale == "int" else float(inside)

    def at(self, quantile: float) -> float:
        if self.scale == "log":
            return self.rounded(self.low * (self.high / self.low) ** quantile)
        return self.rounded(self.low + (self.high - self.low) * quantile)

    def quantile_of(self, value: float) -> float:
        if self.scale == "log":
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def rounded(self, value: float) -> float:
        """Three digits are as good as seventeen, and can be read and typed."""
        return self.nearest(value if self.scale == "int" else float(f"{value:.3g}"))

    def written(self) -> Any:
        return {self.scale: [self.low, self.high]}


Dimension = Choice | Range


def parse_dimension(written: Any, where: str) -> Dimension:
    if not isinstance(written, dict):
        values = written if isinstance(written, list) else [written]
        if not values or any(isinstance(value, list | dict) for value in values):
            raise InputError(f"{where}: give a value, a list of values or a range such as {{int: [0, 3]}}")
        return Choice(tuple(values))
    if len(written) != 1:
        raise InputError(f"{where}: a range has one of the keys {', '.join(_SCALES)}, as in {{int: [0, 3]}}")
    ((scale, bounds),) = written.items()
    if scale not in _SCALES:
        raise InputError(f"{where}: {unknown('kind of range', scale, _SCALES)}")
    if not (isinstance(bounds, list) and len(bounds) == 2 and all(map(_is_number, bounds))):
        raise InputError(f"{where}: a range needs two numbers, [low, high], not {bounds!r}")
    low, high = bounds
    if low > high:
        raise InputError(f"{where}: the range's low end, {low}, lies above its high end, {high}")
    if scale == "log" and low <= 0:
        raise InputError(f"{where}: a log range must lie above 0, and this one starts at {low}")
    if scale == "int" and not (isinstance(low, int) and isinstance(high, int)):
        raise InputError(f"{where}: an int range needs whole numbers, not {bounds!r}")
    return Choice((low,)) if low == high else Range(scale, low, high)
