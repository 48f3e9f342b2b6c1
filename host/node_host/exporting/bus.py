"""The sketches of an export that learns, on emulated Unos that share a serial bus."""

import shutil
import struct
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from random import Random

import numpy as np

from node_host.boards.description import load_board
from node_host.boards.simavr import Avr
from node_host.boards.sketch import build_for_uno, uno_pin
from node_host.exporting import pins
from node_host.exporting.folder import Export
from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode
from node_host.links.noise import Noise
from node_host.protocol.frames import FrameReader, encode_frame
from node_host.tools import cached, fingerprint
from node_sim.errors import NodeSimError
from node_sim.nodes.state import Words
from node_sim.scenario.link import Link

_CYCLES_PER_MS = 16_000
_SLICE_MS = 1  # bytes cross the bus this often
_REST_MS = 35  # less than the primary's sketch rests between rounds
_LONGEST_ROUND_MS = 60_000
_START_OVER_ROUNDS = 20
_ADC_BITS, _MILLIVOLTS = 10, 5000
# As in ns_bus.h.
_MESSAGE = struct.Struct("<5B2i")
_READ = 8
_ESCAPES = ((b"\x7d", b"\x7d\x5d"), (b"\x64", b"\x7d\x44"))


class UnoBus:
    """Between calls the primary is at rest, after one round and before the next."""

    def __init__(self, network: Network, chips: dict[str, Avr]) -> None:
        self.network, self.chips = network, chips
        self.dead: set[str] = set()  # boards that stand still
        self.milliseconds = self.damaged_slices = 0
        self._primary = chips[network.primary.name]
        self._ahead = dict.fromkeys(chips, 0)  # cycles, since a chip that sleeps overshoots
        self.damage(Link())
        self.next_round()

    def damage(self, link: Link) -> None:
        """From now on each board hears its own faults."""
        self._noises = {name: Noise(link, Random(f"{link.seed} {name}")) for name in self.chips}

    def ground(self, pin: int, grounded: bool = True) -> None:
        self._primary.set_pin(uno_pin(pin), not grounded)

    def shows(self, name: str, pin: int) -> bool:
        return self.chips[name].pin(uno_pin(pin))

    def sense(self, readings: Mapping[str, int]) -> None:
        for name, reading in readings.items():
            node = self.network.nodes[name]
            assert node.scale
            if _reads_adc(node):
                counts = [int(reading) << _ADC_BITS - node.scale.bits]
            else:
                counts = list((int(reading) % 2**32).to_bytes(4, "little"))
            for channel, count in enumerate(counts):
                # The least voltage that simavr converts to this count.
                self.chips[name].set_voltage(channel, -(-count * _MILLIVOLTS // 1023))

    def next_round(self, label: int | None = None) -> bool:
        """Gives the network's decision."""
        self.ground(pins.TEACH_PIN, label is not None)
        self.ground(pins.LABEL_PIN, bool(label))
        self._run(_REST_MS)
        end = self.milliseconds + _LONGEST_ROUND_MS
        for level in (True, False):
            while self._primary.pin(uno_pin(pins.TICK_PIN)) != level:
                self._run(_SLICE_MS)
                if self.milliseconds > end:
                    raise NodeSimError("the primary has stopped; an Uno may lack the RAM for it")
        return self._primary.pin(uno_pin(pins.OUTPUT_PIN))

    def wait(self, milliseconds: int) -> None:
        for _ in range(milliseconds // _SLICE_MS):
            self._run(_SLICE_MS)

    def start_over(self) -> None:
        """Hold the button that makes every node forget its training."""
        self.ground(pins.START_OVER_PIN)
        for _ in range(_START_OVER_ROUNDS):
            self.next_round()
        self.ground(pins.START_OVER_PIN, False)

    def words_of(self, node: ExportedNode) -> Words:
        """What the node's `words` call gives. The other boards stand still meanwhile."""
        count = len(node.kept_words)
        pairs = [self._read(node, index) for index in range(0, count, 2)]
        return np.array(pairs, np.int32).ravel()[:count]

    def _read(self, node: ExportedNode, index: int) -> tuple[int, ...]:
        chip, sequence = self.chips[node.name], index // 2 % 256
        request = encode_frame(_MESSAGE.pack(node.number, sequence, _READ, 0, 0, index, 0))
        for plain, escaped in _ESCAPES:
            request = request.replace(plain, escaped)
        for _ in range(400):
            chip.write(request)
            chip.run(20 * _CYCLES_PER_MS)
            heard = chip.read()
            for plain, escaped in reversed(_ESCAPES):
                heard = heard.replace(escaped, plain)
            for body in FrameReader().feed(heard):
                if isinstance(body, bytes):
                    fields = _MESSAGE.unpack(body.ljust(_MESSAGE.size, b"\0"))
                    if fields[:3] == (node.number, sequence, 0):
                        return fields[5:]
        raise NodeSimError(f"node {node.name!r} does not answer; an Uno may lack the RAM for it")

    def _run(self, milliseconds: int) -> None:
        self.milliseconds += milliseconds
        living = {name: chip for name, chip in self.chips.items() if name not in self.dead}
        line = b""
        for name, chip in living.items():
            start, cycles = chip.cycles, milliseconds * _CYCLES_PER_MS - self._ahead[name]
            chip.run(cycles)
            self._ahead[name] = max(chip.cycles - start - cycles, 0)
            sent = chip.read()
            # When two boards speak at once, either can pull the bus low.
            both = bytes(ours & theirs for ours, theirs in zip(line, sent, strict=False))
            line = both + line[len(both) :] + sent[len(both) :]
        for name, chip in living.items() if line else ():
            heard = self._noises[name].damage(line)
            self.damaged_slices += heard != line
            chip.write(heard)


@contextmanager
def uno_bus(export: Export) -> Iterator[UnoBus]:
    board, nodes = load_board("uno"), export.network.nodes
    with ExitStack() as running:
        chips = {
            name: running.enter_context(Avr(board, _built(export, node)))
            for name, node in nodes.items()
        }
        yield UnoBus(export.network, chips)


def _reads_adc(node: ExportedNode) -> bool:
    return node.scale is None or (node.scale.is_counts and node.scale.bits <= _ADC_BITS)


def _built(export: Export, node: ExportedNode) -> Path:
    """The node's own sketch. A sensor that an Uno cannot read comes a byte each on A0 to A3."""
    path = export.folder / "examples" / node.prefix / f"{node.prefix}.ino"
    if not path.is_file():
        raise NodeSimError(f"{path} is missing; export again, with --overwrite")
    text = path.read_bytes()
    if not _reads_adc(node):
        parts = " | ".join(f"(uint32_t)analogRead({n}) << {8 * n}" for n in range(4))
        text = f"#define READ_SENSOR (ns_bus_reading)({parts})\n".encode() + text

    def build(folder: Path) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            library, sketch = Path(scratch, "libraries", "export"), Path(scratch, *path.parts[-2:])
            others = [f"{each.prefix}.c" for each in export.network.nodes.values() if each != node]
            shutil.copytree(export.include, library / "src", ignore=lambda *_: others)
            shutil.copy(export.folder / "library.properties", library)
            sketch.parent.mkdir()
            sketch.write_bytes(text)
            elf = build_for_uno(sketch, library, Path(scratch, "builds", "uno"))
            shutil.copy(elf, folder / "sketch.elf")

    key = fingerprint([text.hex(), *sorted(export.include.glob("*.[ch]"))])
    return cached(f"sketch-{key}", build, ["sketch.elf"]) / "sketch.elf"
