"""`run` and `solve`."""

from collections.abc import Mapping
from pathlib import Path

from node_sim import theory
from node_sim.errors import InputError
from node_sim.limits import MAX_SEED, MAX_SEEDS
from node_sim.nodes.engines import AnyEngine, scenario_for
from node_sim.nodes.update_rule import UpdateRule
from node_sim.result import Result
from node_sim.results.collect import TrainedSeeds, collect
from node_sim.results.solving import SearchedSolution, search
from node_sim.scenario import ScenarioLike, load
from node_sim.training.job import Lines, steps_of
from node_sim.training.plan import plan_training
from node_sim.training.train import Progress, open_backend, share_counter, train


def run(
    scenario: ScenarioLike,
    settings: Mapping[str, object] | None = None,
    *,
    seed: int = 0,
    seeds: int = 1,
    engine: AnyEngine = "core",
    lines: Lines | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    history: bool = False,
    progress: Progress | None = None,
    resume: str | Path | None = None,
    save_in: str | Path | None = None,
) -> Result:
    """Train a scenario on seeds `seed` to `seed + seeds - 1`, and score each run.

    `scenario` is a Scenario, a dict of its tables, a TOML file or a built-in name, and `settings`
    overrides its dotted keys. `engine` is the C core, its fxpmath mirror, the mirror's code in
    floating point, or an `UpdateRule` of your own. Work goes to `jobs` threads, by default one for
    each processor, or to the Dask `scheduler`. With `history`, the result also holds the rules
    along the way. `node_host.run` explains `lines`, `resume` and `save_in`.

    >>> result = run("tandem", {"arithmetic.word_bits": 8}, seeds=100)
    """
    chosen = seed_range(seed, seeds)
    plan = plan_training(scenario_for(engine, load(scenario, settings)))
    history = history or isinstance(engine, UpdateRule)  # its plots cannot train it again
    advance = share_counter(progress, steps_of(plan) * seeds)
    with open_backend(engine, lines, jobs, scheduler, resume=resume, save_in=save_in) as backend:
        done = train([plan], chosen, backend, TrainedSeeds, history=history, advance=advance)
        return Result.of(collect(plan, chosen, engine, (part for _, (part,) in done)))


def solve(
    scenario: ScenarioLike, settings: Mapping[str, object] | None = None
) -> theory.Solution | SearchedSolution:
    """The best rule, with no training: from laws with its bounds, or by a search on a recording."""
    scenario = load(scenario, settings)
    if scenario.is_recording:
        return search(plan_training(scenario))
    if scenario.timeline:
        scenario = scenario.at(plan_training(scenario).trials)
    return theory.solve(scenario)


def seed_range(seed: int, seeds: int) -> range:
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"the number of seeds should be 1 to {MAX_SEEDS:,}, not {seeds:,}")
    if not 0 <= seed <= MAX_SEED:
        raise InputError(f"the seed should be 0 to {MAX_SEED:,}, not {seed:,}")
    return range(seed, seed + seeds)
