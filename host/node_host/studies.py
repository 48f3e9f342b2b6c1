"""Lets a sweep train its cells over simulated lines."""

from typing import Any

from node_host.harness import connect
from node_host.wiring import Wiring
from node_sim.result.runs import concatenate
from node_sim.running import Progress, trial_counter
from node_sim.training.executor import execute
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome


def over_simulated_lines(
    plan: Plan, seeds: range, history: bool, progress: Progress
) -> tuple[Outcome, list[dict[str, Any]]]:
    """Give this to `node_sim.sweep` as `lines`, and each cell gets its traffic and wire time."""
    outcomes, links, advance = [], [], trial_counter(plan, seeds, progress)
    with connect(plan.scenario, Wiring(link="sim")) as harness:
        for seed in seeds:
            one, nodes = range(seed, seed + 1), harness.nodes(plan.scenario, seed)
            outcomes.append(execute(plan, nodes, one, history=history, advance=advance(one)))
            links.append(harness.traffic())
    return concatenate(outcomes), links
