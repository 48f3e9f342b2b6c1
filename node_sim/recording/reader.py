"""Reads the used columns of a CSV file. A row is read rightly, or else reported."""

import re
import reprlib
from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from node_sim import limits
from node_sim.errors import InputError
from node_sim.recording.cells import LabelCodes, NumberColumn, decimal_mark, fold, swap_marks
from node_sim.recording.layout import Layout, Row, find_layout
from node_sim.rule import Floats

SKIP_REMEDY = "correct it, or set data.skip_bad_rows = true to leave such rows out"
_BLOCK_ROWS = 1024  # few enough to stay in the processor's cache
_LINE_END = re.compile(r"\r\n?|\n")


@dataclass(frozen=True)
class Columns:
    """The good rows of one file."""

    path: Path
    readings: dict[str, Floats]  # by the column names that were asked for
    lines: NDArray[np.uint32]  # where each row starts, counted from 1
    label_codes: NDArray[np.uint16]  # indices into `spellings`; empty if no label was asked for
    spellings: list[str]
    skipped: int


def read_columns(
    path: str | Path,
    columns: Iterable[str],
    label: str | None = None,
    *,
    skip_bad_rows: bool = False,
) -> Columns:
    """Read the named numeric columns, and the label column if one is named."""
    columns = list(dict.fromkeys(columns))
    layout = find_layout(Path(path), columns if label is None else [*columns, label])
    collector = _Collector(layout, columns, label, skip_bad_rows)
    with layout.lines() as (first, lines):
        while block := list(islice(lines, _BLOCK_ROWS)):
            count = len(block)
            if not collector.add_clean(block, first):
                rows, count = layout.rows(block, first, lines)
                collector.add(rows, _first_lines(layout, rows, first, first + count - 1))
            first += count
    return collector.finish()


def _first_lines(layout: Layout, rows: list[Row], first: int, last: int) -> NDArray[np.uint32]:
    """Each row's line number. A quoted cell may span lines, but must not swallow rows."""
    if last - first + 1 == len(rows):
        return np.arange(first, last + 1, dtype=np.uint32)
    lines = []
    for row in rows:
        lines.append(first)
        inner = [line for cell in row for line in _LINE_END.split(cell)[1:]]
        if any(line.count(layout.delimiter) >= max(len(layout.names) - 1, 1) for line in inner):
            raise InputError(
                f"{layout.path}, line {first}: a quote opens here and takes in the rows below; "
                "close or remove it"
            )
        first += 1 + len(inner)
    return np.array(lines, np.uint32)


