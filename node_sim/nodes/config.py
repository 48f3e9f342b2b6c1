"""What a node is told: ns_config, member for member and in the same order."""

import math
from typing import Any, NamedTuple

from node_sim.nodes.terms import (
    CODE_FRAC,
    FOR_EVER,
    MOST_LOG,
    OCTAVE,
    Feature,
    Overflow,
    Role,
    Rounding,
    Shape,
)


class QFormat(NamedTuple):
    """A signed word of `bits` bits, whose LSB is 2**-frac."""

    bits: int
    frac: int

    @property
    def largest(self) -> int:
        return (1 << self.bits - 1) - 1


class Options(NamedTuple):
    role: Role
    inputs: int
    features: Feature
    sides: int
    shape: Shape
    rounding: Rounding
    overflow: Overflow
    counter_bits: int
    residue_bits: int
    code_bits: int
    rows: int
    observation: QFormat
    threshold: QFormat
    step: QFormat
    probability: QFormat
    weight: QFormat

    @property
    def is_centre(self) -> bool:
        return self.role in (Role.BAYES_CENTRE, Role.NP_CENTRE)

    @property
    def pattern_count(self) -> int:
        """How many patterns of input bits have thresholds of their own."""
        return 1 if self.is_centre else 1 << self.inputs

    @property
    def side_count(self) -> int:
        """How many edges each pattern may have."""
        return 1 if self.sides == 1 else 2

    @property
    def heeds_pivots(self) -> bool:
        return Feature.HEEDS_PIVOTS in self.features

    @property
    def reading(self) -> QFormat:
        """The format in which a sensor compares a reading with its threshold."""
        return self.observation if self.role == Role.SIGMOID_SENSOR else self.threshold

    @property
    def code_reach(self) -> int:
        """Codes from this size up are clipped."""
        whole_bits = min(held.bits - held.frac for held in (self.observation, self.reading))
        return 1 << min(CODE_FRAC + whole_bits - 1, 31)


class DecayWords(NamedTuple):
    """size * (trial + offset)**-power, with `power` times POWER_ONE."""

    log_size: int = 0
    power: int = 0
    offset: int = 0


class TableRow(NamedTuple):
    trial: int
    log_step: int
    log_window: int


class Tuning(NamedTuple):
    step: DecayWords = DecayWords()
    window: DecayWords = DecayWords()
    log_most_gain: int = MOST_LOG
    log_least_gain: int = -2 * MOST_LOG
    memory: int = FOR_EVER
    exchange: int = 0
    log_costs: int = 0
    rate: int = 0
    quantile: int = 0
    table: tuple[TableRow, ...] = ()


class Config(NamedTuple):
    options: Options
    tuning: Tuning


def words_of(section: tuple[Any, ...]) -> list[int]:
    """The words of options or of a tuning, as a node numbers them."""
    words = []
    for member in section:
        words += words_of(member) if isinstance(member, tuple) else [int(member)]
    return words


def log_of(value: float) -> int:
    """The core's log of a positive number."""
    return max(-MOST_LOG, min(round(OCTAVE * math.log2(value)), MOST_LOG))
