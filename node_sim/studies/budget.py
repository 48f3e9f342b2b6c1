"""Splits each cell's loss, by runs on the same seeds that widen one thing at a time.

    the cell -> unbiased rounding -> wide words, with the cell's readings -> the reference
           bias                noise                               converter

Cells share these runs, and no run is made twice.
"""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from node_sim.nodes.roles import READING_WHOLE_BITS
from node_sim.results.budget import Budget
from node_sim.results.cell import Cell
from node_sim.rule import Floats
from node_sim.scenario import Scenario
from node_sim.scenario.settings import join_key
from node_sim.studies.measure import measure
from node_sim.theory import Scores
from node_sim.training.plan import Plan
from node_sim.training.train import Backend

_FEW_SEEDS, _MOST_SEEDS = 32, 256  # for a cell whose loss does no harm, and for one whose loss does
# Finding the nodes at fault takes a run for each.
_BLAME_SEEDS, _ENOUGH_BLAME_RUNS, _MOST_BLAMED_NODES = 64, 16, 40
_AMPLE_RESIDUE_BITS = 16  # stochastic rounding keeps as many
_LEAST_FORMAT_BITS = 4


class Variant(NamedTuple):
    """A sweep's problem, and as JSON the arithmetic and the converter of each node."""

    problem: int  # the number of its first cell
    nodes: tuple[str, ...]


class Widening(NamedTuple):
    """The way from a cell to its reference."""

    own: Variant
    unbiased: Variant
    wide: Variant
    reference: Variant

    @classmethod
    def of(cls, problem: int, plan: Plan, reference: Scenario) -> "Widening":
        def variant(nodes: Iterable[dict[str, Any]]) -> Variant:
            return Variant(problem, tuple(json.dumps(node, sort_keys=True) for node in nodes))

        names = plan.scenario.order
        own = [_keys_of(plan.scenario, name) for name in names]
        # A reference may have other nodes, and those that it lacks cannot be widened.
        best = [_keys_of(reference if n in reference.nodes else plan.scenario, n) for n in names]
        wide = (
            keys | {"arithmetic": ideal["arithmetic"] | _reading_of(plan, name)}
            for name, keys, ideal in zip(names, own, best, strict=True)
        )
        return cls(variant(own), variant(map(_unbiased, own)), variant(wide), variant(best))

    def ends(self, part: str) -> tuple[Variant, Variant]:
        """The runs with this part of the loss, and without it."""
        return {
            "bias": (self.own, self.unbiased),
            "noise": (self.unbiased, self.wide),
            "converter": (self.wide, self.reference),
        }[part]

    def cures(self, part: str) -> dict[int, Variant]:
        """For each node that has a hand in this part, the run in which it alone is rid of it."""
        (problem, ill), (_, cured) = self.ends(part)
        return {
            node: Variant(problem, (*ill[:node], cured[node], *ill[node + 1 :]))
            for node in range(len(ill))
            if ill[node] != cured[node]
        }


@dataclass(frozen=True)
class Budgeting:
    """Makes the runs that the sweep has not made."""

    plan_of: Callable[[int], Plan]  # a problem
    seeds: range
    backend: Backend
    same_world: bool  # as the reference's. If not, what else differs counts as noise.
    advance: Callable[[float], object]  # is told each share of the runs that gets done

    def split(self, cells: list[Cell], widenings: list[Widening]) -> list[Cell]:
        """The cells with their budgets. Those that lose too much also get a finding."""
        pairs = list(zip(cells, widenings, strict=True))
        runs = {way.own: cell.scores for cell, way in pairs}
        if self.same_world:
            runs |= {way.reference: cell.reference.scores for cell, way in pairs}
        failing = [at for at, cell in enumerate(cells) if self.same_world and cell.worst.is_harmful]
        for seeds, ways in (
            (_MOST_SEEDS, [widenings[at] for at in failing]),
            (_FEW_SEEDS, widenings),
        ):
            self._train((step for way in ways for step in way[1:]), seeds, runs)
        budgets = [_budget(cell, way, runs) for cell, way in pairs]
        cures = _affordable_cures(failing, cells, widenings, budgets)
        rivals = (run for own in cures.values() if len(own) > 1 for run in own.values())
        self._train(rivals, _BLAME_SEEDS, runs)
        split = [replace(c, budget=budget) for c, budget in zip(cells, budgets, strict=True)]
        for at in failing:
            cell, (ill, cured) = split[at], widenings[at].ends(budgets[at].largest)
            names, own = list(self.plan_of(ill.problem).setups), cures.get(at, {})
            whole, *gains = (
                float(_losses(cell, runs[ill], runs[cure])[:_BLAME_SEEDS].mean())
                for cure in (cured, *own.values())
            )
            shares = {names[n]: g / whole for n, g in zip(own, gains, strict=True) if whole > 0}
            finding = budgets[at].finding(cell.worst, shares)
            split[at] = replace(cell, findings=[*cell.findings, finding])
        return split

    def _train(self, wanted: Iterable[Variant], seeds: int, runs: dict[Variant, Scores]) -> None:
        """One problem's runs are neighbours, and so share their draws."""
        missing = sorted(set(wanted) - set(runs))
        measured = measure(map(self._plan, missing), self.seeds[:seeds], self.backend)
        for variant, each in zip(missing, measured, strict=True):
            runs[variant] = each.scores
            self.advance(1 / 3 / len(missing))  # it trains three times

    def _plan(self, variant: Variant) -> Plan:
        plan = self.plan_of(variant.problem)
        settings = {
            join_key(["nodes", name, key]): value
            for name, keys in zip(plan.setups, variant.nodes, strict=True)
            for key, value in json.loads(keys).items()
        }
        return plan.in_formats_of(plan.scenario.with_settings({"arithmetic": {}} | settings))


