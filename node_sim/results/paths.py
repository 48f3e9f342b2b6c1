"""Trains again for what only the plots show, so that a report has nothing to do but draw."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np

from node_sim.errors import InputError
from node_sim.nodes.engines import Engine
from node_sim.nodes.terms import Operation, Task
from node_sim.nodes.update_rule import names_a_rule
from node_sim.recording import Recording
from node_sim.recording.parts import sampled
from node_sim.results import solved
from node_sim.results.collect import TrainedSeeds, history_of
from node_sim.results.result import History, ResultData
from node_sim.results.runs import concatenate, take
from node_sim.rule import Floats, Rule
from node_sim.training.job import HISTORY_SEEDS
from node_sim.training.methods.method import growing
from node_sim.training.plan import Plan, plan_training
from node_sim.training.readout import rule_of
from node_sim.training.schedule import CHECKPOINT, Run, Stage, checkpoint_trials, operate_at, run_at
from node_sim.training.train import open_backend, train

_MOST_ROWS = 50_000  # of a recording, for the curves
_MOST_THRESHOLDS, _MOST_PASSES = 6, 15

_RIVALS = {
    "Learned": {"training.allocation": "learned"},
    "The paper's": {"training.allocation": "paper"},
    "Layer-by-layer": {"training.allocation": "layer-by-layer"},
    "Bayes rule": {"training.algorithm": "athans", "training.schedule": "concurrent"},
}
# These keys mean something else under each allocation, so the rivals keep their defaults.
_OWN_KEYS = ("step", "window", "local_gain", "fusion_gain")
_LENGTHS, RIVAL_SEEDS = 7, 32
_MOST_STEPS = 2**19  # nodes times trials


class RulePath(NamedTuple):
    trials: list[int]
    rule: Rule  # [seed or pass][trial]


@dataclass(frozen=True)
class Paths:
    """A loaded result's recording may be gone, or have changed. Then they are all empty."""

    history: History | None = None
    sensors: RulePath | None = None
    passes: dict[tuple[str, int], RulePath] = field(default_factory=dict)  # by node and pattern
    allocations: dict[str, Floats] = field(default_factory=dict)
    rows: Recording | None = None


def paths_of(result: ResultData) -> Paths:
    if result.engine == solved.ENGINE:
        return Paths()
    if names_a_rule(result.engine):
        kept = result.history
        return Paths(kept, RulePath(kept.trials, kept.rule)) if kept else Paths()
    try:
        plan = plan_training(result.scenario)
    except InputError:
        return Paths()
    seeds, history = result.seeds[:HISTORY_SEEDS], result.history
    engine = cast(Engine, "core" if result.engine == "mirror" else result.engine)
    if history is None:
        again = _train(plan, seeds, engine, history=True)
        if not np.array_equal(again.runs.digests, result.runs.digests[:HISTORY_SEEDS]):
            return Paths()
        history = history_of(plan, again.outcome.history or {})
    rows = plan.recording and sampled(plan.recording, _MOST_ROWS)
    return Paths(
        history,
        _sensor_path(plan, seeds, engine) or RulePath(history.trials, history.rule),
        _pass_paths(plan, seeds[:1], engine),
        _compare_allocations(plan, seeds.start, rows),
        rows,
    )


def threshold_path(plan: Plan, seeds: range) -> RulePath:
    """The sensors' rules along the way."""
    return _sensor_path(plan, seeds, "core") or _watch(plan, list(plan.schedule), seeds, "core")


def _train(plan: Plan, seeds: range, engine: Engine, *, history: bool = False) -> TrainedSeeds:
    with open_backend(engine) as backend:
        done = train([plan], seeds, backend, TrainedSeeds, history=history)
        return concatenate([part for _, (part,) in done])


def _watch(plan: Plan, schedule: list[Stage], seeds: range, engine: Engine) -> RulePath:
    watched = plan.changed(schedule=tuple(schedule))
    words = _train(watched, seeds, engine, history=True).outcome.history or {}
    return RulePath(checkpoint_trials(watched.schedule), rule_of(plan.scenario, plan.setups, words))


def _in_pieces(stage: Stage, first: int, *then: Stage) -> Iterator[Stage]:
    for length in growing(0, stage.trials, 0.25, first):
        yield from (stage._replace(trials=length), *then, CHECKPOINT)


def _sensor_path(plan: Plan, seeds: range, engine: Engine) -> RulePath | None:
    """Under a published allocation, the sensors settle before a history begins."""
    if not plan.scenario.training.has_published_allocation:
        return None
    sensors = plan.tree.sensors
    settle = Stage(operate_at(sensors, Operation.SETTLE))
    for place, stage in enumerate(plan.schedule):
        if stage.instructions == run_at(sensors, Task.LEARN):
            schedule = [*plan.schedule[:place], *_in_pieces(stage, 16, settle)]
            return _watch(plan, schedule, seeds, engine)
    return None


def _pass_paths(plan: Plan, seed: range, engine: Engine) -> dict[tuple[str, int], RulePath]:
    """Under the paper's schedule, each threshold's way through the passes of its first turn."""
    scenario, training = plan.scenario, plan.scenario.training
    if not training.has_paper_schedule:
        return {}
    turns = [(n, p) for n in scenario.sensors for p in range(2 ** len(scenario.nodes[n].inputs))]
    turns, shown = turns[:_MOST_THRESHOLDS], min(training.passes, _MOST_PASSES)
    learning = {(Run(node, Task.LEARN),) for node in plan.tree.sensors}
    schedule: list[Stage] = []
    passes = 0
    for stage in plan.schedule:
        is_pass = stage.instructions in learning
        is_shown = is_pass and passes % training.passes < shown
        schedule += [CHECKPOINT, *_in_pieces(stage, 1)] if is_shown else [stage]
        passes += is_pass
        if passes == len(turns) * training.passes:
            break
    trials, rule = _watch(plan, schedule, seed, engine)
    marks = np.arange(len(trials)).reshape(len(turns), shown, -1)
    within = [trials[mark] - trials[0] for mark in marks[0, 0]]
    return {
        turn: RulePath(within, take(rule, (0, own))) for turn, own in zip(turns, marks, strict=True)
    }


def _compare_allocations(plan: Plan, seed: int, rows: Recording | None) -> dict[str, Floats]:
    """For each rival, [trials, P_D or P_F][length][seed] from trainings of several lengths."""
    scenario = plan.scenario
    if scenario.training.algorithm != "np":
        return {}
    longest = min(plan.trials, _MOST_STEPS // len(scenario.nodes))
    lengths = np.unique(np.geomspace(min(100, longest), longest, _LENGTHS).round().astype(int))
    curves = {}
    for name, rival in _RIVALS.items():
        settings: dict[str, object] = {"link": None, **rival}
        if rival.get("training.allocation") != scenario.training.allocation:
            settings |= {f"training.{key}": None for key in _OWN_KEYS}
        points = []
        for trials in lengths:
            try:
                own = plan_training(
                    scenario.with_settings(settings | {"training.trials": trials}), rows
                )
            except InputError:
                continue  # the paper's allocation needs more trials than sensors
            scores = _train(own, range(seed, seed + RIVAL_SEEDS), "core").runs.scores
            points.append(np.broadcast_arrays(trials, scores.pd, scores.pf))
        if points:
            curves[name] = np.stack(points, 1)
    return curves
