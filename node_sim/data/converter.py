"""A sensor's converter, which turns its own units into the codes that a node sees."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from node_sim.errors import InputError
from node_sim.recording.parts import Part
from node_sim.rule import Floats
from node_sim.scenario import Adc, Scenario
from node_sim.scenario.timeline import turning_points
from node_sim.theory.laws import Distribution, laws_of

NODE_UNITS = 16  # across the range
_TAIL = 0.01  # a range is judged from this quantile, so that wild readings do not stretch it
_REACH = 2.1  # times as far from the median: 4.9 deviations of a normal law
# A heavy tail would leave few codes for the bulk. So a law's range also ends at this many times the
# distance of its deciles from the median.
_DECILE_REACH = 5
_ROW_DECILE_REACH = 25  # times the distance between the deciles, which error codes lie beyond
_FARTHEST_TAIL = 1e-9
_ABSENT = 1e-6  # a law counts as absent past this quantile
_STRAY_ROWS = 1e-3  # of the rarer class; a class counts as absent where it has no more rows
_ROOM = 2  # on each side of where the classes meet, in widths of that stretch
_DISCRETE_REACH = 2**12  # from the median, so that 16 bits give each value its own code
_LEAST_RELATIVE_SPAN = 2**-30  # of the readings' size; float64 then still tells 2**22 codes apart


@dataclass(frozen=True)
class Converter:
    """An ideal ADC: `bits` bits from `low` to `high`, which cuts low bits and clips."""

    low: float
    high: float
    bits: int = 32
    described: bool = False  # the scenario gave its bits and its range, so it is the board's own

    @property
    def unit(self) -> float:
        """One node unit, in the sensor's units."""
        return (self.high - self.low) / NODE_UNITS

    def widened(self, times: int) -> "Converter":
        half = (self.high - self.low) / 2 * times
        return Converter(self._middle - half, self._middle + half)

    def value(self, code: ArrayLike) -> Floats:
        """The least reading that has this code."""
        return np.asarray(self._middle + np.asarray(code, float) * self._lsb)

    def position(self, reading: ArrayLike) -> Floats:
        """The code before it is cut and clipped."""
        with np.errstate(over="ignore"):
            return np.asarray((np.asarray(reading, float) - self._middle) / self._lsb)

    def code(self, reading: ArrayLike) -> NDArray[np.int32]:
        code = np.floor(self.position(reading)).clip(-(2**32), 2**32)
        # Division rounds. Comparing with `value` makes the two agree at every boundary.
        code += np.asarray(reading) >= self.value(code + 1)
        code -= np.asarray(reading) < self.value(code)
        return np.asarray(code.clip(-(2**31), 2**31 - 1), np.int32)

    def count(self, reading: ArrayLike) -> NDArray[np.int64]:
        """What the ADC gives: 0 to 2**bits - 1."""
        return (self.code(reading).astype(np.int64) + 2**31) >> (32 - self.bits)

    @property
    def _middle(self) -> float:
        return self.low / 2 + self.high / 2

    @property
    def _lsb(self) -> float:
        return (self.high - self.low) / 2**32


def converter_for(scenario: Scenario, name: str, rows: Part | None) -> Converter:
    """The scenario's converter, or one that covers the laws or the training rows."""
    adc = scenario.nodes[name].adc or Adc()
    bits = adc.bits or 32
    if adc.column_units == "counts" and rows is not None:
        _check_counts(name, rows, bits)
        return Converter(0.0, 2.0**bits, bits, described=True)
    if adc.range is not None:
        return Converter(*adc.range, bits, described=adc.bits is not None)
    return Converter(*covering_range(scenario, name, rows), bits)


