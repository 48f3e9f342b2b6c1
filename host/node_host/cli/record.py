"""`node-sim record`."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from shlex import quote

from rich.text import Text

from node_host.cli.options import JsonOption, Switch, Texts
from node_host.cli.output import console, plain, print_json, print_line
from node_host.cli.wiring import by_node
from node_host.recorder import sampling
from node_host.recorder.log import Tick
from node_host.recorder.sampling import RecordedRows
from node_sim.errors import InputError


def record(
    *,
    port: Texts = (),
    channel: Texts = (),
    out: Path = Path("recording.csv"),
    rate: float = 10,
    seconds: float | None = None,
    rows: int | None = None,
    append: Switch = False,
    baud: int = 115_200,
    json: JsonOption = False,
) -> None:
    """Log flashed boards' ADC readings to a CSV file, with a label.

    A row is H1 while a board's button is held, or after Enter, until the next Enter. Ctrl-C ends
    the recording and keeps every row.

    Example: node-sim record --port door=/dev/ttyACM0 --port hall=/dev/ttyACM1 --out room.csv

    Parameters
    ----------
    port
        NODE=URL: a device, a pyserial URL or usb:SERIAL. Repeatable; nodes may share a board.
    channel
        NODE=NUMBER: the node's ADC channel, by default 0. Repeatable.
    out
        The CSV file. An earlier one is never replaced.
    rate
        Rows a second.
    seconds
        Stop after this long.
    rows
        Stop after this many.
    append
        Add to an earlier recording of the same nodes.
    baud
        The rate that the boards were built for.
    """
    ports = by_node(port, "--port", "NODE=URL, such as A=/dev/ttyACM0")
    tally = RecordedRows()
    try:
        with _live_status(list(ports)) as show:
            sampling.record(
                ports,
                out,
                channels=_channels(channel),
                rate=rate,
                seconds=seconds,
                rows=rows,
                append=append,
                baud=baud,
                marked=_enter_key(),
                on_row=show,
                tally=tally,
            )
    finally:
        if tally.h0 + tally.h1:
            _report(out, tally, json)


def _channels(pairs: Sequence[str]) -> dict[str, int]:
    form = "NODE=NUMBER, such as A=2"
    channels = by_node(pairs, "--channel", form)
    for number in channels.values():
        if not number.isdecimal():
            raise InputError(f"--channel takes {form}, not {number!r}")
    return {node: int(number) for node, number in channels.items()}


def _enter_key() -> Callable[[], bool]:
    """Each Enter flips the label, since a terminal cannot tell a held key."""
    presses = 0

    def listen() -> None:
        nonlocal presses
        # Unbuffered, because Python cannot exit while a thread holds the lock of sys.stdin.
        with suppress(OSError):
            while typed := os.read(sys.stdin.fileno(), 256):
                presses += typed.count(b"\n")

    if sys.stdin and sys.stdin.isatty():  # a script's lines are no key presses
        threading.Thread(target=listen, daemon=True).start()
    return lambda: presses % 2 == 1


@contextmanager
def _live_status(nodes: Sequence[str]) -> Iterator[Callable[[Tick, RecordedRows], None]]:
    with console(stderr=True).status("Waiting for the boards") as status:

        def show(tick: Tick, tally: RecordedRows) -> None:
            readings = "  ".join(map("{} {}".format, nodes, tick.counts))
            rows = f"{tally.h0:,} rows of H0, {tally.h1:,} of H1"
            keys = "Enter flips the label, Ctrl-C ends"
            status.update(Text(plain(f"H{tick.h1:d}  {readings}  ({rows}; {keys})")))

        yield show


def _report(out: Path, tally: RecordedRows, json: bool) -> None:
    rows = tally.h0 + tally.h1
    if json:
        print_json({"format": 1, "file": out, "rows": rows, **vars(tally)})
        return
    print_line(f"Wrote {rows:,} rows to {out}: {tally.h0:,} of H0 and {tally.h1:,} of H1.")
    if tally.missed:
        print_line(f"{tally.missed:,} ticks gave no row, as a board was late. Try a lower --rate.")
    if not (tally.h0 and tally.h1):
        print_line("Training needs rows of both. Record the other with --append.")
    print_line(f"Draft a scenario with: node-sim init --from {quote(str(out))}")
    for bits in sorted(set(tally.adc_bits.values())):
        names = ", ".join(name for name, its in tally.adc_bits.items() if its == bits)
        adc = f'adc = {{ bits = {bits}, column_units = "counts" }}'
        print_line(f"For an export that takes raw counts, see that it gives {names}: {adc}")
