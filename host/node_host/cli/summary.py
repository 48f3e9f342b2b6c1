"""A result, as `run` prints it for people."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from node_host.cli.output import print_line, print_table
from node_host.cli.rule import print_rule
from node_sim.result import Result


def print_result(result: Result, saved: Sequence[Path]) -> None:
    seeds, scenario = result.seeds, result.scenario
    several = len(seeds) > 1
    which = f"seeds {seeds[0]} to {seeds[-1]}" if several else f"seed {seeds[0]}"
    print_line(f"{scenario.name}: {result.trials:,} trials, {which}, {result.engine} engine")
    print_line()
    if result.recording:
        _print_tests(result, result.recording)
    if result.optimum:
        _print_scores(result, result.optimum)
    print_line()
    seed = result.median_seed
    digest = result.runs.digests[seeds.index(seed)].tobytes().hex()
    print_line(
        f"The median run, seed {seed}, has digest {digest}" if several else f"Digest {digest}"
    )
    print_rule(scenario, result.rule_of(seed))
    for note in result.notes:
        print_line()
        print_line(note)
    if saved:
        print_line()
    for path in saved:
        print_line(f"Saved {path}")


def _print_scores(result: Result, optimum: dict[str, Any]) -> None:
    costs, summary = result.scenario.training.costs, result.summary()
    columns = {"Pe": "pe", "P_F": "pf", "P_D": "pd"}
    if (costs.false_alarm, costs.miss) != (1, 1):
        columns["Cost"] = "cost"
    statistics = {"Trained": "mean"}
    if len(result.seeds) > 1:
        statistics = {"Trained, mean": "mean", "5% of seeds below": "p5", "95% below": "p95"}
    rows = [
        [label, *(f"{summary[key][statistic]:.6f}" for key in columns.values())]
        for label, statistic in statistics.items()
    ]
    rows.append(["Exact optimum", *(f"{optimum[key]:.6f}" for key in columns.values())])
    gaps = (summary[key]["mean"] - optimum[key] for key in columns.values())
    print_table(["", *columns], [*rows, ["Difference", *(f"{gap:+.6f}" for gap in gaps)]])


def _print_tests(result: Result, recording: dict[str, Any]) -> None:
    def row(label: str, score: dict[str, Any]) -> list[str]:
        counts = (f"{score[key]:,.0f}" for key in ("tp", "fn", "fp", "tn"))
        return [
            label,
            f"{score['accuracy']:.2%}",
            f"{score['pd']:.4f}",
            f"{score['pf']:.4f}",
            *counts,
        ]

    def describe(part: dict[str, Any]) -> str:
        skipped = f", {part['skipped']:,} bad rows skipped" if part["skipped"] else ""
        return f"{part['file']} ({part['part']}: {part['rows']:,} rows{skipped})"

    print_line(f"Trained on {describe(recording['train'])}")
    parts = zip(recording["test"], result.runs.tests, recording["baselines"], strict=True)
    for part, test, baselines in parts:
        keys = ("accuracy", "pd", "pf", "tp", "fn", "fp", "tn")
        mean = {key: getattr(test, key).mean() for key in keys}
        print_line()
        print_line(f"Scored on {describe(part)}")
        print_table(
            ["", "Accuracy", "P_D", "P_F", "Hits", "Misses", "False alarms", "Quiet"],
            [
                row("Network, mean" if len(result.seeds) > 1 else "Network", mean),
                *(row(baseline["name"], baseline) for baseline in baselines),
            ],
        )
