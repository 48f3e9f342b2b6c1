"""A rule, as a table of thresholds."""

from node_host.cli.output import print_line, print_table
from node_sim.rule import UNREACHABLE, Rule
from node_sim.scenario import Scenario


def print_rule(scenario: Scenario, rule: Rule) -> None:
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
                    *([fusion.weights.get(name, "")] if fusion else []),
                ]
            )
    print_table(["Node", "Inputs", "Fires", "Threshold", *(["Weight"] if fusion else [])], rows, 3)
    if fusion:
        tie = f", and with chance {fusion.r:.6f} on a tie" if fusion.r else ""
        print_line()
        print_line(
            f"{scenario.centre} alarms when the weighted sum of bits is above "
            f"{fusion.threshold}{tie}."
        )


def _number(threshold: float) -> str:
    if abs(threshold) >= UNREACHABLE:
        return "inf" if threshold > 0 else "-inf"
    return f"{threshold:.9g}" if abs(threshold) > 100 else f"{threshold:#.7g}"
