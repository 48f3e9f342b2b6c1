"""Which cell of a sweep to use, and why."""

from dataclasses import dataclass

import numpy as np

from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.results.cell import Cell
from node_sim.results.loss import RATE_SHARE
from node_sim.scenario.grid import (
    WORD_BITS,
    Grid,
    is_arithmetic,
    settings_text,
)
from node_sim.studies.study import Recommendation, Study


@dataclass(frozen=True)
class Recommender:
    study: Study
    grid: Grid
    over_lines: bool

    def choose(self, converter_keys: list[str], aims: list[str]) -> Recommendation:
        """The cheapest arithmetic that holds in all its cells; if none is varied, the best cell."""
        if keys := [key for key in self.study.keys if is_arithmetic(key)] + converter_keys:
            return self._cheapest(keys, converter_keys)
        return self._no_best(aims[0]) if aims else self._best()

    def _cheapest(self, keys: list[str], converter_keys: list[str]) -> Recommendation:
        def loss(cell: Cell) -> float:
            return cell.worst.share

        def price(cell: Cell) -> tuple[int, int, float]:
            converter_bits = sum(cell.settings[key] or 32 for key in converter_keys)
            return cell.state_bits, converter_bits, loss(cell)

        groups: dict[str, list[Cell]] = {}
        for cell in self.study.cells:
            groups.setdefault(repr([cell.settings[key] for key in keys]), []).append(cell)
        worst = [max(cells, key=loss) for cells in groups.values()]
        holding = [cell for cell in worst if cell.is_usable]
        passing = _not_by_luck(holding, worst, keys) or holding
        cell = min(passing, key=price) if passing else min(worst, key=loss)
        settings = {key: cell.settings[key] for key in keys}
        reasons = [*self.study.evidence(cell), *self._cautions()]
        if others := {key: value for key, value in cell.settings.items() if key not in keys}:
            reasons.insert(1, f"That is in its worst cell, {settings_text(others)}.")
        if not passing:
            reasons.insert(0, f"The nearest is {settings_text(settings)}.")
            if not (cell.within_tolerance or _fails(cell)):
                reasons.append("Its mean is within the tolerance, so more seeds may settle it.")
            headline = "Nothing here is sure to stay within the tolerance."
            if cell.within_tolerance:
                headline = "Nothing here that stays within the tolerance beats a fixed answer."
            return Recommendation(None, cell, headline, reasons)
        cheapest = f"At {cell.state_bits:,} bits of state, it is the cheapest here that holds"
        if (lucky := min(holding, key=lambda each: each.state_bits)).state_bits < cell.state_bits:
            cheapest += f", but for {self.study.name_of(lucky)}, where longer words fail"
        cheapest += "."
        return Recommendation(
            settings, cell, f"Use {settings_text(settings)}.", [cheapest, *reasons]
        )

    def _best(self) -> Recommendation:
        by_detections = all("pd" in cell.judged for cell in self.study.cells)

        def badness(cell: Cell) -> tuple[float, float]:
            if not by_detections:
                return 0, cell.summary["cost"]["mean"]
            excess = cell.summary["pf"]["mean"] / cell.false_alarm - 1 - RATE_SHARE
            return max(excess, 0), -cell.summary["pd"]["mean"]

        cell = min(self.study.cells, key=badness)
        scores = (f"{SCORE_NAMES[name]} {cell.summary[name]['mean']:.5g}" for name in cell.judged)
        reasons = [
            f"Its mean is {' at '.join(scores)}.",
            *self.study.evidence(cell),
            *self._cautions(),
        ]
        if badness(cell)[0] or not cell.detects:
            reasons.insert(0, f"The nearest is {self.study.name_of(cell)}.")
            fault = "keeps to its false-alarm rate" if badness(cell)[0] else "beats a fixed answer"
            return Recommendation(None, cell, f"Nothing here {fault}.", reasons)
        headline = f"The best score is at {self.study.name_of(cell)}."
        return Recommendation(cell.settings, cell, headline, reasons)

    def _no_best(self, aim: str) -> Recommendation:
        cell = max(self.study.cells, key=lambda each: each.worst.share)
        reasons = [
            f"Each value of {aim} trades false alarms against misses in its own way.",
            f"The arithmetic costs most at {self.study.name_of(cell)}.",
            *self.study.evidence(cell),
            *self._cautions(),
        ]
        return Recommendation(None, cell, "These cells trace an ROC: choose your point.", reasons)

    def _cautions(self) -> list[str]:
        cautions = []
        if self.study.scenario.is_recording:
            cautions.append(
                "Cells are scored on the test rows, so choosing by them flatters the score. "
                "`optimize` chooses without them."
            )
        for key in filter(self._changes_nothing, self.study.keys):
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
        for cell in self.study.cells:
            others = repr([value for name, value in cell.settings.items() if name != key])
            scores = vars(firsts.setdefault(others, cell).scores)
            if not all(np.array_equal(scores[n], own) for n, own in vars(cell.scores).items()):
                return False
        return len(firsts) < len(self.study.cells)

    def _why_not(self, key: str) -> str:
        if key == "training.trials" and self.study.scenario.training.schedule == "paper":
            return " This schedule has its own length; vary training.cycles or training.passes."
        if key.startswith("link.") and not self.over_lines:
            return " A serial line's settings need --link sim, and cost only time."
        return ""


def _fails(cell: Cell) -> bool:
    return any(loss.mean > loss.limit for loss in cell.mean_losses)


def _not_by_luck(holding: list[Cell], cells: list[Cell], keys: list[str]) -> list[Cell]:
    """Those that hold, and whose arithmetic does not fail in a longer word."""
    if WORD_BITS not in keys:
        return holding

    def family(cell: Cell) -> str:
        return repr([cell.settings[key] for key in keys if key != WORD_BITS])

    failing = [cell for cell in cells if _fails(cell)]
    failing.sort(key=lambda cell: cell.settings[WORD_BITS])
    longest = {family(cell): cell.settings[WORD_BITS] for cell in failing}
    return [cell for cell in holding if cell.settings[WORD_BITS] > longest.get(family(cell), 0)]
