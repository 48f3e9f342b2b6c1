"""Verifying a whole training."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from node_sim.nodes.engines import make_node
from node_sim.nodes.node import Node
from node_sim.running import seed_range
from node_sim.scenario import ScenarioLike, load
from node_sim.studies.verify.findings import Difference, Verification
from node_sim.studies.verify.kernels import (
    compare_kernel,
    kernel_name,
    with_checkpoints,
)
from node_sim.studies.verify.lockstep import Lockstep, Mismatch, Position
from node_sim.training.batch import usable_kernels
from node_sim.training.executor import execute
from node_sim.training.job import Job, Lines, steps_of
from node_sim.training.plan import plan_training
from node_sim.training.train import Progress, open_backend, share_counter, train


def verify(
    scenario: ScenarioLike,
    settings: Mapping[str, object] | None = None,
    *,
    seed: int = 0,
    seeds: int = 1,
    lines: Lines | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
    resume: str | Path | None = None,
    save_in: str | Path | None = None,
) -> Verification:
    """Train the core, its mirror and each batch kernel on the same trials, and compare every bit.

    Nodes on `lines` are compared too, and the other arguments are those of `run`. The result is
    true if all agree, and otherwise holds the first difference.

    >>> bool(verify("tandem", {"arithmetic.word_bits": 8}))
    True
    """
    chosen = seed_range(seed, seeds)
    plan = with_checkpoints(plan_training(load(scenario, settings)))
    advance = share_counter(progress, steps_of(plan) * seeds)
    sides: dict[str, None] = {}
    comparisons, difference = 0, None
    with open_backend("mirror", lines, None, scheduler, resume=resume, save_in=save_in) as backend:
        for _, (part,) in train([plan], chosen, backend, _ComparedSeeds, advance=advance):
            sides |= dict.fromkeys(part.sides)
            comparisons += part.comparisons
            if difference := part.difference:
                break
    return Verification(plan.scenario.name, chosen, plan.trials, [*sides], comparisons, difference)


@dataclass(frozen=True)
class _ComparedSeeds:
    sides: list[str]
    comparisons: int
    difference: Difference | None

    @classmethod
    def of(cls, job: Job) -> list["_ComparedSeeds"]:
        position, difference = Position(job.seeds), None
        with job.connected() as places:
            try:
                _compare(job, places, position)
            except Mismatch as mismatch:
                difference = mismatch.difference
        sides = ["core", "mirror", *map(kernel_name, usable_kernels()), *places]
        return [cls(sides, position.comparisons, difference)]


def _compare(job: Job, places: dict[str, dict[str, Node]], position: Position) -> None:
    def lockstep(name: str) -> Lockstep:
        sides = {"core": make_node("core"), "mirror": make_node("mirror")}
        sides |= {place: nodes[name] for place, nodes in places.items() if name in nodes}
        return Lockstep(name, sides, position)

    def advance(trials: int) -> None:
        position.advance(trials)
        job.advance(trials)

    (plan,) = job.plans
    steps = [lockstep(name) for name in plan.setups]
    direct = execute(plan, steps, job.seeds, history=True, advance=advance)
    for kernel in usable_kernels():
        compare_kernel(plan, kernel, job.seeds, direct)
