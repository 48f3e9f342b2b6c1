"""Measures what a run's arithmetic costs, by training the same seeds in wide words."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from node_sim.diagnosis import Finding, Loss
from node_sim.diagnosis.findings import WIDE_WORDS
from node_sim.diagnosis.loss import loss_sentence
from node_sim.limits import MAX_SEED
from node_sim.nodes.engines import AnyEngine
from node_sim.results.loss import compare, in_wide_words
from node_sim.results.optimum import optimum_of
from node_sim.results.result import ResultData
from node_sim.results.runs import Runs, concatenate, map_arrays, take
from node_sim.scenario import Arithmetic
from node_sim.scenario.grid import option_words
from node_sim.theory import Scores
from node_sim.training.job import Job, steps_of
from node_sim.training.plan import Plan

# One seed says little, so a short training is measured on the seeds that follow it too.
_AMPLE_SEEDS, _MOST_SEEDS = 32, 128
_SHORT_STEPS = 2**20  # nodes times trials


def with_measured_loss(plan: Plan, result: ResultData, engine: AnyEngine) -> ResultData:
    """The result, with its losses in its diagnosis, and an alarm if they are harmful."""
    if engine == "float":
        return replace(result, diagnosis=replace(result.diagnosis, losses=[]))
    for losses, reference in _measurements(plan, result, engine):  # noqa: B007
        if all(loss.holds for loss in losses):
            break
    findings = result.diagnosis.findings
    if any(loss.is_harmful for loss in losses):
        scenario, usual = plan.scenario, Arithmetic()
        is_usual = all(scenario.arithmetic_of(name) == usual for name in scenario.nodes)
        cure = scenario.word_settings(32 if is_usual else usual.word_bits)
        alarm = Finding(
            "loss",
            True,
            [],  # the loss is the whole network's
            1.0,
            loss_sentence(losses, reference),
            f"Find formats that hold with `optimize`, or {shlex.join(option_words('--set', cure))}",
            # An alarm that names the mechanism has a cheaper cure.
            {} if result.diagnosis.settings else cure,
        )
        alarms = result.diagnosis.alarms
        findings = [*alarms, alarm, *findings[len(alarms) :]]
    diagnosis = replace(result.diagnosis, findings=findings, losses=losses, reference=reference)
    return replace(result, diagnosis=diagnosis)


def _measurements(
    plan: Plan, result: ResultData, engine: AnyEngine
) -> Iterator[tuple[list[Loss], str]]:
    """Losses and their reference, at an ever greater price."""
    seeds, scores = result.seeds, result.runs.scores
    scenario, is_short = plan.scenario, steps_of(plan) <= _SHORT_STEPS
    if not is_short and not plan.recording:  # wide words cannot do better than the optimum
        best = Scores(*(np.array([getattr(optimum_of(result.world), n)]) for n in vars(scores)))
        yield compare(scenario, scores, best), "the optimum"
    if len(seeds) < _AMPLE_SEEDS and is_short:
        seeds = range(seeds.start, max(min(seeds.start + _AMPLE_SEEDS, MAX_SEED), seeds.stop))
        scores = _scores(plan, seeds, engine)
    wide = plan.in_formats_of(in_wide_words(scenario))
    reference = _scores(wide, seeds[:_AMPLE_SEEDS], engine)
    more = seeds[_AMPLE_SEEDS:_MOST_SEEDS]
    # The first seeds may miss a rare failure, which would show in the mean of all.
    usual = map_arrays(lambda values: values.mean(keepdims=True), reference)
    if not more or all(loss.mean <= loss.limit for loss in compare(scenario, scores, usual)):
        yield compare(scenario, take(scores, slice(_AMPLE_SEEDS)), reference), WIDE_WORDS
    if more:
        reference = concatenate([reference, _scores(wide, more, engine)])
        yield compare(scenario, take(scores, slice(_MOST_SEEDS)), reference), WIDE_WORDS


def _scores(plan: Plan, seeds: range, engine: AnyEngine) -> Scores:
    quickest: AnyEngine = "core" if engine == "mirror" else engine
    (outcome,) = Job([plan], seeds, seeds, False, quickest, None).outcomes()
    return Runs.of(plan, outcome).scores
