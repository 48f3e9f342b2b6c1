"""Where each node of a scenario runs."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from node_sim.errors import InputError
from node_sim.scenario.table import suggest


@dataclass(frozen=True)
class Wiring:
    """`ports` maps nodes to pyserial URLs or USB serial numbers, and `emulate` to boards.

    The other nodes run in this process, behind simulated lines if `link` is "sim". Every frame is
    described in the file `trace`, or on standard error if that is "-". A wiring is false if it
    puts no node on a line.
    """

    link: Literal["sim"] | None = None
    ports: Mapping[str, str] = field(default_factory=dict)
    emulate: Mapping[str, str] = field(default_factory=dict)
    trace: str | Path | None = None

    def __post_init__(self) -> None:
        if self.link not in (None, "sim"):
            raise InputError(f"there is no link {self.link!r}; choose sim, or give each port")
        for name in self.ports.keys() & self.emulate.keys():
            raise InputError(f"node {name!r} has both a port and an emulator; choose one")
        if self.trace and not self:
            raise InputError("there are no frames to trace without --link, --port or --emulate")

    def __bool__(self) -> bool:
        return bool(self.link or self.ports or self.emulate)

    def check_names(self, nodes: Collection[str]) -> None:
        for name in (*self.ports, *self.emulate):
            if name not in nodes:
                raise InputError(f"the scenario has no node {name!r}; {suggest(name, nodes)}")
