"""Drafts a scenario from a recording."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from node_sim.errors import InputError
from node_sim.limits import MAX_NODES
from node_sim.recording import guess
from node_sim.recording.design import Design, design_network
from node_sim.recording.draft_data import Sources, data_keys, label_note, lenient
from node_sim.recording.draft_text import draft_text
from node_sim.recording.labels import NEITHER
from node_sim.recording.load import labels_of, load_recording, read_training
from node_sim.recording.parts import Part, held_out
from node_sim.recording.reader import SKIP_REMEDY
from node_sim.rule import Flags, Floats
from node_sim.scenario import Data, Scenario
from node_sim.scenario.table import some

_RARE_SHARE, _COMMON_SHARE = 0.025, 0.75  # of the rows
_RARE_TRIALS = 1000  # of the rarer label, that a drafted training should have
_NO_BETTER = 0.9  # of a fixed answer's errors
_MOST_TRIALS = 2_000_000


@dataclass(frozen=True)
class Draft:
    text: str  # commented TOML
    notes: list[str]  # the guesses that the user should check
    design: Design  # the error against the number of sensors, by column


def draft_scenario(
    path: Sources = (),
    label: str | None = None,
    folder: Path = Path(),
    *,
    sensors: int | None = None,
    h0_files: Sources = (),
    h1_files: Sources = (),
) -> Draft:
    """A scenario, to be saved in `folder`, with a network of at most `sensors` designed for it.

    Give one or more labelled files, or else the files, folders or patterns of each label.
    """
    keys, layout = data_keys(path, h0_files, h1_files, label)
    notes = [label_note(keys)]
    cells = guess.cells_by_name(layout)
    names = [name for name in cells if name != keys.get("label")]
    columns = [name for name in names if guess.may_be_sensor(name, cells[name])][:MAX_NODES]
    data = lenient(keys)
    tables, classes = read_training(data, columns) if columns else ([], None)
    readings = {name: np.concatenate([each.readings[name] for each in tables]) for name in columns}
    readings = {name: x for name, x in readings.items() if guess.is_sensor(x, len(tables))}
    if not (readings and classes):
        raise InputError(f"{layout.path} has no column of readings beside the label")
    if unused := [name for name in names if name not in readings]:
        notes.append(f"Left out, as they do not look like sensors: {some(unused)}.")

    labels = labels_of(tables, classes, data)
    after_label = layout.names[layout.position(data.label) :] if data.label else []
    notes += _drop_giveaways(readings, labels, after_label)
    drifting = [name for name, x in readings.items() if guess.follows_time(x, labels == 1)]
    if 0 < len(drifting) < len(readings):
        notes.append(f"Left out, as they only drift with time: {some(drifting)}.")
        readings = {name: x for name, x in readings.items() if name not in drifting}
    design = _design_before_test_rows(readings, labels, data, sensors)
    share = float(np.mean(labels[labels != NEITHER]))
    notes += _design_notes(design, len(readings), min(share, 1 - share))
    if share > _COMMON_SHARE and "label" in keys:
        notes.append(f"The event is on {share:.0%} of the rows. If it is not, swap h0 and h1.")
    notes += _gap_notes(readings, labels)
    nodes = nodes_of(design)
    notes += _describe_converters(nodes, readings, labels)
    scenario = Scenario.from_dict({"data": keys, "nodes": nodes})
    try:
        recording = load_recording(scenario)
    except InputError as first_fault:
        recording = load_recording(scenario.with_settings({"data.skip_bad_rows": True}))
        fault = str(first_fault).removesuffix(SKIP_REMEDY).rstrip(";, ")
        notes.append(f"Bad rows are skipped, {recording.skipped:,} in all. The first: {fault}.")
        keys["skip_bad_rows"] = True
    notes += recording.cautions
    training = _training_for(recording.train, notes)
    return Draft(draft_text(keys, nodes, training, notes, folder), notes, design)


def nodes_of(design: Design) -> dict[str, dict[str, Any]]:
    """The [nodes] tables, with names that need no quotes in TOML, in a shell or in --set."""
    names: dict[str, str] = {}
    for column in design.inputs:
        name = re.sub(r"[^A-Za-z0-9]+", "_", column).strip("_") or "sensor"
        while name in names.values():
            name += f"_{len(names) + 1}"
        names[column] = name
    return {
        names[column]: {"column": column}
        | ({"inputs": [names[i] for i in inputs]} if inputs else {})
        for column, inputs in design.inputs.items()
    }


def _drop_giveaways(readings: dict[str, Floats], labels: Any, after_label: list[str]) -> list[str]:
    """A switch may mark events as well as a copy of the label does, so only some are dropped."""
    known = labels != NEITHER
    shares = {name: guess.gives_away(x[known], labels[known] == 1) for name, x in readings.items()}
    flags = [name for name, share in shares.items() if share]
    dropped = [name for name in flags if shares[name] == 1 or name in after_label]
    dropped *= len(dropped) < len(readings)
    for name in dropped:
        del readings[name]
    reason = "they change on H1 rows alone, and so may give the label away"
    kept = [name for name in flags if name not in dropped]
    return [f"Left out, as {reason}: {some(dropped)}."] * bool(dropped) + [
        f"Check that these are sensors, as {reason}: {some(kept)}."
    ] * bool(kept)


def _design_before_test_rows(
    readings: dict[str, Floats], labels: Any, data: Data, most: int | None
) -> Design:
    """Which rows are held out depends on the chosen sensors' gaps, so it may take a second try."""

    def test_rows(columns: Sequence[str]) -> Flags:
        usable = np.logical_and.reduce(
            [labels != NEITHER, *(~np.isnan(readings[c]) for c in columns)]
        )
        return held_out(np.where(usable, labels, NEITHER), data)

    rows = (labels != NEITHER) & ~test_rows([])
    while True:
        # A sensor that is silent throughout one class could not be trained.
        heard = {
            name: values[rows]
            for name, values in readings.items()
            if len(np.unique(labels[rows & ~np.isnan(values)])) == 2
        }
        if not heard:
            raise InputError("too few rows of each label have readings to train on; record more")
        design = design_network(heard, labels[rows] == 1, most)
        if not (seen := rows & test_rows(list(design.inputs))).any():
            return design
        rows &= ~seen


