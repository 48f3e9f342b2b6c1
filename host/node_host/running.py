"""`run` and `verify` with nodes on lines, and the `lines` of a study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from platformdirs import user_state_path

import node_sim
from node_host.harness import Harness, connect
from node_host.wiring import Wiring
from node_sim.errors import InputError
from node_sim.nodes.engines import Engine
from node_sim.result import Result
from node_sim.running import seed_range
from node_sim.scenario import Scenario, ScenarioLike, load
from node_sim.studies.verify import Verification
from node_sim.training.job import Lines
from node_sim.training.train import Progress


def run(
    scenario: ScenarioLike,
    settings: Mapping[str, object] | None = None,
    *,
    wiring: Wiring | None = None,
    seed: int = 0,
    seeds: int = 1,
    engine: Engine = "core",
    jobs: int | None = None,
    scheduler: str | None = None,
    history: bool = False,
    progress: Progress | None = None,
    resume: str | Path | None = None,
    save_in: str | Path | None = None,
) -> Result:
    """`node_sim.run`, with the nodes wherever `wiring` puts them. Seeds run one after another.

    If a node dies, or on Ctrl-C, the work so far is saved in the folder `save_in` (by default the
    user's state folder), and the error names the file. Pass that as `resume` to go on.

    >>> run("tandem", wiring=Wiring(link="sim")).links[0]["retransmissions"]
    0
    """
    loaded, wiring = load(scenario, settings), wiring or Wiring()
    seed_range(seed, seeds)  # refused before any board is started
    if engine != "core" and (wiring.link or {*wiring.ports, *wiring.emulate} >= {*loaded.order}):
        raise InputError(f"a node on a line runs the C core, so leave out --engine {engine}")
    with _resumable(loaded, wiring, scheduler, resume, save_in) as where:
        return node_sim.run(
            loaded,
            seed=seed,
            seeds=seeds,
            engine=engine,
            jobs=jobs,
            history=history,
            progress=progress,
            **where,
        )


def verify(
    scenario: ScenarioLike,
    settings: Mapping[str, object] | None = None,
    *,
    wiring: Wiring | None = None,
    seed: int = 0,
    seeds: int = 1,
    scheduler: str | None = None,
    progress: Progress | None = None,
    resume: str | Path | None = None,
    save_in: str | Path | None = None,
) -> Verification:
    """`node_sim.verify`, which also compares the nodes that `wiring` puts on lines, as in `run`.

    >>> verify("tandem", wiring=Wiring(emulate={"A": "uno"})).sides[-1]
    'emulated uno'
    """
    loaded = load(scenario, settings)
    seed_range(seed, seeds)
    with _resumable(loaded, wiring or Wiring(), scheduler, resume, save_in) as where:
        return node_sim.verify(loaded, seed=seed, seeds=seeds, progress=progress, **where)


def over_simulated_lines() -> Harness:
    """Give this function as `lines`, and every node is behind a simulated line."""
    return Harness(Wiring("sim"))


@contextmanager
def over_boards(
    scenario: ScenarioLike,
    wiring: Wiring,
    settings: Mapping[str, object] | None = None,
    scheduler: str | None = None,
) -> Iterator[Lines | None]:
    """Open ports and emulators once, for all the cells of a study. No board is flashed again.

    >>> with over_boards("tandem", Wiring(emulate={"B": "uno"})) as lines:
    ...     study = node_sim.sweep("tandem", {"arithmetic.word_bits": [8, 16]}, lines=lines)
    """
    if not (wiring.ports or wiring.emulate or wiring.trace):
        yield over_simulated_lines if wiring else None
    elif scheduler:
        raise InputError("a cluster cannot use --port, --emulate or --trace; leave out --scheduler")
    else:
        with connect(load(scenario, settings), wiring) as harness:
            yield lambda: harness


@contextmanager
def _resumable(
    scenario: Scenario,
    wiring: Wiring,
    scheduler: str | None,
    resume: str | Path | None,
    save_in: str | Path | None,
) -> Iterator[dict[str, Any]]:
    """The arguments that say where the work is done, and where it is kept."""
    with over_boards(scenario, wiring, None, scheduler) as lines:
        if resume and not lines:  # what was begun on lines may be finished without them
            lines = partial(Harness, wiring)
        kept_in = (save_in or user_state_path("node-sim")) if lines else None
        yield {"lines": lines, "scheduler": scheduler, "resume": resume, "save_in": kept_in}
