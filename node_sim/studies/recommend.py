"""Which cell of a sweep to use, and why."""

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.results.cell import Cell
from node_sim.results.loss import RATE_SHARE
from node_sim.scenario.grid import (
    WORD_BITS,
    Grid,
    Settings,
    is_arithmetic,
    settings_text,
    short_key,
)
from node_sim.scenario.settings import split_key
from node_sim.studies.study import Recommendation, Study

# Formats must hold however long a training runs, and wherever on the ROC it aims.
_TRAINING_CONDITIONS = re.compile(r"\w*trials|cycles|passes|false_alarm|costs")
_NODE_CONDITIONS = ("h0", "h1", "link")


@dataclass(frozen=True)
class Recommender:
    study: Study
    grid: Grid
    over_lines: bool

    def choose(self, converter_keys: list[str], aims: list[str]) -> Recommendation:
        """Each choice of training gets its cheapest formats, and the one that scores best wins."""
        keys = self.study.keys
        if not (formats := [key for key in keys if is_arithmetic(key)] + converter_keys):
            advice = self._no_best(aims[0]) if aims else self._best()
        else:
            choices = [key for key in keys if key not in formats and _is_choice(key)]
            offers = [
                self._cheapest(cells, formats, choices, converter_keys)
                for cells in _grouped(self.study.cells, choices)
            ]
            advice = min(offers, key=self._rank)
        return replace(advice, reasons=advice.reasons + self._cautions())

    def _cheapest(
        self, cells: list[Cell], formats: list[str], choices: list[str], converter_keys: list[str]
    ) -> Recommendation:
        """Of cells with the same choices, the formats that hold under all the conditions."""

        def loss(cell: Cell) -> float:
            return cell.worst.share

        def price(cell: Cell) -> tuple[int, int, float]:
            converter_bits = sum(cell.settings[key] or 32 for key in converter_keys)
            return cell.state_bits, converter_bits, loss(cell)

        worst = [max(group, key=loss) for group in _grouped(cells, formats)]
        holding = [cell for cell in worst if cell.is_usable]
        passing = _not_by_luck(holding, worst, formats) or holding
        cell = min(passing, key=price) if passing else min(worst, key=loss)
        settings, reasons = _only(cell, [*formats, *choices]), self.study.evidence(cell)
        if conditions := _only(cell, cell.settings.keys() - settings):
            reasons.insert(1, f"That is in its worst cell, {settings_text(conditions)}.")
        if not passing:
            reasons.insert(0, f"The nearest is {settings_text(settings)}.")
            if not (cell.within_tolerance or _fails(cell)):
                reasons.append("Its mean is within the tolerance, so more seeds may settle it.")
            headline = "Nothing here is sure to stay within the tolerance."
            if cell.within_tolerance:
                headline = "Nothing here that stays within the tolerance beats a fixed answer."
            return Recommendation(None, cell, headline, reasons)
        where = f"at {settings_text(_only(cell, choices))}" if choices else "here"
        lead = [f"At {cell.state_bits:,} bits of state, it is the cheapest {where} that holds"]
        if (lucky := min(holding, key=lambda each: each.state_bits)).state_bits < cell.state_bits:
            lead[0] += f", but for {self.study.name_of(lucky)}, where longer words fail"
        lead[0] += "."
        if len(cells) < len(self.study.cells):
            each = " and ".join(map(short_key, choices))
            lead.append(f"No other {each} scores better, in its own cheapest formats.")
        if self._badness(cell)[0]:
            lead.append("But its P_F is over a tenth above the target; `run` gives the remedy.")
        return Recommendation(settings, cell, f"Use {settings_text(settings)}.", lead + reasons)

    def _rank(self, offer: Recommendation) -> tuple[float, ...]:
        """By the mean score over the conditions. Offers that do not hold come last."""
        if not (settings := offer.settings):
            return 1, offer.cell.worst.share
        cells = [cell for cell in self.study.cells if _only(cell, settings) == settings]
        return 0, *np.mean(list(map(self._badness, cells)), axis=0)

    def _badness(self, cell: Cell) -> tuple[float, float]:
        """How far it passes its false-alarm rate, and then its score."""
        if self.study.judged != ["pd", "pf"]:
            return 0, cell.summary["cost"]["mean"]
        excess = cell.summary["pf"]["mean"] / cell.false_alarm - 1 - RATE_SHARE
        return max(excess, 0), -cell.summary["pd"]["mean"]

    def _best(self) -> Recommendation:
        cell = min(self.study.cells, key=self._badness)
        scores = (f"{SCORE_NAMES[name]} {cell.summary[name]['mean']:.5g}" for name in cell.judged)
        reasons = [f"Its mean is {' at '.join(scores)}.", *self.study.evidence(cell)]
        if (excess := self._badness(cell)[0]) or not cell.detects:
            reasons.insert(0, f"The nearest is {self.study.name_of(cell)}.")
            fault = "keeps to its false-alarm rate" if excess else "beats a fixed answer"
            return Recommendation(None, cell, f"Nothing here {fault}.", reasons)
        headline = f"The best score is at {self.study.name_of(cell)}."
        return Recommendation(cell.settings, cell, headline, reasons)

    def _no_best(self, aim: str) -> Recommendation:
        cell = max(self.study.cells, key=lambda each: each.worst.share)
        reasons = [
            f"Each value of {aim} trades false alarms against misses in its own way.",
            f"The arithmetic costs most at {self.study.name_of(cell)}.",
            *self.study.evidence(cell),
        ]
        if over := [each for each in self.study.cells if self._badness(each)[0]]:
            most = max(over, key=self._badness)
            reasons.append(
                f"In {len(over)} of the cells P_F is over a tenth above its target, and most at "
                f"{self.study.name_of(most)}; `run` gives the remedy."
            )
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
        groups = _grouped(self.study.cells, [other for other in self.study.keys if other != key])
        return len(groups) < len(self.study.cells) and all(
            np.array_equal(values, getattr(first.scores, name))
            for first, *others in groups
            for cell in others
            for name, values in vars(cell.scores).items()
        )

    def _why_not(self, key: str) -> str:
        if key == "training.trials" and self.study.scenario.training.schedule == "paper":
            return " This schedule has its own length; vary training.cycles or training.passes."
        if key.startswith("link.") and not self.over_lines:
            return " A serial line's settings need --link sim, and cost only time."
        return ""


