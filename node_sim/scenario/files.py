"""Reads scenario files and the built-in scenarios."""

import tomllib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

from node_sim.errors import InputError
from node_sim.files import find_encoding
from node_sim.limits import MAX_SCENARIO_BYTES
from node_sim.scenario.scenario import Scenario
from node_sim.scenario.settings import apply_settings
from node_sim.scenario.table import suggest

ScenarioLike = Scenario | Mapping[str, Any] | str | Path
BUILT_INS = (
    "tandem",
    "vee",
    "fusion8",
    "skewed",
    "vibration",
    "tandem-paper",
    "vee-paper",
    "fusion8-paper",
)


def built_in_text(name: str) -> str:
    return (files(__package__) / "builtin" / f"{name}.toml").read_text(encoding="utf-8")


def load(source: ScenarioLike, settings: Mapping[str, object] | None = None) -> Scenario:
    """The scenario of a TOML file, a built-in name or a dict, with these dotted keys set."""
    if isinstance(source, Mapping):
        source = Scenario.from_dict(source)
    if isinstance(source, Scenario):
        return source.with_settings(settings) if settings else source
    path = Path(source)
    if source in BUILT_INS:
        document = tomllib.loads(built_in_text(path.name))
    else:
        document = read_toml(path, "scenario", BUILT_INS)
    try:
        document = apply_settings({"name": path.stem, **document}, settings or {})
        scenario = Scenario.from_dict(document, path.parent)
        _check_files(scenario)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return scenario


def read_toml(path: Path, kind: str, built_ins: Sequence[str]) -> dict[str, Any]:
    """Read a user's TOML file, such as a scenario or a board's."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SCENARIO_BYTES + 1)
    except FileNotFoundError:
        choices = [*built_ins, *map(str, path.parent.glob("*.toml"))]
        raise InputError(
            f"no such {kind} file or built-in: {str(path)!r}; {suggest(str(path), choices)}"
        ) from None
    except OSError as error:
        raise InputError(f"cannot read the {kind} {str(path)!r}: {error.strerror}") from None
    if len(content) > MAX_SCENARIO_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_SCENARIO_BYTES >> 20} MiB for {kind}s")
    try:
        return tomllib.loads(content.decode(find_encoding(content) or "utf-8"))
    except UnicodeError:
        raise InputError(f"{path} is not text; save the {kind} as UTF-8") from None
    except (ValueError, RecursionError) as error:
        backslash = "\\" in str(error) or "hex value" in str(error)
        hint = "; write paths with / or in 'single quotes'" if backslash else ""
        raise InputError(f"{path}: not valid TOML: {error}{hint}") from None


def _check_files(scenario: Scenario) -> None:
    for key, paths in (("file", scenario.data.file), ("test", scenario.data.test)):
        for path in paths:
            if isinstance(path, Path) and not path.is_file():
                raise InputError(
                    f"data.{key}: no such file: {str(path)!r}; "
                    "paths are relative to the scenario file"
                )
