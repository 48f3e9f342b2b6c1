"""Tables of text, which a terminal, a notebook and a page all show alike."""

import math
import sys
from typing import NamedTuple

from node_sim.rule import Rule
from node_sim.scenario import Costs, Scenario


class TextTable(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1  # this many columns are words, and the rest figures


Passage = list[str | TextTable]


def score_columns(scenario: Scenario) -> dict[str, str]:
    """Each score by its heading. At unit costs, the cost would only repeat Pe."""
    columns = {"Pe": "pe", "P_F": "pf", "P_D": "pd"}
    return columns if scenario.training.costs == Costs() else columns | {"Cost": "cost"}


def rule_passage(scenario: Scenario, rule: Rule) -> Passage:
    """One rule's thresholds, and its fusion rule if it has one."""
    fusion = rule.fusion
    rows = []
    for name, node in rule.intervals.items():
        inputs = scenario.nodes[name].inputs
        for pattern, (low, high) in enumerate(zip(*node.edges, strict=True)):
            bits = zip(inputs, f"{pattern:0{len(inputs)}b}", strict=False)
            rows.append(
                [
                    name,
                    " ".join(f"{source}={bit}" for source, bit in bits),
                    *_interval_words(low, high, node.inside[pattern]),
                    *([str(fusion.weights.get(name, ""))] if fusion else []),
                ]
            )
    table = TextTable(["Node", "Inputs", "Fires", "Threshold", *["Weight"] * bool(fusion)], rows, 3)
    if not fusion:
        return [table]
    tie = f", and with chance {fusion.r:.6f} on a tie" if fusion.r else ""
    alarm = f"alarms when the weighted sum of bits is above {fusion.threshold}{tie}"
    return [table, f"{scenario.centre} {alarm}."]


def _interval_words(low: float, high: float, inside: bool) -> tuple[str, str]:
    """When a node fires, such as ("below", "1.5"). An open edge is infinite.

    A node's edge lies one float below the least reading of a code, which is the number shown.
    """
    edges = ", ".join(_number(edge) for edge in (low, high) if math.isfinite(edge))
    if low >= high or not edges:
        return "always" if inside == (low < high) else "never", ""
    if math.isfinite(low) and math.isfinite(high):
        return "inside" if inside else "outside", f"[{edges})"
    return "at or above" if inside == math.isfinite(low) else "below", edges


def _number(threshold: float) -> str:
    if abs(threshold) < sys.float_info.min:  # just below zero, so that zero counts as above
        threshold = 0.0
    return f"{threshold:.9g}" if abs(threshold) > 100 else f"{threshold:#.7g}"
