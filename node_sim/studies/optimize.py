"""`optimize`: the cheapest formats whose mean loss stays within a tolerance."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from node_sim.errors import InputError
from node_sim.limits import MAX_SEARCH_SEEDS
from node_sim.nodes.engines import Engine
from node_sim.results.cell import Cell, total_sizes
from node_sim.results.loss import check_tolerance
from node_sim.running import seed_range
from node_sim.scenario import Scenario, ScenarioLike, load
from node_sim.scenario.grid import (
    Axes,
    Settings,
    Vary,
    axes_of,
    option_words,
    value_text,
)
from node_sim.scenario.table import some
from node_sim.studies.conditions import Condition, conditions_of
from node_sim.studies.confirmation import Confirmation, price_of
from node_sim.studies.cost import SizingBoard
from node_sim.studies.judge import Estimate, Judge
from node_sim.studies.reference import Reference
from node_sim.studies.search import search
from node_sim.studies.space import Point, Space
from node_sim.studies.study import OPTIMIZED, USED, Recommendation, Study, claim
from node_sim.training.job import Lines
from node_sim.training.train import Progress, open_backend

if TYPE_CHECKING:
    from node_sim.report.figures import Picture

SEEDS = 512
LEAST_SEEDS = 16  # fewer say too little of the spread for a confidence bound
_NAMED_NODES = 8
_SEARCH_SHARE = 0.75  # of the time
_C_TYPES = (8, 16, 32)  # on a board, a narrower word takes as much room as the next of these


@dataclass(frozen=True, eq=False, repr=False)
class Optimization(Study):
    """What `optimize` found.

    `cells` are the trade-off front, cheapest first, on seeds that the search never saw.
    """

    KIND = "optimize"

    answer: Cell | None
    uniform: list[Cell]  # each mode with all its widths alike, on the search's first seeds
    search_seeds: range
    estimates: dict[Point, Estimate]  # every point that the search measured
    space: Space
    rejected: int  # answers that did not hold on fresh seeds
    sizes: list[int] | None
    vary: Axes
    clip: bool
    lasting: dict[str, Cell] | None  # the answer under each further condition, unless none is asked
    board: str | None

    @property
    def met(self) -> bool:
        """Whether any choice held the tolerance."""
        return self.answer is not None

    @property
    def settings(self) -> Settings | None:
        """The answer as dotted keys, or None if the tolerance was not met."""
        return self.space.fixed | self.answer.settings if self.answer else None

    @property
    def space_size(self) -> int:
        """How many choices there were."""
        return self.space.size

    @property
    def evaluations(self) -> int:
        """How many choices the search measured."""
        return len(self.estimates)

    @property
    def optimized(self) -> Scenario | None:
        """The scenario with the answer in it."""
        return self.scenario.with_settings(self.answer.settings) if self.answer else None

    @property
    def converter_bits(self) -> dict[str, int] | None:
        """For each sensor, how many bits of its converter the answer reads."""
        if not (optimized := self.optimized):
            return None
        setups = Condition().plan(optimized).setups
        return {name: setups[name].config.options.code_bits for name in optimized.sensors}

    @property
    def scenario_file(self) -> tuple[str, Scenario]:
        optimized = self.optimized
        return (OPTIMIZED, optimized) if optimized else (USED, self.scenario)

    @cached_property
    def recommendation(self) -> Recommendation:
        cell = self.answer or min(self.cells, key=lambda each: each.worst.share)
        reasons = [
            *self.evidence(cell),
            f"Those seeds are fresh: the search measured {self.evaluations:,} choices, on seeds "
            f"{self.search_seeds[0]} to {self.search_seeds[-1]}.",
            *(
                f"It holds {name}, losing {each.worst}."
                for name, each in (self.lasting or {}).items()
            ),
        ]
        if self.rejected:
            reasons.append(f"{self.rejected} earlier answer(s) did not hold on fresh seeds.")
        if self.scenario.is_recording:
            reasons.append("Scores are on the training rows; `run` tries it on the test rows.")
        if self.answer is None:
            reasons.insert(0, f"The nearest choice has {self._cost_of(cell)}.")
            reasons.append("Raise the tolerance, allow wider words, or give more seeds.")
            headline = f"The tolerance of {cell.tolerance:.3g} cannot be met"
            headline += ": no answer held on fresh seeds." if self.rejected else "."
            return Recommendation(None, cell, headline, reasons)
        if any(each.within_tolerance and price_of(each) < price_of(cell) for each in self.cells):
            reasons.append("Cheaper choices were too near the tolerance, or would not last.")
        reasons.append(_converter_sentence(self.converter_bits or {}))
        if kinds := [alarm.kind for alarm in cell.alarms]:
            reasons.append(
                f"Its loss includes what its nodes report ({', '.join(kinds)}), but leaves no "
                "margin for other data."
            )
        if self.lasting is None:
            reasons.append(f"It holds for {cell.trials:,} trials, and may not for more.")
        headline = f"{self._cost_of(cell)} with {cell.rounding} rounding"
        headline += f" lose at most {cell.tolerance:.3g}."
        if large := [name for name, size in (cell.sizes or {}).items() if not size.fits]:
            headline += f" But that chip is too small for {some(large, _NAMED_NODES)} to learn on."
            reasons.append("An export that only decides, or one with --track, is far smaller.")
        return Recommendation(self.settings, cell, headline, reasons)

    def _cost_of(self, cell: Cell) -> str:
        if not cell.sizes:
            return f"{cell.state_bits:,} bits of state"
        ram, flash, *_ = total_sizes(cell.sizes)
        return f"{ram:,} bytes of RAM and {flash:,} of flash on the {self.board}"

    def pictures(self) -> "Iterator[Picture]":
        from node_sim.report import study_plots as plots
        from node_sim.report.study_layout import PlotLayout

        if self.board:
            yield plots.board_front(self.cells, self.answer, self.board)
        tried = [(p.rounding, each.state_bits, each.loss) for p, each in self.estimates.items()]
        yield plots.state_bits(self.cells, self.answer, tried)
        bits = [cell.state_bits for cell in self.cells]
        front = PlotLayout("bits of state", None, bits, {"": dict(enumerate(self.cells))}, "")
        yield plots.convergence(front)
        if cells := self.uniform:
            axes = {k: [*dict.fromkeys(c.settings[k] for c in cells)] for k in cells[0].settings}
            note = " Here all signals and counters have one width, as far as the search allows."
            layout = replace(PlotLayout.of(axes, cells), note=note)
            yield plots.loss(layout, self.reference)
            yield plots.heat_map(layout)

    def name_of(self, cell: Cell) -> str:
        return f"{self._cost_of(cell)}, {cell.rounding}"

    def _options(self) -> list[str]:
        words = option_words("--set", self.space.fixed)
        for key, values in self.vary.items():
            words += ["--vary", f"{key}={','.join(map(value_text, values))}"]
        if self.sizes:
            words += ["--sizes", ",".join(map(str, self.sizes))]
        words += ["--clip"] * self.clip + ["--no-lasting"] * (self.lasting is None)
        words += ["--board", self.board] if self.board else []
        seeds = self.search_seeds
        return [*words, "--seed", str(seeds.start), "--seeds", str(len(seeds))]

    def _entries(self) -> dict[str, Any]:
        answer = self.answer
        measured = [
            {
                "settings": self.space.settings(point),
                "state_bits": each.state_bits,
                "loss": each.loss,
                "seeds": each.seeds,
            }
            for point, each in self.estimates.items()
        ]
        return {
            "met": self.met,
            "settings": self.settings,
            "state_bits": answer and answer.state_bits,
            "converter_bits": self.converter_bits,
            **(
                {"board": self.board, "sizes": answer and answer.to_dict()["sizes"]}
                if self.board
                else {}
            ),
            "summary": answer and answer.summary,
            "lasting": self.lasting
            and {n: each.summary["losses"] for n, each in self.lasting.items()},
            **({"scored_on": "the training rows"} if self.scenario.is_recording else {}),
            "evaluations": self.evaluations,
            "front": [cell.to_dict() for cell in self.cells],
            "uniform": [cell.to_dict() for cell in self.uniform],
            "search": {
                "seed": self.search_seeds.start,
                "seeds": len(self.search_seeds),
                "choices": self.space_size,
                "rejected": self.rejected,
                "measured": measured,
            },
        }


def optimize(
    scenario: ScenarioLike,
    tolerance: float | None = None,
    settings: Mapping[str, object] | None = None,
    *,
    sizes: Iterable[int] | None = None,
    vary: Vary | None = None,
    clip: bool = False,
    board: SizingBoard | None = None,
    lasting: bool = True,
    seed: int = 0,
    seeds: int = SEEDS,
    reference: Reference | Mapping[str, object] | str | None = None,
    engine: Engine = "core",
    lines: Lines | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Optimization:
    """Find the formats and rounding mode with the fewest bits of state that lose at most so much.

    The loss is the mean rise in Pe, or under "np" the fall in P_D, against the reference of
    `sweep`, and with its default tolerance and its bound on P_F. `sizes`, such as (8, 16, 32),
    limits every width, `vary` lists the values of single keys, and an arithmetic key in `settings`
    stays as it is. `clip` also allows formats that clip the converter's range. With
    `board=node_host.BoardSizer("uno")`, the cost is the RAM and then the flash of the export.

    The answer is confirmed on seeds that the search never saw. Unless `lasting` is false, it also
    holds at ten times the trials, through a drift if nodes have a `training.memory`, and on rows of
    a recording that the search left out. If there is no answer, the result's `met` is false.

    >>> optimize("tandem", 0.001, sizes=(8, 16, 32)).settings["arithmetic.threshold.bits"]
    8
    """
    base, against = load(scenario, settings), Reference.of(reference)
    check_tolerance(tolerance)
    if engine not in ("core", "mirror"):
        raise InputError(f"formats are searched with the core or the mirror, not {engine!r}")
    if lines and engine != "core":
        raise InputError(f"a node on a line runs the C core, so leave out --engine {engine}")
    if not LEAST_SEEDS <= seeds <= MAX_SEARCH_SEEDS:
        raise InputError(
            f"a search needs {LEAST_SEEDS} to {MAX_SEARCH_SEEDS:,} seeds, not {seeds:,}"
        )
    chosen, axes = seed_range(seed, seeds), axes_of(vary or {})
    allowed = None if sizes is None else list(sizes)
    widths = _C_TYPES if board and allowed is None else allowed
    space = Space.of(base, settings or {}, widths, axes, clip)
    against = against.with_ideal_converters(base, axes)
    searched, (plain, *further) = conditions_of(base, lasting)
    folder, tell = claim(out, overwrite, scenario, base), progress or (lambda share: None)
    if board:
        board.sizes([plain.plan(base)])  # a missing compiler should not wait for the search

    with open_backend(engine, lines, jobs, scheduler, out=folder) as backend:
        judge = Judge(backend, space, searched, chosen, against, tolerance)
        search(judge, lambda share: tell(_SEARCH_SHARE * share))
        if not judge.estimates:
            raise InputError(f"no format is possible: {next(iter(judge.refusals.values()))}")
        tell(_SEARCH_SHARE)
        confirmation = Confirmation(judge, plain, further, against.engine, tolerance, board)
        answer = confirmation.find_answer()
        cells, uniform = confirmation.front(answer), confirmation.uniform_words()
    tell(1)
    study = Optimization(
        base,
        confirmation.seeds,
        tolerance,
        against,
        list(cells.values()),
        answer=answer and cells[answer],
        uniform=uniform,
        search_seeds=chosen,
        estimates=judge.estimates,
        space=space,
        rejected=len(confirmation.rejected),
        sizes=allowed,
        vary=axes,
        clip=clip,
        lasting=confirmation.lasting if lasting else None,
        board=board.name if board else None,
    )
    if folder:
        study.save(folder, overwrite=overwrite)
    return study


def _converter_sentence(bits: dict[str, int]) -> str:
    most = max(bits.values())
    sentence = f"Converters of {most} bits are enough, over the same ranges"
    if fewer := [f"{name} ({own})" for name, own in bits.items() if own < most]:
        sentence += f", and fewer at {', '.join(fewer[:_NAMED_NODES])}"
    return sentence + "."
