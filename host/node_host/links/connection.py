"""A session on a line: the only place where the protocol meets I/O."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress

from node_host.links.line import Line
from node_host.links.simulated import SimulatedLine
from node_host.protocol.command import Command
from node_host.protocol.errors import PeerError
from node_host.protocol.session import Session
from node_sim.errors import NodeSimError


class LinkError(NodeSimError):
    """A node or its line failed. The message names both."""


class Connection:
    """Commands wait in `pending` until `start`, so that neighbours can share a frame."""

    def __init__(self, name: str, line: Line, session: Session) -> None:
        self.name = name
        self.line = line
        self.session = session
        self.pending: list[Command] = []
        self._stopping = False

    def __str__(self) -> str:
        return f"Node {self.name!r} on {self.line.url}"

    def start(self) -> None:
        """Set the pending commands going, after a greeting if there has been none."""
        raise NotImplementedError

    def finish(self) -> None:
        """Wait for all that has been started."""
        raise NotImplementedError

    def stop(self) -> None:
        self._stopping = True

    def close(self) -> None:
        self.line.close()

    def _carry(self, commands: Sequence[Command]) -> None:
        session, line = self.session, self.line
        session.submit(commands, line.now())
        with self._naming_the_node():
            while not (session.idle or self._stopping):
                try:
                    if frame := session.poll(line.now()):
                        line.write(frame)
                    channel = session.channel
                    session.receive(line.read(channel.bytes_wanted, channel.deadline), line.now())
                except OSError as error:
                    session.start_over(line.now(), f"the port has failed: {error}")
                    self._reopen(error)

    def _reopen(self, cause: OSError) -> None:
        while not self._stopping:
            try:
                self.session.check_deadline(self.line.now())
            except PeerError as error:
                raise PeerError(f"{error} (the port reported: {cause})") from cause
            with suppress(OSError):
                return self.line.reopen()

    @contextmanager
    def _naming_the_node(self) -> Iterator[None]:
        try:
            yield
        except PeerError as error:
            raise LinkError(f"{self} {error}.") from error


class ThreadedConnection(Connection):
    """A real line gets a thread, since pyserial's ports can be waited on in no other portable way."""

    def __init__(self, name: str, line: Line, session: Session) -> None:
        super().__init__(name, line, session)
        self._worker = ThreadPoolExecutor(1, f"link {name}")
        self._running: Future[None] | None = None

    def start(self) -> None:
        self.finish()
        commands, self.pending = self.pending, []
        self._running = self._worker.submit(self._carry, commands)

    def finish(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def close(self) -> None:
        self._worker.submit(self.line.close)
        self._worker.shutdown()


class VirtualClock:
    """The host's time, among simulated lines that each run ahead on their own."""

    now = 0.0


class SimulatedConnection(Connection):
    line: SimulatedLine

    def __init__(self, name: str, line: SimulatedLine, session: Session, clock: VirtualClock) -> None:
        super().__init__(name, line, session)
        self._clock = clock

    def start(self) -> None:
        commands, self.pending = self.pending, []
        self.line.wait_until(self._clock.now)
        self._carry(commands)

    def finish(self) -> None:
        self._clock.now = max(self._clock.now, self.line.now())
