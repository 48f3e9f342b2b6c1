"""What a node says about itself when the host connects."""

import struct
from dataclasses import dataclass

from node_host.core_version import core_version
from node_host.protocol.errors import REFLASH, PeerError

PROTOCOL_VERSION = 1
SMALLEST_BUFFER = 48
_NUMBERS = struct.Struct("<BBBBIIBBB")


@dataclass(frozen=True)
class Greeting:
    board: str
    protocol: int
    slots: int  # the most inputs at a fusion centre
    thresholds: int  # the most at a sensor node, which has one for each pattern of its inputs
    rows: int  # the most in a table of steps and windows
    boot: int  # changes whenever the node restarts
    build: int
    buffer: int  # the longest frame that it takes or sends
    adc_bits: int
    adc_channels: int  # 0 if it cannot sample

    @classmethod
    def decode(cls, data: bytes) -> "Greeting":
        """`data` is what follows the echoed token."""
        if data and data[0] != PROTOCOL_VERSION:
            raise PeerError(f"speaks protocol {data[0]}, not {PROTOCOL_VERSION}; {REFLASH}")
        if len(data) < _NUMBERS.size:
            raise PeerError(f"sent too short a greeting; {REFLASH}")
        # The name is printed, so it must not be able to steer a terminal.
        board = "".join(chr(byte) if 32 <= byte < 127 else "?" for byte in data[_NUMBERS.size :])
        greeting = cls(board, *_NUMBERS.unpack_from(data))
        if greeting.build >> 16 not in (0, core_version()):
            raise PeerError(
                f"runs another version of the core (build {greeting.build:08x}), "
                f"and could train to other bits; {REFLASH}"
            )
        if greeting.buffer < SMALLEST_BUFFER:
            raise PeerError(
                f"has a buffer of {greeting.buffer} bytes, and needs {SMALLEST_BUFFER} or more"
            )
        return greeting
