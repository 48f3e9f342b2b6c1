"""Drafts a scenario's [data]: which files there are, their layout and their label."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from node_sim.errors import InputError
from node_sim.recording import guess
from node_sim.recording.labels import count_values
from node_sim.recording.layout import LogLayout, find_layout
from node_sim.recording.load import layout_of, read_columns
from node_sim.scenario import Data
from node_sim.scenario.data import files_matching
from node_sim.scenario.table import explain, some

Sources = str | Path | Sequence[str | Path]


def data_keys(
    files: Sources, h0_files: Sources, h1_files: Sources, label: str | None
) -> tuple[dict[str, Any], LogLayout]:
    """The keys of [data], and the layout of the first file."""
    keys = _sources(_as_paths(files), _as_paths(h0_files), _as_paths(h1_files), label)
    return keys, _describe(keys, label)


def _as_paths(paths: Sources) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else list(map(Path, paths))


def lenient(keys: dict[str, Any]) -> Data:
    try:
        return Data.model_validate({"label": "", **keys, "skip_bad_rows": True})
    except ValidationError as error:
        raise InputError(explain(error)) from None


def _sources(
    files: list[Path], h0_files: list[Path], h1_files: list[Path], label: str | None
) -> dict[str, Any]:
    """Two files or folders with no label's column are one for each label, if their names tell."""
    if h0_files or h1_files:
        return {"h0_files": h0_files, "h1_files": h1_files} | ({"file": files} if files else {})
    if len(files) == 1 and files[0].is_dir():
        files = sorted(each for each in files[0].iterdir() if not each.name.startswith("."))
    if not (every := files_matching(files) if files[1:] or "*" in str(files) else files):
        raise InputError("there is no file to draft from")
    if len(every) == 1 or label:
        return {"file": every}
    if len(files) == 2:
        first, second = (guess.quietness(f.stem, [g.stem for g in files]) for f in files)
        layout = find_layout(every[0])
        varied = [n for n in guess.label_candidates(layout) if guess.is_label_name(n)]
        if first != second and not varied:
            quiet, event = files if first > second else reversed(files)
            return {"h0_files": [quiet], "h1_files": [event]}
    return {"file": every}


def _describe(keys: dict[str, Any], label: str | None) -> LogLayout:
    """Add the keys that say how the files are laid out and labelled."""
    path = keys["file"][0] if "h0_files" not in keys else lenient(keys).paths[0]
    layout = find_layout(path, [label] if label else [])
    if not layout.header:
        keys["columns"] = layout.names
    beside = label or next(filter(guess.is_label_name, layout.names), None)
    if form := guess.long_form(layout, beside):
        keys["long"] = form
        layout = layout_of(path, lenient(keys | {"label": beside or ""}), [])
    if "h0_files" in keys:
        return layout
    cells, data = guess.cells_by_name(layout), lenient(keys)
    given = layout.names[layout.position(label)] if label else None
    for name in [given] if given else guess.label_candidates(layout)[:5]:
        others = [each for each in cells if each != name and guess.may_be_sensor(each, cells[each])]
        if not others:
            raise InputError(f"{path} has no column of readings beside the label {name!r}")
        data = data.model_copy(update={"label": name})
        counts = count_values(read_columns(each, others[:3], name, data) for each in data.file)
        kinds = len(guess.main_values(counts))
        if given or kinds == 2 or (kinds > 2 and guess.is_label_name(name)):
            keys["label"] = name
            keys["h0"], keys["h1"] = guess.classes(f"{path}, column {name!r},", counts)
            return layout
    raise InputError(
        f"{path}: no column has just two values; name the label with --label, from {some(cells)}, "
        "or give the files of each label with --h0-files and --h1-files"
    )


def label_note(keys: dict[str, Any]) -> str:
    if "h0_files" in keys:
        h0, h1 = (some(map(str, keys[key])) for key in ("h0_files", "h1_files"))
        return f"The label is the file's: H1, the event, is {h1}, and H0 is {h0}."
    h0, h1 = some(keys["h0"]), some(keys["h1"])
    return f"The label is {keys['label']!r}: H1, the event, is {h1}, and H0 is {h0}."
