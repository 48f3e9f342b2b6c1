"""Each chip's start-up, UART and sleep, and the counters that measure it."""

import time
from pathlib import Path

import numpy as np
import psutil
import pytest

from cross_tools import console, each_board, need_board
from node_host.boards.build import build_program
from node_host.boards.cost import Meter
from node_host.boards.simavr import Avr, Stop

PROGRAMS = Path(__file__).parent / "programs"


@each_board
def test_a_full_buffer_of_every_byte_survives_a_long_computation(name):
    board = need_board(name)
    image = build_program(board, [PROGRAMS / "echo.c"])
    with console(board, image.elf) as uart:
        assert uart.read(1) == b">"
        for first in range(0, 256, board.serial.buffer - 1):
            burst = b"\xff" + bytes(range(256))[first : first + board.serial.buffer - 1]
            uart.write(burst)
            uart.flush()
            assert uart.read(len(burst)) == burst


@each_board
def test_an_idle_board_sleeps(name):
    board = need_board(name)
    with console(board, build_program(board, [PROGRAMS / "echo.c"]).elf) as uart:
        uart.read(1)
        processes = [psutil.Process(), *psutil.Process().children()]
        before = sum(sum(process.cpu_times()[:2]) for process in processes)
        time.sleep(0.4)
        assert sum(sum(process.cpu_times()[:2]) for process in processes) - before < 0.08


def test_a_byte_too_many_is_dropped_and_spoils_no_other():
    board = need_board("uno")
    with Avr(board, build_program(board, [PROGRAMS / "echo.c"]).elf) as chip:
        chip.run(100_000, until_idle=True)
        chip.write(b"\xff" + bytes(range(70)))
        assert chip.run(10_000_000, until_idle=True) is Stop.IDLE
        assert chip.read() == b">\xff" + bytes(range(63))


@each_board
def test_costs_between_marks_are_exact(name):
    board = need_board(name)
    with Meter(board, build_program(board, [PROGRAMS / "marks.c"]).elf) as meter:
        empty, *others = np.diff(meter.marks)
    assert [cost - empty for cost in others] == [10, 25]


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("uno", []),
        ("uno", ["-mcall-prologues"]),
        ("mega", []),
        ("microbit", []),
        ("nucleo-f4", []),
        ("hifive1", []),
    ],
)
def test_the_stack_bound_holds_and_is_close(name, flags):
    board = need_board(name)
    image = build_program(board, [PROGRAMS / "deep.c"], flags=flags)
    with Meter(board, image.elf) as meter:
        assert meter.exchange(b"x") == bytes([(2**64 - 1) // 1000003 % 256])
        assert 340 < meter.deepest_stack <= image.stack_bytes < meter.deepest_stack + 80
