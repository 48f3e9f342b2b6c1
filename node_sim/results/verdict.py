"""Whether trained detectors are fit for use, and what to do if not. See docs/results.md."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from node_sim.diagnosis import Diagnosis
from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.limits import MAX_TRIALS
from node_sim.results.loss import RATE_SHARE, default_tolerance, judged_scores
from node_sim.results.optimum import aim_of
from node_sim.results.remedy import training_remedy
from node_sim.rule import Floats
from node_sim.scenario import Scenario
from node_sim.theory import Scores, score
from node_sim.theory.alone import best_sensor
from node_sim.theory.scoring import stakes

_NEVER = 1e-6  # a chance this small is no chance
_COMMON, _COMMON_IF_STUCK = 0.1, 0.01  # of the seeds; a rarer fault is only a note
_FAR_RISK, _FAR_MISSES, _FAR_DETECTIONS = 0.25, 0.75, 0.2  # shares of the aim's
# Gaps that are too small to matter, as shares of the risk of a constant answer, or of all events.
_SLIGHT_TO_AIM, _SLIGHT_TO_SENSOR, _SLIGHT_TO_SEARCH = 2e-3, 1e-5, 0.05
_MOST_RATE_NOISE = 0.4  # of the false-alarm rate
_NO_BETTER = 0.9  # of the risk of a constant answer
_RUINOUS = 10  # times the tolerance


@dataclass(frozen=True)
class Verdict:
    reasons: list[str]  # why the result is not sound
    remedy: str
    notes: list[str]  # lesser faults, such as those of a few seeds
    grounds: list[str]  # why it is sound

    @property
    def sound(self) -> bool:
        return not self.reasons

    @property
    def headline(self) -> str:
        return f"Verdict: {'sound' if self.sound else 'not sound'}."

    @property
    def lines(self) -> list[str]:
        return [*self.reasons, *filter(None, [self.remedy]), *self.grounds, *self.notes]

    def to_dict(self) -> dict[str, Any]:
        return {"sound": self.sound, **vars(self)}

    def __str__(self) -> str:
        return " ".join([self.headline, *self.lines])


class _Fault(NamedTuple):
    claim: str
    shows_in: Callable[[Scores], Any]  # a flag for each seed
    score: str = ""  # the name of the one that shows it
    common: float = _COMMON


def never_alarms(scores: Scores) -> Any:
    return np.maximum(scores.pf, scores.pd) < _NEVER


def always_alarms(scores: Scores) -> Any:
    return np.minimum(scores.pf, scores.pd) > 1 - _NEVER


@dataclass(frozen=True)
class Criteria:
    """What a training's detectors are held to. `optimum` and `recording` are as in a result."""

    scenario: Scenario  # as its timeline leaves it
    given: Scenario  # with its timeline
    trials: int
    optimum: dict[str, Any] | None
    recording: dict[str, Any] | None

    def judge(self, scores: Scores, diagnosis: Diagnosis) -> Verdict:
        """A fault counts if it is common among the seeds, or if their mean has it."""
        reasons: list[str] = []
        notes: list[str] = []
        count = len(scores.pe)
        stuck = never_alarms(scores) | always_alarms(scores)
        mean = Scores(*(values.mean() for values in vars(scores).values()))
        for fault in self._faults():
            seeds = fault.shows_in(scores)
            if not seeds.any() or (fault.score and stuck.all()):
                continue
            counts = seeds.mean() >= fault.common or fault.shows_in(mean)
            sentence = f"{'The' if counts else 'Now and then the'} network {fault.claim}"
            if count > 1:
                sentence += f" in {seeds.sum():,} of {count:,} seeds ({100 * seeds.mean():.3g}%)"
            if fault.score:
                own = getattr(scores, fault.score)[seeds].mean()
                sentence += f": its own {SCORE_NAMES[fault.score]} is {own:.4g}"
            (reasons if counts else notes).append(sentence + ".")
        if self._by_detections and not reasons and mean.pf > self._most_rate(count):
            target = self.scenario.training.false_alarm
            reasons.append(f"The mean P_F, {mean.pf:.4g}, misses the false-alarm rate {target:g}.")
        harmful = [loss for loss in diagnosis.losses or () if loss.is_harmful]
        for loss in harmful:
            sentence = f"Against wide words, the arithmetic loses {loss}."
            (reasons if loss.mean > _RUINOUS * loss.limit else notes).append(sentence)
        remedy = self._remedy(diagnosis, bool(harmful)) if reasons else ""
        if cautions := (self.recording or {}).get("cautions", []):
            remedy = f"{remedy} Fill in the readings that the skipped rows lack.".strip()
        grounds = [] if reasons or cautions else list(self._grounds(mean, count))
        return Verdict([*reasons, *cautions], remedy, notes, grounds)

    def _grounds(self, mean: Scores, seeds: int) -> Iterator[str]:
        name, own = SCORE_NAMES[self._sought], f"Its {'mean ' * (seeds > 1)}"
        marks = ", and ".join(f"{value:.3g} for {mark}" for mark, value, _ in self._marks)
        yield f"{own}{name} is {getattr(mean, self._sought):.3g}, against {marks}."
        target = self.scenario.training.false_alarm
        if self._is_no_better(mean.cost):
            yield f"But it hardly beats a constant answer, which has {self._stakes.min():.3g}."
        elif not self._by_detections:
            if self.recording and self.optimum and mean.cost > (1 + _FAR_RISK) * self._marks[1][1]:
                yield "That gap is slight, or within the test rows' luck. `solve` has that rule."
        elif mean.pf > 1.02 * target:
            yield (
                f"{own}P_F, {mean.pf:.3g}, is above the target of {target:g}. But a rate that is "
                f"learned from {self._counted_trials:,} trials varies by chance, and up to "
                f"{self._most_rate(seeds):.3g} passes."
            )

    @property
    def _by_detections(self) -> bool:
        return self.scenario.training.algorithm == "np"

    @property
    def _sought(self) -> str:
        return next(iter(judged_scores(self.scenario)))

    def _faults(self) -> Iterator[_Fault]:
        rows = " on the test rows" if self.recording else ""
        yield _Fault(f"never alarms{rows}", never_alarms, common=_COMMON_IF_STUCK)
        yield _Fault(f"always alarms{rows}", always_alarms, common=_COMMON_IF_STUCK)
        if self._by_detections:
            claim = f"misses its false-alarm rate of {self.scenario.training.false_alarm:g}"
            yield _Fault(claim, lambda scores: scores.pf > self._most_rate(1), "pf")
        for verb, mark in zip(("loses to", "is far from"), self._marks, strict=False):
            yield self._behind(verb, *mark)

    @cached_property
    def _marks(self) -> list[tuple[str, float, float]]:
        """The simplest rival, and then the aim: each one's name, its score, and the gap allowed."""
        rival, value, slight = self._best_baseline() if self.recording else self._best_sensor()
        marks = [(rival, value, max(default_tolerance(self._sought, value), slight))]
        published = self.scenario.training.has_published_allocation
        if self.optimum and not (self.recording and published):
            aim, value = self._aim(self.optimum)
            margin = _FAR_RISK * value
            if self._by_detections:
                margin = min(_FAR_DETECTIONS * value, _FAR_MISSES * (1 - value))
            marks.append((aim, value, margin + self._slight(self.optimum)))
        return marks

    def _behind(self, verb: str, mark: str, value: float, margin: float) -> _Fault:
        name, sign = self._sought, judged_scores(self.scenario)[self._sought]
        return _Fault(
            f"{verb} {mark} ({SCORE_NAMES[name]} {value:.4g})",
            lambda scores: sign * (getattr(scores, name) - value) > margin,
            name,
        )

    @property
    def _counted_trials(self) -> int:
        """Those that a rate is learned from. A row that comes round again tells nothing new."""
        rows = self.recording["train"]["rows"] if self.recording else MAX_TRIALS
        return min(self.trials, self.scenario.training.memory or MAX_TRIALS, rows)

    def _most_rate(self, seeds: int) -> float:
        """A rate is learned, and on a recording also scored, by counting. So it has some noise."""
        target = self.scenario.training.false_alarm
        variance = 1 / (seeds * self._counted_trials * (1 - self.scenario.data.prior_h1))
        if self.recording:  # all the seeds share its rows
            quiet, events = self._counts[2:, 0]
            variance = (1 + (quiet + events) / self._counted_trials) / max(quiet, 1)
        return (1 + RATE_SHARE + min(3 * math.sqrt(variance / target), _MOST_RATE_NOISE)) * target

    @cached_property
    def _stakes(self) -> Floats:
        """The risks of always alarming and of never alarming."""
        if not self.recording:
            return stakes(self.scenario)
        rows, costs = self._counts[2:, 0], self.scenario.training.costs
        return np.asarray(rows / rows.sum() * [costs.false_alarm, costs.miss])

    @cached_property
    def _counts(self) -> Floats:
        """Hits, false alarms, quiet rows and misses of each baseline. The first never alarms."""
        assert self.recording
        parts = self.recording["baselines"]
        counts = [[[each[key] for key in ("tp", "fp", "tn", "fn")] for each in p] for p in parts]
        return np.array(np.sum(counts, 0).T, float)

    @property
    def _scale(self) -> float:
        return 1 if self._by_detections else float(self._stakes.min())

    def _is_no_better(self, risk: Any) -> bool:
        return not self._by_detections and bool(risk > _NO_BETTER * self._scale)

    def _slight(self, optimum: dict[str, Any]) -> float:
        """A gap to the aim that is too small to matter, or that the test rows cannot show."""
        if not self.recording:
            return _SLIGHT_TO_AIM * self._scale
        costs, tests = self.scenario.training.costs, optimum["test"]

        def gap(score: str, counts: tuple[str, str]) -> tuple[float, float]:
            """Half the interval's width in rows, and the rows of that label."""
            rows = np.array([sum(map(each.get, counts)) for each in tests])
            widths = [np.ptp(each["confidence"][score]) for each in tests]
            return math.hypot(*(widths * rows)) / 2, float(rows.sum())

        (misses, events), (false_alarms, quiet) = gap("pd", ("tp", "fn")), gap("pf", ("fp", "tn"))
        luck = math.hypot(costs.miss * misses, costs.false_alarm * false_alarms) / (events + quiet)
        return (misses / events if self._by_detections else luck) + _SLIGHT_TO_SEARCH * self._scale

    def _aim(self, optimum: dict[str, Any]) -> tuple[str, float]:
        if self.recording:
            return "the offline search", float(optimum[self._sought])
        if self.scenario.training.has_published_allocation:
            name, rule = aim_of(self.scenario)
            return name, float(score(self.scenario, rule).pd)
        return "the optimum", float(optimum[self._sought])

    def _best_sensor(self) -> tuple[str, float, float]:
        """The simplest rival's name and score, and a gap to it that is too small to matter."""
        name, scores = best_sensor(self.scenario)
        is_constant = never_alarms(scores) or always_alarms(scores)
        rival = "a constant answer" if is_constant else f"sensor {name!r} alone"
        return rival, float(getattr(scores, self._sought)), _SLIGHT_TO_SENSOR * self._scale

    def _best_baseline(self) -> tuple[str, float, float]:
        """As `_best_sensor`, over all the test rows. One row is too small a gap."""
        assert self.recording
        parts, training = self.recording["baselines"], self.scenario.training
        tp, fp, tn, fn = self._counts
        values: Floats
        if self._by_detections:
            values = tp / (tp + fn) * (fp <= (1 + RATE_SHARE) * training.false_alarm * (fp + tn))
            best, row = values.argmax(), 1 / (tp + fn)[0]
        else:
            costs, rows = training.costs, (tp + fp + tn + fn)[0]
            values = (costs.false_alarm * fp + costs.miss * fn) / rows
            best, row = values.argmin(), min(costs.false_alarm, costs.miss) / rows
        node = parts[0][best].get("node")
        rival = f"sensor {node!r} alone, with one threshold" if node else "never alarming"
        return rival, float(values[best]), 1.001 * row

    def _remedy(self, diagnosis: Diagnosis, by_arithmetic: bool) -> str:
        if by_arithmetic:
            cures = [alarm.remedy for alarm in diagnosis.alarms if alarm.remedy]
            return f"Start with the arithmetic. {cures[0]}"
        if self.optimum and self._is_no_better(self.optimum["cost"]):
            cost = "miss" if self._stakes[1] <= self._stakes[0] else "false_alarm"
            return (
                "At these costs even the best rule found hardly beats a constant answer. Raise "
                f"training.costs.{cost}, or use better sensors."
            )
        return training_remedy(self.given, self.trials, diagnosis)