def _describe_converters(
    nodes: dict[str, dict[str, Any]], readings: dict[str, Floats], labels: Any
) -> list[str]:
    """Give an `adc` to the nodes that read raw counts. One log is taken to have one converter."""
    bits = {name: guess.count_bits(name, x, labels == 1) for name, x in readings.items()}
    if not (raw := [node for node in nodes.values() if bits[node["column"]]]):
        return []
    widest = max(filter(None, bits.values()))
    for node in raw:
        node["adc"] = {"bits": widest, "column_units": "counts"}
    return [
        f"Taken as raw counts of a {widest}-bit ADC, 0 to {2**widest - 1:,}: "
        f"{some(node['column'] for node in raw)}. If they are not, change or delete their `adc`."
    ]


def _training_for(rows: Part, notes: list[str]) -> dict[str, int]:
    """A rare label comes round too seldom in a training of the default length."""
    rare = int(np.bincount(rows.labels).min())
    if rare >= _RARE_TRIALS / 2 or rare >= _RARE_SHARE * rows.rows:
        return {}
    passes = min(-(-_RARE_TRIALS // rare), max(_MOST_TRIALS // rows.rows, 1))
    notes.append(f"Only {rare:,} training rows have the rarer label, so it takes {passes} passes.")
    return {"trials": passes * rows.rows}


def _gap_notes(readings: dict[str, Floats], labels: Any) -> list[str]:
    gaps = {name: np.bincount(labels[np.isnan(x)], minlength=2) for name, x in readings.items()}
    counts = [f"{name!r} {n[0]:,} and {n[1]:,}" for name, n in gaps.items() if n[:2].any()]
    return [f"Missing readings, on H0 and on H1 rows: {'; '.join(counts[:10])}."] * bool(counts)


def _design_notes(design: Design, candidates: int, rarer_share: float) -> list[str]:
    first, last = design.steps[0], design.steps[design.count - 1]
    if last.error > _NO_BETTER * rarer_share:
        return [
            f"The sensors err on {last.error:.2%}, and a fixed answer on {rarer_share:.2%}. Check "
            "the label. If a miss is worse than a false alarm, say so in training.costs."
        ]
    if design.count > 1:
        return [
            f"Chose {design.count} of {candidates} sensors. Validated on the training rows, they "
            f"err on {last.error:.2%}, and {first.sensor!r} alone on {first.error:.2%}."
        ]
    alone = f"{first.sensor!r} alone errs on {first.error:.2%}, validated on the training rows."
    tried_more = len(design.steps) > 1 or first.error == 0 or candidates == 1
    notes = [f"One sensor is enough: {alone}" if tried_more else alone]
    if first.error == 0:
        notes.append(f"Check that {first.sensor!r} is measured, and does not give the label away.")
    return notes
