"""The lossy radio: messages between a node and its reader are dropped or flipped, with no repair.

A message's fate is a hash of the seed, its channel and its number, so it is the same alone or in a
batch, in blocks of any size, and on any engine or line. csrc/batch/ns_fates.h does the drawing.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from node_sim._native import ffi, lib
from node_sim.rule import Flags
from node_sim.scenario import Scenario


class Message(IntEnum):
    """With a node's number, this names a channel of that node's radio."""

    BIT = lib.NS_MESSAGE_BIT  # the node's own, to its reader
    FEEDBACK = lib.NS_MESSAGE_FEEDBACK  # to the node
    PAIR = lib.NS_MESSAGE_PAIR  # an estimate or a sensitivity
    PAIR_BIT = lib.NS_MESSAGE_PAIR_BIT
    DEPLOYED_BIT = lib.NS_MESSAGE_DEPLOYED_BIT


@dataclass(frozen=True)
class Radio:
    """The rates of each node, numbered as in `Scenario.order`. The primary's are 0."""

    drop_rates: tuple[float, ...]
    flip_rates: tuple[float, ...]
    seed: int

    @classmethod
    def in_training(cls, scenario: Scenario) -> "Radio | None":
        return None if scenario.link.radio == "deployed" else cls._of(scenario)

    @classmethod
    def when_deployed(cls, scenario: Scenario) -> "Radio | None":
        return None if scenario.link.radio == "training" else cls._of(scenario)

    @classmethod
    def _of(cls, scenario: Scenario) -> "Radio | None":
        drops, flips = zip(*map(scenario.radio_rates, scenario.order), strict=True)
        return cls(drops, flips, scenario.link.seed) if any(drops + flips) else None

    def raw(self, node: int) -> tuple[int, int, int]:
        """The members of the node's ns_radio."""
        drop, flip = (round(rates[node] * 2**31) for rates in (self.drop_rates, self.flip_rates))
        return drop, flip, self.seed % 2**64

    def fates(
        self, seeds: range, kind: Message, node: int, first: int, count: int
    ) -> tuple[Flags, Flags]:
        """Which of a channel's messages [seed][number] are dropped, and which flipped."""
        fates = np.empty((len(seeds), count), np.uint8)
        radio, into = ffi.new("ns_radio *", self.raw(node)), ffi.from_buffer("uint8_t[]", fates)
        lib.ns_radio_fates(radio, seeds.start, len(seeds), first % 2**32, count, node, kind, into)
        return fates & lib.NS_DROPPED > 0, fates & lib.NS_FLIPPED > 0


def radio_notes(scenario: Scenario) -> list[str]:
    """What a result must say, so that nobody takes its scores for a perfect channel's."""
    radio = Radio.in_training(scenario) or Radio.when_deployed(scenario)
    if radio is None:
        return []
    when = {"both": "training and scoring", "training": "training", "deployed": "scoring"}
    note = (
        f"In {when[scenario.link.radio]}, the radio between the nodes dropped "
        f"{_percent(radio.drop_rates[:-1])} of the messages and flipped "
        f"{_percent(radio.flip_rates[:-1])} of the bits."
    )
    return [f"{note} The baselines have a perfect one." if scenario.is_recording else note]


def _percent(rates: tuple[float, ...]) -> str:
    return " to ".join(f"{100 * rate:g}%" for rate in sorted({min(rates), max(rates)}))
