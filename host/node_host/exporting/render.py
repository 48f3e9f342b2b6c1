"""The files of an export. The templates hold constants, calls and wiring, and no arithmetic."""

import re
from collections.abc import Iterator
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from node_host.exporting import literals, wiring
from node_host.exporting.names import comment_text
from node_host.exporting.network import Network
from node_host.exporting.selftest import self_test_vectors
from node_host.tools import installed
from node_sim import __version__
from node_sim.rule import UNREACHABLE
from node_sim.training.schedule import Tree


def render(network: Network) -> dict[str, bytes]:
    """Each file's content, by its path in the export."""
    nodes, name, tree = list(network.nodes.values()), network.name, Tree(network.scenario)
    shared = {
        "network": network,
        "name": name,
        "nodes": nodes,
        "tree": tree,
        "version": __version__,
        "capacity": _capacity(network),
    }

    def filled(template: str, **values: object) -> bytes:
        return _templates().get_template(f"{template}.j2").render(shared | values).encode()

    vectors = {node.name: self_test_vectors(network, node).tolist() for node in nodes}
    files = {
        "README.md": filled("README.md", wires=list(wiring.wires_of(network))),
        "CMakeLists.txt": filled("CMakeLists.txt"),
        "library.properties": filled("library.properties"),
        "library.json": filled("library.json"),
        f"src/{name}_network.h": filled("network.h"),
        f"src/{name}_check.h": filled("check.h", vectors=vectors),
        "extras/CORE_LICENSE": _licence(),
        "extras/selftest.c": filled("selftest.c"),
        "examples/SelfTest/SelfTest.ino": filled("SelfTest.ino"),
        "examples/Replay/Replay.ino": filled("Replay.ino"),
    }
    for node in nodes:
        files[f"src/{node.prefix}.h"] = filled("node.h", node=node)
        files[f"examples/{node.prefix}/{node.prefix}.ino"] = filled(
            "node.ino", node=node, pins=wiring.pins_of(network, node)
        )
    roots = ["ns_check.h", "ns_learn.h" if network.learns else "ns_decide.h"]
    return files | {f"src/{path.name}": path.read_bytes() for path in _with_includes(roots)}


def _licence() -> bytes:
    text = distribution("node-sim").read_text("licenses/LICENSE")
    assert text, "every wheel has it"
    return text.encode()


def _capacity(network: Network) -> dict[str, int]:
    options = [node.options for node in network.nodes.values()]
    return {
        "NS_MAX_SLOTS": max(each.slot_count for each in options),
        "NS_MAX_THRESHOLDS": max(each.threshold_count for each in options),
        "NS_MAX_ROWS": max(1, *(each.rows for each in options)),
    }


def _with_includes(roots: list[str]) -> Iterator[Path]:
    folders = installed("csrc", "core"), installed("csrc", "export")
    headers = {path.name: path for folder in folders for path in folder.glob("*.h")}
    names = list(roots)
    for name in names:
        yield headers[name]
        included = re.findall(r'#include "(.+)"', headers[name].read_text("utf-8"))
        names += [other for other in included if other not in names]


def _threshold_text(value: float) -> str:
    if abs(value) >= UNREACHABLE:
        return f"{'above' if value > 0 else 'below'} every reading"
    return f"{value:.7g}"


@cache
def _templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("node_host.exporting"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "assignments": literals.assignments,
        "constant": literals.constant,
        "initialiser": literals.initialiser,
        "integer": literals.integer,
        "text": comment_text,
        "threshold": _threshold_text,
    }
    environment.globals |= {"TICK_PIN": wiring.TICK_PIN, "OUTPUT_PIN": wiring.OUTPUT_PIN}
    return environment
