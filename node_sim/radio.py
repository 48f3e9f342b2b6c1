"""The lossy radio: messages between nodes that are dropped or flipped, with no repair.

A message's fate is a hash of the seed, its channel and its number, so it is the same alone or in a
batch, in blocks of any size, and on any engine or line.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from node_sim.rule import Floats
from node_sim.scenario.link import Link

Flags = NDArray[np.bool_]
_Hashes = NDArray[np.uint64]

# SplitMix64's increment and multipliers.
_STEP, _FIRST, _SECOND = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


class Message(IntEnum):
    """With a node's number, this names a channel."""

    BIT = 0  # the node's own, to its reader
    FEEDBACK = 1  # to the node
    PAIR = 2  # an estimate or a sensitivity, to the node
    PAIR_BIT = 3
    DEPLOYED_BIT = 4


@dataclass(frozen=True)
class Radio:
    drop_rate: float
    flip_rate: float
    seed: int

    @classmethod
    def in_training(cls, link: Link) -> "Radio | None":
        return None if link.radio == "deployed" else cls._of(link)

    @classmethod
    def when_deployed(cls, link: Link) -> "Radio | None":
        return None if link.radio == "training" else cls._of(link)

    @classmethod
    def _of(cls, link: Link) -> "Radio | None":
        lossy = link.drop_rate or link.flip_rate
        return cls(link.drop_rate, link.flip_rate, link.seed) if lossy else None

    def heard_rate(self, sent_rate: Floats) -> Floats:
        """How often a reader hears 1. A dropped bit is silence, which it reads as 0."""
        return (1 - self.drop_rate) * (sent_rate + self.flip_rate * (1 - 2 * sent_rate))

    def fates(
        self, seeds: Sequence[int], kind: Message, node: int, first: int, count: int
    ) -> tuple[Flags, Flags]:
        """Which of a channel's messages [seed][number] are dropped, and which flipped."""
        keys = _mix(_mix(np.array(seeds, np.uint64) + _STEP) ^ np.uint64(self.seed % 2**64))
        keys = _mix(keys + np.uint64(node * len(Message) + kind))
        hashes = _mix(keys[:, None] + np.arange(first, first + count, dtype=np.uint64) * _STEP)
        high, low = hashes >> np.uint64(32), hashes & np.uint64(2**32 - 1)
        return high < round(self.drop_rate * 2**32), low < round(self.flip_rate * 2**32)


def radio_notes(link: Link) -> list[str]:
    """What a result must say, so that nobody takes its scores for a perfect channel's."""
    if not (link.drop_rate or link.flip_rate):
        return []
    when = {"both": "training and scoring", "training": "training", "deployed": "scoring"}
    return [
        f"In {when[link.radio]}, the radio between the nodes dropped {100 * link.drop_rate:g}% of "
        f"the messages and flipped {100 * link.flip_rate:g}% of the bits. "
        "Any optimum or baseline has a perfect one."
    ]


def _mix(words: _Hashes) -> _Hashes:
    words = (words ^ words >> np.uint64(30)) * _FIRST
    words = (words ^ words >> np.uint64(27)) * _SECOND
    return words ^ words >> np.uint64(31)
