"""The core's arithmetic at its edges, on each chip, against Python's exact numbers."""

import math
import struct
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest

from cross_tools import each_board, need_board
from node_host.boards.build import build_program
from node_host.boards.emulate import console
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
    for bits, wrap in product([8, 16, 32], [0, 1]):
        for a, b in product(edges(bits), repeat=2):
            yield "+", (a, b, bits, wrap), fit(a + b, bits, wrap)
            yield "o", (a, b, bits, wrap), fit(a + b, bits, wrap) != a + b
        for value in (MIN, -32769, -129, 128, 32768, 65536, MAX):
            yield "f", (value, bits, wrap), fit(value, bits, wrap)
    for mode, drop in product(range(4), [0, 1, 16, 31]):
        for value in (MIN, -98304, -32768, -3, -1, 1, 3, 32768, 98304, MAX):
            yield "n", (value, drop, mode), ROUNDINGS[mode](Fraction(value, 2**drop))
    factors = [-(2**30), -32768, -1, 65535, 2**30 - 1, 2**30]
    for a, b in product([*factors, MIN + 1, 2**30 + 1, MAX], factors):
        yield "*", (a, b), a * b >> 30
    for part, total in [(0, 1), (1, 1), (1, 3), (65535, 65536), (1, 2**31), (MAX, 2**31)]:
        yield "/", (part, total), (part << 30) // total
    for a, b in product(edges(32), repeat=2):
        yield "d", (a, b), abs(a - b)
    for octave in range(31):
        yield "l", (2**octave,), octave * 4096
        yield "e", (octave * 4096,), 2**octave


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
