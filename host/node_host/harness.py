"""The nodes of a scenario, wherever they run: in this process, or at the end of a line."""

from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict
from random import Random
from typing import Any

from pydantic import ConfigDict, TypeAdapter
from pydantic_core import to_json

from node_host.links.connection import Connection, Dispatcher, SimulatedConnection
from node_host.links.line import Line
from node_host.links.ports import PortLine, check_distinct
from node_host.links.remote import RemoteNode
from node_host.links.simulated import SimulatedLine
from node_host.links.trace import Tracer, no_tracer, open_trace
from node_host.protocol.channel import Traffic
from node_host.protocol.journal import NodeProgress
from node_host.protocol.session import Session
from node_host.wiring import Wiring
from node_sim.nodes.native import CoreNode
from node_sim.nodes.node import Node
from node_sim.scenario import Scenario
from node_sim.scenario.link import Link

_SAVED = TypeAdapter(
    dict[str, NodeProgress], config=ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")
)


def connect(scenario: Scenario, wiring: Wiring) -> AbstractContextManager["Harness"]:
    """Start the emulators and open the ports, for as many runs as are wanted.

    >>> with connect(scenario, Wiring("sim", ports={"A": "/dev/ttyACM0"})) as harness:
    ...     outcome = execute(plan, harness.nodes(scenario, seed), range(seed, seed + 1))
    ...     print(harness.traffic())
    """
    inputs = {name: len(scenario.nodes[name].inputs) for name in scenario.sensors}
    return connect_named(scenario.order, scenario.link, wiring, inputs)


@contextmanager
def connect_named(
    names: Collection[str], settings: Link, wiring: Wiring, inputs: Mapping[str, int] = {}
) -> Iterator["Harness"]:
    """`connect`, for nodes that belong to no scenario."""
    wiring.check_names(names)
    check_distinct(wiring.ports)
    with ExitStack() as opened:
        tracer, urls = opened.enter_context(open_trace(wiring.trace)), dict(wiring.ports)
        if wiring.emulate:
            from node_host.boards.emulate import emulated_ports

            urls |= opened.enter_context(emulated_ports(wiring.emulate, inputs))
        lines: dict[str, Line] = {}
        opened.callback(_close_together, lines.values())
        for name, url in urls.items():
            lines[name] = PortLine(name, url, settings.baud)
        harness = Harness(wiring, lines, tracer)
        opened.callback(harness.close)
        yield harness


def _close_together(lines: Collection[Line]) -> None:
    """pyserial takes 0.3 s to close each socket."""
    with ThreadPoolExecutor(max(len(lines), 1)) as pool:
        for line in lines:
            pool.submit(line.close)


class Harness:
    """Serves one run at a time, since a remote node has one lane."""

    def __init__(
        self, wiring: Wiring, lines: Mapping[str, Line] = {}, tracer: Tracer = no_tracer
    ) -> None:
        self._wiring = wiring
        self._lines = lines
        self._tracer = tracer
        self._connections: dict[str, Connection] = {}
        self._dispatcher = Dispatcher()

    def nodes(self, scenario: Scenario, seed: int) -> list[Node]:
        """Begin a run, and return its nodes in `scenario.order`, on lines or not.

        The scenario may differ from run to run, as long as it keeps the names of its nodes.
        """
        remote = self.remote_nodes(scenario.order, scenario.link, seed)
        return [remote.get(name) or CoreNode() for name in scenario.order]

    def remote_nodes(
        self,
        names: Collection[str],
        settings: Link,
        seed: int = 0,
        resume: Mapping[str, Any] | None = None,
    ) -> dict[str, RemoteNode]:
        """Begin a run, and return only the nodes that are on lines."""
        self.close()
        self._dispatcher, saved = Dispatcher(), _SAVED.validate_json(to_json(resume or {}))
        self._connections = {
            name: self._connect(name, settings, seed, saved.get(name))
            for name in names
            if self._wiring.link or name in self._lines
        }
        return {
            name: RemoteNode(connection, self._dispatcher)
            for name, connection in self._connections.items()
        }

    def place_of(self, name: str) -> str:
        if name in self._wiring.emulate:
            return f"emulated {self._wiring.emulate[name]}"
        return f"port {self._wiring.ports[name]}" if name in self._lines else "simulated line"

    def traffic(self) -> dict[str, Any]:
        """Wait for the run's work, and return what its lines carried: the JSON's `link`."""
        self._dispatcher.finish()
        counts = {name: asdict(each.session.traffic) for name, each in self._connections.items()}
        nodes = {}
        for name, connection in self._connections.items():
            greeting = connection.session.greeting
            assert greeting
            about = {"port": connection.line.url, "board": greeting.board, "build": greeting.build}
            nodes[name] = about | counts[name]
        return {
            "bytes": sum(each.session.traffic.bytes for each in self._connections.values()),
            **{key: sum(count[key] for count in counts.values()) for key in asdict(Traffic())},
            "wire_seconds": self._dispatcher.wire_time,
            "nodes": nodes,
        }

    def end_run(self) -> dict[str, Any]:
        """Close, and return what `resume` needs to take the run up again."""
        self.close()
        saved = {name: each.session.journal.progress for name, each in self._connections.items()}
        return dict(_SAVED.dump_python(saved, mode="json"))

    def close(self) -> None:
        """Abandon any work that is left."""
        for connection in self._connections.values():
            connection.stop()
        for connection in self._connections.values():
            connection.join()

    def _connect(
        self, name: str, settings: Link, seed: int, resume: NodeProgress | None
    ) -> Connection:
        if name in self._lines:
            kind, line, tokens = Connection, self._lines[name], Random()
        else:
            key = f"{settings.seed} {seed} {name!a}"
            line, tokens = SimulatedLine(settings, key), Random(key + "!")
            kind = SimulatedConnection
        trace = self._tracer(name, line.now())
        return kind(name, line, Session(line.baud, settings.timeout, tokens, trace, resume))
