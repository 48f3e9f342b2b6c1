"""A session on a line: the only place where the protocol meets I/O."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from node_host.links.line import Line
from node_host.links.simulated import SimulatedLine
from node_host.protocol.channel import BITS_A_BYTE
from node_host.protocol.command import Command
from node_host.protocol.errors import PeerError
from node_host.protocol.session import Session
from node_sim.errors import NodeSimError

Arrival = Callable[[], float]  # waits for some commands, and gives the wire time at their end


class LinkError(NodeSimError):
    """A node or its line failed. The message names both."""


class Connection:
    """A real line gets a thread, since pyserial has no other portable way to wait on many."""

    def __init__(self, name: str, line: Line, session: Session) -> None:
        self.name = name
        self.line = line
        self.session = session
        self._stopping = False
        self._failure: LinkError | None = None
        self._worker = ThreadPoolExecutor(1, "link")
        self._wire_time = 0.0

    def __str__(self) -> str:
        return f"node {self.name!r} on {self.line.url}"

    def start(self, commands: Sequence[Command], wire_time: float) -> Arrival:
        """Set commands going, after any earlier ones, and after a greeting if there was none."""
        return self._worker.submit(self._carry_timed, commands, wire_time).result

    def stop(self) -> None:
        """Abandon all work soon."""
        self._stopping = True

    def join(self) -> None:
        self._worker.shutdown()

    def _carry_timed(self, commands: Sequence[Command], wire_time: float) -> float:
        """A pty, a socket or an emulator ignores the baud rate, so the bytes tell the time."""
        before = self.session.traffic.bytes
        self._carry(commands)
        seconds = (self.session.traffic.bytes - before) * BITS_A_BYTE / self.line.baud
        self._wire_time = max(self._wire_time, wire_time) + seconds
        return self._wire_time

    def _carry(self, commands: Sequence[Command]) -> None:
        if self._failure:
            raise self._failure
        session, channel, line = self.session, self.session.channel, self.line
        session.submit(commands, line.now())
        reported = ""
        try:
            while not (session.idle or self._stopping):
                try:
                    if frame := session.poll(line.now()):
                        line.write(frame)
                    session.receive(line.read(channel.bytes_wanted, channel.deadline), line.now())
                except OSError as error:
                    reported = f" (the port reported: {error})"
                    session.start_over(line.now(), f"the port has failed: {error}")
                    self._reopen()
        except PeerError as error:
            self._failure = LinkError(f"{self} {error}{reported}")
            raise self._failure from error

    def _reopen(self) -> None:
        while not self._stopping:
            self.session.check_deadline(self.line.now())
            with suppress(OSError):
                return self.line.reopen()


class SimulatedConnection(Connection):
    """Its work is done at once, while its own clock runs ahead of the host's."""

    line: SimulatedLine

    def start(self, commands: Sequence[Command], wire_time: float) -> Arrival:
        self.line.wait_until(wire_time)
        self._carry(commands)
        end = self.line.now()
        return lambda: end


@dataclass
class _Delivery:
    commands: list[Command] = field(default_factory=list)
    arrival: Arrival | None = None  # once started


class Dispatcher:
    """Holds commands back until a reply is wanted, and then starts those of every node at once.

    So neighbouring commands share a frame, and the nodes work side by side.
    """

    def __init__(self) -> None:
        self.wire_time = 0.0  # what the run has taken so far, with a line for each node
        self._held: dict[Connection, _Delivery] = {}
        self._latest: dict[Connection, _Delivery] = {}

    def send(self, connection: Connection, *commands: Command) -> Callable[[], None]:
        """Returns a function that waits until the commands have their results."""
        delivery = self._held.get(connection)
        if delivery is None:
            delivery = self._held[connection] = self._latest[connection] = _Delivery()
        delivery.commands += commands
        return lambda: self._wait(delivery)

    def finish(self) -> None:
        """Wait for all that has been sent."""
        for delivery in self._latest.values():
            self._wait(delivery)

    def _wait(self, awaited: _Delivery) -> None:
        if awaited.arrival is None:
            held, self._held = self._held, {}
            for connection, delivery in held.items():
                commands, delivery.commands = delivery.commands, []
                delivery.arrival = connection.start(commands, self.wire_time)
        assert awaited.arrival
        self.wire_time = max(self.wire_time, awaited.arrival())
