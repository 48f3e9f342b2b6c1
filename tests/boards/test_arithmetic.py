"""The core's arithmetic at its edges, on each chip, against Python's exact numbers."""

import math
import struct
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from cross_tools import console, each_board, need_board
from node_host.boards.build import build_program
from node_host.tools import installed

ROUNDINGS = [math.floor, math.trunc, lambda x: math.floor(x + Fraction(1, 2)), round]
MIN, MAX = -(2**31), 2**31 - 1


def edges(bits):
    half = 2 ** (bits - 1)
    return [-half, -1, 0, half - 1]


def fit(value, bits, wrap):
    half = 2 ** (bits - 1)
    return (value + half) % (2 * half) - half if wrap else min(max(value, -half), half - 1)


def cases():
    for bits in (8, 16, 32):
        largest_step = 2 ** (bits - 2)
        for a, b, wrap in product(edges(bits), [-largest_step, -1, 0, 1, largest_step], [0, 1]):
            yield "+", (a, b, bits, wrap), fit(a + b, bits, wrap)
        for value in (MIN, -32769, -129, 128, 32768, 65536, MAX):
            yield "s", (value, bits), fit(value, bits, False)
    for mode, drop, sign in product(range(4), [0, 1, 16, 31], [1, -1]):
        for size in (1, 3, 32768, 98304, MAX):
            yield "n", (size, drop, mode, sign < 0), ROUNDINGS[mode](Fraction(sign * size, 2**drop))
    for places in range(-40, 41):
        yield "<", (0x9ABCDEF1, places), math.floor(0x9ABCDEF1 * Fraction(2) ** places)
    for a, b in product([0, 1, 255, 32768, 65535], [1, 32767, 32768]):
        yield "*", (a, b), a * b >> 15
    yield "r", (2463534242,), 723471715  # the first output of Marsaglia's own example
    for a, b in product(edges(32), repeat=2):
        yield "d", (a, b), abs(a - b)
    for octave in range(31):
        yield "l", (2**octave,), octave * 256
        yield "e", (octave * 256,), 2**octave


@each_board
@pytest.mark.parametrize("optimisation", ["-O0", "-Os"])
def test_edge_cases(name, optimisation):
    board = need_board(name)
    image = build_program(
        board,
        [Path(__file__).parent / "programs" / "arithmetic.c"],
        include=[installed("csrc", "core")],
        flags=[optimisation],
    )
    with console(board, image.elf) as uart:
        assert uart.read(1) == b">"
        for operation, arguments, expected in cases():
            words = [word % 2**32 for word in (*arguments, 0, 0, 0)[:4]]
            uart.write(struct.pack("<c4I", operation.encode(), *words))
            uart.flush()
            assert uart.read(4) == struct.pack("<I", expected % 2**32), (operation, arguments)
