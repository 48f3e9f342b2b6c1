"""What `optimize --board` asks: the bytes and the cycles of the export that some formats give."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from node_host.boards.description import load_chip
from node_host.exporting.footprint import Footprint
from node_host.exporting.network import Network, stored_nodes
from node_host.exporting.scale import Scale
from node_sim.results.cell import Sizes
from node_sim.training.batch import Batch, core_count
from node_sim.training.plan import Plan


class BoardSizer:
    """Builds each node as `export --learn` would write it after seed 0. Like nodes count once."""

    def __init__(self, board: str | Path) -> None:
        self.name, self._chip = str(board), load_chip(board)
        self._known: dict[object, Sizes] = {}

    def sizes(self, plans: list[Plan]) -> list[dict[str, Sizes]]:
        nodes = {_build_of(plan, name): (plan, name) for plan in plans for name in plan.setups}
        new = [build for build in nodes if build not in self._known]
        with ThreadPoolExecutor(core_count()) as pool:
            built = pool.map(lambda build: self._measure(*nodes[build]), new)
            self._known |= zip(new, built, strict=True)
        return [
            {name: self._known[_build_of(plan, name)] for name in plan.setups} for plan in plans
        ]

    def _measure(self, plan: Plan, name: str) -> Sizes:
        (outcome,) = Batch([plan]).run(range(1))
        states = {node: words[0] for node, words in outcome.states.items()}
        network = Network("net", True, 0, "", plan.scenario, stored_nodes(plan.setups, states))
        footprint = Footprint(network, network.nodes[name], self._chip)
        size, speed = footprint.size, footprint.speed()
        cycles = speed.decide + speed.learn if speed and speed.unit == "cycles" else None
        return Sizes(size.ram_bytes, size.flash_bytes, cycles, size.fits)


def _build_of(plan: Plan, name: str) -> object:
    """All that a node's code depends on."""
    config, converter = plan.setups[name].config, plan.setups[name].converter
    scale = converter and Scale.of(converter, config.options)
    return config, scale and (scale.is_counts, scale.bits, scale.least)
