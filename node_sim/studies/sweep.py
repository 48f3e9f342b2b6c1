"""`sweep`: every combination of some settings on the same observations."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice, tee
from pathlib import Path

from node_sim.errors import InputError
from node_sim.limits import MAX_SWEEP_RUNS
from node_sim.nodes.engines import AnyEngine, scenario_for
from node_sim.nodes.update_rule import UpdateRule, name_of
from node_sim.results.cell import Cell
from node_sim.results.loss import check_tolerance
from node_sim.running import seed_range
from node_sim.scenario import Scenario, ScenarioLike, load
from node_sim.scenario.grid import (
    Grid,
    Vary,
    axes_of,
    is_arithmetic,
    is_converter_bits,
)
from node_sim.studies.budget import Budgeting, Widening
from node_sim.studies.measure import measure
from node_sim.studies.predict import is_predictable, predict
from node_sim.studies.reference import Reference
from node_sim.studies.study import claim
from node_sim.studies.sweep_result import Sweep
from node_sim.training.job import Lines, in_batch, steps_of
from node_sim.training.plan import Plan, plan_training
from node_sim.training.train import Advance, Backend, Progress, open_backend, share_counter

SEEDS = 200
SLOW_SEEDS = 4  # for the mirror, and over lines
_PREDICTED_AT_ONCE = 128  # cells
_BUDGET_WORK = 0.2  # of the cells' work, as a guess for the progress bar

# Cells that differ only in their arithmetic: the first, their reference if it is new, and all.
_Problem = tuple[Scenario, Scenario | None, list[int]]


def sweep(
    scenario: ScenarioLike,
    vary: Vary,
    settings: Mapping[str, object] | None = None,
    *,
    seed: int = 0,
    seeds: int | None = None,
    tolerance: float | None = None,
    reference: Reference | Mapping[str, object] | str | None = None,
    engine: AnyEngine = "core",
    lines: Lines | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Train every combination of the values in `vary`, and compare each with a reference.

    The reference is the cell itself in 32-bit words. `reference` may give settings that change it,
    or be "float". `tolerance` is the mean loss that a recommendation may have: by default 2%
    of the reference's score. Work goes to `jobs` threads, or to the Dask `scheduler`. With `out`,
    the study is saved in that folder, and resumes from there if it was killed.
    `lines=node_host.over_simulated_lines` also measures the traffic.

    >>> study = sweep("tandem", {"arithmetic.word_bits": [6, 16]})
    >>> study.recommendation.settings
    {'arithmetic.word_bits': 16}
    """
    base, against = load(scenario, settings), Reference.of(reference)
    scenario_for(engine, base)  # refuses an unknown engine
    is_rule = isinstance(engine, UpdateRule)
    if is_rule and against.engine == "float":
        raise InputError("an update rule runs in fixed point, so its reference cannot be `float`")
    if lines and engine != "core" and not is_rule:
        raise InputError(f"a node on a line runs the C core, so leave out --engine {engine}")
    if seeds is None:
        seeds = SLOW_SEEDS if lines or is_rule or engine == "mirror" else SEEDS
    chosen = seed_range(seed, seeds)
    check_tolerance(tolerance)
    if not vary:
        raise InputError("a sweep needs a key to vary, as in --vary arithmetic.word_bits=8,12,16")
    grid = Grid.of(base, axes_of(vary))
    against = against.with_ideal_converters(base, grid.axes)
    if (runs := len(grid.cells) * seeds) > MAX_SWEEP_RUNS:
        raise InputError(f"cells times seeds is {runs:,}; the limit is {MAX_SWEEP_RUNS:,}")
    if engine == "float" and any(map(is_arithmetic, grid.axes)):
        raise InputError("floats have no formats to vary; to compare, use --reference float")
    steps = _count_steps(base, grid, against) * seeds
    folder = claim(out, overwrite, scenario, base)
    with open_backend(engine, lines, jobs, scheduler, out=folder) as backend:
        budget_steps = int(steps * _BUDGET_WORK * in_batch(engine, lines))
        advance = share_counter(progress, steps + budget_steps)
        cells, widenings = _measure(backend, base, grid, chosen, against, tolerance, advance)
        if not isinstance(engine, UpdateRule):  # which may round in its own way
            cells = Budgeting(
                lru_cache(1)(lambda first: plan_training(base.with_settings(grid.cells[first]))),
                chosen,
                backend.direct("core"),
                against.keeps_world(base),
                lambda share: advance(int(share * budget_steps)),
            ).split(cells, widenings)
        advance(budget_steps)
    study = Sweep(base, chosen, tolerance, against, cells, grid, name_of(engine), bool(lines))
    if folder:
        study.save(folder, overwrite=overwrite)
    return study


def _problems(base: Scenario, grid: Grid, against: Reference) -> Iterator[_Problem]:
    last = None
    for numbers in grid.problems():
        first = base.with_settings(grid.cells[numbers[0]])
        reference = against.scenario_for(first)
        yield first, None if reference == last else reference, numbers
        last = reference


def _count_steps(base: Scenario, grid: Grid, against: Reference) -> int:
    """The work of one seed. Planning it also finds what is wrong before any work is done."""
    return sum(
        len(numbers) * steps_of(plan_training(first))
        + (steps_of(plan_training(reference)) if reference else 0)
        for first, reference, numbers in _problems(base, grid, against)
    )


def _measure(
    backend: Backend,
    base: Scenario,
    grid: Grid,
    seeds: range,
    against: Reference,
    tolerance: float | None,
    advance: Advance,
) -> tuple[list[Cell], list[Widening]]:
    def plans(problems: Iterable[_Problem], *, references: bool, cells: bool) -> Iterator[Plan]:
        for first, reference, numbers in problems:
            if reference and references:
                yield plan_training(reference)
            if cells:
                plan = plan_training(scenario_for(backend.engine, first))
                yield plan
                for number in numbers[1:]:
                    own = scenario_for(backend.engine, base.with_settings(grid.cells[number]))
                    yield plan.in_formats_of(own)

    is_rule = isinstance(backend.engine, UpdateRule)
    direct = backend if is_rule else backend.direct(against.engine)
    # On one backend, a reference is a cell of the same batch, and shares its draws.
    apart = direct != backend
    problems, *others = tee(_problems(base, grid, against), 2 + apart)
    measured_on = partial(measure, seeds=seeds, detailed=True, advance=advance)
    baselines = runs = measured_on(
        plans(others[0], references=not apart, cells=True), backend=backend
    )
    if apart:
        baselines = measured_on(plans(others[1], references=True, cells=False), backend=direct)
    formats = (is_arithmetic(key) or is_converter_bits(base, key) for key in grid.axes)
    predicts = any(formats) and against.keeps_world(base) and not is_rule
    cells, widenings = {}, {}
    for _, reference, numbers in problems:
        if reference:
            wide = next(baselines)
            baseline, widest = wide.as_reference(), wide.plan
        pending = zip(numbers, runs, strict=False)
        while group := dict(islice(pending, _PREDICTED_AT_ONCE)):
            for number, measured in group.items():
                cells[number] = measured.as_cell(grid.cells[number], baseline, tolerance)
                widenings[number] = Widening.of(numbers[0], measured.plan, widest.scenario)
            if predicts and is_predictable(widest):
                predictions = predict([each.plan for each in group.values()], widest)
                for number, prediction in zip(group, predictions, strict=True):
                    cells[number] = replace(cells[number], prediction=prediction)
    return [cells[at] for at in sorted(cells)], [widenings[at] for at in sorted(cells)]
