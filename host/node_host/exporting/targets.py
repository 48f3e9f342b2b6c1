"""Where an export runs while it is checked: on this PC, in an emulator, or on a board."""

import os
import secrets
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from node_host.boards.build import build_program
from node_host.boards.description import Chip
from node_host.boards.emulate import emulate, require_emulator
from node_host.exporting.folder import Export
from node_host.exporting.node import ExportedNode
from node_host.exporting.requests import Request, Vectors, vectors_of
from node_host.links.ports import PortLine
from node_host.tools import find_tool, installed, run_tool
from node_sim.errors import NodeSimError
from node_sim.folder import file_hash
from node_sim.nodes.node import Bits

_PC_FLAGS = ("-std=c99", "-O2", "-Wall", "-Wextra")
_BAUD = 115_200  # as in the Replay sketch
_REQUEST_BYTES, _ANSWER_BYTES = 12, 4
_IN_FLIGHT = 5  # requests, which fit the 63 bytes that an Arduino buffers
_FILLER = b"\xff" * _REQUEST_BYTES
_GREETING_SECONDS, _GREETINGS = 0.5, 12  # opening its port leaves an Uno deaf for 2 s
_ANSWER_SECONDS = 10.0


@dataclass(frozen=True)
class Target:
    about: dict[str, object]  # for the evidence
    ask: Callable[[Vectors], Bits]


@contextmanager
def on_pc(export: Export, flags: Sequence[str]) -> Iterator[Target]:
    """One program with all the nodes, built by the compiler that CC names."""
    name, *given = shlex.split(os.environ.get("CC") or "cc", posix=os.name == "posix")
    compiler, options = find_tool(name, ["gcc"]), [*given, *_PC_FLAGS, *flags]
    defines = [f"-D{key}={value}" for key, value in _defines(export).items()]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        program = folder / "replay.exe"
        include = f"-I{export.include.resolve()}"
        run_tool([compiler, *options, *defines, include, _main(), *export.sources, "-o", program])

        def ask(vectors: Vectors) -> Bits:
            (folder / "requests").write_bytes(_encode(vectors))
            run_tool([program], folder)
            return _decode((folder / "answers").read_bytes())

        yield Target({"ran_on": "pc", **_build(compiler, options, program)}, ask)


@contextmanager
def in_emulator(
    export: Export, node: ExportedNode, board: Chip, flags: Sequence[str], is_small: bool
) -> Iterator[Target]:
    """A program with this node alone, as the board would have it."""
    require_emulator(board)
    defines = _defines(export) | {f"{export.network.name.upper()}_ONLY": str(node.number)}
    defines |= {"NS_SMALL_CHIP": "1"} if is_small else {}
    sources = [_main(), *(path for path in export.sources if path.stem == node.prefix)]
    image = build_program(board, sources, include=[export.include], defines=defines, flags=flags)
    if image.excess:
        raise NodeSimError(
            f"node {node.name!r} and the code that checks it need {image.excess}; "
            "`export --board` gives the size of the node alone"
        )
    about = {
        "ran_on": "emulator",
        "board": board.name,
        "small_chip": is_small,
        "emulator": board.emulator.qemu or ("simavr", board.emulator.simavr),
        **_build(f"{board.toolchain.prefix}gcc", image.flags, image.hex),
    }
    with emulate(board, image.elf) as url, _connected(node, url) as ask:
        yield Target(about, ask)


@contextmanager
def on_port(node: ExportedNode, url: str) -> Iterator[Target]:
    """A board that the user has built and flashed, so its flags are not known here."""
    with _connected(node, url) as ask:
        letters = ask(vectors_of(Request.COMPILER, np.arange(80))).astype(np.uint8).tobytes()
        compiler = letters.rstrip(b"\0").decode("ascii", "replace")
        yield Target({"ran_on": "port", "port": url, "compiler": compiler, "flags": None}, ask)


@contextmanager
def _connected(node: ExportedNode, url: str) -> Iterator[Callable[[Vectors], Bits]]:
    where = f"node {node.name!r} on {url}"

    def ask(vectors: Vectors) -> Bits:
        answers = bytearray()
        for start in range(0, len(vectors), _IN_FLIGHT):
            some = vectors[start : start + _IN_FLIGHT]
            line.write(_encode(some))
            wanted, deadline = len(answers) + len(some) * _ANSWER_BYTES, _after(_ANSWER_SECONDS)
            while len(answers) < wanted and time.monotonic() < deadline:
                answers += line.read(wanted - len(answers), deadline)
            if len(answers) != wanted:
                raise NodeSimError(f"{where} stopped answering in step; check its cable and power")
        return _decode(answers)

    with closing(PortLine(node.name, url, _BAUD)) as line:
        try:
            if not any(_echoes(line) for _ in range(_GREETINGS)):
                raise NodeSimError(f"{where} does not answer; upload the export's Replay sketch")
            yield ask
        except OSError as error:
            raise NodeSimError(f"{where} was lost: {error}") from error


def _echoes(line: PortLine) -> bool:
    """Whether the board answers. Whatever it sent before that is dropped."""
    token = secrets.token_bytes(_ANSWER_BYTES)
    line.write(_FILLER + _encode(vectors_of(Request.ECHO, int.from_bytes(token, "little"))))
    heard, deadline = b"", _after(_GREETING_SECONDS)
    while not heard.endswith(token) and time.monotonic() < deadline:
        heard = heard[-_ANSWER_BYTES:] + line.read(1, deadline)
    return heard.endswith(token)


def _after(seconds: float) -> float:
    return time.monotonic() + seconds


def _main() -> Path:
    return installed("csrc", "export", "replay.c")


def _defines(export: Export) -> dict[str, str]:
    name = export.network.name
    return {"NS_CHECK_HEADER": f"<{name}_check.h>", "NS_SERVE": f"{name}_serve"}


def _build(compiler: str, flags: Sequence[str], program: Path) -> dict[str, object]:
    version = run_tool([compiler, "--version"]).partition("\n")[0]
    return {"compiler": version, "flags": list(flags), "program_sha256": file_hash(program)}


def _encode(vectors: Vectors) -> bytes:
    return vectors[:, :3].astype("<u4").tobytes()


def _decode(answers: bytes | bytearray) -> Bits:
    return np.frombuffer(answers, "<u4").astype(np.uint32)
