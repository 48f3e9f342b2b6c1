"""`node-sim solve`: the exact optimum and its bounds."""

from node_host.cli.options import JsonOption, ScenarioArgument, SetOption, load_scenario
from node_host.cli.output import print_json, print_line, print_table
from node_sim import theory


def solve(
    scenario: ScenarioArgument, *, settings: SetOption = (), json: JsonOption = False
) -> None:
    """Find the best threshold rule and the bounds around it, with no training."""
    solution = theory.solve(load_scenario(scenario, settings))
    if json:
        print_json(solution.to_dict())
        return
    _print_scores(solution)
    print_line()
    _print_rule(solution)


def _print_scores(solution: theory.Solution) -> None:
    training = solution.scenario.training
    results: dict[str, theory.ScoredRule | theory.Scores] = {
        "Best threshold rule": solution.optimum,
        "Centralised bound": solution.centralised,
    }
    if training.algorithm == "np":
        results |= {f"Allocation {name}": end for name, end in solution.allocations.items()}
        results["Bayes rule"] = solution.bayes
    columns = {"Pe": "pe", "P_F": "pf", "P_D": "pd"}
    if (training.costs.false_alarm, training.costs.miss) != (1, 1):
        columns["Cost"] = "cost"
    print_table(
        [solution.scenario.name, *columns],
        (
            [label, *(f"{getattr(result, key):.8f}" for key in columns.values())]
            for label, result in results.items()
        ),
    )


def _print_rule(solution: theory.Solution) -> None:
    rule, fusion = solution.optimum.rule, solution.optimum.rule.fusion
    rows = []
    for name, thresholds in rule.thresholds.items():
        inputs = solution.scenario.nodes[name].inputs
        for pattern, threshold in enumerate(thresholds):
            bits = zip(inputs, f"{pattern:0{len(inputs)}b}", strict=False)
            rows.append(
                [
                    name,
                    " ".join(f"{source}={bit}" for source, bit in bits),
                    "above" if rule.polarity[name] > 0 else "below",
                    f"{threshold:.9g}" if abs(threshold) > 100 else f"{threshold:#.7g}",
                    *([fusion.weights.get(name, "")] if fusion else []),
                ]
            )
    print_table(["Node", "Inputs", "Fires", "Threshold", *(["Weight"] if fusion else [])], rows, 3)
    if fusion:
        tie = f", and with chance {fusion.r:.6f} on a tie" if fusion.r else ""
        print_line()
        print_line(
            f"{solution.scenario.centre} alarms when the weighted sum of bits is above "
            f"{fusion.threshold}{tie}."
        )
