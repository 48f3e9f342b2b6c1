"""What `sweep` returns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from node_sim.diagnosis import Finding
from node_sim.nodes.update_rule import names_a_rule
from node_sim.results.cell import Cell
from node_sim.results.optimum import aim_of
from node_sim.results.paths import threshold_path
from node_sim.scenario import Scenario
from node_sim.scenario.grid import (
    ROUNDING,
    WORD_BITS,
    Grid,
    is_arithmetic,
    is_converter_bits,
    settings_text,
    value_text,
)
from node_sim.studies.recommend import Recommender
from node_sim.studies.study import USED, Recommendation, Study
from node_sim.training.plan import plan_training

if TYPE_CHECKING:
    from node_sim.report.figures import Picture

_PATH_SEEDS = 16
# Each value of such a key asks for another trade between false alarms and misses.
_AIMS = ("training.false_alarm", "training.costs", "data.prior_h1")


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Study):
    """What `sweep` measured: a cell for each combination, the last key changing fastest."""

    KIND = "sweep"

    grid: Grid
    engine: str
    over_lines: bool

    @cached_property
    def recommendation(self) -> Recommendation:
        return Recommender(self, self.grid, self.over_lines).choose(self.converter_keys, self.aims)

    @property
    def converter_keys(self) -> list[str]:
        return [key for key in self.keys if is_converter_bits(self.scenario, key)]

    @property
    def aims(self) -> list[str]:
        """The varied keys that move the detector along its ROC."""
        axes = self.grid.axes
        return [key for key in axes if key.startswith(_AIMS) and len(axes[key]) > 1]

    @cached_property
    def fewest_bits(self) -> dict[str, int | None]:
        """For each rounding mode, the word length from which on every cell is usable.

        A shorter word may pass by luck, as when it loses every step and so never drifts.
        """
        return self._fewest_bits(lambda cell: cell.is_usable)

    @cached_property
    def predicted_bits(self) -> dict[str, int | None]:
        """`fewest_bits` by the predicted losses. It is empty unless every cell has one."""
        if not all(cell.prediction for cell in self.cells):
            return {}
        return self._fewest_bits(lambda c: bool(c.prediction and c.prediction.loss <= c.tolerance))

    def _fewest_bits(self, holds: Callable[[Cell], bool]) -> dict[str, int | None]:
        passes: dict[str, dict[int, bool]] = {}
        for cell in self.cells if WORD_BITS in self.keys else ():
            own, bits = passes.setdefault(cell.rounding, {}), cell.settings[WORD_BITS]
            own[bits] = own.get(bits, True) and holds(cell)
        return {
            mode: min(takewhile(own.get, sorted(own, reverse=True)), default=None)
            for mode, own in passes.items()
        }

    @property
    def largest_parts(self) -> list[tuple[Cell, Finding]]:
        """Each part that is the largest of some harmful loss, in its cell of most bits."""
        found: dict[str, tuple[Cell, Finding]] = {}
        notes = [(c, each) for c in self.cells for each in c.findings if each.kind == "budget"]
        notes.sort(key=lambda note: (not note[1].nodes, -note[0].state_bits, note[0].worst.mean))
        for cell, finding in notes:
            assert cell.budget
            found.setdefault(cell.budget.largest, (cell, finding))
        return list(found.values())

    @property
    def scenario_file(self) -> tuple[str, Scenario]:
        return USED, self.scenario

    def name_of(self, cell: Cell) -> str:
        return settings_text(cell.settings)

    def pictures(self) -> "Iterator[Picture]":
        from node_sim.report import study_plots as plots
        from node_sim.report.study_budget import budget
        from node_sim.report.study_layout import PlotLayout

        layout = PlotLayout.of(self.grid.axes, self.cells)
        if self.aims:
            yield plots.roc(self.cells, self.aims)
        if others := [key for key in self.keys if not is_arithmetic(key)]:
            yield plots.scores(PlotLayout.of(self.grid.axes, self.cells, others))
        yield plots.loss(layout, self.reference)
        if self.cells[0].budget and (self.converter_keys or any(map(is_arithmetic, self.keys))):
            yield budget(layout)
        if any(map(is_arithmetic, self.keys)):
            yield plots.state_bits(self.cells, self.recommended_cell)
        yield plots.convergence(layout)
        if len(self.grid.axes.get(ROUNDING, ())) > 1 and not names_a_rule(self.engine):
            yield self._rounding_paths()
        yield plots.heat_map(layout)

    def _rounding_paths(self) -> "Picture":
        """Each mode's thresholds, at the settings where the modes' losses differ most."""
        from node_sim.report.run_paths import rounding_paths

        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            others = {key: value for key, value in cell.settings.items() if key != ROUNDING}
            groups.setdefault(settings_text(others), []).append(cell)

        def contrast(name: str) -> tuple[bool, float]:
            cells = groups[name]
            return any(c.within_tolerance for c in cells), np.ptp([c.worst.mean for c in cells])

        name, paths = max(groups, key=contrast), {}
        for cell in groups[name]:
            plan = plan_training(self.scenario.with_settings(cell.settings))
            paths[cell.rounding] = threshold_path(plan, self.seeds[:_PATH_SEEDS])
        world = plan.scenario.at(plan.trials)
        predictions = {cell.rounding: cell.prediction for cell in groups[name] if cell.prediction}
        aim = None if world.is_recording else aim_of(world)
        converters = {node: setup.converter for node, setup in plan.setups.items()}
        return rounding_paths(world, name, paths, aim, predictions, converters)

    @property
    def command(self) -> str:
        if not names_a_rule(self.engine):
            return super().command
        keys = {"seed": self.seeds.start, "seeds": len(self.seeds)}
        given = keys | {"tolerance": self.given_tolerance, "reference": self.reference.settings}
        arguments = ", ".join(f"{key}={value!r}" for key, value in given.items())
        vary = {key: list(values) for key, values in self.grid.axes.items()}
        return f'node_sim.sweep("{USED}", {vary}, {arguments}, engine=rule)  # the {self.engine}'

    def _options(self) -> list[str]:
        words = []
        for key, values in self.grid.axes.items():
            words += ["--vary", f"{key}={','.join(map(value_text, values))}"]
        words += ["--seed", str(self.seeds.start), "--seeds", str(len(self.seeds))]
        words += ["--engine", self.engine] * (self.engine != "core")
        return words + ["--link", "sim"] * self.over_lines

    def _entries(self) -> dict[str, Any]:
        return {
            "engine": self.engine,
            **({"scored_on": "all the test rows together"} if self.scenario.is_recording else {}),
            "vary": self.grid.axes,
            "fewest_bits": self.fewest_bits,
            **({"predicted_bits": self.predicted_bits} if self.predicted_bits else {}),
            "skipped": self.grid.skipped,
            "cells": [cell.to_dict() for cell in self.cells],
        }
