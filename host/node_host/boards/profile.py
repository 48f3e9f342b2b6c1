"""What each operation of a training costs in the firmware that users flash."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from random import Random

from node_host.boards.build import Image
from node_host.boards.cost import Meter
from node_host.links.connection import Arrival, Connection, Dispatcher
from node_host.links.remote import RemoteNode
from node_host.protocol.channel import BITS_A_BYTE
from node_host.protocol.command import Command
from node_host.protocol.session import Session
from node_host.wiring import Wiring
from node_sim.errors import NodeSimError
from node_sim.nodes.config import Config
from node_sim.nodes.native import CoreNode
from node_sim.nodes.node import Bits, Block, Node, Reply
from node_sim.nodes.state import Words
from node_sim.nodes.terms import Operation, Task
from node_sim.scenario import ScenarioLike, load
from node_sim.training.executor import execute
from node_sim.training.plan import plan_training

WINDOW_SENSOR = "sensor with one input"
_TRIAL = "trial: "

# A scenario, its settings, and what to call the nodes that are measured. All are at 16 bits.
_STANDARD: Sequence[tuple[str, dict[str, object], dict[str, str]]] = (
    ("tandem", {"training.trials": 2400}, {"B": WINDOW_SENSOR}),
    (
        "fusion8",
        {"training.trials": 1200, "training.algorithm": "np"},
        {"S1": "Neyman-Pearson sensor", "F": "Neyman-Pearson centre, 8 inputs"},
    ),
)


@dataclass
class Cost:
    """The totals of one kind of work. They include its frames' CRC, decoding and replies."""

    count: int = 0  # trials, or operations
    spent: int = 0  # in the board's `cost_unit`
    bytes_to_node: int = 0

    @property
    def mean(self) -> float:
        return self.spent / self.count

    def cycles_on_the_line(self, clock_hz: int, baud: int) -> float:
        """How long each takes to arrive. A chip that spends less keeps up with the line."""
        return self.bytes_to_node * BITS_A_BYTE / baud * clock_hz / self.count


@dataclass
class Profile:
    costs: dict[str, Cost] = field(default_factory=dict)  # by task or operation, in words
    deepest_stack: int = 0

    @property
    def commonest_trial(self) -> Cost:
        trials = (cost for work, cost in self.costs.items() if work.startswith(_TRIAL))
        return max(trials, key=lambda cost: cost.count)


def profile(
    image: Image,
    scenario: ScenarioLike,
    nodes: Sequence[str],
    settings: Mapping[str, object] | None = None,
) -> dict[str, Profile]:
    """Train seed 0 with each of `nodes` on its own copy of the image, and count their work."""
    plan = plan_training(load(scenario, settings))
    Wiring(emulate=dict.fromkeys(nodes, image.board.name)).check_names(plan.setups)
    with ExitStack() as running:
        metered = {
            name: _MeteredNode(name, image, running.enter_context(Meter(image.board, image.elf)))
            for name in nodes
        }
        everyone: list[Node] = [metered.get(name) or CoreNode() for name in plan.setups]
        execute(plan, everyone, range(1))
    return {name: node.profile for name, node in metered.items()}


def standard_profiles(image: Image) -> dict[str, Profile]:
    """A node of each algorithm and a fusion centre, by a description of each."""
    profiles: dict[str, Profile] = {}
    for scenario, settings, titles in _STANDARD:
        found = profile(image, scenario, list(titles), {"arithmetic.word_bits": 16, **settings})
        profiles |= {titles[name]: each for name, each in found.items()}
    return profiles


class _MeterLine:
    """A Line on which no time passes and nothing is lost."""

    def __init__(self, image: Image, meter: Meter) -> None:
        self.url, self.baud = image.elf.name, image.board.serial.baud
        self._meter = meter
        self._reply = b""

    def now(self) -> float:
        return 0.0

    def write(self, data: bytes) -> None:
        self._reply = self._meter.exchange(data)

    def read(self, wanted: int, deadline: float) -> bytes:
        reply, self._reply = self._reply, b""
        if not reply:
            raise NodeSimError(f"{self.url} did not answer a request.")
        return reply

    def reopen(self) -> None:
        """It never vanishes."""

    def close(self) -> None:
        """The meter's owner closes it."""


class _DirectConnection(Connection):
    def start(self, commands: Sequence[Command], wire_time: float) -> Arrival:
        for command in commands:
            command.memory = None  # no checkpoints, which would be billed to their neighbours
        self._carry(commands)
        return float


class _MeteredNode:
    """A remote node that finishes each call before the next, to tell their costs apart."""

    def __init__(self, name: str, image: Image, meter: Meter) -> None:
        line = _MeterLine(image, meter)
        session = Session(line.baud, 1, Random(0))
        self._meter, self._traffic, self._dispatcher = meter, session.traffic, Dispatcher()
        self._node = RemoteNode(_DirectConnection(name, line, session), self._dispatcher)
        self._dispatcher.finish()
        self.profile = Profile()

    def load(self, config: Config, state: Words) -> None:
        with self._billing("load"):
            self._node.load(config, state)

    def run(self, task: Task, block: Block) -> Reply[Bits]:
        with self._billing(_TRIAL + _words(task).replace("|", ", "), block.trials):
            return self._node.run(task, block)

    def tell(self, operation: Operation, index: int, pair: Words) -> None:
        with self._billing(_words(operation)):
            self._node.tell(operation, index, pair)

    def ask(self, operation: Operation, index: int) -> Reply[Words]:
        with self._billing(_words(operation)):
            return self._node.ask(operation, index)

    def save(self) -> Reply[Words]:
        with self._billing("save"):
            return self._node.save()

    @contextmanager
    def _billing(self, work: str, count: int = 1) -> Iterator[None]:
        spent, sent = self._meter.spent, self._traffic.bytes_to_node
        yield
        self._dispatcher.finish()
        cost = self.profile.costs.setdefault(work, Cost())
        cost.count += count
        cost.spent += self._meter.spent - spent
        cost.bytes_to_node += self._traffic.bytes_to_node - sent
        self.profile.deepest_stack = self._meter.deepest_stack


def _words(term: Task | Operation) -> str:
    return str(term.name).lower().replace("_", " ")
