"""The files of an export. The templates hold constants, calls and wiring."""

import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from node_host.exporting import literals, pins
from node_host.exporting.layout import headers
from node_host.exporting.names import comment_text
from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode, Span
from node_host.exporting.scale import Scale
from node_host.exporting.selftest import self_test_vectors
from node_host.tools import licence
from node_sim import __version__
from node_sim.nodes.terms import Rounding, Shape, Task


def render(network: Network) -> dict[str, bytes]:
    """Each file's content, by its path in the export."""
    nodes, name = list(network.nodes.values()), network.name
    vectors = {node.name: self_test_vectors(network, node).tolist() for node in nodes}
    files = {
        "README.md": filled(network, "README.md", wires=list(pins.wires_of(network))),
        "CMakeLists.txt": filled(network, "CMakeLists.txt"),
        "library.properties": filled(network, "library.properties"),
        "library.json": filled(network, "library.json"),
        f"src/{name}_network.h": filled(network, "network.h"),
        f"src/{name}_check.h": filled(network, "check.h", vectors=vectors),
        "extras/CORE_LICENSE": licence(),
        "extras/selftest.c": filled(network, "selftest.c"),
        "examples/SelfTest/SelfTest.ino": filled(network, "SelfTest.ino"),
        "examples/Replay/Replay.ino": filled(network, "Replay.ino"),
    }
    for node in nodes:
        files |= node_sources(network, node)
        files[f"examples/{node.prefix}/{node.prefix}.ino"] = filled(
            network,
            "learner.ino" if network.learns else "node.ino",
            node=node,
            pins=pins.pins_of(network, node),
        )
        if network.learns:
            files[f"src/{node.prefix}.bus.h"] = filled(network, "bus.h", node=node)
    return files | _with_core({name: files[name] for name in files if name.startswith("src/")})


def node_sources(network: Network, node: ExportedNode) -> dict[str, bytes]:
    """All that a program with only this node compiles."""
    files = {f"src/{node.prefix}.h": filled(network, "node.h", node=node)}
    if network.learns:
        files[f"src/{node.prefix}.c"] = filled(network, f"{node.kind}.c", node=node)
    return _with_core(files)


def filled(network: Network, template: str, **values: object) -> bytes:
    shared = {"network": network, "name": network.name, "nodes": list(network.nodes.values())}
    return _templates().get_template(f"{template}.j2").render(shared | values).encode()


def _with_core(sources: dict[str, bytes]) -> dict[str, bytes]:
    """These files, and the core's headers that they include."""
    files, unread = dict(sources), list(sources.values())
    for content in unread:
        for name in re.findall(r'#include "(ns_.+)"', content.decode()):
            if f"src/{name}" not in files:
                files[f"src/{name}"] = headers()[name].read_bytes()
                unread.append(files[f"src/{name}"])
    return files


def _condition(span: Span, scale: Scale, physical: bool = False) -> str:
    """When a node fires, as C about `reading`, or about the `value` in the sensor's units."""
    if max(span.first, scale.least) > min(span.last, scale.most):
        return "true" if span.outside else "false"
    edges = [(span.first, span.outside)] * (span.first > scale.least)
    edges += [(span.last + 1, not span.outside)] * (span.last < scale.most)
    terms = [
        f"{'value' if physical else 'reading'} {'<' if below else '>='} "
        + (repr(scale.origin + edge * scale.unit) if physical else literals.integer(edge))
        for edge, below in edges
    ]
    return (" || " if span.outside else " && ").join(terms) or ("false" if span.outside else "true")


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
        "condition": _condition,
        "constant": literals.constant,
        "initialiser": literals.initialiser,
        "integer": literals.integer,
        "text": comment_text,
    }
    environment.globals |= {
        **{name: pin for name, pin in vars(pins).items() if name.endswith("_PIN")},
        "version": __version__,
        **{kind.__name__: kind for kind in (Rounding, Shape, Task)},
    }
    return environment
