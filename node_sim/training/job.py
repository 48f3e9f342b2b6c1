"""A piece of training that one thread or worker does, and how work is cut into such pieces."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from node_sim.nodes.engines import AnyEngine, make_node
from node_sim.nodes.node import Node
from node_sim.scenario.link import Link
from node_sim.training.batch import LANES, Batch
from node_sim.training.executor import execute
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome

HISTORY_SEEDS = 128  # a history covers the first so many

_MOST_PLANS = 32  # by then the draws that they share cost next to nothing
_FEW_PLANS = 8  # where the seeds are too few to share out among threads
_MOST_STEPS = 2**30  # nodes times trials times seeds: about a second
_MOST_WORDS = 2**23
# Smaller jobs than these give would gain no speed.
_ENOUGH_JOBS, _ENOUGH_SEEDS, _ENOUGH_STEPS = 16, 256, 2**26
_PYTHON_LANES = 512
_PYTHON_WORDS = 2**18


class RemoteNodes(Protocol):
    """The nodes at the ends of lines. They train one seed at a time. `node_host` provides them."""

    def remote_nodes(
        self, names: Collection[str], settings: Link, seed: int, resume: Mapping[str, Any] | None
    ) -> Mapping[str, Node]:
        """Begin a run, and return those of the named nodes that are on lines."""

    def place_of(self, name: str) -> str:
        """Where a node is, in words."""

    def traffic(self) -> dict[str, Any]:
        """Wait for the run's work, and return what its lines carried."""

    def end_run(self) -> dict[str, Any]:
        """Abandon the run, and return the JSON that `resume` takes."""


Lines = Callable[[], RemoteNodes]


@dataclass
class Job:
    """Plans that share their trials, on some seeds. Only the batch takes more than one plan."""

    plans: list[Plan]
    seeds: range
    all_seeds: range
    history: bool
    engine: AnyEngine
    lines: Lines | None
    on_steps: Callable[[int], object] | None = None
    traffic: dict[str, Any] | None = None  # over lines, once it is trained
    begun: dict[str, Any] | None = None  # over lines: how far the nodes got, if it was cut short
    _batch: Batch | None = field(default=None, init=False)
    _cancelled: bool = field(default=False, init=False)

    @property
    def steps(self) -> int:
        return len(self.plans) * len(self.seeds) * steps_of(self.plans[0])

    def outcomes(self) -> list[Outcome]:
        """Train, and return an outcome for each plan."""
        if in_batch(self.engine, self.lines):
            batch = self._batch = Batch(self.plans)
            if self._cancelled:
                batch.cancel()
            return batch.run(self.seeds, history=self.history)
        (plan,) = self.plans
        with self.connected() as places:
            remote = {name: node for place in places.values() for name, node in place.items()}
            nodes = [remote.get(name) or make_node(self.engine) for name in plan.setups]
            return [execute(plan, nodes, self.seeds, history=self.history, advance=self.advance)]

    @contextmanager
    def connected(self) -> Iterator[dict[str, dict[str, Node]]]:
        """The nodes that are on lines, by their place and their name."""
        places: dict[str, dict[str, Node]] = {}
        if not self.lines:
            yield places
            return
        lines, scenario = self.lines(), self.plans[0].scenario
        nodes = lines.remote_nodes(scenario.order, scenario.link, self.seeds.start, self.begun)
        for name, node in nodes.items():
            places.setdefault(lines.place_of(name), {})[name] = node
        try:
            yield places
            self.traffic = lines.traffic()
        except BaseException:
            if self.begun is not None:
                self.begun = lines.end_run()
            raise

    def advance(self, trials: int) -> None:
        """For the executor to call after each block."""
        if self.lines and self.begun is None:
            self.begun = {}
        if self.on_steps:
            self.on_steps(trials * len(self.seeds) * len(self.plans[0].setups))

    def cancel(self) -> None:
        """Make a batch that runs in another thread raise KeyboardInterrupt soon."""
        self._cancelled = True
        if self._batch:
            self._batch.cancel()


def in_batch(engine: AnyEngine, lines: Lines | None) -> bool:
    """Whether the C kernels do the work. Otherwise the executor does, in Python."""
    return engine == "core" and not lines


def steps_of(plan: Plan) -> int:
    """The work of one seed."""
    return len(plan.setups) * plan.trials


def jobs_of(
    plans: Iterable[Plan], seeds: range, history: bool, engine: AnyEngine, lines: Lines | None
) -> Iterator[Job]:
    """The cuts never depend on who runs the jobs, so neither do results or checkpoints."""
    batched = in_batch(engine, lines)
    most = _MOST_PLANS if len(seeds) > HISTORY_SEEDS else _FEW_PLANS
    for group in _groups(plans, most if batched else 1, len(seeds)):
        if batched:
            steps = len(group) * steps_of(group[0])
            enough = max(len(seeds) // _ENOUGH_JOBS, _ENOUGH_SEEDS, _ENOUGH_STEPS // steps)
            size = min(_room(group[0]) // len(group), enough)
            size = max(size // LANES, 1) * LANES
        else:
            size = 1 if lines else min(max(_PYTHON_WORDS // _words(group[0]), 1), _PYTHON_LANES)
        cut = HISTORY_SEEDS if history else 0
        for side, traced in ((seeds[:cut], True), (seeds[cut:], False)):
            for start in range(0, len(side), size):
                yield Job(group, side[start : start + size], seeds, traced, engine, lines)


def _groups(plans: Iterable[Plan], most: int, seeds: int) -> Iterator[list[Plan]]:
    """Runs of neighbours that can share their trials. Only one run is in memory at a time."""
    group: list[Plan] = []
    for plan in plans:
        # Each plan of each job costs some Python for each node, so memory goes to seeds first.
        held = _MOST_WORDS // _words(plan) // min(seeds, _ENOUGH_SEEDS)
        has_room = len(group) < min(most, _room(plan) // LANES, held)
        if group and not (has_room and plan.batch_key == group[0].batch_key):
            yield group
            group = []
        group.append(plan)
    if group:
        yield group


def _room(plan: Plan) -> int:
    """How many runs of such a plan make a job that is quick and small."""
    return min(_MOST_STEPS // steps_of(plan), _MOST_WORDS // _words(plan))


def _words(plan: Plan) -> int:
    return sum(len(setup.start) for setup in plan.setups.values())
