"""Tables of text, which a terminal, a notebook and a page all show alike."""

from typing import NamedTuple

from node_sim.rule import UNREACHABLE, Rule
from node_sim.scenario import Scenario


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1  # this many columns are words, and the rest figures


Passage = list[str | Table]


def rule_passage(scenario: Scenario, rule: Rule) -> Passage:
    """One rule's thresholds, and its fusion rule if it has one."""
    fusion = rule.fusion
    rows = []
    for name, thresholds in rule.thresholds.items():
        inputs = scenario.nodes[name].inputs
        for pattern, threshold in enumerate(thresholds):
            bits = zip(inputs, f"{pattern:0{len(inputs)}b}", strict=False)
            rows.append(
                [
                    name,
                    " ".join(f"{source}={bit}" for source, bit in bits),
                    "above" if rule.polarity[name] > 0 else "below",
                    _number(threshold),
                    *([str(fusion.weights.get(name, ""))] if fusion else []),
                ]
            )
    table = Table(["Node", "Inputs", "Fires", "Threshold", *["Weight"] * bool(fusion)], rows, 3)
    if not fusion:
        return [table]
    tie = f", and with chance {fusion.r:.6f} on a tie" if fusion.r else ""
    alarm = f"alarms when the weighted sum of bits is above {fusion.threshold}{tie}"
    return [table, f"{scenario.centre} {alarm}."]


def _number(threshold: float) -> str:
    if abs(threshold) >= UNREACHABLE:
        return "inf" if threshold > 0 else "-inf"
    return f"{threshold:.9g}" if abs(threshold) > 100 else f"{threshold:#.7g}"
