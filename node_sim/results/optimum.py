"""The optimum of a scenario with laws, found once for all that differ only in their training."""

from functools import lru_cache
from typing import Any

from node_sim.rule import Rule
from node_sim.scenario import Scenario
from node_sim.theory import ScoredRule, solve
from node_sim.theory.allocation import allocated_rule

_PROBLEM: dict[str, Any] = {
    "data": True,
    "nodes": {"__all__": {"inputs", "h0", "h1", "polarity", "sides", "link"}},
    "training": {"algorithm", "costs", "false_alarm"},
    "link": {"drop_rate", "flip_rate", "radio"},
}


def optimum_of(world: Scenario) -> ScoredRule:
    """`world` has no timeline."""
    return _solved(world.model_dump_json(include=_PROBLEM, exclude_unset=True))


@lru_cache(maxsize=256)
def _solved(problem: str) -> ScoredRule:
    return solve(Scenario.model_validate_json(problem)).optimum


def aim_of(world: Scenario) -> tuple[str, Rule]:
    """The rule that training seeks, and its name. A published allocation has an end of its own."""
    allocation = world.training.allocation
    if world.training.has_published_allocation:
        return f'where the "{allocation}" allocation would end', allocated_rule(world, allocation)
    return "the optimum", optimum_of(world).rule
