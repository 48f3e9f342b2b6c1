"""`node-sim boards`."""

import shutil

from node_host.boards.description import Board, board_names, load_board
from node_host.cli.options import JsonOption
from node_host.cli.output import print_json, print_line, print_table


def boards(*, json: JsonOption = False) -> None:
    """List the supported boards. A TOML file of your own can stand wherever a name does.

    Example: node-sim boards --json
    """
    supported = [load_board(name) for name in board_names()]
    if json:
        print_json({"format": 1, "boards": [_document(board) for board in supported]})
        return
    print_table(
        ["board", "name", "chip", "ADC", "flashed with", "emulator", "compiler"],
        map(_row, supported),
        labels=7,
    )
    missing = [board for board in supported if not _can_build(board)]
    packages = dict.fromkeys(name for board in missing for name in board.toolchain.packages)
    if packages:
        print_line(f"On Debian or Ubuntu: sudo apt install {' '.join(packages)}")


def _can_build(board: Board) -> bool:
    return shutil.which(f"{board.toolchain.prefix}gcc") is not None


def _document(board: Board) -> dict[str, object]:
    return {**board.model_dump(exclude={"folder"}), "compiler_installed": _can_build(board)}


def _row(board: Board) -> list[str]:
    return [
        board.name,
        board.title,
        board.chip,
        f"{board.adc.bits} bits" if board.adc else "none",
        ", ".join(board.flashers),
        "QEMU" if board.emulator.qemu else "simavr",
        "installed" if _can_build(board) else "missing",
    ]
