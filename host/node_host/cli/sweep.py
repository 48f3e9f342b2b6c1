"""`node-sim sweep`: every combination of some settings, on the same observations."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

import node_sim
from node_host.cli.options import (
    JobsOption,
    JsonOption,
    OverwriteOption,
    ScenarioArgument,
    SchedulerOption,
    SeedOption,
    SetOption,
    Texts,
)
from node_host.cli.output import print_json, print_line, progress_bar
from node_host.cli.study import (
    ReferenceOption,
    StudyOutOption,
    ToleranceOption,
    parse_reference,
    print_cells,
    print_recommendation,
    print_saved,
    printing_unsaved,
)
from node_host.cli.wiring import NO_LINKS, WiringOptions
from node_host.running import over_boards
from node_sim.nodes.engines import Engine
from node_sim.scenario import parse_setting
from node_sim.scenario.grid import parse_vary
from node_sim.studies.sweep_result import Sweep


def sweep(
    scenario: ScenarioArgument,
    /,
    *,
    vary: Annotated[
        Texts, Parameter(help="KEY=a,b,c, or a range such as KEY=4..16 or KEY=8..32:4. Repeatable.")
    ] = (),
    settings: SetOption = (),
    seed: SeedOption = 0,
    seeds: Annotated[
        int | None,
        Parameter(help="How many seeds each cell runs: 200, or 4 with the mirror or over lines."),
    ] = None,
    tolerance: ToleranceOption = None,
    reference: ReferenceOption = (),
    engine: Annotated[Engine, Parameter(help="What trains the cells.")] = "core",
    links: WiringOptions = NO_LINKS,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    out: StudyOutOption = None,
    overwrite: OverwriteOption = False,
    json: JsonOption = False,
) -> None:
    """Train every combination of some settings, and compare each with a wide-word reference.

    Example: node-sim sweep tandem --vary arithmetic.word_bits=4..16 --out study
    """
    changes, axes = dict(map(parse_setting, settings)), parse_vary(vary)
    show = partial(_print, json=json)
    with (
        printing_unsaved(show),
        over_boards(scenario, links.wiring(), changes, scheduler) as lines,
        progress_bar("Sweeping") as progress,
    ):
        study = node_sim.sweep(
            scenario,
            axes,
            changes,
            seed=seed,
            seeds=seeds,
            tolerance=tolerance,
            reference=parse_reference(reference),
            engine=engine,
            lines=lines,
            jobs=jobs,
            scheduler=scheduler,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    show(study)
    if not json:
        print_saved(out)


def _print(study: Sweep, json: bool) -> None:
    if json:
        print_json(study.to_dict())
        return
    print_line(f"{study.scenario.name}: {study.extent}")
    print_line()
    print_cells(study)
    for cell, finding in study.largest_parts:
        print_line()
        print_line(f"budget, at {study.name_of(cell)}")
        print_line(f"  {finding}")
    print_recommendation(study)
    for title, fewest in (
        ("Fewest bits that hold in every cell", study.fewest_bits),
        ("Predicted by theory", study.predicted_bits),
    ):
        if modes := [f"{mode} {bits or 'none'}" for mode, bits in fewest.items()]:
            print_line(f"{title}: {', '.join(modes)}")
