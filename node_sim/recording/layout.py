"""Finds a log's separator and where each column lies, and splits it into rows."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from node_sim.errors import InputError
from node_sim.recording.cells import decimal_mark, fold, is_number
from node_sim.recording.heading import (
    Cells,
    by_position,
    find_heading,
    given_names,
    name_fields,
    numeric_fields,
)
from node_sim.recording.text import encoding_of, lines_of, scan
from node_sim.scenario.table import suggest

if TYPE_CHECKING:
    from _csv import Reader


SAMPLE_ROWS = 500
_SAMPLE_CHARACTERS = 2**22
_DIALECT_LINES = 40
_MONITOR_STAMP = re.compile(
    r"\d\d?:\d\d:\d\d[.,:]\d+ -?> ?"  # the Arduino IDE's and PlatformIO's
    r"|^\[\d{4}-\d\d-\d\d [\d:.]+\] (?![,;|])"  # Tera Term's and minicom's
    r"|^(\x1b\[[\d;]+m)?[IWED] \(\d+\) [\w.-]+: |\x1b\[0m"  # ESP-IDF's, which may be coloured
)
# The serial plotter's `gas:206`.
_CELL_NAME = re.compile(r"(?<![\w.])([^\W\d][\w.]*) ?[:=] ?(?=[-+]?\.?\d|nan)")
_CELL_UNIT = re.compile(r"(?<=\d) ?[^\s\d,;|.:=+-]+(?=[\s,;|]|$)(?! ?[:=])")  # in `gas: 206 ppm`


@dataclass(frozen=True)
class LogLayout:
    path: Path
    delimiter: str
    names: Cells  # one for each field of a row; empty where a column has no name
    header: Cells  # as written; empty if there is none
    heading: list[Cells]  # all that stands above the readings: titles, the header and units
    sample: list[Cells]  # the first whole rows
    rows: Callable[[], Iterator[tuple[int, Cells]]]  # those below the heading, each with its line
    lines: Callable[[], Iterator[str]] | None  # of the whole file, if its rows are split from them
    cut_off: bool  # the last line has no end, so a power loss may have cut it short

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the first rows of the numeric columns prove, if any."""
        rows = self.sample[:100]
        return decimal_mark([row[at] for at in numeric_fields(rows) for row in rows])

    def position(self, name: str) -> int:
        """The field that holds a column. Case counts only if it tells two columns apart."""
        spellings = fold(name), f"# {fold(name)}"  # NumPy writes its header as a comment
        found = [i for i, given in enumerate(self.names) if given and fold(given) in spellings]
        found = [i for i in found if self.names[i] == name.strip()] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{self.path}: columns {found[0] + 1} and {found[1] + 1} are both named "
                f"{name!r}; rename one"
            )
        if not self.header and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        remedy = suggest(name, filter(None, self.names))
        if self.names == by_position(len(self.names)):
            remedy = "the file needs a first line that names its columns, or else data.columns"
        raise InputError(f"{self.path} has no column {name!r}; {remedy}")


def find_layout(path: Path, wanted: Sequence[str] = (), names: Sequence[Cells] = ()) -> LogLayout:
    """Look at the start of a file. The `wanted` column names help to tell header from titles.

    A file with no header takes whichever of the lists of `names` fits it.
    """
    encoding = encoding_of(path)
    cut_off, is_plain = scan(path, len(wanted))
    start = _first_lines(lines_of(path, encoding, is_plain))
    if not any(map(str.strip, start)):
        raise InputError(f"{path} is empty; it needs a header and rows of readings")
    middle = start[len(start) // 2]
    noise = [_MONITOR_STAMP] if any(map(_MONITOR_STAMP.search, start)) else []
    if in_cells := _names_in_cells(list(_without([*noise, _CELL_UNIT], start))):
        noise += [_CELL_UNIT, _CELL_NAME]
    start = list(_without(noise, start))
    delimiter = "\t" if _is_one_column(start, wanted) else _find_delimiter(start)
    try:
        rows = [[cell.strip() for cell in row] for row in _reader(start, delimiter)]
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}; save it as CSV") from None

    header, first = find_heading(rows, wanted)
    if header:
        fields = name_fields(path, header, rows[first:], middle.startswith('"'))
    else:
        fields = given_names(path, [in_cells] if in_cells else names, rows[first:])
    heading = rows[:first]
    sample = [row for row in rows[first:] if len(row) == len(fields) and any(row)]

    def lines() -> Iterator[str]:
        return _without(noise, lines_of(path, encoding, is_plain))

    def all_rows() -> Iterator[tuple[int, Cells]]:
        return islice(_numbered(path, _reader(lines(), delimiter), len(fields)), first, None)

    sample = [row for row in sample if row not in heading]
    return LogLayout(path, delimiter, fields, header, heading, sample, all_rows, lines, cut_off)


def _first_lines(lines: Iterator[str]) -> list[str]:
    first, size = [], 0
    for line in islice(lines, SAMPLE_ROWS):
        first.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return first


def _without(patterns: list[re.Pattern[str]], lines: Iterable[str]) -> Iterator[str]:
    for pattern in patterns:
        lines = map(partial(pattern.sub, ""), lines)
    return iter(lines)


def _names_in_cells(lines: list[str]) -> Cells:
    """The names that most lines write before each of their values, if they do."""
    (names, count), *_ = Counter(tuple(_CELL_NAME.findall(line)) for line in lines).most_common()
    example = next(line for line in lines if tuple(_CELL_NAME.findall(line)) == names)
    cells = re.split(r"[,;|\s]+", _CELL_NAME.sub("", example).strip(",;| \t\r\n"))
    return list(names) if count > len(lines) / 3 and len(cells) == len(names) else []


def _reader(lines: Iterable[str], delimiter: str) -> "Reader":
    if delimiter == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _numbered(path: Path, reader: "Reader", width: int) -> Iterator[tuple[int, Cells]]:
    """Each row with its first line. A quoted cell may span lines, but must not swallow rows."""
    line, delimiter = 1, reader.dialect.delimiter
    try:
        for row in reader:
            if reader.line_num > line:
                inner = (each for cell in row for each in cell.splitlines()[1:])
                if any(each.count(delimiter) >= max(width - 1, 1) for each in inner):
                    raise csv.Error
            yield line, row
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(
            f"{path}, line {line}: a quote opens here and takes in the rows below, or a cell is "
            "far too long; close the quote, or remove the line"
        ) from None


def _is_one_column(lines: list[str], wanted: Sequence[str]) -> bool:
    """Then a decimal comma, or a space in the name, separates nothing."""
    if len(wanted) != 1 or fold(lines[0]).strip('"') != fold(wanted[0]):
        return False
    return sum(map(is_number, lines)) >= len(lines) / 2


def _find_delimiter(lines: list[str]) -> str:
    # The last lines of the sample are past any titles.
    rows = [line.strip("\r\n")[:2000] for line in lines if line.strip()]
    sample = "\n".join(rows[len(rows) // 2 :][-_DIALECT_LINES:])
    # Dates and notes are full of spaces, so a space is a candidate only on its own.
    candidates = [mark for mark in ",;\t|" if mark in sample] or [" "]
    if candidates == [","]:
        return ","
    from clevercsv import Detector  # which takes as long as reading a million rows

    dialect = Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or ","
