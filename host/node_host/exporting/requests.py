"""Requests to an exported node (csrc/export/ns_check.h), each with the mirror's answer."""

from collections.abc import Iterable
from enum import IntEnum
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

from node_host.exporting.forms import without_means
from node_host.exporting.node import ExportedNode
from node_host.exporting.scale import DeviceReadings
from node_sim.nodes.engines import make_node
from node_sim.nodes.native import exchange_is_due
from node_sim.nodes.node import Bits, Block
from node_sim.nodes.state import Words, fields_of, word_names
from node_sim.nodes.terms import Operation, Task

Vectors = NDArray[np.uint32]  # [request][control, first, second, answer]
_NO_PAIR = np.zeros((1, 2), np.int32)


class Request(IntEnum):
    RESET = 0
    DECIDE = 1
    PIVOTS = 2
    COUNT = 3
    LEARN = 4
    OPERATE = 5
    STATE = 6
    ECHO = 7
    IDENTITY = 8
    SELECT = 9
    SELF_TEST = 10
    COMPILER = 11


def vectors_of(
    control: ArrayLike, first: ArrayLike = 0, second: ArrayLike = 0, answer: ArrayLike = 0
) -> Vectors:
    columns = np.broadcast_arrays(*map(np.atleast_1d, (control, first, second, answer)))
    return np.stack(columns, 1).astype(np.uint32)


class NodeTrials:
    """What one node sees. The mirror is given the codes, and the export the readings."""

    def __init__(
        self,
        codes: ArrayLike,
        readings: ArrayLike,
        inputs: ArrayLike,
        labels: ArrayLike = 0,
        feedback: ArrayLike = 0,
    ) -> None:
        self._table = np.array(np.broadcast_arrays(codes, readings, inputs, labels, feedback))
        self._table = self._table.astype(np.int64)

    def __len__(self) -> int:
        return int(self._table.shape[1])

    def __getitem__(self, rows: slice | DeviceReadings) -> "NodeTrials":
        return NodeTrials(*self._table[:, rows])

    def taught(self, labels: ArrayLike, feedback: ArrayLike) -> "NodeTrials":
        codes, readings, inputs = self._table[:3]
        return NodeTrials(codes, readings, inputs, labels, feedback)

    def block(self) -> Block:
        codes, _, inputs, labels, feedback = self._table[:, None]
        return Block(
            len(self),
            labels.astype(np.uint8),
            codes.astype(np.int32),
            inputs.astype(np.uint32),
            feedback.astype(np.uint8),
        )

    def vectors(self, action: Request, answers: ArrayLike) -> Vectors:
        _, readings, inputs, labels, feedback = self._table
        return vectors_of(int(action) | labels << 8 | feedback << 9, readings, inputs, answers)


class Script:
    """Puts the mirror through the export's calls, from the trained state, and keeps its answers.

    A node on a small chip is `alone`: it neither counts nor exchanges.
    """

    def __init__(self, node: ExportedNode, alone: bool = False) -> None:
        self._node, self._alone, self._mirror = node, alone, make_node("mirror")
        self._mirror.load(node.config, node.words[None].copy())
        self._parts = [vectors_of(Request.RESET)]

    @property
    def vectors(self) -> Vectors:
        return np.concatenate(self._parts)

    def decide(self, trials: NodeTrials) -> Bits:
        bits: Bits = self._mirror.run(Task.DECIDE, trials.block())()[0]
        self._parts.append(trials.vectors(Request.DECIDE, bits))
        return bits

    def pivots(self, trials: NodeTrials) -> Bits:
        bits: Bits = self._mirror.run(Task.PIVOT, trials.block())()[0]
        self._parts.append(trials.vectors(Request.PIVOTS, bits))
        return bits

    def learn(self, trials: NodeTrials, counting: bool) -> None:
        """Learn, with or without a sensor's `count` before each trial, and check the state."""
        node, mirror = self._node, self._mirror
        counting = counting and node.kind == "sensor" and not self._alone
        if (node.kind == "centre" and node.counts) or (counting and node.heeds_pivots):
            tasks = [Task.COUNT | Task.LEARN]
        else:
            tasks = [Task.COUNT, Task.LEARN] if counting else [Task.LEARN]
        for row in range(len(trials)):
            for task in tasks:
                if Task.LEARN in task and node.counts and self._is_due():
                    self._go_without_exchange()
                mirror.run(task, trials[row : row + 1].block())()
        if node.kind == "sigmoid":
            # Settling changes nothing that learning reads, so the mirror need do it only once.
            mirror.tell(Operation.SETTLE, 0, _NO_PAIR)
        if node.kind == "tracker":
            mirror.load(node.config, without_means(node.config, self._words()))
        self._parts.append(trials.vectors(Request.COUNT if counting else Request.LEARN, 0))
        self.check_state()

    def operate(self, operation: Operation, index: int = 0, pair: tuple[int, int] = (0, 0)) -> None:
        words = np.array([pair], np.int32)
        if operation.gives:
            words = self._mirror.ask(operation, index)()
        else:
            self._mirror.tell(operation, index, words)
        control = int(Request.OPERATE) | int(operation) << 16 | index << 24
        self._parts.append(vectors_of(control, *pair, _hash(words[0].tolist())))

    def check_state(self) -> None:
        """An export keeps no tallies of faults, and a tracking node only its thresholds."""
        node = self._node
        state, names = self._words()[0], word_names(node.options)
        fields_of(node.options, state)["common"]["faults"] = 0
        left_out = ("counts.", "ladder.") if self._alone else ()
        words = [int(state[at]) for at in node.kept_words if not names[at].startswith(left_out)]
        self._parts.append(vectors_of(Request.STATE, len(words), 0, _hash(words)))

    def _words(self) -> Words:
        return self._mirror.save()().copy()

    def _is_due(self) -> bool:
        common = fields_of(self._node.options, self._words()[0])["common"]
        clock = int(common["trial"]), int(common["since_exchange"])
        return exchange_is_due(self._node.config.tuning, *clock)

    def _go_without_exchange(self) -> None:
        """A centre needs nobody to weigh its inputs. A sensor only moves its means."""
        node, mirror = self._node, self._mirror
        if node.kind == "centre":
            mirror.tell(Operation.COUPLE, 0, _NO_PAIR)
            mirror.tell(Operation.FORGET, 0, _NO_PAIR)
            return
        # With an empty ladder, coupling moves the means by their average alone.
        words, emptied = self._words(), self._words()
        fields_of(node.options, emptied)["ladder"]["from_bin"] = 0
        mirror.load(node.config, emptied)
        mirror.tell(Operation.COUPLE, 0, _NO_PAIR)
        state, coupled = fields_of(node.options, words), fields_of(node.options, self._words())
        state["intervals"]["edges"]["mean"] = coupled["intervals"]["edges"]["mean"]
        state["common"]["since_exchange"] = 0
        mirror.load(node.config, words)


def _hash(words: Iterable[int]) -> int:
    return reduce(lambda total, word: (total ^ word) * 16777619 % 2**32, words, 0)
