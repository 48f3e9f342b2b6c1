"""Opens a CSV file, and finds its dialect, its header and where each column lies."""

import csv
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

import numpy as np
from numpy.typing import NDArray

from node_sim import limits
from node_sim.errors import InputError
from node_sim.files import find_encoding
from node_sim.recording.cells import decimal_mark, fold, is_number
from node_sim.scenario.table import suggest

if TYPE_CHECKING:
    from _csv import Reader

Row = list[str]

_ENCODING_BYTES = 2**22
_LONGEST_LINE = 2**20
_SAMPLE_LINES = 500
_SAMPLE_CHARACTERS = 2**22
_DIALECT_LINES = 40


@dataclass(frozen=True)
class Layout:
    path: Path
    encoding: str
    delimiter: str
    titles: list[Row]  # the rows above the header
    header: Row  # as written
    names: Row  # one for each field of a row; empty where a column has no name
    sample: list[Row]  # the first whole rows

    @contextmanager
    def lines(self) -> Iterator[tuple[int, Iterator[str]]]:
        """The number of the first line below the header, and the lines from there on."""
        with _open(self.path, self.encoding) as file:
            lines = _lines(file)
            reader = _reader(lines, self.delimiter)
            for _ in range(len(self.titles) + 1):
                next(reader)
            yield reader.line_num + 1, lines

    def rows(self, block: list[str], first: int, rest: Iterator[str]) -> tuple[list[Row], int]:
        """The rows that start in a block, and their count of lines. One may run into `rest`."""
        reader, rows = _reader(chain(block, rest), self.delimiter), []
        try:
            while reader.line_num < len(block):
                rows.append(next(reader))
        except csv.Error as error:
            raise InputError(
                f"{self.path}, line {first + reader.line_num - 1}: {error}; "
                "look above it for a quote that is never closed"
            ) from None
        return rows, reader.line_num

    def table(self, block: list[str], kinds: Mapping[int, type]) -> NDArray[np.void] | None:
        """A block's fields, named by position, if each line is one whole row of those kinds."""
        text = "".join(block)
        # The csv module skips spaces before a quote, and NumPy does not.
        odd_quotes = '"' in text and (' "' in text or block[-1].count('"') % 2)
        if self.delimiter == " " or odd_quotes or text.isspace():
            return None
        record = [(str(at), kinds.get(at, "U1")) for at in range(len(self.names))]
        try:
            # Before NumPy 2.3, reading 1.5 as an integer only warns.
            with warnings.catch_warnings(action="error"):
                table = np.loadtxt(block, record, None, self.delimiter, quotechar='"', ndmin=1)
        except ValueError:
            return None
        return table if len(table) == len(block) else None

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the first rows of the numeric columns prove, if any."""
        columns = zip(*self.sample[:100], strict=True)
        numeric = [cells for cells in columns if sum(map(is_number, cells)) > len(cells) / 2]
        return decimal_mark([cell for cells in numeric for cell in cells])

    def position(self, name: str) -> int:
        """The field that holds a column. Case counts only if it tells two columns apart."""
        found = [i for i, given in enumerate(self.names) if given and fold(given) == fold(name)]
        found = [i for i in found if self.names[i] == name.strip()] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{self.path}: columns {found[0] + 1} and {found[1] + 1} are both named "
                f"{name!r}; rename one"
            )
        if all(map(is_number, filter(None, self.names))):
            remedy = "the file needs a first line that names its columns"
        else:
            remedy = suggest(name, filter(None, self.names))
        raise InputError(f"{self.path} has no column {name!r}; {remedy}")


def find_layout(path: Path, wanted: Sequence[str] = ()) -> Layout:
    """Look at the start of a file. The `wanted` column names help to tell header from titles."""
    try:
        _check_size(path, len(wanted))
        encoding = _find_encoding(path)
        with _open(path, encoding) as file:
            lines = _first_lines(file)
        if not any(map(str.strip, lines)):
            raise InputError(f"{path} is empty; it needs a header and rows of readings")
        delimiter = "\t" if _is_one_column(lines, wanted) else _find_delimiter(lines)
        rows = [[cell.strip() for cell in row] for row in _reader(lines, delimiter)]
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except csv.Error as error:
        raise InputError(f"{path} is not a table: {error}; save it as CSV") from None
    at = _find_header(rows, wanted)
    names = _name_fields(path, rows[at], rows[at + 1 :], lines[len(lines) // 2].startswith('"'))
    sample = [row for row in rows[at + 1 :] if len(row) == len(names) and any(row)]
    sample = [row for row in sample if row != rows[at]]
    return Layout(path, encoding, delimiter, rows[:at], rows[at], names, sample)


def _check_size(path: Path, columns: int) -> None:
    size = path.stat().st_size
    if not path.is_file():
        raise InputError(f"{path} is not a file; name a CSV file")
    if size > limits.MAX_RECORDING_BYTES:
        raise InputError(
            f"{path} has {size:,} bytes, and the limit is {limits.MAX_RECORDING_BYTES >> 30} GiB; "
            "keep fewer rows or columns"
        )
    # Counting line ends is many times quicker than finding out by reading the rows.
    most = min(limits.MAX_RECORDING_ROWS, limits.MAX_READINGS // max(columns, 1))
    if size <= most:
        return
    lines = 0
    with path.open("rb") as file:
        for chunk in iter(partial(file.read, 2**20), b""):
            lines += chunk.count(b"\n") or chunk.count(b"\r")
            if lines > most + 1:
                raise InputError(
                    f"{path} has over {most:,} rows; the limits are "
                    f"{limits.MAX_RECORDING_ROWS:,} rows and {limits.MAX_READINGS:,} used cells, "
                    "so keep fewer rows or use fewer columns"
                )


def _find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        encoding = find_encoding(file.read(_ENCODING_BYTES))
    if encoding is None:
        raise InputError(f"{path} is not a text file; save or export it as CSV")
    return encoding


def _open(path: Path, encoding: str) -> TextIO:
    # A damaged byte then spoils one cell, which is reported with its line if it is used.
    return path.open(encoding=encoding, errors="replace", newline="")


def _lines(file: TextIO) -> Iterator[str]:
    return iter(partial(file.readline, _LONGEST_LINE), "")


def _first_lines(file: TextIO) -> list[str]:
    lines, size = [], 0
    for line in islice(_lines(file), _SAMPLE_LINES):
        lines.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return lines


def _reader(lines: Iterable[str], delimiter: str) -> "Reader":
    if delimiter == " ":
        lines = map(str.strip, lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _is_one_column(lines: list[str], wanted: Sequence[str]) -> bool:
    """Then a decimal comma, or a space in the name, separates nothing."""
    if len(wanted) != 1 or fold(lines[0]).strip('"') != fold(wanted[0]):
        return False
    return sum(map(is_number, lines)) >= len(lines) / 2


def _find_delimiter(lines: list[str]) -> str:
    from clevercsv import Detector

    # The last lines of the sample are past any titles.
    rows = [line.strip("\r\n")[:2000] for line in lines if line.strip()]
    sample = "\n".join(rows[len(rows) // 2 :][-_DIALECT_LINES:])
    # Dates and notes are full of spaces, so a space is a candidate only on its own.
    candidates = [mark for mark in ",;\t|" if mark in sample] or [" "]
    dialect = Detector().detect(sample, delimiters=candidates)
    return (dialect and dialect.delimiter) or ","


def _usual_width(rows: list[Row]) -> int:
    widths = Counter(len(row) for row in rows if any(row))
    return max(widths, key=lambda width: widths[width] * width, default=0)


def _find_header(rows: list[Row], wanted: Sequence[str]) -> int:
    """The first row with the most wanted names; failing that, the wide row with most words."""
    names = set(map(fold, wanted))
    matches = []
    for row in rows if names else ():
        matches.append(len(names.intersection(map(fold, row))))
        if matches[-1] == len(names):
            break
    if any(matches):
        return matches.index(max(matches))
    width = _usual_width(rows)

    def likeness(at: int) -> tuple[bool, int]:
        words = {cell for cell in rows[at] if cell and not is_number(cell)}
        return any(rows[at]) and len(rows[at]) >= width - 1, len(words)

    return max(range(min(len(rows), 100)), key=likeness)


def _name_fields(path: Path, header: Row, rows: list[Row], quoted: bool) -> Row:
    """Fit the header to the rows, which may end in a separator or start with a row number."""
    width = _usual_width(rows)
    usual = [row for row in rows if len(row) == width and any(row)]
    if not usual:
        return header
    named = _filled_width(header)
    one_more = sum(_filled_width(row) == named + 1 for row in usual) > len(usual) / 2
    if one_more and header[0] and _are_row_numbers([row[0] for row in usual], quoted):
        if len(header) >= width:  # as when a spreadsheet saves a file from R
            raise InputError(
                f"{path}: column {named + 1} has no name and column 1 holds row numbers, so the "
                "names may be one place too far left; give every column its name"
            )
        return ["", *header, *[""] * width][:width]
    if named <= width and all(_filled_width(row) <= len(header) for row in usual):
        return [*header, *[""] * width][:width]
    return header


def _filled_width(row: Row) -> int:
    return next((at for at in range(len(row), 0, -1) if row[at - 1]), 0)


def _are_row_numbers(cells: list[str], quoted: bool) -> bool:
    """R leaves them out of the header. It quotes them, or else they must be seen to count."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 19]
    if len(set(numbers)) < 0.9 * len(cells):
        return False
    steps = [after - before for before, after in pairwise(numbers)]
    return quoted or steps.count(1) >= len(steps) / 4
