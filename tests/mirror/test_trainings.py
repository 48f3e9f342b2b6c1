"""Whole trainings of every method agree: the core, the mirror and each batch kernel."""

from dataclasses import replace
from typing import get_args

import numpy as np
import pytest

import node_sim
from node_sim.nodes import terms
from node_sim.nodes.config import Config
from node_sim.nodes.native import CoreNode
from node_sim.nodes.terms import Feature
from node_sim.scenario import RoundingName, Scenario
from node_sim.studies.verify.kernels import compare_kernel, with_checkpoints
from node_sim.training import job
from node_sim.training.batch import usable_kernels
from node_sim.training.executor import execute
from node_sim.training.plan import plan_training
from random_nodes import Dice


def sensor(shift=1.5, **keys):
    return {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": shift}, **keys}


CHAIN = {"A": sensor(-1.5), "B": sensor(inputs=["A"])}
TREE = {
    "A": sensor(adc={"bits": 6, "range": [-2, 3]}),
    "B": {"h0": {"dist": "gamma", "a": 2}, "h1": {"dist": "gamma", "a": 2, "scale": 3}},
    "C": sensor(-1, inputs=["A"]),
    "D": sensor(inputs=["B", "C"]),
}
WIDER = {"A": {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "scale": 4}}}
STAR = {"A": sensor(), "B": sensor(-1), "C": sensor(2), "F": {"inputs": ["A", "B", "C"]}}
PAPER = {"schedule": "paper", "cycles": 2, "passes": 3, "pass_trials": 40, "count_trials": 60}
NP = {"algorithm": "np", "false_alarm": 0.1, "trials": 200}
TABLES = {
    "step": {"table": [[1, 0.5], [70, 0.1], [150, 0.02]]},
    "window": {"table": [[1, 2.0], [100, 1.0]], "shape": "triangle"},
}
METHODS = {
    "concurrent": (CHAIN, {"trials": 200}),
    "tree": (TREE, {"trials": 170, "costs": {"false_alarm": 1, "miss": 3}}),
    "pivots": (TREE, {"trials": 170, "feedback": "pivots"}),
    "two-sided": (WIDER, {"trials": 300}),
    "memory": (CHAIN, {"trials": 250, "memory": 100, "exchange": 50}),
    "tables": (CHAIN, {"trials": 170, **TABLES}),
    "bayes-centre": (STAR, {"trials": 170}),
    "bayes-centre-pivots": (STAR, {"trials": 170, "feedback": "pivots"}),
    "paper": (CHAIN, PAPER),
    "paper-shaped": (CHAIN, PAPER | {"cycles": 1, "window": {"shape": "epanechnikov"}}),
    "paper-centre": (STAR, PAPER),
    "np-learned": (STAR, NP | {"allocation": "learned"}),
    "np-paper": (STAR, NP | {"allocation": "paper"}),
    "np-layers": (STAR, NP | {"allocation": "layer-by-layer"}),
}
FORMATS = [
    {"word_bits": 4},
    {"word_bits": 32},
    {"word_bits": 8, "counter_bits": 5, "overflow": "wrap", "threshold": {"frac": 7}},
    {"word_bits": 12, "threshold": {"bits": 9, "frac": 8}, "step": {"frac": 10}},
]


def scenario(method, arithmetic=None):
    nodes, training = METHODS[method]
    document = {"data": {"prior_h1": 0.4}, "nodes": nodes, "training": training}
    return Scenario.from_dict(document | {"arithmetic": arithmetic or {}})


def check(loaded):
    found = node_sim.verify(loaded, seed=5, seeds=19)  # more than one vector of lanes
    assert found.difference is None
    assert found.comparisons > 19 * len(loaded.nodes)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_agrees_in_the_default_arithmetic(method):
    check(scenario(method))


@pytest.mark.parametrize("rounding", get_args(RoundingName))
@pytest.mark.parametrize("method", ["concurrent", "paper", "np-learned", "np-paper"])
def test_each_rounding_agrees_in_unusual_formats(method, rounding):
    # Each method, and each rounding, meets every one of the formats.
    turn = ["concurrent", "paper", "np-learned", "np-paper"].index(method)
    turn += get_args(RoundingName).index(rounding)
    check(scenario(method, FORMATS[turn % len(FORMATS)] | {"rounding": rounding}))