def _is_choice(key: str) -> bool:
    """Whether a designer picks its value. Other keys, such as the laws, are conditions."""
    match split_key(key):
        case ["nodes", _, name, *_]:
            return name not in _NODE_CONDITIONS
        case ["training", name, *_]:
            return not _TRAINING_CONDITIONS.fullmatch(name)
    return False


def _only(cell: Cell, keys: Container[str]) -> Settings:
    return {key: value for key, value in cell.settings.items() if key in keys}


def _grouped(cells: Sequence[Cell], keys: list[str]) -> list[list[Cell]]:
    """Cells that agree in these keys."""
    groups: dict[str, list[Cell]] = {}
    for cell in cells:
        groups.setdefault(repr(_only(cell, keys)), []).append(cell)
    return list(groups.values())


def _fails(cell: Cell) -> bool:
    return any(loss.mean > loss.limit for loss in cell.mean_losses)


def _not_by_luck(holding: list[Cell], cells: list[Cell], keys: list[str]) -> list[Cell]:
    """Those that hold, and whose arithmetic does not fail in a longer word."""
    if WORD_BITS not in keys:
        return holding
    sure = []
    for family in _grouped(cells, [key for key in keys if key != WORD_BITS]):
        longest = max((cell.settings[WORD_BITS] for cell in family if _fails(cell)), default=0)
        sure += [cell for cell in family if cell.is_usable and cell.settings[WORD_BITS] > longest]
    return sure
