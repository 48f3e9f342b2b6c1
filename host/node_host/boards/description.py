"""A board's file: all that the host knows about it. docs/boards.md lists the keys."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError, field_validator, model_validator

from node_host.tools import installed
from node_sim.errors import InputError
from node_sim.limits import MAX_SENSOR_INPUTS
from node_sim.scenario.files import read_toml
from node_sim.scenario.table import Flag, Integer, Positive, Table, explain

Amount = Annotated[Integer, Field(gt=0)]
Address = Annotated[Integer, Field(ge=0)]
CommandLine = Annotated[tuple[str, ...], Field(min_length=1)]


class MemoryMap(Table):
    flash_start: Address
    flash_bytes: Amount
    ram_start: Address
    ram_bytes: Amount


class Serial(Table):
    baud: Amount
    buffer: Literal[63, 127, 255]
    usb_ids: tuple[Annotated[str, Field(pattern=r"^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$")], ...] = ()
    usb_ports: Amount = 1  # how many one board shows; the node is on the first


class BoardAdc(Table):
    bits: Annotated[Amount, Field(le=16)]
    channels: Annotated[Amount, Field(le=16)]
    full_scale_volts: Positive
    button: str  # how to wire it, for people


class Toolchain(Table):
    prefix: str
    packages: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    sources: CommandLine
    linker_script: str | None = None  # without one, the toolchain's own start-up and C library


class Firmware(Table):
    """For the node's firmware alone, and not for other programs built on the port."""

    flags: tuple[str, ...] = ()
    defines: dict[str, Integer] = Field(default_factory=dict)
    most_inputs: Amount = MAX_SENSOR_INPUTS  # that a build can make room for at a sensor node


class Flasher(Table):
    """Either a program to run, or a USB drive, known by a file on it, to copy the image to."""

    command: CommandLine | None = None
    packages: tuple[str, ...] = ()
    marker: str | None = None
    shared_marker: Flag = False  # other kinds of board have it too, so the user names the drive
    image: Literal["hex", "bin"] = "hex"

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if (self.command is None) == (self.marker is None):
            raise ValueError("give either `command` or `marker`")
        return self


class Emulator(Table):
    qemu: CommandLine | None = None
    simavr: str | None = None
    packages: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.qemu and self.simavr:
            raise ValueError("give either `qemu` or `simavr`")
        return self


class Chip(Table):
    """Enough to build a program and to count its work."""

    name: str
    folder: Path
    title: str
    chip: str
    architecture: Literal["avr", "cortex-m0", "cortex-m4", "rv32"]
    clock_hz: Amount
    memory: MemoryMap
    adc: BoardAdc | None = None
    toolchain: Toolchain
    emulator: Emulator = Field(default_factory=Emulator)

    @field_validator("name")
    @classmethod
    def _fits_a_greeting(cls, name: str) -> str:
        if not re.fullmatch(r"\w[\w.-]{0,15}", name, re.ASCII):
            raise ValueError(f"use up to 16 ASCII letters, digits, '_', '.' or '-', not {name!r}")
        return name

    def port_sources(self) -> list[Path]:
        return [self._find(source) for source in self.toolchain.sources]

    def linker_script(self) -> Path | None:
        script = self.toolchain.linker_script
        return self._find(script) if script else None

    def _find(self, name: str) -> Path:
        for path in (self.folder / name, installed("csrc", "boards", name)):
            if path.is_file():
                return path
        raise InputError(
            f"The file of {self.name} names {name}, which is neither beside it nor built in."
        )


class Board(Chip):
    """A chip with a serial line, so it can run the training firmware."""

    serial: Serial
    firmware: Firmware = Field(default_factory=Firmware)
    flashers: dict[str, Flasher] = Field(default_factory=dict)  # the first is the default


def board_names() -> list[str]:
    """The built-in boards."""
    return list(_built_in())


def load_board(source: str | Path) -> Board:
    """Read a built-in board, or a user's TOML file."""
    if not isinstance(board := load_chip(source), Board):
        raise InputError(
            f"{source} has no [serial] line, so it cannot be trained over one; "
            "it serves `export --board`, `optimize --board`, and `verify` of an export"
        )
    return board


def load_chip(source: str | Path) -> Chip:
    """As `load_board`, for which a chip with no serial line will also do."""
    built_in = _built_in() | _built_in("chips")
    path = built_in.get(source, Path(source)) if isinstance(source, str) else source
    document = read_toml(path, "board", list(built_in))
    name = re.sub(r"[^\w-]", "_", path.stem, flags=re.ASCII).lstrip("-")[:16]
    kind = Board if document.keys() - Chip.model_fields.keys() else Chip
    try:
        return kind.model_validate({"name": name, **document, "folder": path.resolve().parent})
    except ValidationError as error:
        raise InputError(f"{source}: {explain(error)}") from None


def _built_in(*folder: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(installed("hw_configs", *folder).glob("*.toml"))}
