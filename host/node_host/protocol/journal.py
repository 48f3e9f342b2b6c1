"""What the host remembers of a node, to rebuild it after a reset or in a later process."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

from node_host.protocol.command import Command, Memory
from node_host.protocol.errors import PeerError
from node_sim.errors import InputError

_OTHER_RUN = "The saved progress belongs to another run. Resume with the same scenario and seed."


@dataclass(frozen=True)
class Progress:
    """A node's last checkpoint, and all that it had answered until then."""

    commands: int = 0
    checksum: int = 0  # of those commands
    results: bytes = b""
    state: bytes = b""


class Journal:
    """The last checkpoint of a node, and the commands that it has carried out since."""

    def __init__(self, resume: Progress) -> None:
        self.memory: Memory | None = None  # as of the last command recorded
        self._resume = resume
        self._recalled_bytes = 0
        self._commands = 0
        self._checksum = 0
        self._results = bytearray(resume.results)
        self._state = resume.state
        self._restore: Sequence[Command] = ()
        self._since: list[Command] = []

    @property
    def recalling(self) -> bool:
        """A resumed run starts again from the top, and is answered from memory at first."""
        return self._commands < self._resume.commands

    def recall(self, command: Command) -> None:
        saved, start = self._resume, self._recalled_bytes
        try:
            self._recalled_bytes = command.end_of_results(saved.results, start, command.size)
        except PeerError as error:
            raise InputError(_OTHER_RUN) from error
        command.results = saved.results[start : self._recalled_bytes]
        self.memory = command.memory or self.memory
        self._count(command)
        if not self.recalling:
            if self._checksum != saved.checksum or self.memory is None:
                raise InputError(_OTHER_RUN)
            self._restore = self.memory.restore(saved.state)

    def record(self, command: Command) -> None:
        self.memory = command.memory or self.memory
        if self.memory:  # a node that is only sampled has nothing to lose
            self._since.append(command)

    def checkpoint(self, state: bytes) -> None:
        assert self.memory
        for command in self._since:
            self._count(command)
            self._results += command.results or b""
        self._since.clear()
        self._state = state
        self._restore = self.memory.restore(state)

    def rewind(self) -> tuple[Sequence[Command], list[Command]]:
        """Return the commands that restore the checkpoint, and those to record again after it."""
        since, self._since = self._since, []
        self.memory = self._restore[0].memory if self._restore else None
        return self._restore, since

    def progress(self) -> Progress:
        if self.recalling:
            return self._resume
        return Progress(self._commands, self._checksum, bytes(self._results), self._state)

    def _count(self, command: Command) -> None:
        self._commands += 1
        self._checksum = zlib.crc32(command.fingerprint, self._checksum)
