"""Users' files. A full disk, a locked folder or Ctrl-C never damages an earlier one."""

import csv
import io
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from node_sim.errors import InputError, NodeSimError

_LISTING = ".node-sim-files"  # in a result's folder: the files that belong to it
# Among all encodings, a lone degree sign in a page of digits is taken for Chinese or Thai.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
_FORMULA_STARTS = ("=", "+", "-", "@")


def find_encoding(content: bytes) -> str | None:
    """The encoding of a user's file, or None if it is not text."""
    from chardet import detect

    return detect(content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1)["encoding"]


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path to write to, which becomes `path` only if the block finishes.

    The scratch file has the same suffix, for writers that choose their format by it. Missing
    folders are made.
    """
    target = Path(os.path.realpath(path))  # write through a link, as open() would
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is a folder or a device")
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise _cannot_write(path, error) from error
    finally:
        with suppress(OSError):
            scratch.unlink()


def _cannot_write(path: str | Path, error: OSError) -> NodeSimError:
    return NodeSimError(
        f"Cannot write {path}: {error.strerror or error}. Any earlier file is untouched. "
        "Choose a place that you may write to and that has free space."
    )


def claim_folder(folder: Path, result_name: str, overwrite: bool) -> None:
    """Check, before a long job, that its result can be written and will replace no other."""
    try:
        if (folder / result_name).exists() and not overwrite:
            raise InputError(
                f"{folder} already holds a result, {result_name}; choose another folder, or pass "
                "--overwrite"
            )
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}; choose another") from None


def write_folder(
    folder: Path, contents: Mapping[str, str | bytes | Iterable[bytes]], overwrite: bool
) -> list[Path]:
    """Write a result's files by name, in place of all those of an earlier result. Others stay.

    The folder never holds files of both results, and after any failure it holds the earlier one.
    The first file arrives last, so where it exists the rest do.
    """
    for name in contents:
        claim_folder(folder, name, overwrite)
    try:
        with tempfile.TemporaryDirectory(prefix=".new-", dir=folder) as scratch:
            listing = {_LISTING: "".join(f"{name}\n" for name in contents)}
            for name, content in {**contents, **listing}.items():
                _write_through(Path(scratch, name), content)
            _exchange(folder, Path(scratch), [*contents, _LISTING])
    except OSError as error:
        raise _cannot_write(folder, error) from error
    return [folder / name for name in contents]


def _write_through(path: Path, content: str | bytes | Iterable[bytes]) -> None:
    data = content.encode() if isinstance(content, str) else content
    with path.open("wb") as file:
        file.writelines([data] if isinstance(data, bytes) else data)
        file.flush()
        os.fsync(file.fileno())


def _exchange(folder: Path, scratch: Path, names: list[str]) -> None:
    """Move every earlier file out before any new one moves in. Undo it all if anything fails."""
    listing = folder / _LISTING
    listed = listing.read_text("utf-8", "replace").splitlines() if listing.is_file() else []
    present = {path.name for path in folder.iterdir() if not path.is_dir()}
    earlier = [name for name in dict.fromkeys([*names, *listed]) if name in present]
    aside = Path(tempfile.mkdtemp(prefix=".earlier-", dir=folder))
    moves = [(folder / name, aside / name) for name in earlier]
    moves += [(scratch / name, folder / name) for name in reversed(names)]
    begun = []
    try:
        for source, target in moves:
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():
                target.replace(source)
        aside.rmdir()
        raise
    shutil.rmtree(aside)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write files that belong together. None is replaced until all have been written."""
    with ExitStack() as pending:
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            pending.enter_context(replacing(path)).write_bytes(data)


def write_bytes(path: str | Path, data: bytes) -> None:
    """Write the whole file, or leave the earlier one."""
    write_files({Path(path): data})


def write_text(path: str | Path, text: str) -> None:
    """Write the whole file as UTF-8, with its line ends as given, or leave the earlier one."""
    write_files({Path(path): text})


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no string can run as a spreadsheet formula. Pass numbers as numbers."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_as_text, row) for row in rows)
    return text.getvalue()


def for_excel(start: str, *later: str) -> bytes:
    """The start of a CSV file, given any text that will follow.

    Excel reads accents correctly only after a byte-order mark, which other readers dislike.
    """
    return start.encode("ascii" if all(map(str.isascii, (start, *later))) else "utf-8-sig")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return "'" + cell
    return cell
