"""`node-sim optimize`: the cheapest formats that lose at most a tolerance."""

import shlex
from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter

import node_sim
from node_host.cli.options import ScenarioArgument, Switch, Texts
from node_host.cli.output import print_line
from node_host.cli.study import (
    DEFAULTS,
    StudyOptions,
    ToleranceOption,
    print_cells,
    print_recommendation,
)
from node_host.cli.wiring import NO_LINKS, WiringOptions
from node_host.exporting.sizing import BoardSizer
from node_sim.errors import NodeSimError
from node_sim.scenario.grid import option_words, parse_values, parse_vary
from node_sim.studies.optimize import SEEDS, Optimization


def optimize(
    scenario: ScenarioArgument,
    /,
    *,
    tolerance: ToleranceOption = None,
    board: Annotated[
        str | None,
        Parameter(help="Seek the least RAM, and then flash, of `export --learn` on this board."),
    ] = None,
    lasting: Annotated[
        bool,
        Parameter(
            help="The answer must also hold at ten times the trials, through a drift if there is "
            "a training.memory, and on rows that the search left out."
        ),
    ] = True,
    sizes: Annotated[
        str | None, Parameter(help="Allow only these widths, such as 8,16,32.")
    ] = None,
    vary: Annotated[
        Texts,
        Parameter(
            help="KEY=a,b,c: try only these values of a width or of the rounding. Repeatable."
        ),
    ] = (),
    clip: Annotated[
        Switch, Parameter(help="Also try formats that cover only the middle of the ADC's range.")
    ] = False,
    seeds: Annotated[
        int, Parameter(help="Seeds for the search. Four times as many fresh ones confirm it.")
    ] = SEEDS,
    engine: Annotated[
        Literal["core", "mirror"], Parameter(help="What trains the formats.")
    ] = "core",
    options: StudyOptions = DEFAULTS,
    links: WiringOptions = NO_LINKS,
) -> None:
    """Find the formats and the rounding mode that cost least, within a tolerance.

    An arithmetic key that --set gives stays fixed.

    Example: node-sim optimize tandem --tolerance 0.001 --sizes 8,16,32 --out best
    """
    call = partial(
        node_sim.optimize,
        tolerance=tolerance,
        sizes=None if sizes is None else parse_values(sizes),
        vary=parse_vary(vary),
        clip=clip,
        board=BoardSizer(board) if board else None,
        lasting=lasting,
        seeds=seeds,
        engine=engine,
    )
    study = options.conduct(call, scenario, links, _print)
    if not study.met:
        advice = study.recommendation
        raise NodeSimError(f"{advice.headline} {advice.reasons[-1]}")


def _print(study: Optimization) -> None:
    print_line(f"{study.scenario.name}: the trade-off front, with formats as bits/fraction")
    print_line()
    print_cells(study)
    print_recommendation(study)
    if study.settings:
        print_line()
        print_line(shlex.join(option_words("--set", study.settings)))
