"""What a log's columns are likely to be: its label, its clocks, its sensors."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from node_sim.errors import InputError
from node_sim.recording.cells import fold, is_missing, is_number, is_switch, label_value
from node_sim.recording.layout import LogLayout
from node_sim.rule import Flags, Floats
from node_sim.scenario.table import some

_MOST_LABEL_VALUES = 10
_LABEL_NAMES = re.compile(r"labels?|class(es)?|target|truth|event|y")
_EVENT_NAMES = re.compile(r"\b(label|class|fail(ure|ed)?|fault|anomaly|occupan(cy|t)|occupied)\b")
_QUIET_WORDS = re.compile(
    r"0|h0|no|none|nothing|normal|nominal|ok(ay)?|idle|absen(t|ce)|empty|vacant|quiet|safe|clear|clean"
    r"|good|healthy|stable|closed|dry|pass(ed)?|benign|negative|background|baseline|ambient|noise"
)
_NEGATION = re.compile(r"(?:(?:no|not|non|without) |(?:no|not|non|un|ab|in)(?=\w{3}))(.+)")
_CLOCKS = re.compile(
    r"((unix|elapsed|row|sample) ?)?"
    r"(date|time|date ?time|time ?stamp|ts|epoch|year|month|day|hour|minute|second|millis|micros|ms"
    r"|id|index|row|number|seq|unnamed \d+|last (changed|updated)|created at)s?( (s|ms|us|utc))?"
)
_SENSOR_NAMES = re.compile(
    r"(entity|sensor|mote|node|device|channel)( ?(id|name))?|name|metric|variable|topic|field"
)
_RAW_NAMES = re.compile(r"\b(a\d+|(adc|raw|analog|ain)\d*|counts?)\b")
_UNITS = re.compile(r"\b(pp[mb]|lu?x|m[vamg]|[hk]?pa|mbar|cm|k?hz|rpm|db|k?w|[uμ]g|deg)\b|[%°([]")
_TREND, _FEWEST_FOR_TREND = 0.95, 30  # a correlation with time, and the rows of each label
_CONVERTER_BITS = (10, 12)
_STRAY_COUNTS = 0.005  # of a class: error codes, and lines that a serial port garbled
_VALUES = re.compile(r"state|value|val|reading|measurement")


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", fold(name)))


def cells_by_name(layout: LogLayout) -> dict[str, list[str]]:
    """The first cells of each column that has a name of its own."""
    if not layout.sample:
        raise InputError(
            f"{layout.path} has no rows with as many fields as its header, {layout.header}"
        )
    columns = zip(layout.names, map(list, zip(*layout.sample, strict=True)), strict=True)
    return {name: cells for name, cells in columns if name and layout.names.count(name) == 1}


def may_be_sensor(name: str, cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    has_readings = sum(map(is_number, filled)) >= len(filled) / 2 or is_switch(filled)
    return has_readings and not _CLOCKS.fullmatch(_words(name))


def is_sensor(readings: Floats, files: int) -> bool:
    """Not if it is constant, or counts on at a steady pace, apart from a few restarts."""
    steps = np.diff(readings[~np.isnan(readings)])
    back, on = sorted((np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)))
    moves = [np.count_nonzero(quarter) for quarter in np.array_split(steps, 4)]
    is_steady = min(moves) >= max(moves) / 3
    return bool(on > 0 and not (is_steady and on >= 10 and back <= min(files + 2, on / 30)))


def follows_time(readings: Floats, events: Flags) -> bool:
    """A draining battery tells only when a row was logged, which may match one long event."""
    trends = []
    for label in (events, ~events):
        rows = np.flatnonzero(label & ~np.isnan(readings))
        if len(rows) < _FEWEST_FOR_TREND or not np.ptp(readings[rows]):
            return False
        trends.append(np.corrcoef(rows, readings[rows] / np.abs(readings[rows]).max())[0, 1])
    return bool(abs(sum(trends)) > 2 * _TREND)


def count_bits(name: str, readings: Floats, events: Flags) -> int | None:
    """The bits of the converter, if a column seems to hold its raw counts.

    Small whole numbers are more often switches, degrees or per cents, unless their name tells.
    """
    heard = ~np.isnan(readings)
    is_count = (readings >= 0) & (readings < 2 ** _CONVERTER_BITS[-1]) & (readings % 1 == 0)
    for rows in (heard & events, heard & ~events):
        if np.count_nonzero(rows & ~is_count) > _STRAY_COUNTS * np.count_nonzero(rows):
            return None
    top = readings[is_count].max(initial=0)
    is_raw = top > 1 and _RAW_NAMES.search(_words(name))
    if not is_raw and (top <= 100 or _UNITS.search(fold(name).replace("_", " "))):
        return None
    return next(bits for bits in _CONVERTER_BITS if top < 2**bits)


def long_form(layout: LogLayout, label: str | None) -> dict[str, Any] | None:
    """The keys of data.long, if the log has one row for each reading."""
    cells = cells_by_name(layout)

    def named(pattern: re.Pattern[str]) -> list[str]:
        return [name for name in cells if name != label and pattern.fullmatch(_words(name))]

    names, values = named(_SENSOR_NAMES), named(_VALUES)
    clocks = named(_CLOCKS) or [name for name in cells if re.search(r"#|time", fold(name))]
    if not (names and clocks):
        return None
    index = max(clocks, key=lambda name: len(set(cells[name])))
    fields = [layout.position(index), layout.position(names[0])]
    rows = [[row[at] for at in fields] for _, row in layout.rows() if len(row) > max(fields)]
    moments, sensors = (len(set(column)) for column in zip(*rows, strict=True))
    values = [name for name in values if name != index]
    # Logs of several devices, one after another, are not readings of one moment.
    if not 1 < sensors <= len(rows) / 4 or not (values or moments < 0.6 * len(rows)):
        return None
    others = [name for name in cells if name not in (index, names[0], label)]
    values = values[:1] or [name for name in others if may_be_sensor(name, cells[name])]
    return {"index": index, "name": names[0], "value": values} if values else None


def label_candidates(layout: LogLayout) -> list[str]:
    """Columns that are named like a label, and then those with two values, the last first."""
    cells = cells_by_name(layout)
    counts = {name: Counter(filter(None, map(label_value, cells[name]))) for name in cells}
    few = [name for name in reversed(cells) if len(counts[name]) <= _MOST_LABEL_VALUES]
    # A file sorted by label shows only one value at its start.
    two = [name for name in few if 0 < len(main_values(counts[name])) <= 2]
    two = [name for name in two if not _CLOCKS.fullmatch(_words(name))]
    named = [name for name in few if is_label_name(name)]
    return [*dict.fromkeys([*named, *(n for n in two if _EVENT_NAMES.search(_words(n))), *two])]


def main_values(counts: Counter[str]) -> list[str]:
    """The commonest first. A third value on hardly any rows is more likely a slip than a label."""
    values = [value for value, _ in counts.most_common()]
    least = min(max(counts.total() / 100, 1), counts[values[1]] / 3) if values[1:] else 0
    return values[:2] + [value for value in values[2:] if counts[value] > least]


def is_label_name(name: str) -> bool:
    return bool(_LABEL_NAMES.fullmatch(fold(name)))


def classes(where: str, counts: Counter[str]) -> tuple[list[str], list[str]]:
    """H0 is the value that sounds quiet, or else the commonest. H1 is the others."""
    values = main_values(counts)
    if not 2 <= len(values) <= len(counts) <= _MOST_LABEL_VALUES:
        raise InputError(
            f"{where} has {len(counts)} values ({some(counts, 5)}), and a label needs 2 to "
            f"{_MOST_LABEL_VALUES}; name another column with --label"
        )
    quiet = max(values, key=lambda value: quietness(value, values))
    return [quiet], [value for value in values if value != quiet]


def quietness(value: str, others: Sequence[str]) -> int:
    """1 for `safe` or `no fire`, -1 for `unsafe`, and 0 if the words do not tell."""
    if {value, *others} == {"-1", "1"}:
        return -int(value)
    words = _words(value)
    if negated := _NEGATION.fullmatch(words):
        if _QUIET_WORDS.fullmatch(negated[1]):
            return -1
        if negated[1] in map(_words, others) or words.startswith(("no ", "not ", "non ")):
            return 1
    # In `class 0` the digit speaks, and in `-1` or `0.5` it does not.
    each = [value] if is_number(value) else words.split()
    return int(any(map(_QUIET_WORDS.fullmatch, each)))


def gives_away(readings: Floats, events: Flags) -> float:
    """If a flag is up on H1 rows alone, the share of them that it marks; otherwise 0."""
    values = np.unique(readings[~np.isnan(readings)])
    if len(values) > _MOST_LABEL_VALUES:
        return 0.0
    marked = np.isin(readings, np.setdiff1d(values, readings[~events]))
    usual = np.unique(readings[~events & ~np.isnan(readings)])
    return float(marked[events].mean()) if len(usual) == 1 and marked.sum() >= 5 else 0.0
