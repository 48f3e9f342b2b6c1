"""Compiling a program against a board's port."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from node_host.boards.description import Board, Chip, load_board
from node_host.boards.image import Elf
from node_host.boards.stack import worst_case_stack
from node_host.tools import cached, find_tool, fingerprint, installed, run_tool
from node_sim.errors import InputError, NodeSimError
from node_sim.limits import MAX_SENSOR_INPUTS

COMMON_FLAGS = (
    *("-std=c99", "-Os", "-g", "-Wall", "-Wextra", "-flto"),
    *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"),
)
_BARE_FLAGS = ("-ffreestanding", "-nostdlib", "-Wl,--nmagic")
# A program that is too large must still link, so that its size can be told.
_AVR_FLAGS = (
    "-Wl,--defsym=__TEXT_REGION_LENGTH__=0x40000",
    "-Wl,--defsym=__DATA_REGION_LENGTH__=0xff00",
)

_FLOAT_OR_HEAP = re.compile(
    r"""__(fix|float|fp_)\w+                  # conversions, and avr-libc's helpers
      | __[a-z]+[hsdt][fc][23]x?              # libgcc's arithmetic, such as __mulsf3
      | __aeabi_(c?[fd](?!iv0)\w+|\w+2[fd])   # the same under Arm's names
      | _?(malloc|calloc|realloc|free|sbrk)(_r)?""",
    re.VERBOSE,
)


@dataclass(frozen=True)
class Program:
    """A built program. Its files lie in the cache, so copy what must be kept."""

    board: Chip
    elf: Path
    flags: tuple[str, ...]
    build: int  # a hash of the sources and flags; the firmware's greeting repeats it

    @property
    def hex(self) -> Path:
        return self.elf.with_suffix(".hex")

    @property
    def bin(self) -> Path:
        return self.elf.with_suffix(".bin")

    @cached_property
    def contents(self) -> Elf:
        return Elf(self.elf)

    @property
    def flash_bytes(self) -> int:
        return self.contents.flash_bytes

    @cached_property
    def stack_bytes(self) -> int:
        """The deepest chain of calls, with the deepest interrupt on top of it."""
        listing = run_tool([_tool(self.board, "objdump"), "-d", "--no-show-raw-insn", self.elf])
        return worst_case_stack(self.board, self.contents.functions, listing)

    @property
    def ram_bytes(self) -> int:
        """Static data and the worst-case stack. There is no heap."""
        return self.contents.static_bytes + self.stack_bytes

    @property
    def excess(self) -> str | None:
        """Why it does not fit its chip, if it does not."""
        memory, name = self.board.memory, self.board.name
        if self.flash_bytes > memory.flash_bytes:
            return f"{self.flash_bytes} bytes of flash, and {name} has {memory.flash_bytes}"
        if self.ram_bytes > memory.ram_bytes:
            return (
                f"{self.ram_bytes} bytes of RAM, with its stack, and {name} has {memory.ram_bytes}"
            )
        return None


@dataclass(frozen=True)
class Image(Program):
    """The training firmware, which needs a serial line."""

    board: Board


def build_firmware(board: Board | str | Path, inputs: int = 0) -> Image:
    """The node's firmware: the core, the shared main loop and the board's port.

    It has room for a sensor node with this many `inputs`, if that is more than the board's usual.

    >>> build_firmware("uno").hex.name
    'uno.hex'
    """
    board = board if isinstance(board, Board) else load_board(board)
    defines = {"NS_FRAME_BYTES": board.serial.buffer, **capacities_for(board, inputs)}
    link = installed("csrc", "link")
    image = build_program(
        board,
        [installed("csrc", "boards", "main.c"), *sorted(link.glob("*.c"))],
        include=[installed("csrc", "core"), link],
        defines=defines,
        flags=board.firmware.flags,
    )
    if image.excess:
        raise NodeSimError(
            f"The firmware needs {image.excess}. "
            "Lower the capacities under [firmware] in the board's file."
        )
    return Image(board, image.elf, image.flags, image.build)


def capacities_for(board: Board, inputs: int) -> dict[str, int]:
    """More inputs than usual take the room in which a node with inputs learns from pivots."""
    usual, most = board.firmware.defines, board.firmware.most_inputs
    if inputs <= usual.get("NS_MAX_SENSOR_INPUTS", MAX_SENSOR_INPUTS):
        return usual
    if inputs > most:
        remedy = "; use a larger board" if inputs <= MAX_SENSOR_INPUTS else ""
        raise InputError(f"a sensor node on {board.name} has at most {most} inputs{remedy}")
    return usual | {"NS_MAX_SENSOR_INPUTS": inputs, "NS_MAX_HISTOGRAMS": 1}


def build_program(
    board: Chip,
    sources: Sequence[Path],
    *,
    include: Sequence[Path] = (),
    defines: Mapping[str, int | str] | None = None,
    flags: Sequence[str] = (),
    libraries: Sequence[str] = (),
    allow_float: bool = False,
) -> Program:
    """Link `sources`, one of which has `main`, with the board's port (see ns_port.h).

    `flags` come last, so they override ours. `libraries` are names such as "m". A float or heap
    routine fails the build unless `allow_float`. The result is cached under a hash of the flags,
    the sources, and every header beside them or under `include`.
    """
    compiler = _tool(board, "gcc")
    sources = [path.resolve() for path in (*sources, *board.port_sources())]
    folders = [path.resolve() for path in include]
    folders += [installed("csrc", "boards"), installed("csrc", "boards", "bare")]
    headers = [header for folder in folders for header in sorted(folder.rglob("*.h"))]
    headers += [header for source in sources for header in sorted(source.parent.glob("*.h"))]
    script = board.linker_script()
    options = (
        *COMMON_FLAGS,
        *board.toolchain.flags,
        *(_bare_flags(board) if script else ()),
        *(_AVR_FLAGS if board.architecture == "avr" else ()),
        *(f"-D{name}={value}" for name, value in {**_defines(board), **(defines or {})}.items()),
        *flags,
    )
    links = [f"-l{name}" for name in (*libraries, "gcc")]
    version = run_tool([compiler, "--version"])
    key = fingerprint([version, *options, *links, *sources, *headers, script or ""])
    build = int(key[:8], 16)
    elf, hex_file, bin_file = (f"{board.name}.{kind}" for kind in ("elf", "hex", "bin"))

    def compile_into(folder: Path) -> None:
        paths = [*(f"-I{path}" for path in folders), *([f"-T{script}"] if script else [])]
        command = [compiler, *options, f"-DNS_BUILD={build}UL", *paths, *map(str, sources), *links]
        run_tool([*command, "-o", elf], folder)
        run_tool([_tool(board, "objcopy"), "-O", "ihex", elf, hex_file], folder)
        run_tool([_tool(board, "objcopy"), "-O", "binary", elf, bin_file], folder)

    folder = cached(f"{board.name}-{key}", compile_into, [elf, hex_file, bin_file])
    image = Program(board, folder / elf, options, build)
    if not allow_float:
        _refuse_float_and_heap(image)
    return image


def _tool(board: Chip, name: str) -> str:
    return find_tool(board.toolchain.prefix + name, board.toolchain.packages)


def _defines(board: Chip) -> dict[str, int | str]:
    defines: dict[str, int | str] = {
        "NS_BOARD_NAME": f'"{board.name}"',
        "NS_CLOCK_HZ": f"{board.clock_hz}UL",
    }
    if isinstance(board, Board):
        defines |= {"NS_BAUD": f"{board.serial.baud}UL", "NS_BUFFER_BYTES": board.serial.buffer}
    if board.adc:
        defines |= {"NS_ADC_BITS": board.adc.bits, "NS_ADC_CHANNELS": board.adc.channels}
    return defines


def _bare_flags(board: Chip) -> list[str]:
    memory = board.memory.model_dump()
    return [*_BARE_FLAGS, *(f"-Wl,--defsym=NS_{key.upper()}={memory[key]}" for key in memory)]


def _refuse_float_and_heap(image: Program) -> None:
    found = sorted(filter(_FLOAT_OR_HEAP.fullmatch, image.contents.names))
    if found:
        raise NodeSimError(
            f"The image for {image.board.name} links float or heap routines: {', '.join(found)}. "
            "A node computes in integers and static memory, so remove the code that calls them."
        )
