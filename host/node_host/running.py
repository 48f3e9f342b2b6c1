"""Training a scenario over lines."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import node_sim.running as local
from node_host.harness import Harness, connect
from node_host.wiring import Wiring
from node_sim.errors import InputError
from node_sim.result import Result, Runs, collect
from node_sim.running import HISTORY_SEEDS, Engine, Progress, ScenarioLike
from node_sim.training.executor import execute
from node_sim.training.plan import Plan, plan_training
from node_sim.training.readout import Outcome


def run(
    scenario: ScenarioLike,
    settings: Mapping[str, object] | None = None,
    *,
    wiring: Wiring | None = None,
    seed: int = 0,
    seeds: int = 1,
    engine: Engine = "core",
    jobs: int | None = None,
    history: bool = False,
    progress: Progress | None = None,
) -> Result:
    """`node_sim.run`, with the nodes wherever `wiring` puts them. Seeds run one after another.

    >>> run("tandem", wiring=Wiring(link="sim")).links[0]["retransmissions"]
    0
    """
    if not wiring:
        return local.run(
            scenario,
            settings,
            seed=seed,
            seeds=seeds,
            engine=engine,
            jobs=jobs,
            history=history,
            progress=progress,
        )
    if engine != "core":
        raise InputError(f"a node on a line runs the C core, so leave out --engine {engine}")
    chosen = local.seed_range(seed, seeds)
    plan = plan_training(local.as_scenario(scenario, settings))
    with connect(plan.scenario, wiring) as harness:
        return train(harness, plan, chosen, history=history, progress=progress)


def train(
    harness: Harness,
    plan: Plan,
    seeds: range,
    *,
    history: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Train one plan on a harness that is already connected."""
    links: list[dict[str, Any]] = []
    done = 0

    def advance(trials: int) -> None:
        nonlocal done
        done += trials
        if progress:
            progress(done / (plan.trials * len(seeds)))

    def each_seed() -> Iterator[tuple[Outcome, Runs]]:
        for seed in seeds:
            nodes = harness.nodes(plan.scenario, seed)
            keep = history and seed < seeds.start + HISTORY_SEEDS
            outcome = execute(plan, nodes, range(seed, seed + 1), history=keep, advance=advance)
            links.append(harness.traffic())
            yield outcome, Runs.of(plan, outcome)

    return replace(collect(plan, seeds, "core", each_seed()), links=links)
