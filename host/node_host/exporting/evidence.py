"""Checks an export's own sources against the mirror, and keeps the evidence."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_json

from node_host.boards.description import Board, load_chip
from node_host.exporting import targets
from node_host.exporting.folder import Export, load_export
from node_host.exporting.node import ExportedNode
from node_host.exporting.replay import replay_vectors, rows_for
from node_host.exporting.requests import Request, Vectors, vectors_of
from node_host.exporting.selftest import self_test_vectors
from node_host.links.ports import check_distinct
from node_host.wiring import Wiring
from node_sim import __version__
from node_sim.errors import InputError, NodeSimError
from node_sim.files import write_new
from node_sim.folder import Folder, file_hash

FORMAT = 1
_SHOWN_MISMATCHES = 10


@dataclass(frozen=True)
class WrongAnswer:
    call: str
    row: int | None  # of the replayed rows, from 0, if it was a decision
    reading: int | None
    inputs: int | None
    mirror: int
    export: int


@dataclass(frozen=True)
class Checked:
    """One node, where it ran."""

    build: dict[str, object]
    self_test_mismatches: int
    calls: int
    mismatches: int
    first_mismatches: list[WrongAnswer]

    @property
    def passed(self) -> bool:
        return self.self_test_mismatches == self.mismatches == 0


@dataclass(frozen=True)
class Evidence:
    """True if every node answered as the mirror did."""

    path: Path  # where it is saved
    time: str
    export: dict[str, object]
    sources: dict[str, str | None]  # the SHA-256 of each file that was compiled
    changed: list[str]  # those that are not as they were exported
    rows: dict[str, object]
    nodes: dict[str, Checked]

    def __bool__(self) -> bool:
        return all(node.passed for node in self.nodes.values())

    @property
    def mismatches(self) -> int:
        return sum(node.mismatches + node.self_test_mismatches for node in self.nodes.values())

    def to_dict(self) -> dict[str, Any]:
        heading = {"format": FORMAT, "kind": "export evidence", "version": __version__}
        return heading | {"match": bool(self), "mismatches": self.mismatches} | asdict(self)


def verify_export(
    export: Export | str | Path,
    *,
    data: str | Path | None = None,
    wiring: Wiring | None = None,
    flags: Sequence[str] = (),
    out: str | Path | None = None,
) -> Evidence:
    """Build an export, run its self-test, replay rows through it, and save the evidence.

    `data` is a CSV file; by default the scenario's test rows are used, or trials from its laws.
    `wiring` puts nodes on ports or emulated boards, and the rest run on this PC.
    `flags` go to the compilers. Each call adds a file to `out`, by default the export's `evidence`.
    """
    loaded = export if isinstance(export, Export) else load_export(export)
    network, wiring = loaded.network, wiring or Wiring()
    if wiring.link or wiring.trace:
        raise InputError("an export does not speak the protocol; leave out --link and --trace")
    wiring.check_names(network.nodes)
    ports = wiring.ports
    check_distinct(ports)
    boards = {name: load_chip(board) for name, board in wiring.emulate.items()}
    small = {name for name, board in boards.items() if not isinstance(board, Board)}
    sources = _sources(loaded)
    rows = rows_for(network, None if data is None else Path(data))
    now = datetime.now(UTC)
    path = Path(out or loaded.folder / "evidence", f"{now:%Y%m%dT%H%M%S.%fZ}.json")
    Folder(path.parent, listing=None).claim([path.name])
    # An earlier core decides as today's mirror does, but learns in another way.
    replays_learning = network.learns and loaded.format > 1
    replayed = network if replays_learning else replace(network, learns=False)
    vectors = replay_vectors(replayed, rows, small)
    self_tests = {name: self_test_vectors(replayed, replayed.nodes[name], True) for name in small}

    places: list[tuple[list[ExportedNode], AbstractContextManager[targets.Target]]] = []
    for name, node in network.nodes.items():
        if name in ports:
            places.append(([node], targets.on_port(node, ports[name])))
        elif name in boards:
            emulator = targets.in_emulator(loaded, node, boards[name], flags, name in small)
            places.append(([node], emulator))
    if here := [node for name, node in network.nodes.items() if name not in {*ports, *boards}]:
        places.append((here, targets.on_pc(loaded, flags)))
    checked = {}
    for nodes, place in places:
        with place as target:
            for node in nodes:
                name = node.name
                checked[name] = _check(loaded, node, target, vectors[name], self_tests.get(name))

    evidence = Evidence(
        path,
        now.isoformat(timespec="seconds"),
        {key: getattr(network, key) for key in ("name", "learns", "tracks", "seed", "digest")}
        | {"format": loaded.format, "learning_replayed": replays_learning},
        sources,
        [name for name, digest in sources.items() if digest != loaded.files.get(name)],
        {"count": len(rows), **rows.about},
        {name: checked[name] for name in network.nodes},
    )
    write_new(path, to_json(evidence.to_dict(), indent=2) + b"\n")
    return evidence


def _sources(export: Export) -> dict[str, str | None]:
    for name in export.files:
        if name.startswith("src/") and not (export.folder / name).is_file():
            raise InputError(f"{export.folder / name} is missing; export again, with --overwrite")
    return {f"src/{path.name}": file_hash(path) for path in sorted(export.include.glob("*.[ch]"))}


def _check(
    export: Export,
    node: ExportedNode,
    target: targets.Target,
    vectors: Vectors,
    self_test: Vectors | None,
) -> Checked:
    """A small chip has no room for its `self_test`, so that is sent to it."""
    opening = vectors_of([Request.IDENTITY, Request.SELECT], node.number)
    identity, selected = target.ask(opening)
    if identity != export.identity:
        raise NodeSimError(f"node {node.name!r} is built from another export; build this one")
    if not selected:
        raise NodeSimError(
            f"the board of {node.name!r} is built for another node; "
            f"define {export.network.name.upper()}_ONLY as {node.number} in its Replay sketch"
        )
    # The PC's program starts afresh each time that it is asked, so the node is selected again.
    first = vectors_of(Request.SELF_TEST) if self_test is None else self_test
    given, answers = np.split(
        target.ask(np.concatenate([opening[1:], first, vectors]))[1:], [len(first)]
    )
    failures = int(given[0] if self_test is None else np.sum(given != self_test[:, 3]))
    wrong = np.flatnonzero(answers != vectors[:, 3])
    shown = [_mismatch(node, vectors, at, int(answers[at])) for at in wrong[:_SHOWN_MISMATCHES]]
    return Checked(target.about, failures, len(vectors), len(wrong), shown)


def _mismatch(node: ExportedNode, vectors: Vectors, at: int, answer: int) -> WrongAnswer:
    control, word, inputs, expected = vectors[at].tolist()
    call = Request(control & 0xFF)
    if call == Request.STATE:
        return WrongAnswer("learn", None, None, None, expected, answer)
    signed = int(np.int32(vectors[at, 1]))
    reading = (word if node.scale.is_counts else signed) if node.scale else None
    row = int(at) - 1 if call == Request.DECIDE else None  # the first request is the reset
    return WrongAnswer(call.name.lower(), row, reading, inputs, expected, answer)
