"""A schedule is data: stages of instructions, which the batch kernels and the executor both run."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from node_sim.nodes.terms import Operation, Task
from node_sim.scenario import Scenario

MAX_BLOCK = 256  # trials


class Run(NamedTuple):
    """A task on the block's trials. DECIDE passes the node's bits on to its reader."""

    node: int
    task: Task


class Operate(NamedTuple):
    """An operation. Its pair of words is in a node's mailbox, or else it is `words`."""

    node: int
    operation: Operation
    argument: int = 0
    mailbox: int | None = None
    words: tuple[int, int] = (0, 0)


Instructions = tuple[Run | Operate, ...]


class Stage(NamedTuple):
    """Runs the instructions on each block of `trials` trials, or once if there are none."""

    instructions: Instructions
    trials: int = 0
    block: int = MAX_BLOCK


Schedule = tuple[Stage, ...]

# The rule in force is recorded here, if a history is wanted.
CHECKPOINT = Stage(())


def checkpoint_trials(schedule: Schedule) -> list[int]:
    """How many trials have been used at each checkpoint."""
    used, marks = 0, []
    for stage in schedule:
        used += stage.trials
        if not stage.instructions:
            marks.append(used)
    return marks


def distinct_stages(schedule: Schedule) -> tuple[list[Stage], NDArray[np.intp]]:
    """A long schedule repeats a few stages, as the very same objects. Gives them and the order."""
    identities = np.fromiter(map(id, schedule), np.uintp, len(schedule))
    _, firsts, order = np.unique(identities, return_index=True, return_inverse=True)
    return [schedule[first] for first in firsts], order


class Tree:
    """A scenario's nodes, numbered as in `Scenario.order`, so that the primary is last."""

    def __init__(self, scenario: Scenario) -> None:
        number = {name: node for node, name in enumerate(scenario.order)}
        self.nodes = range(len(number))
        self.sensors = range(len(scenario.sensors))
        self.primary = self.nodes[-1]
        self.centre = None if scenario.centre is None else self.primary
        # By their bit in the input pattern, so the scenario's first input is last.
        self.inputs = [
            [number[source] for source in reversed(scenario.nodes[name].inputs)] for name in number
        ]
        self.reader = [-1] * len(number)
        self.position = [0] * len(number)
        for node, inputs in enumerate(self.inputs):
            for position, source in enumerate(inputs):
                self.reader[source], self.position[source] = node, position
        # Nodes at one depth can work at the same time.
        self.depths = [[self.primary]]
        while below := [source for node in self.depths[-1] for source in self.inputs[node]]:
            self.depths.append(below)

    def upward(self) -> list[int]:
        return [node for depth in reversed(self.depths) for node in depth]

    def downward(self) -> list[int]:
        return [node for depth in self.depths for node in depth]

    def exchange(self) -> tuple[Operate, ...]:
        """Estimates go up to the primary, and sensitivities come down. Then each node couples."""
        return self._estimates() + self.sensitivities()

    def _estimates(self) -> tuple[Operate, ...]:
        steps = []
        for node in self.upward():
            if node == self.centre:
                continue
            for position, source in enumerate(self.inputs[node]):
                steps.append(Operate(node, Operation.TAKE_ESTIMATE, position, source))
            if node != self.primary and self.reader[node] != self.centre:
                steps.append(Operate(node, Operation.GIVE_ESTIMATE, 0, node))
        return tuple(steps)

    def sensitivities(self) -> tuple[Operate, ...]:
        steps = []
        for node in self.downward():
            if node != self.primary:
                steps.append(Operate(node, Operation.TAKE_SENSITIVITY, 0, node))
            steps.append(Operate(node, Operation.COUPLE))
            for position, source in enumerate(self.inputs[node]):
                steps.append(Operate(node, Operation.GIVE_SENSITIVITY, position, source))
        return tuple(steps)


def run_at(nodes: Iterable[int], task: Task) -> Instructions:
    return tuple(Run(node, task) for node in nodes)


def operate_at(nodes: Sequence[int], operation: Operation, argument: int = 0) -> Instructions:
    return tuple(Operate(node, operation, argument) for node in nodes)
