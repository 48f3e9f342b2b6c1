"""`node-sim sweep`: every combination of some settings, on the same observations."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

import node_sim
from node_host.cli.options import ScenarioArgument, Texts
from node_host.cli.output import print_line
from node_host.cli.study import (
    DEFAULTS,
    StudyOptions,
    ToleranceOption,
    print_cells,
    print_recommendation,
)
from node_host.cli.wiring import NO_LINKS, WiringOptions
from node_sim.nodes.engines import Engine
from node_sim.scenario.grid import parse_vary
from node_sim.studies.sweep_result import Sweep


def sweep(
    scenario: ScenarioArgument,
    /,
    *,
    vary: Annotated[
        Texts, Parameter(help="KEY=a,b,c, or a range such as KEY=4..16 or KEY=8..32:4. Repeatable.")
    ] = (),
    seeds: Annotated[
        int | None,
        Parameter(help="How many seeds each cell runs: 200, or 4 with the mirror or over lines."),
    ] = None,
    tolerance: ToleranceOption = None,
    engine: Annotated[Engine, Parameter(help="What trains the cells.")] = "core",
    options: StudyOptions = DEFAULTS,
    links: WiringOptions = NO_LINKS,
) -> None:
    """Train every combination of some settings, and compare each with a wide-word reference.

    Example: node-sim sweep tandem --vary arithmetic.word_bits=4..16 --out study
    """
    axes = parse_vary(vary)
    call = partial(node_sim.sweep, vary=axes, seeds=seeds, tolerance=tolerance, engine=engine)
    options.conduct(call, scenario, links, _print)


def _print(study: Sweep) -> None:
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
