"""What each exported node takes on a chip, from a real build."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from node_host.boards.build import build_program
from node_host.boards.cost import Meter, cost_unit
from node_host.boards.description import Chip, load_chip
from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode
from node_host.exporting.render import filled, node_sources

_TRIALS = 512


@dataclass(frozen=True)
class Size:
    """What a node's init, decide and learn add to a program."""

    flash_bytes: int
    ram_bytes: int  # static, as `size` counts it
    stack_bytes: int  # at most, of the whole program
    fits: bool


@dataclass(frozen=True)
class Speed:
    """Of one call, on readings that are spread evenly over the converter's range."""

    unit: str  # cycles or instructions
    decide: float
    learn: float  # the mean
    worst_learn: int


class Footprint:
    """One node, built for a chip. Builds are cached by their content."""

    def __init__(self, network: Network, node: ExportedNode, chip: Chip) -> None:
        self._chip, self._learns = chip, network.learns
        with tempfile.TemporaryDirectory() as scratch:
            files = node_sources(network, node)
            files["src/main.c"] = filled(network, "footprint.c", node=node, trials=_TRIALS)
            for path, content in files.items():
                Path(scratch, Path(path).name).write_bytes(content)
            self._image = build_program(chip, sorted(Path(scratch).glob("*.c")))
            self._rest = build_program(chip, [Path(scratch, "main.c")], flags=["-DWITHOUT_NODE"])

    @property
    def size(self) -> Size:
        image, rest = self._image, self._rest
        return Size(
            image.flash_bytes - rest.flash_bytes,
            image.contents.static_bytes - rest.contents.static_bytes,
            image.stack_bytes,
            not image.excess,
        )

    def speed(self) -> Speed | None:
        """From the chip's emulator, or None if the node does not fit."""
        if not self.size.fits:
            return None
        with Meter(self._chip, self._image.elf) as meter:
            costs = np.diff(meter.marks)
        _, decide, learn = (costs[1:].reshape(-1, 3) - costs[0]).T
        learn *= self._learns
        return Speed(
            cost_unit(self._chip), float(decide.mean()), float(learn.mean()), int(learn.max())
        )


def footprints(network: Network, board: Chip | str | Path) -> dict[str, Footprint]:
    chip = board if isinstance(board, Chip) else load_chip(board)
    return {name: Footprint(network, node, chip) for name, node in network.nodes.items()}
