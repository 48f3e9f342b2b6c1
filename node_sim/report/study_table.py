"""A study's cells in words and tables."""

from collections.abc import Sequence

from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.report.tables import TextTable
from node_sim.results.cell import Cell, total_sizes
from node_sim.scenario.grid import short_key, value_text
from node_sim.scenario.settings import split_key


def cell_table(cells: Sequence[Cell], chosen: Cell | None, by_signal: bool) -> TextTable:
    """A column for each setting, or for each signal, and then the figures."""
    settings = [
        format_texts(cell)
        if by_signal
        else {short_key(key): value_text(value) for key, value in cell.settings.items()}
        for cell in cells
    ]
    blank = {key: "" for own in settings for key in own}
    judged = list(dict.fromkeys(name for cell in cells for name in cell.judged))
    changes = any(cell.changed_at for cell in cells)
    rows = [
        blank | own | _figures(cell, judged, cell is chosen and cell.is_usable, changes)
        for own, cell in zip(settings, cells, strict=True)
    ]
    return TextTable(list(rows[0]), [list(row.values()) for row in rows], len(blank))


def facts(cell: Cell) -> list[tuple[str, str]]:
    figures = _figures(cell, list(cell.judged), False, bool(cell.changed_at))
    names = {"State bits": "Bits of state", "RAM": "Bytes of RAM", "Flash": "Bytes of flash"}
    names |= {"Cycles": "Cycles for a trial", "Recovers": "Trials to recover"}
    names |= {SCORE_NAMES[name]: f"Mean {SCORE_NAMES[name]}" for name in cell.judged}
    names |= {"Loss": "Mean loss", "Converges": "Trials to converge", "Never": "Never converge"}
    return [(name, figures[key]) for key, name in names.items() if key in figures]


def format_texts(cell: Cell) -> dict[str, str]:
    """A search's choice by signal, as bits/fraction bits. Those of single nodes follow a comma."""
    texts: dict[str, dict[str, list[str]]] = {}
    for key, value in cell.settings.items():
        parts = split_key(key)
        node, (table, signal, *_) = (parts[1], parts[2:]) if parts[0] == "nodes" else ("", parts)
        signal = "converter" if table == "adc" else signal.removesuffix("_bits")
        texts.setdefault(signal, {}).setdefault(node, []).append(str(value))
    return {
        signal: ",".join(dict.fromkeys(map("/".join, nodes.values())))
        for signal, nodes in texts.items()
    }


def _rate(value: float) -> str:
    return f"{value:.2e}" if 0 < value < 0.001 else f"{value:.5f}"


def _figures(cell: Cell, judged: list[str], is_chosen: bool, changes: bool) -> dict[str, str]:
    summary, loss = cell.summary, cell.summary["loss"]
    trials = (cell.trials_to_converge or 0) - cell.changed_at
    figures = {"State bits": f"{cell.state_bits:,}"}
    if cell.sizes:
        ram, flash, cycles, _ = total_sizes(cell.sizes)
        figures |= {"RAM": f"{ram:,}", "Flash": f"{flash:,}"}
        figures |= {"Cycles": f"{cycles:,.0f}"} if cycles else {}
    figures |= {SCORE_NAMES[name]: _rate(summary[name]["mean"]) for name in judged}
    if cell.optimum:
        # The first score is the one that training seeks; P_F is only bounded.
        sought = next(iter(cell.judged))
        of = f" {SCORE_NAMES[sought]}" if len(judged) > 1 else ""
        figures["Optimum"] = f"{_rate(cell.optimum[sought])}{of}"
    of = f" {SCORE_NAMES[loss['of']]}" if len(judged) > 1 else ""
    figures |= {
        "Loss": f"{loss['mean']:+z.5f}{of}",
        "+/-": f"{loss['ci95'][1] - loss['mean']:.5f}" if loss["ci95"] else "",
        "Limit": f"{cell.worst.limit:.2g}",
        "95% below": f"{loss['p95']:+z.5f}",
        "Holds": "best" if is_chosen else "yes" if cell.within_tolerance else "no",
        "Recovers" if changes else "Converges": f"{trials:,.0f}" if trials > 0 else "-",
        "Never": f"{summary['convergence']['never']:.1%}",
    }
    if link := summary.get("link"):
        figures["Wire seconds"] = f"{link['wire_seconds']['mean']:.2f}"
        figures["Resent"] = f"{link['retransmissions']['mean']:,.1f}"
    return figures | {"Alarm": cell.alarms[0].kind if cell.alarms else ""}
