"""One node of an export, with all that its templates ask about it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from node_host.exporting.layout import Layout
from node_host.exporting.records import SavedWords, names_of_words
from node_host.exporting.scale import Scale
from node_sim.data.converter import Converter
from node_sim.nodes.config import Config, Options
from node_sim.nodes.native import CoreNode
from node_sim.nodes.node import Bits, Block
from node_sim.nodes.roles import SensorKind, role_of
from node_sim.nodes.state import State, Words, fields_of, word_names
from node_sim.nodes.terms import CODE_FRAC, OCTAVE, Task
from node_sim.training.deciding import input_pattern
from node_sim.training.readout import deciding_words, first_codes_above

# Each has a template for its C.
Kind = Literal["fixed", "sensor", "sigmoid", "centre", "tracker"]
_NEAR_DEVIATIONS = 1 / 3


class Span(NamedTuple):
    """A sensor fires when (first <= reading <= last) != outside. The ends may be out of range."""

    first: int
    last: int
    outside: bool


@dataclass(frozen=True, eq=False)
class ExportedNode:
    name: str
    word: str  # its name in C
    prefix: str  # of its functions and its header
    number: int  # in `Scenario.order`
    inputs: tuple["ExportedNode", ...]  # the first is the most significant bit
    converter: Converter | None
    config: Config
    words: Words
    kind: Kind
    counts: bool  # it takes part in exchanges

    @property
    def options(self) -> Options:
        return self.config.options

    @cached_property
    def state(self) -> State:
        return fields_of(self.options, self.words)

    @cached_property
    def scale(self) -> Scale | None:
        return Scale.of(self.converter, self.options) if self.converter else None

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.options)

    @cached_property
    def kept_words(self) -> list[int]:
        """The places in `words` of those that the node's `words` call gives."""
        return list(map(word_names(self.options).index, names_of_words(self.options, self.kind)))

    @cached_property
    def saved(self) -> SavedWords:
        return SavedWords.of(self.options, names_of_words(self.options, self.kind, saved=True))

    @cached_property
    def near(self) -> int:
        """Readings this close are near copies. A trained scale is about one deviation."""
        assert self.scale
        if self.kind == "sigmoid":
            log_scales = self.state["log_scale"]
        else:
            edges = self.state["intervals"]["edges"]
            log_scales = edges["log_scale"][edges["in_use"] != 0]
        if not log_scales.size:
            return self.scale.most - self.scale.least  # no reading changes its bit
        bits = np.median(log_scales) / OCTAVE + CODE_FRAC - self.options.reading.frac
        return int(_NEAR_DEVIATIONS * 2 ** (min(bits, 32) - 32 + self.scale.bits))

    @cached_property
    def spans(self) -> list[Span]:
        """A sensor's rule as trained, for each pattern of inputs."""
        options, role = self.options, role_of(self.options)
        assert self.scale and isinstance(role, SensorKind)
        low, high, outside = role.edges(options, self.words[deciding_words(options)])
        first, beyond = (
            self.scale.readings(first_codes_above(options, edges)) for edges in (low, high)
        )
        rows = zip(first.tolist(), (beyond - 1).tolist(), (outside != 0).tolist(), strict=True)
        return [Span(*row) for row in rows]

    @cached_property
    def windows(self) -> list[list[Any]]:
        """What a tracking node has as constants: the core's windows, as [pattern][side]."""
        core, zero = CoreNode(), np.zeros((1, 1), np.uint8)
        core.load(self.config, self.words[None].copy())
        core.run(Task.COUNT, Block(1, zero, zero.astype(np.int32), zero.astype(np.uint32), zero))
        spare_bits = 32 - self.layout.macros["NS_RESIDUE_BITS"]
        return [
            [
                (
                    window.reach_if_right,
                    window.reach_if_wrong,
                    tuple((step.whole, step.fraction >> spare_bits) for step in window.steps),
                )
                for window in core.windows(pattern)
            ]
            for pattern in range(self.options.pattern_count)
        ]

    @property
    def heeds_pivots(self) -> bool:
        return self.options.heeds_pivots

    @property
    def gives_pivots(self) -> bool:
        return any(source.heeds_pivots for source in self.inputs)

    def pattern(self, bits: Mapping[str, Bits], rows: int) -> Bits:
        """Its `inputs` on each row, from the bits of the nodes that it reads."""
        return input_pattern((bits[source.name] for source in self.inputs), rows)
