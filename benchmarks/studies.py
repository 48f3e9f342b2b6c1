"""How near a search for formats comes to an enumeration."""

from itertools import product

from node_sim import load
from node_sim.studies.conditions import Condition
from node_sim.studies.judge import Judge
from node_sim.studies.reference import Reference
from node_sim.studies.search import search
from node_sim.studies.space import MOST_BITS, Space
from node_sim.training.train import open_backend

SPACES = [
    ("tandem", (8, 16, 32), (0.0003, 0.001, 0.003)),
    ("vee", (6, 10, 16), (0.0005, 0.001, 0.004)),
    ("fusion8-paper", (6, 10, 16), (0.01, 0.02, 0.05)),
]
SEEDS = range(64)


def shared_points(space):
    """All those in which the nodes are alike."""
    for mode in space.roundings:
        ladders, widest = space.ladders_for(mode), space.uniform(mode, MOST_BITS)
        for values in product(*ladders.values()):
            yield widest.after(dict(zip(ladders, values, strict=True)))


def compare_with_enumeration(
    name: str, sizes: tuple[int, ...], tolerances: tuple[float, ...]
) -> None:
    space = Space.of(load(name), {}, sizes, {})
    with open_backend() as backend:
        everything = Judge(backend, space, [Condition()], SEEDS, Reference(), max(tolerances))
        everything.measure(shared_points(space), fully=True)
        for tolerance in tolerances:
            judge = Judge(backend, space, [Condition()], SEEDS, Reference(), tolerance)
            search(judge, lambda share: None)
            found, best = (
                each.estimates[point].state_bits
                if (point := each.cheapest(each.estimates, tolerance))
                else None
                for each in (judge, everything)
            )
            print(
                f"{name}, sizes {sizes}, tolerance {tolerance}: {found} bits, from "
                f"{len(judge.estimates)} choices; the best of {space.shared_size} shared has {best}"
            )


if __name__ == "__main__":
    for each in SPACES:
        compare_with_enumeration(*each)