class _Collector:
    def __init__(self, layout: Layout, columns: list[str], label: str | None, skip: bool) -> None:
        self._layout = layout
        self._skip = skip
        self._label = None if label is None else layout.position(label)
        self._fields = {name: layout.position(name) for name in columns}
        if self._label in self._fields.values():
            raise InputError(f"the column {label!r} is both the label and a sensor; choose another")
        self._columns = {name: NumberColumn() for name in columns}
        self._used_names = {fold(name) for name in [*columns, label] if name}
        self._header = _words(layout.header)
        self._title_starts = {row[0] for row in layout.titles if row}
        self._spellings = LabelCodes()
        self._codes = array("H")
        self._lines = array("I")
        self._skipped = 0
        self._titles: list[tuple[int, Row]] = []  # bad rows, unless a header comes next

    def add_clean(self, block: list[str], first: int) -> bool:
        """Take a block of lines if each is a good row. NumPy reads such a block much faster."""
        layout, columns = self._layout, self._columns
        # NumPy knows only the decimal point, so commas change places with points for a while.
        swaps = layout.delimiter != "," and any(column.mark == "," for column in columns.values())
        kinds = {self._fields[name]: columns[name].kind(".,"[swaps]) for name in columns}
        if self._label is not None:
            kinds[self._label] = object
        lines = swap_marks(block) if swaps else block
        if self._titles or (table := layout.table(lines, kinds)) is None:
            return False

        def texts(field: int) -> list[str]:
            cells: list[str] = table[str(field)].tolist()
            return swap_marks(cells) if swaps else cells

        fields = {name: table[str(at)] for name, at in self._fields.items()}
        cells = {name: texts(at) for name, at in self._fields.items() if kinds[at] is object}
        values = {
            name: column.parse(cells[name]) if name in cells else fields[name].astype(float)
            for name, column in self._columns.items()
        }
        if not all(np.isfinite(each).all() for each in values.values()):
            return False
        good = np.ones(len(block), np.bool_)
        for name, column in self._columns.items():
            column.keep(cells.get(name, ()), values[name], good)
        self._lines.frombytes(np.arange(first, first + len(block), dtype=np.uint32).tobytes())
        if self._label is not None:
            self._add_labels(texts(self._label), self._label)
        return True

    def add(self, rows: list[Row], lines: NDArray[np.uint32]) -> None:
        width = len(self._layout.names)
        good = np.fromiter(map(len, rows), np.intp, len(rows)) == width
        whole = rows if good.all() else [row if len(row) == width else [""] * width for row in rows]
        cells = {name: list(map(itemgetter(at), whole)) for name, at in self._fields.items()}
        values = {name: column.parse(cells[name]) for name, column in self._columns.items()}
        for column_values in values.values():
            good &= np.isfinite(column_values)
        if self._titles or not good.all():
            self._sort_out(rows, lines, good, values)
        for name, column in self._columns.items():
            column.keep(cells[name], values[name], good)
        self._lines.frombytes(lines[good].tobytes())
        if self._label is not None:
            kept = rows if good.all() else [rows[at] for at in np.flatnonzero(good)]
            self._add_labels(map(itemgetter(self._label), kept), self._label)

    def _add_labels(self, cells: Iterable[str], field: int) -> None:
        self._codes.fromlist(list(map(self._spellings.__getitem__, cells)))
        if len(self._spellings) > limits.MAX_LABEL_SPELLINGS:
            raise InputError(
                f"{self._layout.path}: the column {self._layout.names[field]!r} has over "
                f"{limits.MAX_LABEL_SPELLINGS:,} different values; "
                "as the label, name the column that says H0 or H1"
            )

    def _sort_out(
        self,
        rows: list[Row],
        lines: NDArray[np.uint32],
        good: NDArray[np.bool_],
        values: dict[str, Floats],
    ) -> None:
        """Pass over blank rows, comments, and repeated headers with their titles."""
        for at, row in enumerate(rows):
            if good[at]:
                self._reject_titles()
                continue
            words, line = _words(row), int(lines[at])
            if not words or (row[0].startswith("#") and len(row) != len(self._layout.names)):
                continue
            if words == self._header:
                self._titles.clear()
            elif self._used_names.issubset(words):
                raise InputError(
                    f"{self._layout.path}, line {line}: a second header names other columns, or "
                    "the same in another order; put each table in its own file"
                )
            elif self._may_be_title(row):
                self._titles.append((line, row))
                if len(self._titles) > _BLOCK_ROWS:
                    self._reject_titles()
            else:
                self._reject_titles()
                faulty = (name for name in values if not np.isfinite(values[name][at]))
                self._reject(line, row, next(faulty, None))

    def _may_be_title(self, row: Row) -> bool:
        first = row[0].strip()
        if not first or first[0].isdigit():
            return False
        return first in self._title_starts or not "".join(row[1:]).strip()

    def _reject_titles(self) -> None:
        for line, row in self._titles:
            self._reject(line, row, None)
        self._titles.clear()

    def _reject(self, line: int, row: Row, column: str | None) -> None:
        self._skipped += 1
        if self._skip:
            return
        where, width = f"{self._layout.path}, line {line}", len(self._layout.names)
        if len(row) != width:
            fields = "1 field" if len(row) == 1 else f"{len(row)} fields"
            fault = f"the row has {fields} where {width} are expected"
        elif column is None:
            fault = f"{reprlib.repr(row[0])} is not a row of readings"
        else:
            where += f", column {column!r}"
            fault = _cell_fault(row[self._fields[column]].strip(), self._columns[column].mark)
        raise InputError(f"{where}: {fault}; {SKIP_REMEDY}")

    def finish(self) -> Columns:
        self._reject_titles()
        path = self._layout.path
        if not self._lines:
            skipped = f", apart from {self._skipped:,} bad ones" if self._skipped else ""
            raise InputError(f"{path} has no rows of readings under its header{skipped}")
        return Columns(
            path,
            {name: column.finish(self._mark(name)) for name, column in self._columns.items()},
            np.frombuffer(self._lines, np.uint32),
            np.frombuffer(self._codes, np.uint16),
            list(self._spellings),
            self._skipped,
        )

    def _mark(self, name: str) -> str:
        """A column's decimal mark, by its own cells, or else by the rest of the file."""
        column, layout = self._columns[name], self._layout
        comma = column.first_in_doubt(",")
        if column.mark or (comma is None and column.first_in_doubt(".") is None):
            return column.mark or "."
        elsewhere = layout.decimal_mark
        if comma is None or elsewhere == "," or (elsewhere == "." and layout.delimiter == ","):
            return elsewhere or "."
        if elsewhere is None and layout.delimiter == ";":  # as saved where decimals take a comma
            return ","
        fraction = f"{column.finish(',')[comma]:.3f}"
        raise InputError(
            f"{layout.path}, line {self._lines[comma]}, column {name!r}: "
            f"{fraction.replace('.', ',')} is ambiguous, as it may mean {fraction} or "
            f"{fraction.replace('.', '')}; save the file with decimal points and no thousands "
            "separators"
        )


def _words(row: Sequence[str]) -> list[str]:
    # Joined files keep their byte-order marks, and so the quotes that follow them.
    return [word for cell in row if (word := fold(cell).strip('\ufeff"'))]


def _cell_fault(cell: str, mark: str | None) -> str:
    if not cell:
        return "the cell is empty"
    if mark and decimal_mark([cell]) not in (None, mark):
        return f"{cell!r} does not have the decimal mark of the other rows, {mark!r}"
    return f"{reprlib.repr(cell)} is not a finite number"
