"""What a session needs of a command, to spread it over frames and to run it again."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple, Protocol


class Piece(NamedTuple):
    """The part of a command that goes in one frame."""

    request: bytes
    items: int
    least_results: int  # bytes
    most_results: int


class Memory(Protocol):
    """How to save and restore a node under one configuration."""

    def save(self) -> "Command": ...

    def restore(self, saved: bytes) -> Sequence["Command"]:
        """`saved` is the `results` of a save. The commands must work on a node just reset."""


class Command(ABC):
    """A run of items, such as words or trials, that may be cut between any two of them."""

    size: int  # items; at least 1
    memory: Memory | None = None  # set by a command that configures the node
    trial_bits = 0  # of readings and labels in each item
    results: bytes | None = None  # once done: what one unlimited frame would have returned

    @property
    @abstractmethod
    def fingerprint(self) -> bytes:
        """Equal for equal commands, however they are cut."""

    @abstractmethod
    def encode(self, start: int, room: int, reply_room: int) -> Piece | None:
        """As many items from `start` on as fit, or None if not even one does."""

    @abstractmethod
    def end_of_results(self, reply: bytes, offset: int, items: int) -> int:
        """Where the results of `items` items end, if they start at `offset`."""

    def join(self, parts: Sequence[tuple[bytes, int]]) -> bytes:
        """Put together the results of every piece, each given with its number of items."""
        return b"".join([results for results, _ in parts])

    @abstractmethod
    def describe(self, start: int, items: int) -> str:
        """A piece in words, for the trace."""

    @abstractmethod
    def describe_results(self, results: bytes, items: int) -> str: ...
