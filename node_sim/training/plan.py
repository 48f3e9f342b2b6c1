"""Everything that training needs, worked out from a scenario."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from node_sim._native import lib
from node_sim.data.converter import Converter, converter_for
from node_sim.data.source import Source
from node_sim.errors import InputError
from node_sim.limits import MAX_TRIALS
from node_sim.nodes.state import Words, fields_of
from node_sim.radio import Radio
from node_sim.recording import Recording, load_recording
from node_sim.scenario import Scenario
from node_sim.training.methods import method_for
from node_sim.training.schedule import Schedule, Tree
from node_sim.training.setup import Setup, setup_for
from node_sim.training.teaching import Teaching

_LEAST_RECORDED_TRIALS = 20_000  # a shorter recording is repeated


@dataclass(frozen=True, eq=False)
class Plan:
    scenario: Scenario
    recording: Recording | None
    tree: Tree
    setups: dict[str, Setup]  # in `scenario.order`
    schedule: Schedule
    teachings: dict[str, Teaching] = field(default_factory=dict, kw_only=True)

    @cached_property
    def trials(self) -> int:
        return sum(stage.trials for stage in self.schedule)

    @cached_property
    def converters(self) -> dict[str, Converter]:
        return {name: setup.converter for name, setup in self.setups.items() if setup.converter}

    @cached_property
    def source(self) -> Source:
        rows = self.recording.train if self.recording else None
        return Source(self.scenario, self.converters, rows)

    @cached_property
    def batch_key(self) -> Hashable:
        """Plans with equal keys can run as the cells of one batch, which draws trials once."""
        trials = Source.key(self.scenario, self.converters)
        return self.recording, trials, self.schedule, Radio.when_deployed(self.scenario)

    def in_formats_of(self, scenario: Scenario) -> "Plan":
        """A quicker `plan_training`, for a scenario that differs only in arithmetic or `adc`."""
        if any(node.adc != self.scenario.nodes[name].adc for name, node in scenario.nodes.items()):
            return plan_training(scenario, self.recording)
        setups = _setups(scenario, self.teachings, self.converters)
        return self.changed(scenario=scenario, setups=setups)

    def changed(self, **fields: Any) -> "Plan":
        """A plan with the same trials, whose source would be slow to make again."""
        plan = replace(self, **fields)
        vars(plan)["source"] = self.source
        return plan

    def first_state(self, node: int, seeds: range) -> Words:
        """[seed][word]"""
        setup = self.setups[self.scenario.order[node]]
        words = np.tile(setup.start, (len(seeds), 1))
        randoms = [lib.ns_first_random(seed, node) for seed in seeds]
        fields_of(setup.config.options, words)["common"]["random"] = np.array(
            randoms, np.uint32
        ).view(np.int32)
        return words


def plan_training(scenario: Scenario, recording: Recording | None = None) -> Plan:
    """Pass `recording` to use other rows than the scenario's own."""
    if recording is None and scenario.is_recording:
        recording = load_recording(scenario)
    rows = recording.train if recording else None
    converters = {name: converter_for(scenario, name, rows) for name in scenario.sensors}
    tree, kind = Tree(scenario), method_for(scenario.training)
    by_default = kind.usual_trials(scenario)
    if rows:
        by_default = rows.rows * -(-max(by_default, _LEAST_RECORDED_TRIALS) // rows.rows)
    prior = float(rows.labels.mean()) if rows else scenario.data.prior_h1
    method = kind(scenario, tree, scenario.training.trials or by_default, prior)
    teachings = {name: method.teach(name) for name in scenario.order}
    setups = _setups(scenario, teachings, converters)
    schedule = tuple(method.stages(setups))
    plan = Plan(scenario, recording, tree, setups, schedule, teachings=teachings)
    if plan.trials > MAX_TRIALS:
        raise InputError(f"this would take {plan.trials:,} trials; the limit is {MAX_TRIALS:,}")
    return plan


def _setups(
    scenario: Scenario, teachings: dict[str, Teaching], converters: dict[str, Converter]
) -> dict[str, Setup]:
    return {n: setup_for(scenario, n, each, converters.get(n)) for n, each in teachings.items()}
