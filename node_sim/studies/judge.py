"""Measures points' losses, on only as many seeds as it takes to tell them from the tolerance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from node_sim.errors import InputError
from node_sim.results.loss import judged_scores, limits_of, losses_of
from node_sim.results.runs import take
from node_sim.rule import Floats
from node_sim.scenario import Scenario
from node_sim.studies.conditions import Condition
from node_sim.studies.cost import search_cost
from node_sim.studies.measure import measure
from node_sim.studies.reference import Reference
from node_sim.studies.space import Point, Space
from node_sim.training.plan import Plan
from node_sim.training.train import Backend

# A 99% bound on the mean that as many other seeds would give. A search favours lucky points.
_CONFIDENCE = 2.33 * math.sqrt(2)
_CLEARLY = 3.0  # standard errors
_FIRST_SEEDS = 32
_GROWTH = 4
_KEPT_NODES = 4096  # in plans, since a point is costed and then measured several times
_LEAST_LIMIT = 1e-15  # to divide by


@dataclass
class Tally:
    """One point's losses under one condition."""

    all_seeds: int
    seeds: int = 0
    sums: Floats = field(default_factory=lambda: np.zeros((2, 1)))  # [power - 1][score]

    def add(self, losses: Floats) -> None:
        """[score][seed]"""
        self.seeds += losses.shape[1]
        self.sums = self.sums + np.array([losses.sum(1), (losses**2).sum(1)])

    def bound(self, errors: float = 0) -> float:
        """The confidence bound that all the seeds would give, moved by some standard errors."""
        if not self.seeds:
            return -math.inf
        mean, square = self.sums / self.seeds
        variance = np.maximum(square - mean**2, 0) * self.seeds / max(self.seeds - 1, 1)
        reach = _CONFIDENCE / math.sqrt(self.all_seeds) + errors / math.sqrt(self.seeds)
        return float(np.max(mean + reach * np.sqrt(variance)))


@dataclass
class Estimate:
    cost: float
    tallies: list[Tally]  # for each condition

    @property
    def state_bits(self) -> int:
        return math.floor(self.cost)

    @property
    def seeds(self) -> int:
        return self.tallies[0].seeds

    @property
    def loss(self) -> float:
        """The mean, under the condition in which it is worst."""
        return max(float(each.sums[0].max() / each.seeds) for each in self.tallies if each.seeds)

    def bound(self, errors: float = 0) -> float:
        return max(each.bound(errors) for each in self.tallies)


class Judge:
    """Losses in other scores and conditions are scaled, so that `tolerance` is their limit too."""

    def __init__(
        self,
        backend: Backend,
        space: Space,
        conditions: list[Condition],
        seeds: range,
        against: Reference,
        tolerance: float | None,
    ) -> None:
        self.backend, self.space, self.seeds = backend, space, seeds
        self.estimates: dict[Point, Estimate] = {}
        self.refusals: dict[Point, str] = {}  # impossible beside a fixed key
        self._conditions, self._against = conditions, against
        self._references, self._scales = [], []
        self._first_plans: dict[Condition, Plan] = {}
        self.plan = lru_cache(_KEPT_NODES // len(space.scenario.nodes))(self._plan)
        for condition in conditions:
            plan, direct = self.reference_plan(condition), backend.direct(against.engine)
            scores = next(measure([plan], condition.seeds(seeds), direct)).scores
            limits = list(limits_of(space.scenario, scores, tolerance).values())
            self.tolerance = tolerance = limits[0]
            self._references.append(scores)
            self._scales.append(max(tolerance, _LEAST_LIMIT) / np.maximum(limits, _LEAST_LIMIT))

    def _plan(self, point: Point, condition: Condition) -> Plan:
        scenario = self._scenario(condition.settings | self.space.settings(point))
        if first := self._first_plans.get(condition):
            return first.in_formats_of(scenario)
        return self._first_plans.setdefault(condition, condition.plan(scenario))

    def reference_plan(self, condition: Condition) -> Plan:
        return condition.plan(self._against.scenario_for(self._scenario(condition.settings)))

    def _scenario(self, settings: dict[str, object]) -> Scenario:
        return self.space.scenario.with_settings(settings)

    def cost(self, point: Point) -> float:
        """Infinite for a point that is impossible."""
        if known := self.estimates.get(point):
            return known.cost
        try:
            return search_cost(self.plan(point, self._conditions[0]))
        except InputError as error:
            self.refusals[point] = str(error)
            return math.inf

    def measure(self, points: Iterable[Point], *, fully: bool = False) -> None:
        """Stop at a clear failure. Unless `fully`, also at a clear pass or short of all seeds."""
        waiting = []
        for point in dict.fromkeys(points):
            if (cost := self.cost(point)) < math.inf:
                tallies = [Tally(len(each.seeds(self.seeds))) for each in self._conditions]
                self.estimates.setdefault(point, Estimate(cost, tallies))
                waiting.append(point)
        start, stop = 0, _FIRST_SEEDS
        while start < len(self.seeds):
            for index in range(len(self._conditions)):
                due = [point for point in waiting if self._is_due(point, index, start, fully)]
                self._train(due, index, slice(start, stop))
            start, stop = stop, _GROWTH * stop

    def bound(self, point: Point) -> float:
        known = self.estimates.get(point)
        return known.bound() if known else math.inf

    def passes(self, point: Point) -> bool:
        return self.bound(point) <= self.tolerance

    def price(self, point: Point) -> tuple[float, float]:
        return self.estimates[point].cost, self.bound(point)

    def cheapest(self, points: Iterable[Point], limit: float) -> Point | None:
        """Of measured points, the cheapest whose bound on all the seeds is within the limit."""
        hopeful = (point for point in points if self.bound(point) <= limit)
        for point in sorted(hopeful, key=self.price):
            self.measure([point], fully=True)
            if self.bound(point) <= limit:
                return point
        return None

    def _is_due(self, point: Point, index: int, start: int, fully: bool) -> bool:
        known = self.estimates[point]
        tally = known.tallies[index]
        if not tally.seeds == start < tally.all_seeds or known.bound(-_CLEARLY) > self.tolerance:
            return False
        is_unclear = tally.bound(_CLEARLY) > self.tolerance
        return fully or not start or (is_unclear and _GROWTH * start < tally.all_seeds)

    def _train(self, points: list[Point], index: int, part: slice) -> None:
        condition, reference = self._conditions[index], take(self._references[index], part)
        plans = (self.plan(point, condition) for point in points)
        runs = measure(plans, condition.seeds(self.seeds)[part], self.backend) if points else ()
        for point, measured in zip(points, runs, strict=True):
            losses = losses_of(judged_scores(self.space.scenario), measured.scores, reference)
            scaled = np.array([*losses.values()]) * self._scales[index][:, None]
            self.estimates[point].tallies[index].add(scaled)
