"""Loads a scenario's recording."""

import filecmp
from functools import lru_cache
from itertools import combinations
from pathlib import Path
from threading import Lock

import numpy as np

from node_sim.errors import InputError
from node_sim.recording.labels import NEITHER, Classes, find_classes
from node_sim.recording.parts import Part, Recording, check_classes, hold_out, repeats_rows
from node_sim.recording.reader import Columns, read_columns
from node_sim.rule import Floats
from node_sim.scenario import Data, Scenario

_loading = Lock()


def load_recording(scenario: Scenario) -> Recording:
    """The rows to train on and to score on. Unchanged files are not read again."""
    data = scenario.data
    try:
        stats = [path.stat() for path in data.file + data.test]
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}") from None
    versions = tuple((s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in stats)
    with _loading:
        return _load(data, tuple(_columns(scenario).items()), versions)


def read_readings(scenario: Scenario, path: str | Path) -> tuple[dict[str, Floats], Columns]:
    """Each sensor's readings in a file that needs no labels, and the rows that they came from.

    A node without a column reads the column of its own name.
    """
    columns = _columns(scenario)
    table = read_columns(path, columns.values(), skip_bad_rows=scenario.data.skip_bad_rows)
    return {node: table.readings[column] for node, column in columns.items()}, table


def _columns(scenario: Scenario) -> dict[str, str]:
    return {name: scenario.nodes[name].column or name for name in scenario.sensors}


@lru_cache(maxsize=2)
def _load(data: Data, sensors: tuple[tuple[str, str], ...], _versions: object) -> Recording:
    columns = dict(sensors)

    def read(path: Path) -> Columns:
        return read_columns(path, columns.values(), data.label, skip_bad_rows=data.skip_bad_rows)

    tables = [read(path) for path in data.file]
    classes = find_classes(data, tables)
    train = _join(tables, columns, classes, data.skip_bad_rows)
    check_classes(train, "training needs both classes, so check data.h0 and data.h1")
    if not data.test:
        for first, second in combinations(data.file, 2):
            if filecmp.cmp(first, second, shallow=False):
                raise InputError(
                    f"data.file: {first} and {second} are the same, so the held-out rows would "
                    "also be trained on; list the recording once"
                )
        return hold_out(train, data)

    tests = [_join([read(path)], columns, classes, data.skip_bad_rows) for path in data.test]
    for path, test in zip(data.test, tests, strict=True):
        check_classes(test, "a score on one class would mislead, so test on a file with both")
        copied = any(filecmp.cmp(path, other, shallow=False) for other in data.file)
        if copied or repeats_rows(test, of=train):
            raise InputError(
                f"data.test: {path} repeats rows of the training data, so its score would "
                "flatter; test on another recording, or remove data.test to hold rows out"
            )
    return Recording(train, tests, sum(part.skipped for part in (train, *tests)))


def _join(tables: list[Columns], columns: dict[str, str], classes: Classes, skip: bool) -> Part:
    """One part from the files' rows. It empties the tables as it goes, to save memory."""
    labels = np.concatenate([classes.labels(table, skip) for table in tables])
    good = labels != NEITHER
    readings = {
        column: np.concatenate([table.readings.pop(column) for table in tables])[good]
        for column in dict.fromkeys(columns.values())
    }
    return Part(
        ", ".join(str(table.path) for table in tables),
        "all rows",
        labels[good],
        {node: readings[column] for node, column in columns.items()},
        sum(table.skipped for table in tables) + int(np.count_nonzero(~good)),
    )
