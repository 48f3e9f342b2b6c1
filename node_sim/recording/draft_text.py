"""A drafted scenario as commented TOML."""

import os
from pathlib import Path
from typing import Any

from node_sim.scenario.scenario import FORMAT


def draft_text(
    data: dict[str, Any],
    nodes: dict[str, dict[str, Any]],
    training: dict[str, int],
    notes: list[str],
    folder: Path,
) -> str:
    for key in data.keys() & {"file", "h0_files", "h1_files"}:
        paths = [_relative(each, folder) for each in data[key]]
        data = data | {key: paths if len(paths) > 1 else paths[0]}
    lines = [
        "# Drafted from a recording. Check these guesses:",
        *(f"# - {''.join(filter(str.isprintable, note))}" for note in notes),
        f"format = {FORMAT}",
        "",
        "[data]",
        *_keys(data),
        '# test = ["other.csv"]   # without it, part of the recording is held out',
        "# holdout = 0.3          # that part's share",
        '# split = "time"         # the last rows of each class; or "stratified"',
        "",
        "# The strongest sensor decides, and the others feed it. Rewire `inputs` as you need.",
        "# For a board, give each sensor its converter, so that the export takes raw counts:",
        '#   adc = { bits = 10, column_units = "counts" }   # the column holds raw counts',
        "#   adc = { bits = 10, range = [0, 50] }           # or the values at 0 V and full scale",
    ]
    for name, node in nodes.items():
        lines += [f"[nodes.{name}]", *_keys(node), ""]
    lines += [
        "[training]",
        *(_keys(training) or ["# trials = 24000         # by default whole passes over the rows"]),
        "# costs = { false_alarm = 1, miss = 1 }",
        "",
        "[arithmetic]",
        "word_bits = 16           # 4 to 32",
    ]
    return "\n".join(lines) + "\n"


def _keys(table: dict[str, Any]) -> list[str]:
    """TOML lines, with each list or table on one line."""
    import tomli_w

    def literal(value: object) -> str:
        if isinstance(value, dict):
            return f"{{ {', '.join(_keys(value))} }}"
        if isinstance(value, list):
            return f"[{', '.join(map(literal, value))}]"
        return tomli_w.dumps({"key": value}).removeprefix("key = ").rstrip("\n")

    return [f"{key} = {literal(value)}" for key, value in table.items()]


def _relative(path: Path, folder: Path) -> str:
    """A file that was named from the root stays so, unless it lies in the scenario's folder."""
    if path.is_absolute() and not path.is_relative_to(folder.absolute()):
        return path.as_posix()
    return Path(os.path.relpath(path, folder)).as_posix()
