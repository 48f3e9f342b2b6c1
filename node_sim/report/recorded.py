"""Scores on a recording, beside its baselines."""

from typing import Any

from node_sim.report.tables import Passage, TextTable

_COLUMNS = ["", "Accuracy", "P_D", "P_F", "Hits", "Misses", "False alarms"]
_RIVALS = "A sensor alone has one threshold. The logistic fit sees every reading whole."


def recorded_passage(recording: dict[str, Any], rules: dict[str, list[dict[str, Any]]]) -> Passage:
    """A table for each test part. `rules` has, by name, each rule's score on every part."""
    if recording.get("logistic"):
        rules = rules | {"Logistic fit": recording["logistic"]}
    passage: Passage = [f"Trained on {_describe(recording['train'])}"]
    for at, part in enumerate(recording["test"]):
        scores = [(name, each[at]) for name, each in rules.items()]
        scores += [(each["name"], each) for each in recording["baselines"][at]]
        passage += [f"Scored on {_describe(part)}", TextTable(_COLUMNS, [_row(*s) for s in scores])]
        passage += [_intervals(name, s["confidence"]) for name, s in scores if s.get("confidence")]
    return [*passage, _RIVALS] if recording.get("logistic") else passage


def _row(name: str, score: dict[str, Any]) -> list[str]:
    rates = f"{score['accuracy']:.2%}", f"{score['pd']:.4f}", f"{score['pf']:.4f}"
    return [name, *rates, *(f"{score[key]:,.0f}" for key in ("tp", "fn", "fp"))]


def _intervals(name: str, ranges: dict[str, list[float]]) -> str:
    accuracy = f"{1 - ranges['pe'][1]:.2%} to {1 - ranges['pe'][0]:.2%}"
    pd, pf = ("{:.3g} to {:.3g}".format(*ranges[key]) for key in ("pd", "pf"))
    return f"{name}, 95% intervals: accuracy {accuracy}, P_D {pd}, P_F {pf}."


def _describe(part: dict[str, Any]) -> str:
    skipped = f"; {part['skipped']:,} skipped" if part["skipped"] else ""
    if skipped and (by_label := part.get("skipped_by_label")):
        names = {"h0": "H0", "h1": "H1", "unlabelled": "with no label"}
        counts = (f"{count:,} {names[key]}" for key, count in by_label.items() if count)
        skipped = f"; skipped in all: {', '.join(counts)}"
    return f"{part['file']} ({part['part']}: {part['rows']:,} rows{skipped})"
