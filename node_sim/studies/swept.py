"""The result of a sweep, and what it recommends."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np

from node_sim.scenario import Scenario
from node_sim.studies.cell import Cell
from node_sim.studies.grid import WORD_BITS, Grid, is_arithmetic, settings_text, value_text
from node_sim.studies.loss import upper_bound
from node_sim.studies.study import SCORE_NAMES, USED, Recommendation, Study, loss_sentence


@dataclass(frozen=True, eq=False, repr=False)
class Sweep(Study):
    """What `sweep` measured: a cell for each combination, the last key changing fastest."""

    KIND = "sweep"

    grid: Grid
    engine: str
    over_lines: bool

    @cached_property
    def recommendation(self) -> Recommendation:
        """The cheapest arithmetic that holds in all its cells; if none is varied, the best cell."""
        keys = [key for key in self.keys if is_arithmetic(key)]
        return self._cheapest(keys) if keys else self._best()

    @cached_property
    def fewest_bits(self) -> dict[str, int | None]:
        """For each rounding mode, the word length from which on every cell is within tolerance.

        A shorter word may pass by luck, as when it loses every step and so never drifts.
        """
        passes: dict[str, dict[int, bool]] = {}
        for cell in self.cells if WORD_BITS in self.keys else ():
            own, bits = passes.setdefault(cell.rounding, {}), cell.settings[WORD_BITS]
            own[bits] = own.get(bits, True) and cell.within_tolerance
        return {
            mode: min(takewhile(own.get, sorted(own, reverse=True)), default=None)
            for mode, own in passes.items()
        }

    @property
    def scenario_file(self) -> tuple[str, Scenario]:
        return USED, self.scenario

    def name_of(self, cell: Cell) -> str:
        return settings_text(cell.settings)

    def _cheapest(self, keys: list[str]) -> Recommendation:
        def loss(cell: Cell) -> float:
            return upper_bound(cell.summary["loss"])

        groups: dict[str, list[Cell]] = {}
        for cell in self.cells:
            groups.setdefault(repr([cell.settings[key] for key in keys]), []).append(cell)
        worst = [max(cells, key=loss) for cells in groups.values()]
        holding = [cell for cell in worst if cell.within_tolerance]
        passing = _not_by_luck(holding, worst, keys) or holding
        cell = (
            min(passing, key=lambda c: (c.state_bits, loss(c))) if passing else min(worst, key=loss)
        )
        settings = {key: cell.settings[key] for key in keys}
        reasons = [loss_sentence(cell, self.reference, self.seeds), *self._cautions()]
        if others := {key: value for key, value in cell.settings.items() if key not in keys}:
            reasons.insert(1, f"That is in its worst cell, {settings_text(others)}.")
        if not passing:
            reasons.insert(0, f"The nearest is {settings_text(settings)}.")
            if cell.summary["loss"]["mean"] <= self.tolerance:
                reasons.append("Its mean is within the tolerance, so more seeds may settle it.")
            headline = f"Nothing here is sure to lose at most {self.tolerance:g}."
            return Recommendation(None, cell, headline, reasons)
        cheapest = (
            f"At {cell.state_bits:,} bits of state, it is the cheapest here that loses at most "
            f"{self.tolerance:g}"
        )
        if (lucky := min(holding, key=lambda each: each.state_bits)).state_bits < cell.state_bits:
            cheapest += f", but for {self.name_of(lucky)}, where longer words fail"
        cheapest += "."
        return Recommendation(
            settings, cell, f"Use {settings_text(settings)}.", [cheapest, *reasons]
        )

    def _best(self) -> Recommendation:
        by_detections = all("pd" in cell.judged for cell in self.cells)

        def badness(cell: Cell) -> tuple[float, float]:
            if not by_detections:
                return 0, cell.summary["cost"]["mean"]
            excess = cell.summary["pf"]["mean"] - cell.false_alarm - self.tolerance
            return max(excess, 0), -cell.summary["pd"]["mean"]

        cell = min(self.cells, key=badness)
        scores = (f"{SCORE_NAMES[name]} {cell.summary[name]['mean']:.5f}" for name in cell.judged)
        holding = sum(each.within_tolerance for each in self.cells)
        reasons = [
            f"Its mean is {' at '.join(scores)}.",
            f"{holding:,} of {len(self.cells):,} cells lose at most {self.tolerance:g} against "
            f"{self.reference}.",
            *self._cautions(),
        ]
        headline = f"The best score is at {settings_text(cell.settings)}."
        return Recommendation(cell.settings, cell, headline, reasons)

    def _cautions(self) -> list[str]:
        cautions = []
        if self.scenario.is_recording:
            cautions.append(
                "Cells are scored on the test rows, so choosing by them flatters the score. "
                "`optimize` chooses without them."
            )
        for key in filter(self._changes_nothing, self.keys):
            cautions.append(f"{key} changed no score in any run.{self._why_not(key)}")
        if skipped := self.grid.skipped:
            cautions.append(
                f"{len(skipped):,} impossible combinations were left out, such as "
                f"{settings_text(skipped[0]['settings'])}: {skipped[0]['reason']}."
            )
        return cautions

    def _changes_nothing(self, key: str) -> bool:
        """Whether cells that differ only in this key always ended alike, seed for seed."""
        firsts: dict[str, Cell] = {}
        for cell in self.cells:
            others = repr([value for name, value in cell.settings.items() if name != key])
            scores = vars(firsts.setdefault(others, cell).scores)
            if not all(np.array_equal(scores[n], own) for n, own in vars(cell.scores).items()):
                return False
        return len(firsts) < len(self.cells)

    def _why_not(self, key: str) -> str:
        if key == "training.trials" and self.scenario.training.schedule == "paper":
            return " This schedule has its own length; vary training.cycles or training.passes."
        if key.startswith("link.") and not self.over_lines:
            return " A serial line's settings need --link sim, and cost only time."
        return ""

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
            "skipped": self.grid.skipped,
            "cells": [cell.to_dict() for cell in self.cells],
        }


def _not_by_luck(holding: list[Cell], cells: list[Cell], keys: list[str]) -> list[Cell]:
    """Those that hold, and whose arithmetic does not fail in a longer word."""
    if WORD_BITS not in keys:
        return holding

    def family(cell: Cell) -> str:
        return repr([cell.settings[key] for key in keys if key != WORD_BITS])

    failing = [cell for cell in cells if cell.summary["loss"]["mean"] > cell.tolerance]
    failing.sort(key=lambda cell: cell.settings[WORD_BITS])
    longest = {family(cell): cell.settings[WORD_BITS] for cell in failing}
    return [cell for cell in holding if cell.settings[WORD_BITS] > longest.get(family(cell), 0)]
