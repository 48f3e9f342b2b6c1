"""Drafts a scenario from a recording."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from node_sim.errors import InputError
from node_sim.limits import MAX_NODES
from node_sim.recording.baselines import fit_baselines
from node_sim.recording.cells import decimal_mark, fold, is_number, label_value, number
from node_sim.recording.labels import count_values
from node_sim.recording.layout import Layout, find_layout
from node_sim.recording.load import load_recording
from node_sim.recording.reader import SKIP_REMEDY, read_columns
from node_sim.scenario import Scenario
from node_sim.scenario.scenario import FORMAT
from node_sim.scenario.table import some

_FAN_IN = 2  # each further input halves the rows that train each of a node's thresholds
_MOST_LABEL_VALUES = 10
_LABEL_NAMES = re.compile(r"labels?|class(es)?|target|truth|event|y")
_QUIET_LABELS = re.compile(r"(0|h0|no|not|non|none|normal|ok|off|idle|absent|empty|quiet)\b.*|un.*")
_CLOCKS_AND_COUNTERS = re.compile(
    r"(unix|elapsed|row|sample)?[ _]?"
    r"(date|time|date[ _]?time|time[ _]?stamp|epoch|year|month|day|hour|minute|second|millis|micros"
    r"|id|index|row|number|seq|unnamed: \d+)s?([ _(\[]+(s|ms|us|utc)[)\]]?)?"
)


@dataclass(frozen=True)
class Draft:
    text: str  # commented TOML
    notes: list[str]  # the guesses that the user should check


def draft_scenario(path: str | Path, label: str | None = None, folder: Path = Path()) -> Draft:
    """A scenario, to be saved in `folder`, that trains on the file's numeric columns as it is."""
    layout = find_layout(Path(path), [label] if label else [])
    cells = {name: [row[at] for row in layout.sample] for at, name in enumerate(layout.names)}
    cells = {name: column for name, column in cells.items() if layout.names.count(name) == 1}
    cells.pop("", None)
    if not layout.sample:
        raise InputError(f"{path} has no rows with as many fields as its header, {layout.header}")
    sensors = [name for name, column in cells.items() if _is_sensor(name, column)][:MAX_NODES]
    if label:
        label = layout.names[layout.position(label)]
        counts = _count_labels(layout, sensors, label)
    else:
        label, counts = _guess_label(layout, cells, sensors)
    sensors = [name for name in sensors if name != label]
    h0, h1 = _guess_classes(layout, label, counts)
    data: dict[str, Any] = {"file": str(path), "label": label, "h0": h0, "h1": h1}

    notes = [f"The label is {label!r}: H1, the event, is {some(h1)}, and H0 is {some(h0)}."]
    if unused := [name for name in layout.names if name and name not in {*sensors, label}]:
        notes.append(f"Left out, as they do not look like sensors: {some(unused)}.")
    columns = _name_nodes(sensors)
    scenario = Scenario.from_dict({"data": data, "nodes": _tree(columns, list(columns))})
    try:
        recording = load_recording(scenario)
    except InputError as first_fault:
        scenario = scenario.with_settings({"data.skip_bad_rows": True})
        recording = load_recording(scenario)
        fault = str(first_fault).removesuffix(SKIP_REMEDY).rstrip(";, ")
        notes.append(f"Bad rows are skipped, {recording.skipped:,} in all. The first: {fault}.")
        data["skip_bad_rows"] = True

    singles = fit_baselines(scenario, recording.train)[1:]
    errors = {single.node: float(single.score(recording.train).pe) for single in singles}
    nodes = _tree(columns, sorted(columns, key=errors.__getitem__))
    return Draft(_text(data | {"file": _relative(Path(path), folder)}, nodes, notes), notes)


def _is_sensor(name: str, cells: list[str]) -> bool:
    mark = decimal_mark(cells) or "."
    values = np.array([number(cell, mark) for cell in cells])
    values = values[np.isfinite(values)]
    if _CLOCKS_AND_COUNTERS.fullmatch(fold(name)) or len(values) < 0.8 * len(cells):
        return False
    steps = np.sign(np.diff(values))
    marches = len(steps) >= 10 and abs(steps.mean()) > 0.9
    unix_time = values.min() > 1e9 and (steps >= 0).all()
    return not (marches or unix_time)


def _count_labels(layout: Layout, sensors: list[str], label: str) -> Counter[str]:
    if not (others := [name for name in sensors if name != label]):
        raise InputError(f"{layout.path} has no column of readings beside the label {label!r}")
    return count_values([read_columns(layout.path, others, label, skip_bad_rows=True)])


