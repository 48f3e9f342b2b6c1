"""Training on recordings."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import node_sim
from node_sim.recording import score_part
from node_sim.recording.parts import sampled
from node_sim.results import score_rule
from node_sim.training.plan import plan_training

OCCUPANCY = Path(__file__).parents[3] / "shared" / "data" / "occupancy"


def recorded(path, labels, reader="main", **columns):
    table = np.column_stack([labels, *columns.values()])
    np.savetxt(path, table, "%.8g", ",", header=",".join(["y", *columns]), comments="")
    nodes = {name: {"column": name} for name in columns}
    nodes[reader]["inputs"] = [name for name in columns if name != reader]
    return node_sim.Scenario.from_dict({"data": {"file": path, "label": "y"}, "nodes": nodes})


@pytest.fixture
def labels():
    return np.random.default_rng(1).random(6000) < 0.3


@pytest.mark.skipif(
    not OCCUPANCY.is_dir(), reason="the public recordings are not beside this checkout"
)
def test_occupancy():
    tests = [OCCUPANCY / "datatest.txt", OCCUPANCY / "datatest2.txt"]
    nodes = {
        "t": {"column": "Temperature"},
        "co2": {"column": "CO2"},
        "light": {"column": "Light", "inputs": ["t", "co2"]},
    }
    data = {"file": OCCUPANCY / "datatraining.txt", "test": tests, "label": "Occupancy"}
    result = node_sim.run(node_sim.Scenario.from_dict({"data": data, "nodes": nodes}), seeds=128)
    plan = plan_training(result.scenario)
    rows = plan.recording.train
    light_alone = np.mean((rows.readings["light"] > 365) != rows.labels)
    assert score_part(result.scenario, result.rule, rows).pe.mean() <= light_alone + 0.002
    assert result.runs.tests[0].accuracy.mean() >= 0.975
    # The second file's week is unlike the training week, and there Light alone does better.
    assert result.runs.tests[1].accuracy.mean() >= 0.96
    assert not result.verdict.sound


@pytest.mark.parametrize("reader", ["main", "odd"])
@pytest.mark.parametrize("constant", [0, 7.5, -101_325])
def test_a_constant_sensor_does_no_harm(tmp_path, labels, constant, reader):
    main = np.random.default_rng(2).normal(2 * labels)
    odd = np.full(len(labels), constant)
    result = node_sim.run(
        recorded(tmp_path / "log.csv", labels, reader, odd=odd, main=main), seeds=32
    )
    alone = next(b for b in result.recording["baselines"][0] if b.get("node") == "main")
    assert result.pe.mean() < alone["pe"] + 0.01


@pytest.mark.parametrize("reader", ["main", "switch"])
@pytest.mark.parametrize("levels", [(0, 1), (5, 0)])
def test_a_binary_sensor_is_used(tmp_path, labels, levels, reader):
    random = np.random.default_rng(3)
    switch = np.take(levels, labels ^ (random.random(len(labels)) < 0.1))
    main = random.normal(2 * labels)
    scenario = recorded(tmp_path / "log.csv", labels, reader, switch=switch, main=main)
    # Either alone errs on a tenth of the rows or more. The best rule of the two errs on 6% to 8%.
    assert node_sim.run(scenario, seeds=32).pe.mean() < 0.09


def test_each_pass_visits_every_training_row_once(tmp_path, labels):
    scenario = recorded(tmp_path / "log.csv", labels, main=np.arange(len(labels)))
    plan = plan_training(scenario)
    rows = plan.recording.train
    codes = plan.source.codes(range(5, 7), 0, 2 * rows.rows, 0).reshape(4, -1)
    expected = np.sort(plan.converters["main"].code(rows.readings["main"]))
    assert plan.trials % rows.rows == 0
    assert (np.sort(codes) == expected).all()
    assert len({order.tobytes() for order in codes}) == 4
    assert abs(np.corrcoef(codes[0, :-1], codes[0, 1:])[0, 1]) < 0.06


def test_a_wild_reading_does_no_harm_in_a_very_wide_converter(tmp_path, labels):
    labels = labels[:400]
    counts = np.random.default_rng(4).normal(30_000 + 40 * labels, 10).round()

    def error():
        scenario = recorded(tmp_path / "log.csv", labels, main=counts)
        adc = {"bits": 16, "column_units": "counts"}
        return node_sim.run(scenario, {"nodes.main.adc": adc}, seeds=32).pe.mean()

    clean = error()
    counts[np.flatnonzero(labels)[0]] = -9999
    assert error() < clean + 0.01


def test_a_rare_label_keeps_its_rows_in_a_long_recordings_history_and_curves():
    random = np.random.default_rng(0)
    labels = random.random(400_000) < 0.001
    table = {"x": random.normal(4 * labels), "y": labels}
    scenario = {"data": {"table": table, "label": "y"}, "nodes": {"A": {"column": "x"}}}
    result = node_sim.run(scenario, {"training.trials": 50_000}, seeds=4, history=True)
    plan = plan_training(result.scenario)
    exact = score_rule(plan, result.history.rule)[0]
    assert np.ptp(exact.pd) > 0 and np.array_equal(result.history.scores.pe, exact.pe)
    sample = replace(plan, recording=sampled(plan.recording, 5000))
    assert sample.recording.tests[0].rows < 5200
    assert np.array_equal(score_rule(sample, result.history.rule)[0].pd, exact.pd)
