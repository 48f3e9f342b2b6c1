"""`node-sim init`: a commented scenario to start from."""

from pathlib import Path
from shlex import quote

from node_host.cli.output import print_line
from node_sim.errors import InputError
from node_sim.files import write_text
from node_sim.scenario import BUILT_INS, built_in_text


def init(name: str = "scenario") -> None:
    """Write a commented scenario into the current folder.

    Parameters
    ----------
    name
        The file is NAME.toml. The name of a built-in gives a copy of that scenario.
    """
    path = Path(name.removesuffix(".toml") + ".toml")
    if path.exists() or path.is_symlink():
        raise InputError(f"{path} already exists; choose another name, or move that file")
    write_text(path, built_in_text(path.stem if path.stem in BUILT_INS else "template"))
    print_line(f"Wrote {path}. Edit it, then train with: node-sim run {quote(str(path))}")
