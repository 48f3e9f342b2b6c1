"""How a trained node goes on in an export that learns or tracks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from node_sim.nodes.config import Config
from node_sim.nodes.state import Words, fields_of, word_names
from node_sim.nodes.terms import Feature, Role, Task
from node_sim.training.methods.concurrent import Concurrent
from node_sim.training.schedule import Instructions, run_at

# Counts are stale once they cover a seventh of the training.
_TRIALS_FOR_EACH_COUNTED = 8


class Routing(NamedTuple):
    """What the nodes do on each labelled trial, and in an exchange."""

    tasks: Instructions
    exchange: Instructions


@dataclass(frozen=True)
class Resumed(Concurrent):
    """The default training, for nodes that may have been trained by another."""

    pivots: bool

    @property
    def heeds_pivots(self) -> bool:
        return self.pivots

    def routing(self, is_allocated: bool) -> Routing:
        if not is_allocated:
            return Routing(self.tasks(), self.exchange())
        # Each node follows its own false-alarm rate, so there is nothing to count or exchange.
        sensors = run_at(self.tree.sensors, Task.DECIDE | Task.LEARN)
        return Routing((*sensors, *run_at([self.tree.primary], Task.LEARN)), ())


def learning(config: Config, words: Words) -> tuple[Config, Words]:
    """The paper's schedule ends on one threshold's pass. From now on all of them learn."""
    old = config.options
    if old.role == Role.BAYES_CENTRE and not (state := fields_of(old, words))["common"]["trial"]:
        state["common"]["trial"] = min(_TRIALS_FOR_EACH_COUNTED * int(state["trials"].sum()), 2**30)
    if old.role != Role.PAPER_SENSOR:
        return config, words
    new = old._replace(role=Role.SENSOR, features=old.features & ~Feature.FINDS_SCALE)
    values = dict(zip(word_names(old), words, strict=True)) | {"common.since_exchange": 0}
    names = (name.replace(".mean.", ".threshold.") for name in word_names(new))
    return config._replace(options=new), np.array([values[name] for name in names], np.int32)


def without_means(config: Config, words: Words) -> Words:
    """A tracking node has none, which to the core is a mean that equals its threshold."""
    edges = fields_of(config.options, words)["intervals"]["edges"]
    edges["mean"] = edges["threshold"]
    return words


def tracking(config: Config, words: Words) -> tuple[Config, Words]:
    """A sensor that starts from the rule that it decides by, at the step of its memory."""
    state = fields_of(config.options, words)
    state["common"]["trial"] = config.tuning.memory
    state["intervals"]["edges"]["threshold"] = state["intervals"]["edges"]["mean"]
    return config, words
