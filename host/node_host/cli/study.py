"""What `sweep` and `optimize` share: some options, and how they print."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from cyclopts import Parameter

from node_host.cli.options import (
    JobsOption,
    JsonOption,
    OverwriteOption,
    SchedulerOption,
    SeedOption,
    SetOption,
    Texts,
)
from node_host.cli.output import (
    console,
    print_json,
    print_line,
    print_table,
    progress_bar,
    saved_line,
)
from node_host.cli.wiring import WiringOptions
from node_host.running import over_boards
from node_sim.errors import NodeSimError
from node_sim.results.cell import Cell
from node_sim.scenario import parse_setting
from node_sim.studies.reference import Reference
from node_sim.studies.study import STUDY_FILES, Study

AnyStudy = TypeVar("AnyStudy", bound=Study)
ToleranceOption = Annotated[
    float | None,
    Parameter(
        help="The most mean loss in risk, or under np in P_D; by default 2% of the reference's. "
        "P_F may pass its target, or the reference's, by a tenth at most."
    ),
]

# On a narrow terminal, columns go in this order.
_DISPENSABLE = (
    "95% below",
    "+/-",
    "Limit",
    "Converges",
    "Recovers",
    "Never",
    "Convergence",
    "Alarm",
    "Optimum",
    "Cycles",
)
_DISPENSABLE_FORMATS = ("step", "observation", "probability", "weight", "converter", "counter")
_MOST_PIPED_WIDTH = 120  # a log is read in a terminal too
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 11
_FLOOR = 0.001  # the lowest bar: this near to the reference's end


@Parameter(name="*")
@dataclass(frozen=True)
class StudyOptions:
    settings: SetOption = ()
    seed: SeedOption = 0
    reference: Annotated[
        Texts,
        Parameter(
            help="What losses are measured against; by default the same runs in 32-bit words. "
            "KEY=VALUE changes it, and `float` takes floating point. Repeatable."
        ),
    ] = ()
    jobs: JobsOption = None
    scheduler: SchedulerOption = None
    out: Annotated[
        Path | None,
        Parameter(help="A folder for the report, plots and tables. A killed job resumes there."),
    ] = None
    overwrite: OverwriteOption = False
    json: JsonOption = False

    def conduct(
        self,
        call: Callable[..., AnyStudy],
        scenario: str,
        links: WiringOptions,
        show: Callable[[AnyStudy], None],
    ) -> AnyStudy:
        """Give `sweep` or `optimize` these options, and print the study."""

        def report(study: Any) -> None:
            return print_json(study.to_dict()) if self.json else show(study)

        settings = dict(map(parse_setting, self.settings))
        changes = dict(parse_setting(text) for text in self.reference if text != "float")
        boards = over_boards(scenario, links.wiring(), settings, self.scheduler)
        try:
            with boards as lines, progress_bar("Training") as progress:
                study = call(
                    scenario,
                    settings=settings,
                    seed=self.seed,
                    reference=Reference(changes, "float" if "float" in self.reference else "core"),
                    lines=lines,
                    jobs=self.jobs,
                    scheduler=self.scheduler,
                    out=self.out,
                    overwrite=self.overwrite,
                    progress=progress,
                )
        except NodeSimError as error:
            if error.unsaved:  # a finished study is worth seeing even so
                report(error.unsaved)
            raise
        report(study)
        if not self.json:
            _print_saved(self.out)
        return study


DEFAULTS = StudyOptions()


def print_cells(study: Study) -> None:
    columns, rows, labels = study.table()
    # The bars show the way to one end, and a timeline moves it.
    if (
        study.KIND == "sweep"
        and "Converges" in columns
        and (sys.stdout.encoding or "").lower().startswith("utf")
    ):
        columns.append("Convergence")
        for row, cell in zip(rows, study.cells, strict=True):
            row.append(_bars(cell))
    table = dict(enumerate(zip(columns, *rows, strict=True)))
    width = console().width if sys.stdout.isatty() else _MOST_PIPED_WIDTH
    # A search prints its answer in full below, so even its formats may go.
    kept, spare = (labels, ()) if study.KIND == "sweep" else (0, _DISPENSABLE_FORMATS)
    for name in (*_DISPENSABLE, *spare):
        if sum(max(map(len, texts)) + 3 for texts in table.values()) - 3 > width:
            table = {at: texts for at, texts in table.items() if at < kept or texts[0] != name}
    heading, *lines = zip(*table.values(), strict=True)
    print_table(heading, lines, sum(at < labels for at in table))


def _bars(cell: Cell) -> str:
    """The median run's distance from the reference's end, from 0.001 to 0.5 on a log scale."""
    gaps = np.max(
        [
            sign * (cell.band.quantiles[name][1] - cell.reference.band.quantiles[name][1, -1])
            for name, sign in cell.judged.items()
        ],
        axis=0,
    )
    shown = gaps[np.linspace(0, len(gaps) - 1, min(len(gaps), _MOST_BARS)).round().astype(int)]
    heights = np.log(shown.clip(_FLOOR, 0.5) / _FLOOR) / np.log(0.5 / _FLOOR)
    return "".join(_BARS[round(height * (len(_BARS) - 1))] for height in heights)


def print_recommendation(study: Study) -> None:
    for cell, finding in study.causes:
        print_line()
        print_line(f"{finding.kind}, at {study.name_of(cell)}")
        print_line(f"  {finding}")
    print_line()
    print_line(study.recommendation.headline)
    for reason in study.recommendation.reasons:
        print_line(f"  {reason}")


def _print_saved(out: Path | None) -> None:
    print_line()
    if out is None:
        print_line("Add --out DIR for the report, with its plots and each cell's diagnosis.")
        return
    print_line(saved_line([out / name for name in STUDY_FILES if (out / name).exists()]))