def covering_range(scenario: Scenario, name: str, rows: Part | None) -> tuple[float, float]:
    """A range that holds a sensor's readings wherever a threshold could be of use.

    It leaves out wild readings, and the far part of a class where the other class is absent.
    """
    if rows is None:
        classes = [_law_extent(law) for law in laws_of(scenario, name)]
    else:
        classes = [_row_extent(rows, name, label) for label in (0, 1)]
    low, high = min(each.low for each in classes), max(each.high for each in classes)
    # The classes overlap between these two, or else the gap between the classes lies there.
    start, end = sorted([max(each.least for each in classes), min(each.most for each in classes)])
    width = max(end - start, min(each.high - each.low for each in classes))
    if room := _ROOM * (width or abs(classes[1].median - classes[0].median)):
        low, high = max(low, start - room), min(high, end + room)
    if scenario.timeline:
        points = turning_points(scenario.timeline)
        shifts = scenario.course(np.append(points, points + 1)).shifts.get(name, np.zeros(1))
        low, high = low + float(shifts.min()), high + float(shifts.max())
    if not high - low < 1e300:
        raise InputError(f"the readings of {name!r} are too large to scale; give its adc.range")
    return _round_range(float(low), float(high))


def _check_counts(name: str, rows: Part, bits: int) -> None:
    readings = rows.readings[name]
    if np.mean((readings < 0) | (readings >= 2**bits) | (readings % 1 != 0)) > _TAIL:
        raise InputError(
            f"the column of {name!r} in {rows.file} does not hold {bits}-bit counts, 0 to "
            f'{2**bits - 1}; correct adc.bits, or use column_units = "physical"'
        )


class _Extent(NamedTuple):
    """Where one class's readings lie."""

    least: float  # past `least` and `most` it is absent
    low: float  # past `low` and `high` they are wild
    median: float
    high: float
    most: float


@lru_cache(maxsize=4096)
def _law_extent(law: Distribution) -> _Extent:
    spans = np.array([_law_span(part) for weight, part in law.parts if weight > _TAIL / 10])
    least, median = law.quantile(np.array([_ABSENT, 0.5]), -1)
    most = float(law.quantile(np.array(_ABSENT), 1))
    return _Extent(least, spans[:, 0].min(), median, spans[:, 1].max(), most)


def _law_span(law: Distribution) -> tuple[float, float]:
    chances = np.array([_FARTHEST_TAIL, _TAIL, 0.1, 0.5])
    below, above = law.quantile(chances, -1), law.quantile(chances, 1)
    median = below[3]
    if len(law.values):
        reach = max(_DISCRETE_REACH, _DECILE_REACH * (above[2] - below[2]))
        return max(below[0], median - reach), min(above[0], median + reach)
    least = np.fmax(below[0], median + _DECILE_REACH * (below[2] - median))
    most = np.fmin(above[0], median + _DECILE_REACH * (above[2] - median))
    return _span([least, below[1], median, above[1], most])


def _row_extent(rows: Part, name: str, label: int) -> _Extent:
    readings = rows.readings[name][rows.labels == label]
    count, last = len(readings), len(readings) - 1
    stray = int(_STRAY_ROWS * min(count, rows.rows - count))
    inwards = np.minimum([0, stray, math.ceil(_TAIL * count), count // 10, count], last // 2)
    readings.sort()
    least, present_from, low, low_decile, median = readings[inwards].tolist()
    most, present_to, high, high_decile, _ = readings[last - inwards].tolist()
    if reach := _ROW_DECILE_REACH * (high_decile - low_decile):
        least, most = max(least, median - reach), min(most, median + reach)
    low, high = _span([least, low, median, high, most])
    return _Extent(present_from, low, median, high, present_to)


def _span(quantiles: Sequence[float]) -> tuple[float, float]:
    least, low, median, high, most = quantiles
    return (
        float(np.fmax(least, median + _REACH * (low - median))),
        float(np.fmin(most, median + _REACH * (high - median))),
    )


def _round_range(low: float, high: float) -> tuple[float, float]:
    """A range whose unit is a power of two, so that a format's LSB is one in sensor units too."""
    span = max(high - low, _LEAST_RELATIVE_SPAN * abs(high)) or 1.0
    # Moving the middle to a whole unit takes up to one of them, and a threshold needs room outside.
    unit = 2.0 ** math.ceil(math.log2(span / (NODE_UNITS - 2)))
    middle = round((low / 2 + high / 2) / unit) * unit
    return middle - unit * NODE_UNITS / 2, middle + unit * NODE_UNITS / 2
