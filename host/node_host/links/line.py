"""What a session needs of a port, real or simulated."""

from typing import Protocol


class Line(Protocol):
    """Carries bytes to one node and back. A line that has vanished raises OSError."""

    url: str
    baud: int

    def now(self) -> float:
        """Seconds on this line's clock, real or virtual."""

    def write(self, data: bytes) -> None: ...

    def read(self, wanted: int, deadline: float) -> bytes:
        """Return what has arrived, once that is `wanted` bytes or sooner, and by the deadline."""

    def reopen(self) -> None:
        """Try once, after a pause, to get a vanished line back."""

    def close(self) -> None: ...
