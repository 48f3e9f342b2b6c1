"""The vectors of a node's self-test."""

import numpy as np
from numpy.random import RandomState

from node_host.exporting.network import Network
from node_host.exporting.node import ExportedNode
from node_host.exporting.requests import NodeTrials, Script, Vectors
from node_host.exporting.scale import DeviceReadings, Scale
from node_sim.nodes.terms import Operation

_AROUND = np.arange(-2, 3)  # a threshold lies between two counts; this is each of them, ±1
_RANDOM_PATTERNS = 24
_TIES = 24
_LEARNING_TRIALS = 24
_CENTRE_TRIALS = 8


def self_test_vectors(network: Network, node: ExportedNode, alone: bool = False) -> Vectors:
    random = RandomState(node.number)  # the generator whose stream NumPy promises to keep
    script = Script(node, alone)
    if node.scale:
        edges = np.array([(span.first, span.last + 1) for span in node.spans])
        edges = edges.clip(node.scale.least, node.scale.most)
        deciding, learning = _at_edges(node.scale, edges), _near_edges(node.scale, edges, random)
    else:
        patterns = _patterns(network, node, random)
        deciding = NodeTrials(0, 0, patterns)
        learning = NodeTrials(0, 0, random.choice(patterns, _CENTRE_TRIALS), [0, 1] * 4)
    script.decide(deciding)
    if network.learns:
        if node.gives_pivots:
            script.pivots(learning)
        half = len(learning) // 2
        script.learn(learning[:half], counting=False)
        script.learn(learning[half:], counting=True)
        if node.counts and not alone:
            _exchange(script, node)
        script.decide(learning[:_CENTRE_TRIALS])
    return script.vectors


def _at_edges(scale: Scale, edges: DeviceReadings) -> NodeTrials:
    """Each threshold's neighbours and the ends of the range, and readings beyond the range."""
    lowest, highest = scale.type_limits
    rows = [
        (reading, pattern)
        for pattern, pair in enumerate(edges)
        for reading in (*np.add.outer(pair, _AROUND).flat, scale.least, scale.most)
    ]
    rows += [(reading, 0) for reading in (lowest, scale.least - 1, scale.most + 1, highest)]
    inside = [row for row in dict.fromkeys(rows) if lowest <= row[0] <= highest]
    readings, patterns = np.array(inside, np.int64).T
    return NodeTrials(scale.codes(readings), readings, patterns)


def _near_edges(scale: Scale, edges: DeviceReadings, random: RandomState) -> NodeTrials:
    """Distances of every size, so that some fall inside any window and some outside."""
    patterns = random.randint(0, len(edges), _LEARNING_TRIALS, np.int64)
    distances = 2 ** random.uniform(scale.bits - 12, scale.bits - 1, _LEARNING_TRIALS)
    offsets = (distances * random.choice([-1, 1], _LEARNING_TRIALS)).astype(np.int64)
    # The high edge is in use where it lies inside the range.
    sides = random.randint(0, 2, _LEARNING_TRIALS) * (edges[patterns, 1] < scale.most)
    readings = (edges[patterns, sides] + offsets).clip(scale.least, scale.most)
    labels, feedback = random.rand(2, _LEARNING_TRIALS) < [[0.5], [0.75]]
    return NodeTrials(scale.codes(readings), readings, patterns, labels, feedback)


def _patterns(network: Network, node: ExportedNode, random: RandomState) -> DeviceReadings:
    """No input, each input and all of them; the sums nearest the threshold; and many ties."""
    assert network.rule.fusion
    count = len(node.inputs)
    pool = np.arange(2**count) if count <= 12 else random.randint(0, 2**count, 4096, np.int64)
    bits = pool[:, None] >> np.arange(count) & 1
    margins = bits @ node.state["voters"]["weight"] - network.rule.fusion.threshold
    below, above = margins < 0, margins > 0
    return np.concatenate(
        [
            [0, 2**count - 1],
            1 << np.arange(count, dtype=np.int64),
            pool[below][np.argsort(-margins[below], kind="stable")[:4]],
            pool[above][np.argsort(margins[above], kind="stable")[:4]],
            np.resize(pool[margins == 0], _TIES * (0 in margins)),
            random.permutation(pool)[:_RANDOM_PATTERNS],
        ]
    )


def _exchange(script: Script, node: ExportedNode) -> None:
    one = 1 << node.options.probability.frac
    if node.scale:
        for index in range(len(node.inputs)):
            script.operate(Operation.TAKE_ESTIMATE, index, (one // 8, one - one // 4))
        script.operate(Operation.GIVE_ESTIMATE)
        script.operate(Operation.TAKE_SENSITIVITY, 0, (one // 4, one - one // 4))
    script.operate(Operation.COUPLE)
    for index in range(len(node.inputs)):
        script.operate(Operation.GIVE_SENSITIVITY, index)
    script.operate(Operation.FORGET)
    script.check_state()
