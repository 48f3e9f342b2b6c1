"""Gathers the outcomes of training, some seeds at a time, into a result."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from node_sim.diagnosis import Diagnosis, diagnose, observe_signals
from node_sim.nodes.engines import AnyEngine
from node_sim.nodes.state import Words
from node_sim.nodes.update_rule import name_of
from node_sim.radio import radio_notes
from node_sim.recording import Recording, losses
from node_sim.results.failures import failures_of
from node_sim.results.optimum import optimum_of
from node_sim.results.result import History, ResultData
from node_sim.results.runs import Runs, concatenate, score_history, take
from node_sim.results.solving import confidence, search
from node_sim.results.wide import with_measured_loss
from node_sim.scenario.idle import idle_key_notes
from node_sim.theory.moments import optimum_over_time
from node_sim.training.batch import Batch
from node_sim.training.job import Job
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome, rule_of
from node_sim.training.schedule import checkpoint_trials

_MOST_KEPT_SEEDS = 1024
_MOST_KEPT_WORDS = 2**21


@dataclass(frozen=True)
class TrainedSeeds:
    outcome: Outcome
    runs: Runs
    traffic: dict[str, Any] | None  # over lines, where a job is one seed

    @classmethod
    def of(cls, job: Job) -> list["TrainedSeeds"]:
        pairs = zip(job.plans, job.outcomes(), strict=True)
        return [cls(outcome, Runs.of(plan, outcome), job.traffic) for plan, outcome in pairs]


def collect(
    plan: Plan, seeds: range, engine: AnyEngine, parts: Iterable[TrainedSeeds]
) -> ResultData:
    """`parts` cover the seeds in order. Only the first seeds' states are kept."""
    words = sum(len(setup.start) for setup in plan.setups.values())
    kept = seeds[: max(min(_MOST_KEPT_SEEDS, _MOST_KEPT_WORDS // words), 1)]
    runs, states, histories, links, done = [], [], [], [], 0
    for part in parts:
        outcome = part.outcome
        if done < len(kept):
            states.append(take(outcome.states, slice(len(kept) - done)))
        if outcome.history:
            histories.append(outcome.history)
        if part.traffic:
            links.append(part.traffic)
        runs.append(part.runs)
        done += len(part.runs.digests)
    result = ResultData(
        plan.scenario,
        name_of(engine),
        seeds,
        plan.trials,
        plan.setups,
        concatenate(runs),
        concatenate(states),
        list(kept),
        notes=idle_key_notes(plan.scenario, plan.trials) + radio_notes(plan.scenario),
        links=links or None,
    )
    if histories:
        result = replace(result, history=history_of(plan, concatenate(histories)))
    is_the_cores = engine in ("core", "mirror")
    if is_the_cores:
        signals = observe_signals(plan, seeds.start, result.states)
        result = replace(result, diagnosis=Diagnosis(diagnose(plan, result.states), signals))
    if is_the_cores and (median := result.median_seed) not in kept:
        (again,) = Batch([plan]).run(range(median, median + 1))
        result = replace(result, states=concatenate([result.states, again.states]))
        result.kept.append(median)
    result = with_measured_loss(plan, result, engine)
    result = replace(result, failures=failures_of(plan, result.median_seed, result.rule_of()))
    if plan.recording:
        return _beside_search(result, plan, plan.recording)
    return replace(result, optimum=optimum_of(result.world).to_dict())


def history_of(plan: Plan, words: dict[str, Words]) -> History:
    trials = checkpoint_trials(plan.schedule)
    rule = rule_of(plan.scenario, plan.setups, words)
    changes = plan.scenario.timeline and not plan.recording
    optimum = optimum_over_time(plan.scenario, np.maximum(trials, 1).tolist()) if changes else None
    return History(trials, rule, score_history(plan, rule, trials), optimum)


def _beside_search(result: ResultData, plan: Plan, recording: Recording) -> ResultData:
    solution = search(plan)
    rows = solution.recording | {"confidence": confidence(plan, recording, result.rule_of())}
    parts = zip(solution.recording["baselines"], recording.tests, result.runs.tests, strict=True)
    notes = [note for each in parts for note in losses(result.scenario, *each)]
    return replace(
        result, optimum=solution.optimum_dict(), recording=rows, notes=result.notes + notes
    )
