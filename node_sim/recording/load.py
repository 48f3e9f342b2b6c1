"""Loads a scenario's recording."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from node_sim.errors import InputError
from node_sim.folder import file_hash
from node_sim.recording.arrays import read_frame
from node_sim.recording.cells import label_value
from node_sim.recording.labels import NEITHER, Classes, find_classes
from node_sim.recording.layout import LogLayout, find_layout
from node_sim.recording.long import widen
from node_sim.recording.parts import (
    Part,
    Recording,
    Skipped,
    check_classes,
    hold_out,
    repeats_rows,
    skipping_cautions,
)
from node_sim.recording.reader import Columns, read_layout
from node_sim.rule import Floats
from node_sim.scenario import Data, Scenario
from node_sim.scenario.data import files_matching
from node_sim.scenario.frame import Frame

_loading = Lock()


def load_recording(scenario: Scenario) -> Recording:
    """The rows to train on and to score on. Unchanged files are not read again."""
    try:
        stats = [path.stat() for path in scenario.data.paths]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    versions = tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)
    with _loading:
        return _load(scenario.data, tuple(_columns(scenario).items()), versions)


def read_readings(scenario: Scenario, path: str | Path) -> tuple[dict[str, Floats], Columns]:
    """Each sensor's readings in a file that needs no labels, and the rows that they came from.

    A missing reading is NaN. A node without a column reads the column of its own name.
    """
    columns = _columns(scenario)
    table = read_columns(path, columns.values(), data=scenario.data)
    return {node: table.readings[column] for node, column in columns.items()}, table


def read_columns(
    source: str | Path | Frame,
    columns: Iterable[str],
    label: str | None = None,
    data: Data | None = None,
) -> Columns:
    """Read the named numeric columns, and the label column if one is named, as `data` says."""
    columns, data = list(dict.fromkeys(columns)), data or Data()
    if isinstance(source, Frame):
        return read_frame(source, columns, label)
    layout = layout_of(Path(source), data, columns if label is None else [*columns, label])
    return read_layout(layout, columns, label, data.skip_bad_rows)


def layout_of(path: Path, data: Data, wanted: list[str]) -> LogLayout:
    # A file to decide on may lack the label's column.
    names = [
        [*data.columns],
        [name for name in data.columns if name != data.label or name in wanted],
    ]
    if data.long:
        wanted = [data.long.index, data.long.name, *data.long.value]
    layout = find_layout(path, wanted, names if data.columns else ())
    return widen(layout, data) if data.long else layout


def read_training(data: Data, columns: list[str]) -> tuple[list[Columns], Classes]:
    """The tables to train on, and what their labels mean."""
    if not data.h0_files:
        sources: Iterable[Path | Frame] = [data.table] if data.table else data.file
        tables = [read_columns(source, columns, data.label, data) for source in sources]
        return tables, find_classes(data, tables)
    tables, files = [], {"0": files_matching(data.h0_files), "1": files_matching(data.h1_files)}
    if both := set(files["0"]) & set(files["1"]):
        raise InputError(f"{min(both)} is in both data.h0_files and data.h1_files; keep it in one")
    for label, paths in files.items():
        for path in paths:
            table = read_columns(path, columns, data=data)
            codes = np.zeros(len(table.lines), np.uint16)
            tables.append(replace(table, label_codes=codes, spellings=[label]))
    h0, h1 = (frozenset([label, *(more or ())]) for label, more in (("0", data.h0), ("1", data.h1)))
    return tables, Classes(str(data.label), *(frozenset(map(label_value, h)) for h in (h0, h1)))


def labels_of(tables: list[Columns], classes: Classes, data: Data) -> NDArray[np.uint8]:
    return np.concatenate([classes.labels(table, data.skip_bad_rows) for table in tables])


def _columns(scenario: Scenario) -> dict[str, str]:
    return {name: scenario.nodes[name].column or name for name in scenario.sensors}


@lru_cache(maxsize=2)
def _load(data: Data, sensors: tuple[tuple[str, str], ...], _versions: object) -> Recording:
    columns = dict(sensors)
    tables, classes = read_training(data, list(columns.values()))
    files = [table.path for table in tables if isinstance(table.path, Path)]
    whole = _join(tables, columns, labels_of(tables, classes, data))
    check_classes(whole, "training needs both classes, so check data.h0 and data.h1")
    tests = []
    for source in data.test:
        tables = [read_columns(source, columns.values(), data.label, data)]
        tests.append(_join(tables, columns, labels_of(tables, classes, data)))
        check_classes(tests[-1], "a score on one class would mislead, so test on a file with both")
        copied = isinstance(source, Path) and any(
            source in pair for pair in _equal([*files, source])
        )
        if copied or source == data.table or repeats_rows(tests[-1], of=whole):
            raise InputError(
                f"data.test: {source} repeats rows of the training data, so its score would "
                "flatter; test on another recording, or remove data.test to hold rows out"
            )
    skipped = sum(sum(part.skipped) for part in (whole, *tests))
    cautions = tuple(each for part in (whole, *tests) for each in skipping_cautions(part))
    if tests:
        return Recording(whole, tests, skipped, cautions)
    if data.holdout == 0:
        again = replace(whole, description="the training rows again, which flatters")
        return Recording(whole, [again], skipped, cautions)
    for first, second in _equal(files):
        raise InputError(
            f"{first} and {second} are the same, so the held-out rows would also be trained "
            "on; list the recording once"
        )
    train, test = hold_out(whole, data)
    return Recording(train, [test], skipped, cautions)


def _equal(files: list[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file that repeats an earlier one, after that one. Only those of one size are read."""
    sizes, firsts = Counter(path.stat().st_size for path in files), dict[str | None, Path]()
    for path in (path for path in files if sizes[path.stat().st_size] > 1):
        if (content := file_hash(path)) in firsts:
            yield firsts[content], path
        firsts.setdefault(content, path)


def _join(tables: list[Columns], columns: dict[str, str], labels: NDArray[np.uint8]) -> Part:
    """One part from the tables' complete rows. It empties the tables as it goes, to save memory."""
    readings = {
        column: np.concatenate([table.readings.pop(column) for table in tables])
        for column in dict.fromkeys(columns.values())
    }
    good = labels != NEITHER
    for values in readings.values():
        good &= ~np.isnan(values)
    for column in () if good.all() else readings:
        readings[column] = readings[column][good]
    names = [str(table.path) for table in tables]
    return Part(
        ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more files",
        "all rows",
        labels[good],
        {node: readings[column] for node, column in columns.items()},
        Skipped(*np.bincount(labels[~good], minlength=3).tolist()),
    )
