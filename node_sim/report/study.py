"""The page of a sweep or a search."""

import shlex
from functools import partial
from typing import Any

from node_sim.report import study_plots as plots
from node_sim.report.figures import Picture, draw
from node_sim.report.page import render_page
from node_sim.studies.cell import Cell
from node_sim.studies.grid import is_arithmetic, short_key
from node_sim.studies.optimization import Optimization
from node_sim.studies.study import SCORE_NAMES, Study, option_words
from node_sim.studies.swept import Sweep
from node_sim.studies.table import cell_table

_MOST_ROWS = 2000
_MOST_NOTEBOOK_ROWS = 100
_draw = partial(draw, auto_layout=False)


def study_pictures(study: Study) -> list[Picture]:
    """The plots of the report, in its order."""
    if isinstance(study, Sweep):
        return _sweep_pictures(study)
    cells = dict(enumerate(study.cells))
    bits = [cell.state_bits for cell in study.cells]
    layout = plots.Layout("bits of state", None, bits, {"": cells}, [])
    caption = (
        "Every choice that the search measured, and the front among them, measured again on fresh "
        "seeds. Losses below the foot of the scale are drawn on it."
    )
    return [
        _draw("state-bits", caption, lambda figure: plots.paint_state_bits(figure, study, None)),
        _convergence(study, layout, ""),
    ]


def _sweep_pictures(study: Sweep) -> list[Picture]:
    layout = plots.Layout.of(study.grid.axes, study.cells)
    hidden = " and ".join(map(short_key, layout.hidden))
    worst = f" Each shows its worst cell over {hidden}." if hidden else ""

    def plot(name: str, caption: str, paint: Any, size: tuple[float, float] = (9, 3.8)) -> Picture:
        return _draw(name, caption, lambda figure: paint(figure, study, layout), size)

    pictures = []
    if not all(map(is_arithmetic, study.keys)):
        caption = "The mean over the seeds. Bands hold the middle 90% of them." + worst
        pictures.append(plot("scores", caption, plots.paint_scores))
    caption = (
        f"Mean loss against {study.reference}, with its 95% confidence interval. Losses below the "
        f"foot of the scale are drawn on it.{worst}"
    )
    pictures.append(plot("loss", caption, plots.paint_loss))
    if any(map(is_arithmetic, study.keys)):
        caption = "The same loss against what it costs, carry residues and generators included."
        pictures.append(plot("state-bits", caption, plots.paint_state_bits))
    pictures.append(_convergence(study, layout, worst))
    caption = "Mean loss. Blue is below the tolerance, and bold cells hold with confidence." + worst
    return [*pictures, plot("heat-map", caption, plots.paint_heat_map, plots.heat_map_size(layout))]


def _convergence(study: Study, layout: plots.Layout, note: str) -> Picture:
    traced = len(study.cells[0].converged_at)
    return _draw(
        "convergence",
        f"The median of the first {traced} seeds as training goes on. Bands hold the middle 80%."
        + note,
        lambda figure: plots.paint_convergence(figure, study, layout),
        plots.convergence_size(study, layout),
    )


def study_page(study: Study, pictures: list[Picture]) -> str:
    return render_page(
        "study.html",
        **_values(study, pictures, _MOST_ROWS),
        scenario=study.scenario_file[1].to_toml(),
        diagnoses=_diagnoses(study),
    )


def notebook_html(study: Study) -> str:
    """A fragment, which takes its style from the notebook."""
    pictures = study_pictures(study)[:1]
    return render_page("study-notebook.html", **_values(study, pictures, _MOST_NOTEBOOK_ROWS))


def _values(study: Study, pictures: list[Picture], most_rows: int) -> dict[str, Any]:
    advice = study.recommendation
    cell, summary = advice.cell, advice.cell.summary
    trials = summary["convergence"]["trials"]
    facts = [
        ("Bits of state", f"{cell.state_bits:,}"),
        *((f"Mean {SCORE_NAMES[name]}", f"{summary[name]['mean']:.5f}") for name in cell.judged),
        ("Mean loss", f"{summary['loss']['mean']:+.5f}"),
        ("Trials to converge", f"{trials['median']:,.0f}" if trials else "-"),
        ("Never converge", f"{summary['convergence']['never']:.1%}"),
    ]
    return {
        "study": study,
        "is_search": isinstance(study, Optimization),
        "advice": advice,
        "options": shlex.join(option_words("--set", advice.settings or {})),
        "facts": facts,
        "fewest_bits": study.fewest_bits if isinstance(study, Sweep) else {},
        "pictures": pictures,
        "table": cell_table(study, study.cells[:most_rows]),
        "left_out": max(len(study.cells) - most_rows, 0),
    }


def _diagnoses(study: Study) -> dict[str, list[Cell]]:
    """The cells that have findings, by rounding mode and from the most bits to the fewest."""
    groups: dict[str, list[Cell]] = {}
    for cell in [cell for cell in study.cells if cell.findings][:_MOST_ROWS]:
        groups.setdefault(cell.rounding, []).append(cell)
    return {mode: sorted(cells, key=lambda c: -c.state_bits) for mode, cells in groups.items()}
