"""Each seed's rule, digest and scores, as arrays whose first axis is the seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, is_dataclass, replace
from operator import attrgetter, itemgetter
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from node_sim.nodes.state import digests_of
from node_sim.radio import Radio
from node_sim.recording import Confusion, Part, score_part
from node_sim.rule import Rule
from node_sim.scenario import Scenario
from node_sim.theory import Scores, score
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome, final_rule

T = TypeVar("T")


@dataclass(frozen=True)
class Runs:
    rule: Rule
    digests: NDArray[np.uint8]  # [seed][byte]
    scores: Scores  # exact for laws; for a recording, over all its test rows
    tests: list[Confusion]  # for each test part of a recording

    @classmethod
    def of(cls, plan: Plan, outcome: Outcome) -> "Runs":
        rule = final_rule(plan.scenario, plan.setups, outcome.states)
        return cls(rule, digests_of(list(outcome.states.values())), *score_rule(plan, rule))


def score_rule(plan: Plan, rule: Rule, trial: int | None = None) -> tuple[Scores, list[Confusion]]:
    """The scores of rules with any leading axes, and for a recording the counts behind them.

    They are for the world as it is on one trial: by default the last.
    """
    scenario, trial = plan.scenario, trial or plan.trials
    if plan.recording is None:
        return score(scenario.at(trial), rule), []
    radio, parts = Radio.when_deployed(scenario), plan.recording.tests
    tests = [score_part(scenario, rule, part_at(scenario, part, trial), radio) for part in parts]
    total = map_arrays(lambda *counts: sum(counts), *tests)
    costs = plan.scenario.training.costs
    rows = total.tp + total.fp + total.tn + total.fn
    cost = (costs.false_alarm * total.fp + costs.miss * total.fn) / rows
    return Scores(total.pe, total.pf, total.pd, cost), tests


def score_history(plan: Plan, rule: Rule, trials: Sequence[int]) -> Scores:
    """The scores of rules [seed][checkpoint], each for the world of its own checkpoint."""
    if not plan.scenario.timeline:
        return score_rule(plan, rule)[0]
    scores = [
        score_rule(plan, take(rule, (slice(None), index)), max(trial, 1))[0]
        for index, trial in enumerate(trials)
    ]
    return map_arrays(lambda *arrays: np.stack(arrays, 1), *scores)


def part_at(scenario: Scenario, part: Part, trial: int) -> Part:
    """Recorded rows as the sensors would read them on one trial of the timeline."""
    course = scenario.course(trial)
    changed = {
        name: np.where(
            np.isnan(course.stuck[name]), part.readings[name] + shift, course.stuck[name]
        )
        for name, shift in course.shifts.items()
    }
    return replace(part, readings=part.readings | changed) if changed else part


def map_arrays(function: Callable[..., Any], *values: T) -> T:
    """Apply a function to the matching arrays inside dataclasses, dicts and lists."""
    first: Any = values[0]

    def member(get: Callable[[Any], Any]) -> Any:
        return map_arrays(function, *map(get, values))

    mapped: Any
    if isinstance(first, dict):
        mapped = {key: member(itemgetter(key)) for key in first}
    elif isinstance(first, list):
        mapped = [member(itemgetter(index)) for index in range(len(first))]
    elif is_dataclass(first) and not isinstance(first, type):
        members = {field.name: member(attrgetter(field.name)) for field in fields(first)}
        mapped = replace(first, **members)
    else:
        mapped = None if first is None else function(*values)
    return cast(T, mapped)


def take(value: T, index: Any) -> T:
    """Index the first axis of every array inside a value."""
    return map_arrays(lambda array: array[index], value)


def concatenate(values: Sequence[T]) -> T:
    return map_arrays(lambda *arrays: np.concatenate(arrays), *values)
