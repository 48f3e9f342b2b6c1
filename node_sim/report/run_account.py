"""A run's result in words and tables."""

from typing import Any

import numpy as np

from node_sim.diagnosis import SignalUse, pool_signals
from node_sim.diagnosis.loss import SCORE_NAMES
from node_sim.recording import Confusion
from node_sim.report.recorded import recorded_passage
from node_sim.report.tables import Passage, TextTable, rule_passage, score_columns
from node_sim.results import ResultData
from node_sim.results.loss import judged_scores
from node_sim.scenario import Scenario

_TRAFFIC = {
    "bytes_to_node": "Bytes out",
    "bytes_from_node": "Bytes back",
    "frames": "Frames",
    "retransmissions": "Retransmissions",
}
UNITS = "Values are in the units of their formats, in which an ADC range is -8 to 8."
_MOST_LINKS = 40


def headline(result: ResultData) -> str:
    seeds = result.seeds
    which = f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    words = "" if result.engine == "float" else f", {arithmetic_words(result.scenario)}"
    return f"{result.trials:,} trials, {which}, {result.engine} engine{words}"


def arithmetic_words(scenario: Scenario) -> str:
    arithmetic = scenario.arithmetic
    words = f"{arithmetic.word_bits}-bit words, {arithmetic.rounding} rounding"
    given = {*arithmetic.model_fields_set} - {"word_bits", "rounding", "overflow"}
    has_others = given or any(node.arithmetic for node in scenario.nodes.values())
    return words + ", with some formats of their own" * bool(has_others)


def optimum_name(result: ResultData) -> str:
    return "Offline search" if result.recording else "Optimum"


def facts(result: ResultData) -> list[tuple[str, str]]:
    mean = "Mean " if len(result.seeds) > 1 else ""
    pairs = [(f"{mean}Pe", f"{result.pe.mean():.5f}")]
    if result.recording:
        pairs = [
            (f"{mean}accuracy".capitalize() + " on the test rows", f"{1 - result.pe.mean():.2%}")
        ]
    pairs += [(f"{mean}P_D", f"{result.pd.mean():.4f}"), (f"{mean}P_F", f"{result.pf.mean():.4f}")]
    best = optimum_name(result).lower()
    if result.optimum and result.scenario.training.algorithm == "np":
        pairs.append((f"P_D of the {best}", f"{result.optimum['pd']:.4f}"))
    elif result.optimum:
        pairs.append((f"Pe of the {best}", f"{result.optimum['pe']:.5f}"))
    return pairs


def scores_passage(result: ResultData) -> Passage:
    if result.recording:
        return _tests(result, result.recording)
    return [_beside_optimum(result, result.optimum)] if result.optimum else []


def median_passage(result: ResultData) -> Passage:
    seed = result.median_seed
    digest = result.runs.digests[result.seeds.index(seed)].tobytes().hex()
    lead = f"The median run, seed {seed}, has digest" if len(result.seeds) > 1 else "Digest"
    return [f"{lead} {digest}", *rule_passage(result.scenario, result.rule_of(seed))]


def failures_passage(result: ResultData) -> Passage:
    if not (failures := result.failures):
        return []
    judged, index = judged_scores(result.scenario), result.seeds.index(failures.seed)
    working = (
        f"{SCORE_NAMES[key]} {getattr(result.runs.scores, key)[index]:.4g}" for key in judged
    )
    columns = [f"{SCORE_NAMES[key]}, stuck at {bit}" for bit in (0, 1) for key in judged]
    rows = [
        [name, f"{100 * node.fires:.3g}%"]
        + [f"{stuck[key]:.4g}" for stuck in (node.stuck_at_0, node.stuck_at_1) for key in judged]
        for name, node in failures.nodes.items()
    ]
    idle = ", ".join(name for name, node in failures.nodes.items() if node.adds_nothing)
    some = f" These are the {len(rows)} nodes nearest the primary."
    return [
        f"Seed {failures.seed} has {' and '.join(working)}. This is what it scores with one node's "
        f"bit stuck, and no new training.{some * (len(rows) < len(result.scenario.nodes))}",
        TextTable(["Node", "Fires on", *columns], rows),
        f"Sensors that add nothing, taken one at a time: {idle or 'none'}.",
        f"Bits sent between the nodes: {failures.bits_per_decision:,} for a decision, and "
        f"{failures.bits_to_train:,} for this training.",
    ]


def links_passage(result: ResultData) -> Passage:
    """The traffic of a run, as the mean over the seeds."""
    if not (links := result.links):
        return []

    def row(name: str, port: str, runs: list[dict[str, Any]]) -> list[str]:
        means = (np.mean([run[key] for run in runs]) for key in _TRAFFIC)
        return [name, port, *(f"{mean:,.0f}" for mean in means)]

    rows = [
        row(name, node["port"], [link["nodes"][name] for link in links])
        for name, node in list(links[0]["nodes"].items())[:_MOST_LINKS]
    ]
    table = TextTable(["Link", "To", *_TRAFFIC.values()], [*rows, row("All links", "", links)], 2)
    sent, seconds = (np.mean([link[key] for link in links]) for key in ("bytes", "wire_seconds"))
    which = "The mean run" if len(links) > 1 else "The run"
    return [f"{which} moved {sent:,.0f} bytes, in {seconds:,.2f} s of wire time.", table]


def signals_table(signals: list[SignalUse], *, pooled: bool) -> TextTable:
    rows = [
        [
            use.signal,
            use.node,
            "as the threshold" if use.signal == "step" else f"{use.bits} bits, {use.frac} frac",
            f"{use.low:.5g}",
            f"{use.high:.5g}",
            f"{use.first_bit} to {use.last_bit}" if use.histogram else "none",
        ]
        for use in (pool_signals(signals) if pooled else signals)
    ]
    return TextTable(["Signal", "At", "Format", "Least", "Most", "Highest bit"], rows, 3)


def _beside_optimum(result: ResultData, optimum: dict[str, Any]) -> TextTable:
    columns, summary = score_columns(result.scenario), result.summary()
    statistics = {"Trained": "mean"}
    if len(result.seeds) > 1:
        statistics = {"Trained, mean": "mean", "5% of seeds below": "p5", "95% below": "p95"}
    rows = [
        [label, *(f"{summary[key][statistic]:.6f}" for key in columns.values())]
        for label, statistic in statistics.items()
    ]
    name = "Exact optimum" if optimum.get("proven") else "Best rule found"
    rows.append([name, *(f"{optimum[key]:.6f}" for key in columns.values())])
    gaps = (summary[key]["mean"] - optimum[key] for key in columns.values())
    return TextTable(["", *columns], [*rows, ["Difference", *(f"{gap:+.6f}" for gap in gaps)]])


def _tests(result: ResultData, recording: dict[str, Any]) -> Passage:
    def mean(test: Confusion) -> dict[str, Any]:
        return {key: getattr(test, key).mean() for key in ("accuracy", "pd", "pf", *vars(test))}

    median = result.seeds.index(result.median_seed)
    own = [test.to_dict(median) for test in result.runs.tests]
    for score, ranges in zip(own, recording.get("confidence", ()), strict=False):
        score["confidence"] = ranges
    rules = {"Network": own}
    if len(result.seeds) > 1:
        rules = {"Network, mean": list(map(mean, result.runs.tests)), "Median run": own}
    if result.optimum:
        rules["Offline search"] = [each | {"confidence": None} for each in result.optimum["test"]]
    return recorded_passage(recording, rules)
