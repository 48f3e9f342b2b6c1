"""The rows that an export is checked on, and what the mirror answers for them."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode
from node_host.exporting.requests import NodeTrials, Script, Vectors
from node_sim.data.converter import Converter
from node_sim.data.source import Source
from node_sim.errors import InputError
from node_sim.folder import file_hash
from node_sim.nodes.node import Bits
from node_sim.recording import load_recording
from node_sim.recording.deciding import complete_rows

_DRAWN_ROWS = 2000
_LEARNED_ROWS = 128  # the mirror learns slowly


@dataclass(frozen=True)
class ReplayRows:
    about: dict[str, object]  # for the evidence
    codes: dict[str, NDArray[np.int32]]  # by sensor
    labels: NDArray[np.uint8] | None

    def __len__(self) -> int:
        return len(next(iter(self.codes.values())))


def rows_for(network: Network, data: Path | None) -> ReplayRows:
    """A file's rows; or else the scenario's test rows, or trials drawn from its laws."""
    scenario = network.scenario
    converters = {name: node.converter for name, node in network.nodes.items() if node.converter}
    if data is not None:
        readings, complete = complete_rows(scenario, data)
        if not complete.any():
            raise InputError(
                f"no row of {data} has a reading for every sensor; replay another file"
            )
        codes = {name: converters[name].code(values) for name, values in readings.items()}
        return ReplayRows({"files": {str(data): file_hash(data)}}, codes, None)
    if scenario.is_recording:
        return _test_rows(network, converters)
    world = scenario.at().with_settings({"data.label_noise": None})
    source, seeds = Source(world, converters, None), range(network.seed, network.seed + 1)
    return ReplayRows(
        {"drawn_with_seed": network.seed},
        {name: source.codes(seeds, 0, _DRAWN_ROWS, n)[0] for n, name in enumerate(converters)},
        source.labels(seeds, 0, _DRAWN_ROWS)[0],
    )


def _test_rows(network: Network, converters: dict[str, Converter]) -> ReplayRows:
    data = network.scenario.data
    try:
        parts = load_recording(network.scenario).tests
    except InputError as error:
        raise InputError(f"{error}; name a recording to replay with --data") from None
    return ReplayRows(
        {
            "files": {
                str(path): file_hash(path)
                for path in data.paths
                if path in data.test or not data.test
            },
            "parts": [part.to_dict() for part in parts],
        },
        {
            name: np.concatenate([converter.code(part.readings[name]) for part in parts])
            for name, converter in converters.items()
        },
        np.concatenate([part.labels for part in parts]),
    )


def replay_vectors(
    network: Network, rows: ReplayRows, alone: Collection[str]
) -> dict[str, Vectors]:
    """Each node decides on every row. If it can learn, it then learns from a sample of them.

    A node is given the mirror's bits as its inputs, so a mismatch is its own.
    """
    scripts = {name: Script(node, name in alone) for name, node in network.nodes.items()}
    bits: dict[str, Bits] = {}
    for name, node in network.nodes.items():
        bits[name] = scripts[name].decide(_trials(node, rows, bits))
    if network.learns:
        _learn(network, rows, scripts, bits)
    return {name: script.vectors for name, script in scripts.items()}


def _learn(
    network: Network, rows: ReplayRows, scripts: dict[str, Script], bits: dict[str, Bits]
) -> None:
    decisions = bits[network.primary.name]
    labels = decisions if rows.labels is None else rows.labels
    count = min(_LEARNED_ROWS, len(rows))
    sample = np.arange(count) * len(rows) // count
    pivotal: dict[str, Bits] = {network.primary.name: np.ones(count, np.uint32)}
    for name, node in reversed(network.nodes.items()):
        feedback = pivotal.get(name, 0)
        trials = _trials(node, rows, bits)[sample].taught(labels[sample], feedback)
        if node.gives_pivots:
            pivots = scripts[name].pivots(trials)
            for place, source in enumerate(reversed(node.inputs)):
                pivotal[source.name] = (pivots >> place & 1).astype(np.uint32)
        scripts[name].learn(trials, counting=True)


def _trials(node: ExportedNode, rows: ReplayRows, bits: dict[str, Bits]) -> NodeTrials:
    inputs = node.pattern(bits, len(rows))
    if node.scale is None:
        return NodeTrials(0, 0, inputs)
    return NodeTrials(rows.codes[node.name], node.scale.readings(rows.codes[node.name]), inputs)
