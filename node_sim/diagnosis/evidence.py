"""What each check is given, and what it gives back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from node_sim.nodes.config import Config, Options, QFormat
from node_sim.nodes.roles import READING_WHOLE_BITS, RoleKind, role_of
from node_sim.nodes.state import State, Words, fields_of
from node_sim.rule import Flags
from node_sim.scenario.grid import Settings
from node_sim.training.plan import Plan

WHOLE_BITS = READING_WHOLE_BITS  # a format with as many covers the converter's range
MOST_BITS = 32


@dataclass(frozen=True)
class Trained:
    """One node after training, on some seeds."""

    plan: Plan
    name: str
    words: Words  # [seed][word]

    @property
    def config(self) -> Config:
        return self.plan.setups[self.name].config

    @property
    def options(self) -> Options:
        return self.config.options

    @cached_property
    def state(self) -> State:
        return fields_of(self.options, self.words)

    @property
    def start(self) -> State:
        return fields_of(self.options, self.plan.setups[self.name].start)

    @property
    def role(self) -> RoleKind:
        return role_of(self.options)

    @property
    def makes_passes(self) -> bool:
        return self.plan.scenario.training.has_paper_schedule

    @property
    def faults(self) -> State:
        return self.state["common"]["faults"]

    @property
    def rounding(self) -> str:
        return self.options.rounding.name.lower().replace("_", "-")

    @property
    def reading_signals(self) -> dict[str, QFormat]:
        """The formats that a reading passes through."""
        options = self.options
        names = ["observation", *["threshold"] * self.role.compares_readings]
        return {} if options.is_centre else {name: getattr(options, name) for name in names}

    @cached_property
    def signals(self) -> dict[str, list[Words]]:
        return self.role.signals(self.state)

    @property
    def every_seed(self) -> Flags:
        return np.ones(len(self.words), np.bool_)


@dataclass(frozen=True)
class Symptom:
    """What one check found at one node."""

    kind: str
    alarm: bool
    seeds: Flags
    message: str
    remedy: str = ""
    settings: Settings = field(default_factory=dict)


def typical(counts: NDArray[Any]) -> int:
    """The median, as a whole number."""
    return int(np.sort(counts, axis=None)[counts.size // 2])


def format_settings(signal: str, whole_bits: int, frac: int) -> Settings:
    bits = min(whole_bits + frac, MOST_BITS)
    return {f"arithmetic.{signal}.bits": bits, f"arithmetic.{signal}.frac": bits - whole_bits}