@pytest.mark.parametrize("method", METHODS)
def test_the_kernels_agree_from_random_configs_and_states(method):
    """Each kernel has builds for several widths, which must not show in the bits."""
    plan = with_checkpoints(plan_training(scenario(method)))

    def shaken(setup, dice, rounding):
        wired = setup.config.options
        options, tuning = dice.config(wired.role, rounding, wired.inputs)
        # Most nodes heed the pivots that their schedule sends, but none needs to.
        pivots = wired.features & Feature.HEEDS_PIVOTS * dice.pick([0, 1, 1, 1])
        options = options._replace(features=options.features & ~Feature.HEEDS_PIVOTS | pivots)
        words = dice.state(options, 1)
        return replace(setup, config=Config(options, tuning), start=words[0])

    for seed in range(16):
        dice = Dice([seed, *method.encode()], wild=seed % 4 == 0)
        rounding = dice.pick(terms.Rounding)
        setups = {name: shaken(setup, dice, rounding) for name, setup in plan.setups.items()}
        cell, seeds = replace(plan, setups=setups), range(seed, seed + 3)
        direct = execute(cell, [CoreNode() for _ in setups], seeds, history=True)
        for kernel in usable_kernels():
            compare_kernel(cell, kernel, seeds, direct)


@pytest.mark.parametrize("method", ["concurrent", "bayes-centre-pivots"])
def test_the_kernels_too_agree_over_a_lossy_radio(method):
    found = node_sim.verify(scenario(method), {"link.drop_rate": 0.2, "link.flip_rate": 0.1})
    assert found.difference is None
    assert len(found.sides) == 2 + len(usable_kernels())


def test_a_recording_agrees(tmp_path):
    random = np.random.default_rng(0)
    labels = random.integers(2, size=300)
    rows = np.c_[labels, (random.normal(size=(300, 2)) + labels[:, None] * 2).round(1)]
    np.savetxt(tmp_path / "rows.csv", rows, "%g", ",", header="event,a,b", comments="")
    document = {
        "data": {"file": "rows.csv", "label": "event"},
        "nodes": {"A": {"column": "a"}, "B": {"column": "b", "inputs": ["A"]}},
        "training": {"trials": 200},
    }
    check(Scenario.from_dict(document, tmp_path))


def test_the_mirror_engine_gives_the_cores_result_part_by_part(monkeypatch):
    monkeypatch.setattr(job, "_PYTHON_LANES", 3)
    monkeypatch.setattr(job, "HISTORY_SEEDS", 4)
    loaded, shares = scenario("np-paper"), []
    keys = {"seed": 2, "seeds": 8, "history": True}
    core = node_sim.run(loaded, **keys)
    mirror = node_sim.run(loaded, engine="mirror", progress=shares.append, **keys)
    assert mirror.engine == "mirror"
    assert (mirror.runs.digests == core.runs.digests).all()
    assert mirror.history.scores.pd.shape[0] == 4
    assert (mirror.history.scores.pd == core.history.scores.pd).all()
    assert shares == sorted(shares)
    assert shares[-1] == 1


@pytest.mark.parametrize("method", METHODS)
def test_floats_learn_what_the_longest_words_do(method):
    """A seed's paths part once a reading falls between them, so most agree closely, not all."""
    loaded = scenario(method, {"word_bits": 32})
    core = node_sim.run(loaded, seeds=48).runs
    twin = node_sim.run(loaded, seeds=48, engine="float").runs
    for name, intervals in core.rule.intervals.items():
        assert np.median(np.abs(twin.rule.intervals[name].low - intervals.low)) < 0.1
    assert twin.scores.pf.mean() == pytest.approx(core.scores.pf.mean(), abs=0.01)
    assert twin.scores.pd.mean() == pytest.approx(core.scores.pd.mean(), abs=0.01)


@pytest.mark.parametrize("method", ["tables", "paper", "np-learned", "np-paper"])
def test_floats_depend_on_neither_the_arithmetic_nor_the_other_seeds(method):
    coarse = {"word_bits": 4, "rounding": "floor", "overflow": "wrap", "counter_bits": 4}
    alone = node_sim.run(scenario(method, coarse), seed=70, engine="float")
    among = node_sim.run(scenario(method), seeds=100, engine="float")
    assert (alone.runs.digests[0] == among.runs.digests[70]).all()


def test_a_float_result_is_saved_and_loaded(tmp_path):
    result = node_sim.run(scenario("np-learned"), seeds=3, engine="float", history=True)
    result.save(tmp_path)
    loaded = node_sim.load_result(tmp_path)
    assert loaded.engine == "float"
    assert (loaded.runs.digests == result.runs.digests).all()


def test_an_unknown_engine_is_refused():
    with pytest.raises(node_sim.InputError, match="choose core, mirror, float"):
        node_sim.run("tandem", engine="double")
