"""Boards for tests, which skip where the cross tools are not installed."""

import os

import pytest

from node_host.boards.description import board_names, load_board
from node_host.boards.emulate import require_emulator
from node_host.boards.tools import MissingToolError, find_tool

each_board = pytest.mark.parametrize("name", board_names())


def go_without(what):
    """CI installs everything, so there a missing tool is a failure."""
    stop = pytest.fail if os.environ.get("NODE_SIM_REQUIRE_TOOLS") else pytest.skip
    stop(f"{what} is not installed; run `make toolchains`")


def need_tool(tool):
    try:
        return find_tool(tool, ())
    except MissingToolError:
        go_without(tool)


def need_board(name):
    """The board, if this machine can build for it and emulate it."""
    board = load_board(name)
    need_tool(f"{board.toolchain.prefix}gcc")
    try:
        require_emulator(board)
    except MissingToolError:
        go_without(f"the emulator for {name}")
    return board