def _guess_label(
    layout: Layout, cells: dict[str, list[str]], sensors: list[str]
) -> tuple[str, Counter[str]]:
    """A column that is named like a label, or else the last that has two values."""
    if all(map(is_number, cells)):
        raise InputError(f"{layout.path} needs a first line that names its columns")
    spread = {name: len(set(map(label_value, column)) - {""}) for name, column in cells.items()}
    named = [name for name in cells if _LABEL_NAMES.fullmatch(fold(name))]
    named = [name for name in named if 0 < spread[name] <= _MOST_LABEL_VALUES]
    # A file sorted by label shows only one value at its start.
    candidates = named + [name for name in reversed(cells) if 0 < spread[name] <= 2]
    for name in candidates[:5]:
        counts = _count_labels(layout, sensors, name)
        if len(counts) == 2 or (name in named and len(counts) > 2):
            return name, counts
    raise InputError(
        f"{layout.path}: no column has just two values; name the label with --label, "
        f"from {some(cells)}"
    )


def _guess_classes(layout: Layout, label: str, counts: Counter[str]) -> tuple[list[str], list[str]]:
    """H0 is the value that sounds quiet, or else the commonest."""
    values = [value for value, _ in counts.most_common()]
    if not 2 <= len(values) <= _MOST_LABEL_VALUES:
        raise InputError(
            f"{layout.path}: a label needs 2 to {_MOST_LABEL_VALUES} values, and {label!r} has "
            f"{len(values)}; name another column with --label"
        )
    # A third value on hardly any rows is more likely a slip than a kind of event.
    values[2:] = [value for value in values[2:] if counts[value] > counts.total() / 100]
    quiet = next((v for v in values if _QUIET_LABELS.fullmatch(v.replace("_", " "))), values[0])
    return [quiet], [value for value in values if value != quiet]


def _name_nodes(columns: list[str]) -> dict[str, str]:
    """Node names that need no quotes in TOML, in a shell or in --set."""
    named: dict[str, str] = {}
    for column in columns:
        name = re.sub(r"[^A-Za-z0-9]+", "_", column).strip("_") or "sensor"
        while name in named:
            name += f"_{len(named) + 1}"
        named[name] = column
    return named


def _tree(columns: dict[str, str], best_first: list[str]) -> dict[str, dict[str, Any]]:
    nodes: dict[str, dict[str, Any]] = {name: {"column": columns[name]} for name in best_first}
    for rank, name in enumerate(best_first[1:]):
        nodes[best_first[rank // _FAN_IN]].setdefault("inputs", []).append(name)
    return nodes


def _relative(path: Path, folder: Path) -> str:
    """A file that was named from the root stays so, unless it lies in the scenario's folder."""
    if path.is_absolute() and not path.is_relative_to(folder.absolute()):
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()


def _text(data: dict[str, Any], nodes: dict[str, dict[str, Any]], notes: list[str]) -> str:
    lines = [
        "# Drafted from a recording. Check these guesses:",
        *(f"# - {''.join(filter(str.isprintable, note))}" for note in notes),
        f"format = {FORMAT}",
        "",
        "[data]",
        *_keys(data),
        '# test = ["other.csv"]   # without it, part of the recording is held out',
        "# holdout = 0.3          # that part's share",
        '# split = "time"         # the last rows of each class; or "stratified"',
        "",
        "# The best single sensor decides, and the others feed it. Rewire `inputs` as you need.",
        "# For a board, give each sensor its converter, so that the export takes raw counts:",
        '#   adc = { bits = 10, column_units = "counts" }   # the column holds raw counts',
        "#   adc = { bits = 10, range = [0, 50] }           # or the values at 0 V and full scale",
    ]
    for name, node in nodes.items():
        lines += [f"[nodes.{name}]", *_keys(node), ""]
    lines += [
        "[training]",
        "# trials = 2400          # by default whole passes over the training rows",
        "# costs = { false_alarm = 1, miss = 1 }",
        "",
        "[arithmetic]",
        "word_bits = 16           # 4 to 32",
    ]
    return "\n".join(lines) + "\n"


def _keys(table: dict[str, Any]) -> list[str]:
    """TOML lines, with each list on one line."""
    import tomli_w

    def literal(value: object) -> str:
        if isinstance(value, list):
            return f"[{', '.join(map(literal, value))}]"
        return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip("\n")

    return [f"{key} = {literal(value)}" for key, value in table.items()]
