"""Running an image in its board's emulator, with the UART on a loopback TCP port."""

import ctypes
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from node_host.boards.build import build_firmware
from node_host.boards.description import Chip, load_board
from node_host.boards.simavr import Avr, Stop, load_simavr
from node_host.tools import find_tool
from node_sim.errors import InputError, NodeSimError

_LOOPBACK = "127.0.0.1"
_SLICE_CYCLES = 20_000  # between looks at the line
_IDLE_SECONDS = 0.05  # between looks at the request to stop
_PR_SET_PDEATHSIG = 1


@contextmanager
def emulated_ports(
    boards: Mapping[str, str], inputs: Mapping[str, int] = {}
) -> Iterator[dict[str, str]]:
    """Build and start the firmware of each node's board, and yield each node's pyserial URL.

    `inputs` says how many each sensor node has.
    """
    chosen = {node: load_board(name) for node, name in boards.items()}
    for board in chosen.values():
        require_emulator(board)
    images = {node: build_firmware(board, inputs.get(node, 0)) for node, board in chosen.items()}
    with ExitStack() as running:
        yield {
            node: running.enter_context(emulate(image.board, image.elf))
            for node, image in images.items()
        }


def require_emulator(board: Chip) -> None:
    """Raise, with the remedy, unless this machine can emulate the board."""
    if board.emulator.qemu:
        find_tool(board.emulator.qemu[0], board.emulator.packages)
    elif board.emulator.simavr:
        load_simavr()
    else:
        raise InputError(f"The file of {board.name} names no emulator. Use a real board's port.")


@contextmanager
def emulate(board: Chip, elf: Path) -> Iterator[str]:
    """Yield the pyserial URL of the UART. The program starts at the first connection."""
    require_emulator(board)
    with ExitStack() as running:
        if board.emulator.qemu:
            yield running.enter_context(_qemu(board.emulator.qemu, elf))
        else:
            yield running.enter_context(serve_avr(running.enter_context(Avr(board, elf))))


@contextmanager
def serve_avr(chip: Avr) -> Iterator[str]:
    """Run the chip on a thread, and yield its URL. While it is idle, its inputs may be set."""

    def accept_and_relay(stop: threading.Event) -> None:
        while not stop.is_set():
            with suppress(TimeoutError, ConnectionError), listener.accept()[0] as line:
                line.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                relay(chip, line.fileno(), stop)

    with socket.create_server((_LOOPBACK, 0)) as listener:
        listener.settimeout(_IDLE_SECONDS)
        with in_background(accept_and_relay):
            yield _url(listener)


@contextmanager
def in_background(work: Callable[[threading.Event], None]) -> Iterator[None]:
    """Run `work` on a thread. It must return soon after its event is set."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=(stop,), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def relay(chip: Avr, descriptor: int, stop: threading.Event) -> None:
    """Run the chip with its UART joined to a socket or a pty, until that closes or `stop`."""
    os.set_blocking(descriptor, False)
    unwritten = b""
    while not stop.is_set():
        resting = chip.run(_SLICE_CYCLES, until_idle=True) is not Stop.ELAPSED
        unwritten += chip.read()
        writers = [descriptor] if unwritten else []
        wait = _IDLE_SECONDS if resting else 0
        readable, writable, _ = select.select([descriptor], writers, [], wait)
        if writable:
            unwritten = unwritten[os.write(descriptor, unwritten) :]
        if readable:
            if not (data := os.read(descriptor, 4096)):
                return
            chip.write(data)


@contextmanager
def _qemu(machine: Sequence[str], elf: Path) -> Iterator[str]:
    with tempfile.TemporaryFile("w+", errors="replace") as complaints:
        # QEMU inherits the listening socket, so no other program can take its port first.
        with socket.create_server((_LOOPBACK, 0)) as listener:
            url = _url(listener)
            uart = f"socket,id=uart,fd={listener.fileno()},server=on,wait=on,nodelay=on"
            command = [*machine, "-display", "none", "-monitor", "none", "-kernel", str(elf)]
            process = subprocess.Popen(
                [*command, "-chardev", uart, "-serial", "chardev:uart"],
                stdin=subprocess.DEVNULL,
                stdout=complaints,
                stderr=complaints,
                pass_fds=[listener.fileno()],
                preexec_fn=_dying_with_parent(),
            )
        try:
            yield url
        except (NodeSimError, OSError) as error:
            if not process.poll():
                raise
            complaints.seek(0)
            words = "".join(line for line in complaints if ": info: " not in line).strip()
            why = words or f"status {process.returncode}"
            raise NodeSimError(f"The emulator stopped ({why}): {error}") from error
        finally:
            process.kill()
            process.wait()


def _dying_with_parent() -> Callable[[], object] | None:
    """On Linux, a child can ask to be killed even if this process is given no time to do it."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _url(listener: socket.socket) -> str:
    return f"socket://{_LOOPBACK}:{listener.getsockname()[1]}"
