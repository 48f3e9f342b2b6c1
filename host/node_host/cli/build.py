"""`node-sim build`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from node_host.boards.build import build_firmware
from node_host.boards.description import load_board
from node_host.cli.options import JsonOption
from node_host.cli.output import print_json, print_line
from node_sim.files import write_files

BoardArgument = Annotated[
    str, Parameter(help="A name that `node-sim boards` lists, or a board's TOML file.")
]


def build(board: BoardArgument, /, *, out: Path | None = None, json: JsonOption = False) -> None:
    """Build a board's firmware, and say how much of the chip it takes.

    Parameters
    ----------
    out
        A folder for the ELF, HEX and BIN files. Without it they stay in your cache folder.
    """
    image = build_firmware(load_board(board))
    files = {"elf": image.elf, "hex": image.hex, "bin": image.bin}
    if out is not None:
        write_files({out / path.name: path.read_bytes() for path in files.values()})
        files = {kind: out.resolve() / path.name for kind, path in files.items()}
    if json:
        sizes = {
            "flash_bytes": image.flash_bytes,
            "ram_bytes": image.ram_bytes,
            "static_bytes": image.contents.static_bytes,
            "stack_bytes": image.stack_bytes,
        }
        print_json({"format": 1, "board": image.board.name, "build": image.build, **files, **sizes})
        return
    memory = image.board.memory
    print_line(f"{image.board.title}, build {image.build:07x}")
    print_line(f"flash  {image.flash_bytes:,} of {memory.flash_bytes:,} bytes")
    print_line(
        f"RAM    {image.ram_bytes:,} of {memory.ram_bytes:,} bytes, "
        f"with a stack of at most {image.stack_bytes:,}"
    )
    for kind, path in files.items():
        print_line(f"{kind:6} {path}")
