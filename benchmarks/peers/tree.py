"""What the Numba peers share: a tree of sensors as arrays, its draws, and its couplings."""

from typing import NamedTuple

import numpy as np
from numba import njit

from node_sim.rule import Rule

NORMAL, GAMMA, RECORDED = range(3)


class Tree(NamedTuple):
    prior: float
    inputs: np.ndarray  # [node][position]
    input_count: np.ndarray
    law: int
    loc: np.ndarray  # [node][hypothesis]
    scale: np.ndarray
    shape: float


def tree_of(scenario):
    nodes = [scenario.nodes[name] for name in scenario.sensors]
    inputs = np.zeros((len(nodes), 4), np.int64)
    for row, node in zip(inputs, nodes, strict=True):
        row[: len(node.inputs)] = [scenario.order.index(name) for name in reversed(node.inputs)]
    counts = np.array([len(node.inputs) for node in nodes])
    if scenario.is_recording:
        return Tree(0.0, inputs, counts, RECORDED, np.zeros((1, 2)), np.zeros((1, 2)), 0.0)
    loc = np.array([[node.h0.loc, node.h1.loc] for node in nodes], float)
    scale = np.array([[node.h0.scale, node.h1.scale] for node in nodes], float)
    shape = float(nodes[0].h0.keywords.get("a", 0))
    law = GAMMA if shape else NORMAL
    return Tree(scenario.data.prior_h1, inputs, counts, law, loc, scale, shape)


def rule_of(scenario, thresholds):
    """For thresholds [seed][node][pattern] that all fire above."""
    names = scenario.sensors
    return Rule(
        {
            name: thresholds[:, node, : 2 ** len(scenario.nodes[name].inputs)]
            for node, name in enumerate(names)
        },
        dict.fromkeys(names, np.array(1)),
    )


def generator():
    """NumPy's fastest."""
    return np.random.Generator(np.random.SFC64(0))


@njit(cache=True, fastmath=True)
def couple(inputs, input_count, above, count, coupling, rate, worth):
    """One forward and one backward pass. `rate` and `worth` are room to work in."""
    nodes = len(input_count)
    for node in range(nodes):
        for h in range(2):
            rate[node, h] = 0.0
            for pattern in range(1 << input_count[node]):
                firing = (above[node, pattern, h] + 0.5) / (count[h] + 1)
                rate[node, h] += firing * _chance(inputs, input_count, rate, node, pattern, h, -1)
    worth[nodes - 1] = 1.0
    for node in range(nodes - 1, -1, -1):
        for pattern in range(1 << input_count[node]):
            lambda0 = worth[node, 0] * _chance(inputs, input_count, rate, node, pattern, 0, -1)
            lambda1 = worth[node, 1] * _chance(inputs, input_count, rate, node, pattern, 1, -1)
            if lambda0 * lambda1 > 0:
                coupling[node, pattern] = lambda0 / (lambda0 + lambda1)
        for position in range(input_count[node]):
            for h in range(2):
                swing = 0.0
                for pattern in range(1 << input_count[node]):
                    chance = _chance(inputs, input_count, rate, node, pattern, h, position)
                    sign = 2 * (pattern >> position & 1) - 1
                    swing += sign * chance * above[node, pattern, h] / (count[h] + 1)
                worth[inputs[node, position], h] = worth[node, h] * swing


@njit(cache=True, fastmath=True, inline="always")
def _chance(inputs, input_count, rate, node, pattern, h, skipped):
    chance = 1.0
    for position in range(input_count[node]):
        if position != skipped:
            fires = rate[inputs[node, position], h]
            chance *= fires if pattern >> position & 1 else 1 - fires
    return chance
