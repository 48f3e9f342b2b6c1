"""A log with one row for each reading, seen as one with a column for each sensor."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import lru_cache
from itertools import islice

import numpy as np

from node_sim import limits
from node_sim.errors import InputError
from node_sim.recording.cells import fold, is_number, number
from node_sim.recording.heading import Cells
from node_sim.recording.layout import SAMPLE_ROWS, LogLayout
from node_sim.recording.reader import SKIP_REMEDY
from node_sim.rule import Floats
from node_sim.scenario.data import Data

_STATES = {"on": "1", "off": "0", "true": "1", "false": "0", "unavailable": "", "unknown": ""}
_MIXED = 10  # changes from one run of rising times to another, for each step back in time


def widen(layout: LogLayout, data: Data) -> LogLayout:
    """A row for each moment, with every name's latest value, since a state holds until it changes.

    A row's line is that of the last reading in it. The label is one of the names, or a column.
    """
    assert data.long
    form = data.long
    when, who = layout.position(form.index), layout.position(form.name)
    values = {f" {each}" * (len(form.value) > 1): layout.position(each) for each in form.value}
    label = data.label if data.label and fold(data.label) in map(fold, layout.names) else None
    labelled = layout.position(label) if label else 0
    reports: dict[str, list[tuple[float, int, str]]] = defaultdict(list)
    fault = None  # which only the last row may have, if a power loss cut it short
    for line, row in layout.rows():
        row = [cell.strip() for cell in row]
        if not any(row) or row in layout.heading:
            continue
        if fault and not data.skip_bad_rows:
            raise InputError(f"{layout.path}, {fault}; {SKIP_REMEDY}")
        if len(row) != len(layout.names):
            fault = f"line {line}: the row has {len(row)} fields, not {len(layout.names)}"
        elif (time := _moment(row[when])) is None:
            fault = f"line {line}: {row[when]!r} is no number, nor a time like 2024-05-01T09:00:00"
        else:
            fault = None
            for suffix, at in values.items():
                reports[row[who] + suffix].append((time, line, _STATES.get(row[at], row[at])))
            if label:
                reports[label].append((time, line, row[labelled]))
        if len(reports) > limits.MAX_NODES:
            raise InputError(f"{layout.path}: {form.name!r} has too many values to name sensors")
    if fault and not (data.skip_bad_rows or layout.cut_off):
        raise InputError(f"{layout.path}, {fault}; {SKIP_REMEDY}")
    if not reports:
        raise InputError(
            f"{layout.path} has no rows with a time in the column {form.index!r}; "
            f"write times as numbers, or like 2024-05-01T09:00:00"
        )

    for name, each in reports.items():
        if name != label and (restart := _restart(each)):
            raise InputError(
                f"{layout.path}, line {restart}: {form.index!r} starts again for {name!r}, as "
                "after a reset or at midnight, so readings of different moments would be mixed; "
                "put each stretch in its own file, and list them all in data.file"
            )

    series = [sorted(each) for each in reports.values()]
    if label:  # where the sensors' labels disagree at one moment, the rarer one counts
        counts = Counter(report[2] for report in reports[label] if report[2])
        series[list(reports).index(label)].sort(key=lambda r: (r[0], -counts.get(r[2], np.inf)))
    times = [np.array([report[0] for report in each]) for each in series]
    moments = _moments(times)

    def rows() -> Iterator[tuple[int, Cells]]:
        for some in np.array_split(moments, len(moments) // SAMPLE_ROWS + 1):
            latest = [np.searchsorted(each, some, "right").tolist() for each in times]
            for ends in zip(*latest, strict=True):
                held = [
                    s[n - 1] if n else (-np.inf, 0, "") for s, n in zip(series, ends, strict=True)
                ]
                yield max(held)[1], [report[2] for report in held]

    sample = [row for _, row in islice(rows(), SAMPLE_ROWS)]
    names = list(reports)
    return replace(
        layout, names=names, header=names, heading=[], sample=sample, rows=rows, lines=None
    )


def _restart(reports: list[tuple[float, int, str]]) -> int | None:
    """The line at which one name's times begin to run again through those that it has had.

    A late reading, a copied one, and rows in any other order do not count.
    """
    distinct = {(time, value): line for time, line, value in reversed(reports)}
    lines, times = np.array(sorted((line, time) for (time, _), line in distinct.items())).T
    runs = np.append(0, np.cumsum(np.diff(times) < 0))
    interleaved = np.count_nonzero(np.diff(runs[np.argsort(times, kind="stable")]))
    return int(lines[np.diff(times).argmin() + 1]) if interleaved > _MIXED * runs[-1] else None


@lru_cache(maxsize=256)
def _moment(index: str) -> float | None:
    if ":" not in index and is_number(index):
        return number(index, "," if "," in index else ".")
    try:
        time = datetime.fromisoformat(index if "-" in index[:8] else f"2000-01-01T{index}")
    except ValueError:
        return None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _moments(times: list[Floats]) -> Floats:
    """Sensors that are read in turn have stamps a little apart. Such a burst is one moment."""
    every = np.unique(np.concatenate(times))
    periods = [np.median(np.diff(each)) for each in map(np.unique, times) if len(each) > 1]
    burst = min(periods, default=0.0) / (4 * len(times))
    return np.asarray(every[np.append(np.diff(every) > burst, True)])
