"""The lines of a log: unpacked, decoded, and without what a power loss leaves behind."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from node_sim import limits
from node_sim.errors import InputError
from node_sim.files import find_encoding

_ENCODING_BYTES = 2**22
_LONGEST_LINE = 2**20
_PADDING = re.compile(r'(?<!\0)\0++(?=[,;\t|"])')
_SAVE_AS = "open it, and save the sheet as CSV"
# How each kind of file that is not read starts, what it is, and the way to convert it.
_OTHER_FORMS = (
    (rb"PK\x03\x04.*(xl/|Content_Types|opendocument\.spreadsheet)", "a workbook", _SAVE_AS),
    (rb"\xd0\xcf\x11\xe0", "an Excel workbook", _SAVE_AS),
    (rb"PK\x03\x04.{26}[^\0]*\.npy|\x93NUMPY", "a NumPy file", "pass its arrays as data.table"),
    (rb"PK\x03\x04|7z\xbc\xaf|Rar!|BZh\d1AY|\xfd7zXZ|.{257}ustar", "an archive", "unpack it"),
    (rb"PAR1", "a Parquet file", "convert it with pandas.read_parquet(FILE).to_csv(NEW)"),
    (rb"SQLite format", "an SQLite database", 'export a table: sqlite3 -header -csv FILE "QUERY"'),
    (rb"MATLAB \d", "a MATLAB file", "export its table with writetable"),
    (rb"\x89HDF", "an HDF5 file", "convert it with pandas.read_hdf(FILE).to_csv(NEW)"),
    (
        rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation",
        "an ARFF file",
        "keep the lines below @data, and name them in a first line or in data.columns",
    ),
    (
        rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"',
        "JSON",
        "convert it with pandas.read_json(FILE).to_csv(NEW), and lines=True for JSON Lines",
    ),
)


def encoding_of(path: Path) -> str:
    """Also refuses what is not a table in text."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; name a CSV file")
    start = b""
    for chunk in _chunks(path):
        if len(start := start + chunk) >= _ENCODING_BYTES:
            break
    for pattern, form, remedy in _OTHER_FORMS:
        if re.match(pattern, start[: 2**14], re.DOTALL):
            raise InputError(f"{path} is {form}, not a text file of rows; {remedy}")
    # A power loss leaves runs of NULs. Removing them in pairs keeps UTF-16 in step.
    if (encoding := find_encoding(start.replace(b"\0\0", b""))) is None:
        raise InputError(f"{path} is not a text file; save or export it as CSV")
    return encoding


def scan(path: Path, columns: int) -> tuple[bool, bool]:
    """Refuse a file past the limits, far sooner than reading would.

    Tells if it ends mid-line, and if it is plain: with no NUL, and no line that fills a chunk.
    """
    most = min(limits.MAX_RECORDING_ROWS, limits.MAX_READINGS // max(columns, 1))
    stored, size, lines, last, is_plain = path.stat().st_size, 0, 0, b"", True
    for chunk in _chunks(path):
        size, last = size + len(chunk), chunk.rstrip(b"\0")[-1:] or last
        lines += (ends := chunk.count(b"\n") or chunk.count(b"\r"))
        is_plain &= ends > 0 and b"\0" not in chunk
        if max(stored, size) > limits.MAX_RECORDING_BYTES:
            raise InputError(
                f"{path} is too large: the limit is {limits.MAX_RECORDING_BYTES >> 30} GiB of "
                "text; keep fewer rows or columns"
            )
        if lines > most + 1:
            raise InputError(
                f"{path} has over {most:,} rows; the limits are "
                f"{limits.MAX_RECORDING_ROWS:,} rows and {limits.MAX_READINGS:,} used cells, "
                "so keep fewer rows or use fewer columns"
            )
    return last not in b"\r\n", is_plain


def lines_of(path: Path, encoding: str, is_plain: bool) -> Iterator[str]:
    # A damaged byte spoils one cell, which is reported with its line if it is used.
    with io.TextIOWrapper(_open(path), encoding, "replace", newline="") as file:
        try:
            yield from file if is_plain else ()
            for line in iter(partial(file.readline, _LONGEST_LINE), ""):
                if "\0" not in line:
                    yield line
                # NULs before a separator pad a cell. Others follow a row that was torn.
                elif last := _PADDING.sub("", line.rstrip("\0\r\n\ufffd")).rpartition("\0")[2]:
                    yield last + "\n"
                elif line.endswith(("\n", "\r")):
                    yield "\n"
        except EOFError:  # a packed file that was cut off
            return


def _open(path: Path) -> io.BufferedReader | gzip.GzipFile:
    with path.open("rb") as file:
        packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if packed else path.open("rb")


def _chunks(path: Path) -> Iterator[bytes]:
    try:
        with _open(path) as file:
            yield from iter(partial(file.read1, 2**20), b"")
    except EOFError:
        return
    except (OSError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None
