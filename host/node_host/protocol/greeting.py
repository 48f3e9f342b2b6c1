"""What a node says about itself when the host connects."""

from dataclasses import dataclass

from node_host.protocol.errors import PeerError
from node_host.protocol.frames import LONGEST_FRAME
from node_host.protocol.words import decode_words

PROTOCOL_VERSION = 1
SMALLEST_BUFFER = 48


@dataclass(frozen=True)
class Greeting:
    protocol: int
    boot: int  # changes whenever the node restarts
    build: int
    buffer: int  # the longest frame that it takes or sends
    slots: int  # the most inputs at a fusion centre
    thresholds: int  # the most at a sensor node, which has one for each pattern of its inputs
    rows: int  # the most in a table of steps and windows
    adc_bits: int
    adc_channels: int  # 0 if it cannot sample
    board: str

    @classmethod
    def decode(cls, data: bytes) -> "Greeting":
        """`data` is what follows the echoed token."""
        (protocol,), offset = decode_words(data, 1)
        if protocol != PROTOCOL_VERSION:
            raise PeerError(
                f"speaks protocol {protocol}, and this release speaks {PROTOCOL_VERSION}; "
                "flash it again with `node-sim flash`"
            )
        (boot, build, buffer, *capacity), offset = decode_words(data, 8, offset)
        if buffer < SMALLEST_BUFFER:
            raise PeerError(f"has a buffer of {buffer} bytes, and needs {SMALLEST_BUFFER} or more")
        slots, thresholds, rows, adc_bits, channels = capacity
        # The name is printed, so it must not be able to steer a terminal.
        board = "".join(chr(byte) if 32 <= byte < 127 else "?" for byte in data[offset:])
        buffer = min(buffer, LONGEST_FRAME)
        return cls(
            protocol, boot, build, buffer, slots, thresholds, rows, adc_bits, channels, board
        )
