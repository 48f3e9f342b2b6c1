"""The ways to train. Each says what a node is told, and lists the stages of its schedule."""

from node_sim.scenario import Training
from node_sim.training.methods.allocated import Allocated
from node_sim.training.methods.concurrent import Concurrent
from node_sim.training.methods.method import Method
from node_sim.training.methods.sequential import Sequential


def method_for(training: Training) -> type[Method]:
    if training.has_published_allocation:
        return Allocated
    return Sequential if training.has_paper_schedule else Concurrent
