"""Boards for tests, which skip where the cross tools are not installed."""

import pytest

from node_host.boards.description import board_names, load_board
from node_host.boards.emulate import require_emulator
from node_host.boards.tools import MissingToolError, find_tool

each_board = pytest.mark.parametrize("name", board_names())


def need_tool(tool):
    try:
        return find_tool(tool, ())
    except MissingToolError:
        pytest.skip(f"{tool} is not installed; run `make toolchains`")


def need_board(name):
    """The board, if this machine can build for it and emulate it."""
    board = load_board(name)
    need_tool(f"{board.toolchain.prefix}gcc")
    try:
        require_emulator(board)
    except MissingToolError:
        pytest.skip(f"the emulator for {name} is not installed; run `make toolchains`")
    return board