def _keys_of(scenario: Scenario, name: str) -> dict[str, Any]:
    arithmetic, adc = scenario.arithmetic_of(name), scenario.nodes[name].adc
    residue = {"residue_bits": arithmetic.residue_bits or arithmetic.word_bits}
    return {
        "arithmetic": arithmetic.model_dump(exclude_none=True) | residue,
        "adc": adc and adc.model_dump(exclude_none=True),
    }


def _unbiased(keys: dict[str, Any]) -> dict[str, Any]:
    """Carry rounding adds least noise, but a short residue rounds steps as half-up does."""
    arithmetic = keys["arithmetic"]
    if arithmetic["rounding"] == "stochastic":
        return keys
    residue_bits = max(arithmetic["residue_bits"], _AMPLE_RESIDUE_BITS)
    return keys | {"arithmetic": arithmetic | {"rounding": "carry", "residue_bits": residue_bits}}


def _reading_of(plan: Plan, name: str) -> dict[str, Any]:
    """An observation format that cuts and clips codes as this node's formats do."""
    options = plan.setups[name].config.options
    if options.is_centre:
        return {}
    frac = max(options.code_bits - READING_WHOLE_BITS, 0)
    whole = min(held.bits - held.frac for held in (options.observation, options.reading))
    bits = max(min(whole, READING_WHOLE_BITS) + frac, _LEAST_FORMAT_BITS)
    return {} if bits == 32 else {"observation": {"bits": bits, "frac": frac}}


def _losses(cell: Cell, scores: Scores, against: Scores) -> Floats:
    """In the score that the cell fares worst in, on as many seeds as both runs have."""
    name, both = cell.worst.score, slice(min(len(scores.pe), len(against.pe)))
    return np.asarray(cell.judged[name] * (vars(scores)[name][both] - vars(against)[name][both]))


def _mean_loss(cell: Cell, scores: Scores) -> float:
    """On all the cell's seeds. A run on fewer is taken to follow the cell, as far as it did."""
    losses = _losses(cell, scores, cell.reference.scores)
    if len(losses) == cell.worst.seeds:
        return float(losses.mean())
    own = cell.loss[: len(losses)]
    variance = own.var()
    slope = np.mean((own - own.mean()) * losses) / variance if variance else 0
    return float(losses.mean() + np.clip(slope, 0, 1) * (cell.worst.mean - own.mean()))


def _budget(cell: Cell, way: Widening, runs: dict[Variant, Scores]) -> Budget:
    unbiased, wide, reference = (_mean_loss(cell, runs[step]) for step in way[1:])
    # Floats have the formats of 32-bit words, so a cell's own run may be filed as its reference.
    bias = 0.0 if way.own == way.unbiased else cell.worst.mean - unbiased
    converter = wide - reference
    noise = cell.worst.mean - bias - converter
    return Budget({"converter": converter, "bias": bias, "noise": noise})


def _affordable_cures(
    failing: list[int], cells: list[Cell], widenings: list[Widening], budgets: list[Budget]
) -> dict[int, dict[int, Variant]]:
    """Each node takes a run, so cells take turns: the longest words of each kind come first."""
    kinds: dict[tuple[str, str], list[int]] = {}
    for at in sorted(failing, key=lambda at: (-cells[at].state_bits, cells[at].worst.mean)):
        kinds.setdefault((cells[at].rounding, budgets[at].largest), []).append(at)
    turns = sorted((turn, at) for kind in kinds.values() for turn, at in enumerate(kind))
    chosen, runs = {}, set[Variant]()
    for _, at in turns:
        cures = widenings[at].cures(budgets[at].largest)
        if len(cures) == 1:  # that run is the next of the widening, which is made already
            chosen[at] = cures
        elif len(runs) < _ENOUGH_BLAME_RUNS and len(cures) <= _MOST_BLAMED_NODES:
            chosen[at] = cures
            runs.update(cures.values())
    return chosen
