"""What every way to train provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from node_sim.scenario import Scenario
from node_sim.training.schedule import Stage, Tree
from node_sim.training.setup import Setup
from node_sim.training.teaching import Teaching


@dataclass(frozen=True)
class Method(ABC):
    scenario: Scenario
    tree: Tree
    trials: int
    prior_h1: float  # which no node is told

    @staticmethod
    def usual_trials(scenario: Scenario) -> int:
        """The default length. A recording may take more."""
        if scenario.training.algorithm != "np":
            return 2400
        # A rate is learned by counting false alarms, so a rare one takes longer.
        return min(max(round(300 / scenario.training.false_alarm), 3000), 3_000_000)

    @abstractmethod
    def teach(self, name: str) -> Teaching:
        """What this node is told."""

    @abstractmethod
    def stages(self, setups: Mapping[str, Setup]) -> Iterator[Stage]:
        """The schedule. It ends with a checkpoint."""


def growing(start: int, end: int, growth: float, least: int) -> Iterator[int]:
    """The lengths of stretches from `start` to `end`, each `growth` times the trials before it."""
    while start < end:
        length = min(max(round(growth * start / least), 1) * least, end - start)
        yield length
        start += length
