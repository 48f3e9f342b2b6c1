"""A rule of the user's own runs through `run`, `sweep` and their reports."""

import numpy as np
import pytest

import node_host
import node_sim
from node_sim import InputError, UpdateRule, choose
from node_sim.nodes.engines import make_node
from node_sim.nodes.state import fields_of
from node_sim.scenario import load
from node_sim.training.batch import Batch
from node_sim.training.executor import execute
from node_sim.training.plan import plan_training

SHORT = {"training.trials": 200}
SEEDS = range(16)
BITS = "arithmetic.word_bits"


class WindowUpdate(UpdateRule):
    def step(self, trial):
        step = choose(trial.is_h1, trial.coupling - 1, trial.coupling) * trial.gain
        return step * trial.in_window


class Drift(UpdateRule):
    """It raises every threshold, and so fires ever less."""

    def step(self, trial):
        return 0.1 * trial.gain


def states_by(rule, plan):
    return execute(plan, [make_node(rule) for _ in plan.setups], SEEDS).states


def sensor(loc, scale=1, **keys):
    return {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": loc, "scale": scale}, **keys}


# A falls under H1, and B needs two edges.
MIXED = {"data": {"prior_h1": 0.4}, "nodes": {"A": sensor(-2), "B": sensor(0, 5, inputs=["A"])}}
PAPER = {f"training.{key}": value for key, value in {"cycles": 1, "passes": 1}.items()}
PAPER |= {"training.pass_trials": 50, "training.count_trials": 100}


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        (MIXED, SHORT),
        (MIXED, SHORT | {BITS: 8, "arithmetic.rounding": "half-even"}),
        (MIXED, SHORT | {"training.feedback": "pivots", "arithmetic.rounding": "stochastic"}),
        ("tandem-paper", PAPER),
    ],
)
def test_the_window_update_as_a_rule_gives_the_cores_bits(scenario, settings):
    plan = plan_training(load(scenario, settings))
    (core,) = Batch([plan]).run(SEEDS)
    for name, words in states_by(WindowUpdate(), plan).items():
        assert (words == core.states[name]).all()


def test_a_rule_sees_a_node_that_fires_above_its_threshold():
    class Watching(UpdateRule):
        def step(self, trial):
            fired.append(trial.reading > trial.threshold)
            labels.append(trial.is_h1)
            return 0 * trial.gain

    fired, labels = [], []
    alone = {"data": {"prior_h1": 0.5}, "nodes": {"A": sensor(-4, sides=1)}}
    states_by(Watching(), plan_training(load(alone, SHORT)))
    assert np.mean(np.array(fired[-100:]) == labels[-100:]) > 0.9


def test_a_step_beyond_the_format_saturates():
    class Wild(UpdateRule):
        def step(self, trial):
            return trial.gain + 1e6

    plan = plan_training(load("tandem-paper", PAPER))
    state = fields_of(plan.setups["A"].config.options, states_by(Wild(), plan)["A"])
    assert (state["intervals"]["edges"]["threshold"]["value"] == 2**15 - 1).all()


@pytest.fixture(scope="module")
def drifted():
    return node_sim.run("tandem", SHORT, seeds=32, engine=Drift())


def test_the_result_and_its_measured_loss_are_the_rules(drifted):
    assert drifted.pd.mean() < node_sim.run("tandem", SHORT, seeds=32).pd.mean() - 0.1
    assert (drifted.history.scores.pe[:, -1] == drifted.pe).all()
    # Against the window update in wide words, the loss would be far larger.
    assert abs(drifted.diagnosis.losses[0].mean) < 0.01


def test_the_result_is_saved_with_its_plots_and_opens_without_the_rule(drifted, tmp_path):
    drifted.save(tmp_path / "run")
    assert "engine=rule" in (tmp_path / "run/report.html").read_text()
    assert "thresholds" in drifted.plots()
    loaded = node_sim.load_result(tmp_path / "run")
    assert (loaded.engine, loaded.digests) == ("Drift rule", drifted.digests)
    assert "thresholds" not in loaded.plots()


def test_only_its_decisions_export(drifted, tmp_path):
    with pytest.raises(InputError, match="Drift rule, which has no C"):
        node_host.export(drifted, tmp_path, learn=True)
    assert node_host.export(drifted, tmp_path)


def test_a_sweep_trains_its_cells_and_their_reference_by_the_rule(drifted, tmp_path):
    study = node_sim.sweep("tandem", {BITS: [16]}, SHORT, seeds=32, engine=Drift(), out=tmp_path)
    (cell,) = study.cells
    assert (cell.scores.pe == drifted.pe).all()
    assert abs(cell.worst.mean) < 0.01
    assert study.command.startswith("node_sim.sweep(")
    assert (tmp_path / "report.html").exists()


class Forgetful(UpdateRule):
    def step(self, trial):
        trial.gain * 2


class Dividing(UpdateRule):
    def step(self, trial):
        return trial.gain / 1.5


@pytest.mark.parametrize(
    ("scenario", "keys", "cause"),
    [
        ("tandem", {"engine": Drift}, "an instance of an UpdateRule"),
        ("tandem", {"engine": Forgetful()}, "Forgetful rule is a NoneType"),
        ("tandem", {"engine": Dividing()}, "Dividing rule failed.*by a whole number"),
        ("fusion8-paper", {"engine": Drift()}, "allocation"),
        ("tandem", {"engine": Drift(), "lines": node_host.over_simulated_lines}, "on a line"),
    ],
)
def test_what_cannot_run_is_refused_with_its_cause(scenario, keys, cause):
    with pytest.raises(InputError, match=cause):
        node_sim.run(scenario, SHORT, **keys)


def test_floats_are_refused_as_a_rules_reference():
    with pytest.raises(InputError, match="fixed point"):
        node_sim.sweep("tandem", {BITS: [8]}, engine=Drift(), reference="float")
