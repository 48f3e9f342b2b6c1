"""The few things that theory asks of a law. Normal laws avoid the slow import of scipy.stats."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from node_sim.errors import InputError
from node_sim.rule import Floats
from node_sim.scenario import Law, Scenario


class Distribution(Protocol):
    def beyond(self, threshold: Floats, side: ArrayLike) -> Floats:
        """The chance of a reading above the threshold (side 1), or below it (side -1)."""

    def quantile(self, chance: Floats, side: int) -> Floats:
        """The inverse of `beyond`."""

    def logpdf(self, reading: Floats) -> Floats: ...

    def __hash__(self) -> int: ...


@dataclass(frozen=True)
class _Normal:
    loc: float
    scale: float

    def beyond(self, threshold: Floats, side: ArrayLike) -> Floats:
        return np.asarray(ndtr((self.loc - threshold) / self.scale * np.asarray(side)))

    def quantile(self, chance: Floats, side: int) -> Floats:
        return np.asarray(self.loc - side * self.scale * ndtri(chance))

    def logpdf(self, reading: Floats) -> Floats:
        z = (reading - self.loc) / self.scale
        return np.asarray(-0.5 * z * z - np.log(self.scale * np.sqrt(2 * np.pi)))


@dataclass(frozen=True)
class _SciPy:
    law: Any

    def beyond(self, threshold: Floats, side: ArrayLike) -> Floats:
        threshold, above = np.broadcast_arrays(threshold, np.asarray(side) > 0)
        chance = np.empty(threshold.shape)
        for tail, chosen in ((self.law.sf, above), (self.law.cdf, ~above)):
            if chosen.any():
                chance[chosen] = _quietly(tail, threshold[chosen])
        if (lost := np.isnan(chance) & ~np.isnan(threshold)).any():
            # Some laws overflow to NaN far out, where the chance is 0 or 1.
            chance[lost] = (threshold[lost] < self.law.median()) == above[lost]
        return chance.clip(0, 1)

    def quantile(self, chance: Floats, side: int) -> Floats:
        from scipy.stats import rv_continuous

        if type(self.law.dist)._ppf is rv_continuous._ppf:
            return _quietly(partial(self._search, side=side), chance)
        return _quietly(self.law.isf if side > 0 else self.law.ppf, chance)

    def _search(self, chance: Floats, side: int) -> Floats:
        """All quantiles at once. Without a formula, SciPy would search for each one in turn."""
        from scipy.optimize.elementwise import find_root

        ladder = self._ladder[::-side]
        reached = np.maximum.accumulate(self.beyond(ladder, side))
        rung = np.searchsorted(reached, chance).clip(1, len(ladder) - 1)
        ends = np.sort([ladder[rung - 1], ladder[rung]], axis=0)
        found = find_root(
            lambda reading, wanted: self.beyond(reading, side) - wanted,
            tuple(ends),
            args=(chance,),
            tolerances={"xrtol": 1e-13},
        )
        reading = np.where(np.isnan(found.x), ladder[rung - 1], found.x)
        return np.asarray(np.where(chance > 0, reading, self.law.support()[side > 0]))

    @cached_property
    def _ladder(self) -> Floats:
        """Readings ever farther from the median, until the chance beyond them no longer falls."""
        low, median, high = self.law.ppf([0.25, 0.5, 0.75])
        steps = (high - low) * 2.0 ** np.arange(-2, 100)
        rungs = [[median]]
        for side in (-1, 1):
            readings = (median + side * steps).clip(*self.law.support())
            chances, count = [0.5], 0
            while count < len(readings) and chances[-1] > 0:
                chances.append(float(self.beyond(readings[count], side)))
                if chances[-1] > chances[-2]:
                    break
                count += 1
            rungs.append(readings[:count].tolist())
        return np.unique(np.concatenate(rungs))

    def logpdf(self, reading: Floats) -> Floats:
        return _quietly(self.law.logpdf, reading)


def _quietly(function: Callable[[Floats], Floats], values: Floats) -> Floats:
    """Many laws warn of overflow far out in a tail, where they still return the right limit."""
    with warnings.catch_warnings(action="ignore"):
        return np.asarray(function(values))


@lru_cache(maxsize=4096)
def distribution(law: Law) -> Distribution:
    return _Normal(law.loc, law.scale) if law.dist == "norm" else _SciPy(law.frozen())


def laws_of(scenario: Scenario, name: str) -> tuple[Distribution, Distribution]:
    node = scenario.nodes[name]
    if node.h0 is None or node.h1 is None:
        raise InputError(
            f"{scenario.name} is a recording, and exact results need the laws h0 and h1; "
            "use `node-sim run` to score it on held-out rows"
        )
    return distribution(node.h0), distribution(node.h1)
