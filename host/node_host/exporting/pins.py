"""Which pin of each Arduino carries what, and the wires between boards that only decide."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, count, islice

from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode

TICK_PIN, OUTPUT_PIN = 2, 3
# Of boards that learn. Only the primary has the first four.
TEACH_PIN, LABEL_PIN, REFERENCE_PIN, START_OVER_PIN, FAULT_PIN = range(4, 9)
_LED_PIN, _SENSOR_PIN = 13, 14  # the Uno's A0 is its pin 14


@dataclass(frozen=True)
class Wire:
    source: ExportedNode
    source_pin: int
    target: ExportedNode
    target_pin: int
    signal: str


def pins_of(network: Network, node: ExportedNode) -> dict[str, int | str]:
    """By the names that a sketch gives them."""
    pins: dict[str, int | str] = {"TICK_PIN": TICK_PIN, "OUTPUT_PIN": OUTPUT_PIN}
    if not network.learns:
        inputs = ", ".join(map(str, _input_pins(node)))
        return pins | ({"INPUT_PIN_LIST": inputs} if inputs else {})
    if node is not network.primary:
        return {"OUTPUT_PIN": OUTPUT_PIN, "FAULT_PIN": FAULT_PIN}
    return pins | {
        "TEACH_PIN": TEACH_PIN,
        "LABEL_PIN": LABEL_PIN,
        "REFERENCE_PIN": REFERENCE_PIN,
        "START_OVER_PIN": START_OVER_PIN,
        "FAULT_PIN": FAULT_PIN,
    }


def wires_of(network: Network) -> Iterator[Wire]:
    primary = network.primary
    for node in network.nodes.values():
        if node is not primary:
            yield Wire(primary, TICK_PIN, node, TICK_PIN, "the tick")
        for source, pin in zip(node.inputs, _input_pins(node), strict=True):
            yield Wire(source, OUTPUT_PIN, node, pin, "its bit")


def _input_pins(node: ExportedNode) -> list[int]:
    free = chain(range(OUTPUT_PIN + 1, _LED_PIN), count(_SENSOR_PIN + (node.scale is not None)))
    return list(islice(free, len(node.inputs)))
