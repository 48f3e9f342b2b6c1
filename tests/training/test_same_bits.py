"""A seed fixes every bit, however it is run."""

import numpy as np
import pytest

import node_sim
from networks import network, normal, regular_tree, sensor
from node_sim.nodes.native import CoreNode
from node_sim.nodes.node import Block
from node_sim.nodes.terms import Task
from node_sim.training.batch import Batch, usable_kernels
from node_sim.training.executor import execute
from node_sim.training.plan import plan_training
from node_sim.training.readout import final_rule

SHORT = {"training.cycles": 1, "training.passes": 3, "training.trials": 1500}
SCENARIOS = [
    *(node_sim.load(name, SHORT) for name in node_sim.scenario.BUILT_INS),
    node_sim.load("vee", SHORT | {"training.feedback": "pivots"}),
    node_sim.load("vee", SHORT | {"training.window.shape": "triangle", "training.exchange": 300}),
    node_sim.load("fusion8", SHORT | {"training.algorithm": "athans"}),
    node_sim.load("vee", SHORT | {"link.drop_rate": 0.1, "training.memory": 200}),
    node_sim.load("vee", SHORT | {"link.flip_rate": 0.1, "training.memory": 201}),  # a new stretch
    regular_tree(9, 4, -1).with_settings(SHORT),
]
ARITHMETICS = [
    {},
    {"word_bits": 5, "overflow": "wrap", "counter_bits": 6},
    {"word_bits": 9, "rounding": "floor"},
    {"word_bits": 12, "rounding": "stochastic", "observation": {"frac": 10}},
    {"word_bits": 14, "rounding": "half-even"},
    {"word_bits": 32},
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_every_kernel_gives_the_firmwares_bits_in_every_cell(scenario):
    plans = [plan_training(scenario.with_settings({"arithmetic": each})) for each in ARITHMETICS]
    seeds = range(2**40, 2**40 + 34)
    direct = [
        execute(plan, [CoreNode() for _ in plan.setups], seeds, history=True) for plan in plans
    ]
    for kernel in usable_kernels():
        cells = Batch(plans).run(seeds, history=True, kernel=kernel)
        for cell, expected in zip(cells, direct, strict=True):
            np.testing.assert_equal(vars(cell), vars(expected), err_msg=kernel.name)


@pytest.mark.parametrize("order", [("estimates", "pivots"), ("pivots", "estimates")])
def test_cells_may_differ_in_the_signals_that_they_need(order):
    """With one sensor, both kinds of feedback have one schedule."""
    plans = [plan_training(network(0.3, {"feedback": each}, A=sensor(0, 1))) for each in order]
    assert plans[0].batch_key == plans[1].batch_key
    for plan, cell in zip(plans, Batch(plans).run(range(3)), strict=True):
        np.testing.assert_equal(cell.states, execute(plan, [CoreNode()], range(3)).states)


@pytest.mark.parametrize("name", ["vee", "fusion8"])
def test_a_seed_is_the_same_alone_in_a_batch_and_on_any_threads(name):
    batch = node_sim.run(name, seed=5, seeds=200, jobs=1).digests
    assert len(set(batch)) == 200
    assert node_sim.run(name, seed=5, seeds=200, jobs=3, history=True).digests == batch
    assert node_sim.run(name, seed=104).digests == batch[99:100]


@pytest.mark.parametrize("adc", [None, {"bits": 6, "range": [-3.3, 4.1]}])
@pytest.mark.parametrize(
    "arithmetic", [{}, {"word_bits": 6}, {"observation": {"bits": 5, "frac": 3}}]
)
@pytest.mark.parametrize("training", [{}, {"algorithm": "np", "allocation": "paper"}])
@pytest.mark.parametrize("gap", [1.5, -1.5])
def test_a_reported_threshold_is_where_the_nodes_bit_changes(gap, training, arithmetic, adc):
    scenario = network(
        0.3, training, A=sensor(normal(0.2), 0.2 + gap, adc=adc), F={"inputs": ["A"]}
    )
    plan = plan_training(scenario.with_settings({"arithmetic": arithmetic}))
    (outcome,) = Batch([plan]).run(range(8))
    rule = final_rule(scenario, plan.setups, outcome.states)
    edge = rule.thresholds["A"].clip(-50, 50)
    values = np.hstack([edge - 1e-7, edge + 1e-7, np.tile(np.linspace(-9, 9, 100), (8, 1))])
    node = CoreNode()
    node.load(plan.setups["A"].config, outcome.states["A"])
    block = Block(values.shape[1], codes=plan.converters["A"].code(values))
    side = rule.polarity["A"][:, None]
    assert (side == np.sign(gap)).all()
    assert (node.run(Task.DECIDE, block)() == (side * (values - rule.thresholds["A"]) > 0)).all()
