"""Runs every check on every node, and merges what they find."""

import shlex
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from node_sim.diagnosis.counting import check_counting
from node_sim.diagnosis.evidence import Symptom, Trained
from node_sim.diagnosis.loss import Loss, loss_sentence
from node_sim.diagnosis.overflow import check_overflow
from node_sim.diagnosis.rounding import check_rounding
from node_sim.diagnosis.scaling import check_scaling
from node_sim.diagnosis.signals import SignalUse
from node_sim.nodes.state import Words
from node_sim.scenario.grid import Settings, is_arithmetic, option_words
from node_sim.scenario.settings import join_key
from node_sim.training.plan import Plan

WIDE_WORDS = "32-bit words with carry rounding"

_CHECKS = check_scaling, check_overflow, check_rounding, check_counting  # causes before effects
_MOST_SEEDS, _FEWEST_SEEDS, _MOST_STATES = 64, 4, 2048
_RARE = 0.1  # of the seeds
_NAMED_NODES = 8
_ASIDES = {"small-steps", "small-steps-ahead"}  # they mislead beside an alarm


@dataclass(frozen=True)
class Finding:
    """One effect, at the nodes that show it. The message is about the first of them."""

    kind: str
    alarm: bool  # otherwise it is a note
    nodes: list[str]
    share: float  # of the seeds examined
    message: str
    remedy: str
    settings: dict[str, Any]  # dotted scenario keys that cure it

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.message} {self.remedy}".strip()


@dataclass(frozen=True)
class Diagnosis:
    """What the arithmetic did to a training, and the bits that each signal used."""

    findings: list[Finding] = field(default_factory=list)
    signals: list[SignalUse] = field(default_factory=list, repr=False)
    losses: list[Loss] | None = None  # floats have none to measure
    reference: str = WIDE_WORDS  # of the losses

    @property
    def healthy(self) -> bool | None:
        """No alarm, and a measured loss within the tolerance. None if it was not measured."""
        if self.alarms or self.losses is None:
            return False if self.alarms else None
        return all(loss.mean <= loss.limit for loss in self.losses)

    @property
    def headline(self) -> str:
        if alarms := len(self.alarms):
            state = f"{alarms} alarm{'s' * (alarms > 1)}"
        elif self.losses is None:
            state = "no alarm, but the loss to the arithmetic was not measured"
        elif not self.losses:
            state = "none, since the float engine does not quantize"
        else:
            state = "the arithmetic is healthy" if self.healthy else "unsure; give more seeds"
        is_said = not self.losses or any(finding.kind == "loss" for finding in self.findings)
        measured = "" if is_said else " " + loss_sentence(self.losses or [], self.reference)
        return f"Diagnosis: {state}.{measured}"

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm]

    @property
    def settings(self) -> dict[str, Any]:
        """The cures of all the alarms, to pass to `run`."""
        return _combined([finding.settings for finding in self.alarms])

    def to_dict(self) -> dict[str, Any]:
        return {"healthy": self.healthy, **asdict(self)}

    def __str__(self) -> str:
        lines = [f"{'Alarm' if each.alarm else 'Note'}: {each}" for each in self.findings]
        return "\n".join([self.headline, *lines])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


def diagnose(plan: Plan, states: Mapping[str, Words]) -> list[Finding]:
    """Findings from each node's final words [seed][word], alarms first. It trains nothing."""
    seeds = min(max(_MOST_STATES // len(states), _FEWEST_SEEDS), _MOST_SEEDS)
    nodes = [Trained(plan, name, np.ascontiguousarray(states[name][:seeds])) for name in states]
    found: dict[tuple[str, bool], dict[str, Symptom]] = defaultdict(dict)
    for check in _CHECKS:
        for node in nodes:
            for symptom in check(node):
                if symptom.seeds.mean() >= _RARE:
                    found[symptom.kind, symptom.alarm][node.name] = _for_own_formats(node, symptom)
    alarming = {kind for kind, alarm in found if alarm}
    unsaid = alarming and alarming | _ASIDES
    findings = [
        _merge(symptoms) for (kind, alarm), symptoms in found.items() if alarm or kind not in unsaid
    ]
    return sorted(findings, key=lambda finding: not finding.alarm)


def _for_own_formats(node: Trained, symptom: Symptom) -> Symptom:
    """A node's own keys would override a cure in [arithmetic]. Probabilities are everyone's."""
    nodes = node.plan.scenario.nodes
    settings: Settings = {}
    for key, value in symptom.settings.items():
        names = nodes if key.startswith("arithmetic.probability") else [node.name]
        own = [name for name in names if nodes[name].arithmetic and is_arithmetic(key)]
        settings |= {f"{join_key(['nodes', name])}.{key}": value for name in own}
        settings |= {key: value} if len(own) < len(names) else {}
    return replace(symptom, settings=settings)


def _merge(symptoms: dict[str, Symptom]) -> Finding:
    names = sorted(symptoms, key=lambda name: -symptoms[name].seeds.sum())
    worst, others = symptoms[names[0]], names[1:]
    share = float(np.any([symptom.seeds for symptom in symptoms.values()], axis=0).mean())
    message = worst.message
    if others:
        more = len(others) - _NAMED_NODES
        message += f" Likewise {', '.join(others[:_NAMED_NODES])}"
        message += f" and {more:,} more." if more > 0 else "."
    if share < 1:
        message += f" Seen in {share:.0%} of the seeds."
    settings = _combined([symptoms[name].settings for name in names])
    options = shlex.join(option_words("--set", settings)[: 2 * _NAMED_NODES])
    remedy = f"{worst.remedy}: {options}" if options else worst.remedy and f"{worst.remedy}."
    return Finding(worst.kind, worst.alarm, names, share, message, remedy, settings)


def _combined(cures: list[Settings]) -> Settings:
    """Where two cures give one key, the larger count of bits or trials serves both."""
    settings: Settings = {}
    for cure in cures:
        for key, value in cure.items():
            settings[key] = max(value, settings[key]) if key in settings else value
    return settings
