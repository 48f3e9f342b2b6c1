"""Trains and scores a stream of cells, in bounded memory."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from node_sim.diagnosis import Finding, Loss, diagnose
from node_sim.results.cell import BAND, TRAFFIC, Band, Cell, ReferenceRuns
from node_sim.results.loss import compare, judged_scores
from node_sim.results.optimum import optimum_of
from node_sim.results.runs import concatenate, score_history, score_rule
from node_sim.rule import Floats
from node_sim.scenario.grid import Settings
from node_sim.studies.cost import state_bits
from node_sim.theory import Scores
from node_sim.training.job import Job
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome, final_rule, rule_of
from node_sim.training.schedule import checkpoint_trials
from node_sim.training.train import Advance, Backend, train

_MARGIN_DEVIATIONS = 2
_MOST_CHECKPOINTS = 48


@dataclass(frozen=True)
class Measured:
    """One cell's runs."""

    plan: Plan
    scores: Scores  # [seed]
    history: Scores | None  # [traced seed][checkpoint]
    findings: list[Finding]
    traffic: Floats | None  # [kind][seed]

    def as_reference(self) -> ReferenceRuns:
        return ReferenceRuns(self.scores, self._band(), state_bits(self.plan))

    def as_cell(self, settings: Settings, against: ReferenceRuns, tolerance: float | None) -> Cell:
        assert self.history
        scenario, band = self.plan.scenario, self._band()
        judged = judged_scores(scenario)
        losses = compare(scenario, self.scores, against.scores, tolerance)
        inside = _within_margin(judged, self.history, against.scores, losses)
        changed_at = _last_change(self.plan)
        inside[:, :-1] &= np.array(band.trials[:-1]) > changed_at
        stays = np.logical_and.accumulate(inside[:, ::-1], axis=1).sum(axis=1)
        best = None if scenario.is_recording else optimum_of(scenario.at(self.plan.trials))
        return Cell(
            settings,
            scenario.arithmetic.rounding,
            state_bits(self.plan),
            self.plan.trials,
            self.scores,
            against,
            judged,
            scenario.training.false_alarm,
            _constant_risk(self.plan),
            losses,
            {name: getattr(best, name) for name in vars(self.scores)} if best else None,
            band,
            _within_margin(judged, self.scores, against.scores, losses),
            np.array([np.nan, *band.trials[::-1]])[stays],
            changed_at,
            self.findings,
            self.traffic,
        )

    def _band(self) -> Band:
        scores = vars(self.history)
        levels = np.quantile(list(scores.values()), list(BAND.values()), axis=1).swapaxes(0, 1)
        return Band(kept_checkpoints(self.plan)[1], dict(zip(scores, levels, strict=True)))


@dataclass(frozen=True)
class _ScoredSeeds:
    scores: Scores
    history: Scores | None
    findings: list[Finding]
    traffic: dict[str, Any] | None

    @classmethod
    def of(cls, job: Job) -> list["_ScoredSeeds"]:
        diagnosed = job.history and job.seeds[0] == job.all_seeds[0]
        diagnosed = diagnosed and job.engine in ("core", "mirror")
        return [
            cls(
                score_rule(plan, final_rule(plan.scenario, plan.setups, outcome.states))[0],
                _history(plan, outcome),
                diagnose(plan, outcome.states) if diagnosed else [],
                job.traffic,
            )
            for plan, outcome in zip(job.plans, job.outcomes(), strict=True)
        ]


def measure(
    plans: Iterable[Plan],
    seeds: range,
    backend: Backend,
    *,
    detailed: bool = False,
    advance: Advance = lambda steps: None,
) -> Iterator[Measured]:
    """Each plan's runs, in order. `detailed` traces the first seeds, and diagnoses some of them."""
    done = []
    for job, answers in train(
        plans, seeds, backend, _ScoredSeeds, history=detailed, advance=advance
    ):
        done.append(answers)
        if job.seeds.stop == seeds.stop:
            yield from map(_joined, job.plans, zip(*done, strict=True))
            done = []


def kept_checkpoints(plan: Plan) -> tuple[list[int], list[int]]:
    """The numbers and the trials of the checkpoints that are scored, the last among them."""
    trials = checkpoint_trials(plan.schedule)
    numbers = list(range(len(trials)))
    if len(trials) > _MOST_CHECKPOINTS:
        # They lie closest at the start, and after a timeline's last change.
        starts = {0, max(bisect_right(trials, _last_change(plan)) - 1, 0)}
        spread = [
            start - 1 + np.geomspace(1, len(trials) - start, _MOST_CHECKPOINTS // len(starts))
            for start in starts
        ]
        numbers = np.unique(np.round(spread).astype(int)).tolist()
    return numbers, [trials[number] for number in numbers]


def _last_change(plan: Plan) -> int:
    """The trials after which the world stays as it is; 0 if it never changes."""
    begun = [change for change in plan.scenario.timeline if change.at < plan.trials]
    ends = [each.until or 0 for each in begun if (each.until or 0) < plan.trials]
    return min(max([0, *ends, *(each.at + each.over for each in begun)]), plan.trials)


def _history(plan: Plan, outcome: Outcome) -> Scores | None:
    if not outcome.history:
        return None
    kept, trials = kept_checkpoints(plan)
    words = {name: each.take(kept, 1) for name, each in outcome.history.items()}
    return score_history(plan, rule_of(plan.scenario, plan.setups, words), trials)


def _joined(plan: Plan, parts: tuple[_ScoredSeeds, ...]) -> Measured:
    histories = [part.history for part in parts if part.history]
    traffic = [[part.traffic[key] for key in TRAFFIC] for part in parts if part.traffic]
    return Measured(
        plan,
        concatenate([part.scores for part in parts]),
        concatenate(histories) if histories else None,
        parts[0].findings,
        np.array(traffic, float).T if traffic else None,
    )


def _constant_risk(plan: Plan) -> float:
    prior, costs = plan.scenario.at(plan.trials).data.prior_h1, plan.scenario.training.costs
    if plan.recording:
        parts = plan.recording.tests
        prior = sum(np.count_nonzero(p.labels) for p in parts) / sum(p.rows for p in parts)
    return float(min((1 - prior) * costs.false_alarm, prior * costs.miss))


def _within_margin(
    judged: dict[str, int], scores: Scores, reference: Scores, losses: list[Loss]
) -> Any:
    """Where the first seeds' scores are about as good as the reference's at its end.

    One seed differs from its reference by chance too, so the margin grows with the seeds' spread.
    """
    inside = True
    for loss in losses:
        ours, final = getattr(scores, loss.score), getattr(reference, loss.score)
        margin = loss.limit + _MARGIN_DEVIATIONS * final.std()
        inside &= margin >= (judged[loss.score] * (ours.T - final[: len(ours)])).T
    return inside
