"""One trained run, as an export holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import numpy as np
from node_sim._native import lib
from numpy.typing import NDArray
from pydantic_core import to_json

from node_host.exporting import forms
from node_host.exporting.layout import Layout
from node_host.exporting.names import library_identifier, node_identifiers
from node_host.exporting.records import SavedWords, names_of_words
from node_host.exporting.scale import Scale
from node_sim.data.converter import Converter
from node_sim.errors import InputError
from node_sim.nodes.config import Config, Options
from node_sim.nodes.native import CoreNode
from node_sim.nodes.node import Bits, Block
from node_sim.nodes.roles import SensorKind, role_of
from node_sim.nodes.state import State, Words, fields_of, word_names
from node_sim.nodes.terms import CODE_FRAC, FOR_EVER, OCTAVE, Role, Task
from node_sim.nodes.update_rule import names_a_rule
from node_sim.results import ResultData
from node_sim.rule import Floats, Rule
from node_sim.scenario import Scenario
from node_sim.training.deciding import decide_in_core, input_pattern
from node_sim.training.readout import deciding_words, final_rule, first_codes_above
from node_sim.training.schedule import Run, Tree
from node_sim.training.setup import Setup, untrained

# Each has a template for its C.
Kind = Literal["fixed", "sensor", "sigmoid", "centre", "tracker"]
_LEARNING: dict[Role, Kind] = {
    Role.SENSOR: "sensor",
    Role.SIGMOID_SENSOR: "sigmoid",
    Role.BAYES_CENTRE: "centre",
    Role.NP_CENTRE: "centre",
}
_WHOLE_PRIOR = 2**16  # as in ns_teacher.h
_NEAR_DEVIATIONS = 1 / 3


class Span(NamedTuple):
    """A sensor fires when (first <= reading <= last) != outside. The ends may be out of range."""

    first: int
    last: int
    outside: bool


@dataclass(frozen=True)
class StoredNode:
    """What export.json keeps of a node."""

    converter: Converter | None
    config: Config
    state: tuple[int, ...]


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


@dataclass(frozen=True, eq=False)
class Network:
    name: str  # in C
    learns: bool
    seed: int
    digest: str  # of the run
    scenario: Scenario
    trained: dict[str, StoredNode]
    tracks: bool = False  # which is a way to learn

    @cached_property
    def nodes(self) -> dict[str, ExportedNode]:
        """In `Scenario.order`, so the primary is last."""
        words = node_identifiers(self.scenario.nodes)
        nodes: dict[str, ExportedNode] = {}
        for number, name in enumerate(self.scenario.order):
            trained = self.trained[name]
            config, state = trained.config, np.array(trained.state, np.int32)
            kind: Kind = "fixed"
            if self.learns:
                config, state = forms.learning(config, state)
                kind = _LEARNING[config.options.role]
            if self.tracks and kind == "sensor":
                kind, (config, state) = "tracker", forms.tracking(config, state)
            nodes[name] = ExportedNode(
                name,
                words[name],
                f"{self.name}_{words[name]}",
                number,
                tuple(nodes[source] for source in self.scenario.nodes[name].inputs),
                trained.converter,
                config,
                state,
                kind,
                kind in ("sensor", "centre") and not self._is_allocated,
            )
        return nodes

    @property
    def primary(self) -> ExportedNode:
        return self.nodes[self.scenario.primary]

    @cached_property
    def tree(self) -> Tree:
        return Tree(self.scenario)

    @cached_property
    def routing(self) -> forms.Routing:
        method = forms.Resumed(self.scenario, self.tree, 0, 0.5, self.primary.heeds_pivots)
        tasks, exchange = method.routing(self._is_allocated)
        return forms.Routing(tasks, () if self.tracks else exchange)

    @property
    def runs(self) -> list[tuple[ExportedNode, Task]]:
        """What the nodes do on a labelled trial, in order."""
        nodes = list(self.nodes.values())
        return [(nodes[run.node], run.task) for run in self.routing.tasks if isinstance(run, Run)]

    @cached_property
    def untrained(self) -> dict[str, Words]:
        """Each node's state as this seed's default training begins."""
        states = {}
        for name, node in self.nodes.items():
            states[name] = untrained(self.scenario, name, node.converter, node.config).start
            random = np.uint32(lib.ns_first_random(self.seed, node.number)).view(np.int32)
            fields_of(node.options, states[name])["common"]["random"] = random
        return states

    @cached_property
    def prior(self) -> int:
        """P(H1), in 65,536ths. A recording's is what the primary has counted."""
        prior, state = self.scenario.data.prior_h1, self.primary.state
        if self.scenario.is_recording:
            h0, h1 = (state["counts"] if self.primary.scale else state)["trials"].tolist()
            prior = (h1 + 1) / (h0 + h1 + 2)
        return min(max(round(prior * _WHOLE_PRIOR), 1), _WHOLE_PRIOR - 1)

    @cached_property
    def rule(self) -> Rule:
        return final_rule(self.scenario, self._setups, self._states)

    @cached_property
    def identity(self) -> int:
        """Tells a board that runs this export from one that runs another."""
        return identity_of([self.learns, self.tracks, self.trained])

    def decide(self, readings: Mapping[str, Floats]) -> NDArray[np.uint8]:
        return decide_in_core(self.scenario, self._setups, self._states, readings)

    @property
    def _is_allocated(self) -> bool:
        roles = (node.config.options.role for node in self.trained.values())
        return Role.SIGMOID_SENSOR in roles

    @property
    def _setups(self) -> dict[str, Setup]:
        nodes = self.nodes.items()
        return {name: Setup(node.converter, node.config, node.words) for name, node in nodes}

    @property
    def _states(self) -> dict[str, Words]:
        return {name: node.words for name, node in self.nodes.items()}


def stored_nodes(setups: Mapping[str, Setup], states: Mapping[str, Words]) -> dict[str, StoredNode]:
    return {
        name: StoredNode(setup.converter, setup.config, tuple(states[name].tolist()))
        for name, setup in setups.items()
    }


def identity_of(contents: object) -> int:
    return int(sha256(to_json(contents)).hexdigest()[:8], 16)


def network_of(
    result: ResultData, seed: int | None, learns: bool, name: str | None, tracks: bool = False
) -> Network:
    if tracks and any(each.config.tuning.memory == FOR_EVER for each in result.setups.values()):
        raise InputError(
            "a tracking node takes its step from training.memory, which this run did not use; "
            "train it by the default schedule and allocation, with --set training.memory=2000 or so"
        )
    if result.engine == "float":
        raise InputError(
            "this result was trained in floating point, which no board runs; "
            "train it with --engine core"
        )
    if learns and names_a_rule(result.engine):
        raise InputError(
            f"this result was trained by the {result.engine}, which has no C; "
            "export it without --learn"
        )
    seed = result.median_seed if seed is None else seed
    states = result.state_of(seed)
    return Network(
        library_identifier(name or result.scenario.name),
        learns or tracks,
        seed,
        result.runs.digests[result.seeds.index(seed)].tobytes().hex(),
        result.scenario,
        stored_nodes(result.setups, states),
        tracks,
    )
