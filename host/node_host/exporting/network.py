"""One trained run, as an export holds it."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np
from node_sim._native import lib
from numpy.typing import NDArray
from pydantic_core import to_json

from node_host.exporting import forms
from node_host.exporting.names import library_identifier, node_identifiers
from node_host.exporting.node import ExportedNode, Kind
from node_sim.data.converter import Converter
from node_sim.errors import InputError
from node_sim.nodes.config import Config
from node_sim.nodes.state import Words, fields_of
from node_sim.nodes.terms import FOR_EVER, Role, Task
from node_sim.nodes.update_rule import names_a_rule
from node_sim.results import ResultData
from node_sim.rule import Floats, Rule
from node_sim.scenario import Scenario
from node_sim.training.deciding import decide_in_core
from node_sim.training.readout import final_rule
from node_sim.training.schedule import Run, Tree
from node_sim.training.setup import Setup, untrained

_LEARNING: dict[Role, Kind] = {
    Role.SENSOR: "sensor",
    Role.SIGMOID_SENSOR: "sigmoid",
    Role.BAYES_CENTRE: "centre",
    Role.NP_CENTRE: "centre",
}
_WHOLE_PRIOR = 2**16  # as in ns_teacher.h


@dataclass(frozen=True)
class StoredNode:
    """What export.json keeps of a node."""

    converter: Converter | None
    config: Config
    state: tuple[int, ...]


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
