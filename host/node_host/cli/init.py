"""`node-sim init`: a commented scenario to start from."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from cyclopts import Parameter

from node_host.cli.options import REPEATED
from node_host.cli.output import print_line, print_table
from node_sim.errors import InputError
from node_sim.files import write_new
from node_sim.recording import draft_scenario
from node_sim.recording.draft import Draft
from node_sim.scenario import BUILT_INS, built_in_text

_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".log", ".dat", ".data", ".arff", ".xls", ".xlsx")

PathsOption = Annotated[tuple[Path, ...], REPEATED]
# A shell turns quiet/*.csv into many words.
FilesOption = Annotated[PathsOption, Parameter(consume_multiple=True)]


def init(
    name: str | None = None,
    /,
    *,
    recording: Annotated[PathsOption, Parameter(name="--from")] = (),
    h0_files: FilesOption = (),
    h1_files: FilesOption = (),
    label: str | None = None,
    sensors: int | None = None,
) -> None:
    """Write a commented scenario into the current folder.

    Example: node-sim init room --from log.csv --label occupied

    Parameters
    ----------
    name
        The file is NAME.toml. The name of a built-in gives a copy of that scenario, and a .csv,
        .tsv or .txt file is taken as --from.
    recording
        Design a network for this labelled log. Repeatable. Two files or folders with names such as
        quiet and fire are one for each label.
    h0_files
        In place of --from: the files, folders or patterns of logs without the event.
    h1_files
        The logs with the event.
    label
        The recording's column that says H0 or H1. By default it is guessed.
    sensors
        Keep the best this many sensors, or fewer; by default 8.
    """
    if name and name.lower().endswith(_SUFFIXES):
        recording, name = (*recording, Path(name)), None
    drafts = bool(recording or h0_files or h1_files)
    if not drafts and (label or sensors is not None):
        option = "--label names a column" if label else "--sensors counts the columns"
        raise InputError(f"{option} of a recording; give the file with --from")
    if not name:
        name = Path(recording[0].name.removesuffix(".gz")).stem if recording else ""
        name = name or "scenario"
    path = Path(name.removesuffix(".toml") + ".toml")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} already exists; choose another name, or move that file")
    if drafts:
        draft = draft_scenario(
            recording, label, path.parent, sensors=sensors, h0_files=h0_files, h1_files=h1_files
        )
        write_new(path, draft.text)
        _print_draft(draft)
    else:
        write_new(path, built_in_text(path.stem if path.stem in BUILT_INS else "template"))
    print_line(f"Wrote {path}. Edit it, then train with: node-sim run {quote(str(path))}")
    if drafts:
        print_line(f"Or find its best rule on the PC, with: node-sim solve {quote(str(path))}")


def _print_draft(draft: Draft) -> None:
    for note in [*draft.notes, ""]:
        print_line(note)
    rows = [
        [n, step.sensor, step.reader or "", f"{step.error:.2%}", "kept" * (n <= draft.design.count)]
        for n, step in enumerate(draft.design.steps, 1)
    ]
    print_table(["Sensors", "Added", "Read by", "Validated error", ""], rows, labels=3)
    print_line()
