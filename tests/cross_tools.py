"""Boards for tests, which skip where the cross tools are not installed."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from node_host.boards.description import board_names, load_board
from node_host.boards.emulate import emulate, require_emulator
from node_host.tools import MissingToolError, find_tool

each_board = pytest.mark.parametrize("name", board_names())


def go_without(what):
    pytest.skip(f"{what} is not installed; run `make toolchains`")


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


@contextmanager
def console(board, elf, timeout=30):
    """The UART as a binary file, from the program's first byte; pyserial would discard those.

    A read that waits for `timeout` seconds raises TimeoutError. Write only once the program has
    spoken, since a UART that is still off loses bytes, and no more at a time than its buffer holds.
    """
    with emulate(board, elf) as url:
        address = ("127.0.0.1", int(url.rpartition(":")[2]))
        with socket.create_connection(address, timeout) as line, line.makefile("rwb") as uart:
            line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            yield uart


@contextmanager
def started(*arguments, stdin=subprocess.DEVNULL):
    """node-sim as a process that heeds Ctrl-C, as it would in a terminal."""
    with subprocess.Popen(
        [sys.executable, "-c", "import node_host.cli.main as cli; exit(cli.main())", *arguments],
        stdin=stdin,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def pseudo_terminal():
    """The descriptor of our end, and the path of the other."""
    import tty

    ours, theirs = os.openpty()
    tty.setraw(theirs)
    try:
        yield ours, os.ttyname(theirs)
    finally:
        os.close(ours)
        os.close(theirs)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)
