"""`node-sim serve`: one virtual node."""

from typing import Annotated

from cyclopts import Parameter

from node_host.links.serving import LOOPBACK, serve_pty, serve_tcp
from node_host.links.virtual import VirtualBoard
from node_host.protocol.frames import LONGEST_FRAME
from node_host.protocol.greeting import SMALLEST_BUFFER
from node_sim.errors import InputError


def serve(
    *,
    tcp: Annotated[str | None, Parameter(metavar="HOST:PORT")] = None,
    pty: Annotated[bool, Parameter(negative=(), show_default=False)] = False,
    buffer: int = LONGEST_FRAME,
) -> None:
    """Run one virtual node until interrupted. The first line printed is its URL, for --port.

    Example: node-sim serve --tcp 127.0.0.1:7000

    Parameters
    ----------
    tcp
        Listen here; by default on a free port of 127.0.0.1. Whoever can connect controls the node.
    pty
        Use a pseudo-terminal instead.
    buffer
        The receive buffer that the node advertises, in bytes. An Uno has 63.
    """
    if pty and tcp is not None:
        raise InputError("Give --tcp or --pty, not both.")
    if not SMALLEST_BUFFER <= buffer <= LONGEST_FRAME:
        raise InputError(f"--buffer must be {SMALLEST_BUFFER} to {LONGEST_FRAME}, not {buffer}.")
    if pty:
        serve_pty(VirtualBoard(buffer), _announce)
    serve_tcp(VirtualBoard(buffer), f"{LOOPBACK}:0" if tcp is None else tcp, _announce)


def _announce(url: str) -> None:
    print(url, flush=True)
