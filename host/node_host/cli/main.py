"""The command table, and the exit status of each kind of failure."""

import os
import signal
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError

from node_host.cli.output import console
from node_sim import __version__
from node_sim.errors import InputError, NodeSimError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

# Each name is a module of this package, holding a function of that name. A module is imported only
# when its command runs, which keeps `--help` quick.
COMMANDS: dict[str, str] = {
    "run": "Train a network, and score it.",
    "sweep": "Train every combination of some settings, and compare them.",
    "optimize": "Find the cheapest formats that lose at most a tolerance.",
    "solve": "Find the best rule, from laws or a recording, with no training.",
    "verify": "Compare the mirror, the core and any boards, bit for bit.",
    "init": "Write a commented scenario into the current folder.",
    "serve": "Run one virtual node behind a TCP port or a pty.",
    "ports": "List the serial ports that are attached.",
    "boards": "List the supported boards.",
    "build": "Build a board's firmware.",
    "export": "Write a trained network as source for your own firmware.",
    "flash": "Flash a board, and check its greeting.",
    "record": "Log boards' ADC readings, with a label, to a CSV file.",
}


def build_app(arguments: Sequence[str]) -> App:
    app = App(
        name="node-sim",
        help="Train one-bit sensor networks in fixed point, bit for bit as a board would.\n\n"
        "Example: node-sim run tandem",
        help_formatter="default" if sys.stdout.isatty() else "plain",
        console=console(),
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name, summary in COMMANDS.items():
        # The command that is chosen shows its whole docstring.
        shown = None if name in arguments[:1] else summary
        app.command(f"node_host.cli.{name}:{name}", name=name, help=shown)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        build_app(arguments)(arguments, exit_on_error=False, print_error=False)
    except (CycloptsError, InputError) as error:
        return _report(error, BAD_INPUT)
    except (NodeSimError, OSError) as error:
        return _report(error, FAILED)
    except KeyboardInterrupt as error:
        return _report(str(error) or "interrupted", INTERRUPTED)
    return 0


def run_program() -> int:
    """The installed command. SIGTERM acts as Ctrl-C: work is saved, and emulators stop."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle ones spin, and we have our own
    return main()


def _report(cause: object, status: int) -> int:
    print(f"node-sim: {cause}", file=sys.stderr)
    return status
