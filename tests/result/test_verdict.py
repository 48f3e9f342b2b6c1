"""The verdict on a result, and the measured health of its arithmetic."""

import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import expon, norm

import node_host
from networks import network, normal, sensor
from node_host.cli.main import main
from node_sim import InputError, load, load_result, run
from node_sim.results.wide import with_measured_loss
from node_sim.theory import Scores
from node_sim.theory.alone import best_sensor
from node_sim.training.plan import plan_training

OLD = Path(__file__).parent / "format-1"


def scoring(scenario, *rates):
    """A result whose seeds have these pairs of P_F and P_D."""
    result = run(scenario, seeds=len(rates))
    scores = Scores.of(result.scenario, np.array(rates, float).T)
    return replace(result, runs=replace(result.runs, scores=scores))


@pytest.mark.parametrize("name", ["tandem", "vee", "fusion8", "tandem-paper", "fusion8-paper"])
def test_the_built_ins_are_sound_and_healthy(name):
    result = run(name)
    assert result.verdict.sound and result.diagnosis.healthy


@pytest.mark.parametrize(
    ("name", "rates", "reason"),
    [
        ("tandem", (0, 0), "never alarms"),
        ("tandem", (1, 1), "always alarms"),
        ("tandem", (0.1, 0.75), "loses to sensor"),
        ("tandem", (0.05, 0.7), "far from the optimum"),
        ("fusion8", (0.16, 0.9), "misses its false-alarm rate"),
        ("fusion8", (0.1, 0.3), "loses to sensor"),
        ("fusion8", (0.1, 0.68), "far from the optimum"),
        ("fusion8-paper", (0.1, 0.5), 'far from where the "paper" allocation'),
    ],
)
def test_each_fault_is_named_with_a_remedy(name, rates, reason):
    verdict = scoring(name, rates).verdict
    assert not verdict.sound and reason in " ".join(verdict.reasons) and "--set" in verdict.remedy


@pytest.mark.parametrize(
    "change",
    [{"at": 2000, "over": 10_000, "node": "B", "shift": 3}, {"at": 9000, "prior_h1": 0.8}],
)
def test_the_memory_that_is_offered_for_a_timeline_mends_the_run(change):
    scenario = load("tandem", {"timeline": [change], "training.trials": 12_000})
    verdict = run(scenario, seeds=16).verdict
    memory = re.search(r"--set training\.memory=(\d+)", verdict.remedy)
    assert not verdict.sound and memory
    assert run(scenario, {"training.memory": int(memory[1])}, seeds=16).verdict.sound


JUMP = {"timeline": [{"at": 500, "prior_h1": 0.3}]}


@pytest.mark.parametrize(
    ("name", "settings", "offered"),
    [
        ("tandem", {"training.memory": 400}, "--set training.memory=1600"),
        ("tandem", {"training.memory": 400, **JUMP}, "--vary training.memory=100,1600"),
        ("fusion8-paper", JUMP, "--set training.allocation=learned"),
    ],
)
def test_more_trials_are_not_offered_where_they_cannot_help(name, settings, offered):
    remedy = scoring(load(name, settings), (0.3, 0.4)).verdict.remedy
    assert offered in remedy and "training.trials" not in remedy


def test_a_published_allocation_is_held_to_its_own_aim():
    assert scoring("fusion8-paper", (0.1, 0.68)).verdict.sound


def test_a_fault_has_its_share_of_the_seeds():
    good, poor = (0.04, 0.8), (0.05, 0.7)
    assert "in 5 of 20 seeds (25%)" in scoring("tandem", *[good] * 15, *[poor] * 5).verdict.lines[0]
    rare = scoring("tandem", *[good] * 19, poor).verdict
    assert rare.sound and "in 1 of 20 seeds" in rare.notes[0]
    assert not scoring("tandem", *[good] * 19, (0, 0)).verdict.sound


def test_a_rate_that_every_seed_misses_a_little_is_missed():
    assert scoring("fusion8", (0.12, 0.86)).verdict.sound
    assert "mean P_F" in scoring("fusion8", *[(0.12, 0.86)] * 100).verdict.reasons[0]


def test_where_the_optimum_never_alarms_the_remedy_is_the_costs():
    laws = [{"dist": "laplace", "loc": loc} for loc in (0, 1)]
    verdict = scoring(network(0.01, A=sensor(*laws)), (0, 0)).verdict
    assert "training.costs.miss" in verdict.remedy


def test_the_best_sensor_meets_closed_forms():
    name, scores = best_sensor(network(0.5, A=sensor(0, -2), B=sensor(0, 1, "A")))
    assert name == "A" and scores.pe == pytest.approx(norm.sf(1), rel=2e-3)
    assert best_sensor(load("fusion8"))[1].pd == pytest.approx(norm.sf(norm.isf(0.1) - 1))
    edge = np.sqrt(9 / 4 * np.log(3))  # where the two densities cross
    interval = norm.sf(edge) + norm.cdf(edge / 3) - 0.5
    wider = best_sensor(network(0.5, A=sensor(0, normal(0, 3))))[1]
    assert wider.pe == pytest.approx(interval, rel=2e-3)


def test_the_loss_is_measured_against_wide_words_on_the_same_seeds():
    settings = {"training.costs.miss": 100, "training.trials": 24_000}
    narrow = {"arithmetic.word_bits": 5, "arithmetic.rounding": "stochastic"}
    result = run("vee", settings | narrow, seed=7, seeds=40)
    wide = run("vee", settings | {"arithmetic.word_bits": 32}, seed=7, seeds=40)
    (loss,) = result.diagnosis.losses
    assert loss.mean == pytest.approx((result.runs.scores.cost - wide.runs.scores.cost).mean())
    assert result.diagnosis.healthy is False and result.diagnosis.alarms[-1].kind == "loss"
    assert "arithmetic" in result.verdict.remedy and "no harm" not in str(result.diagnosis)


def test_a_failure_that_the_first_seeds_miss_is_measured():
    result = run("tandem", seeds=128)
    assert result.diagnosis.losses[0].seeds == 32
    result.pe[40:50] = 0.5
    diagnosis = with_measured_loss(plan_training(result.scenario), result, "core").diagnosis
    assert diagnosis.losses[0].seeds == 128 and diagnosis.alarms[-1].kind == "loss"


def test_a_long_training_near_the_optimum_is_not_trained_again():
    long = {"training.trials": 600_000}
    result = run("tandem", long)
    (loss,) = result.diagnosis.losses
    assert loss.mean == pytest.approx(result.pe[0] - result.optimum["pe"])
    assert result.diagnosis.healthy and "Against the optimum" in result.diagnosis.headline
    drifted = run("tandem", long | {"arithmetic.word_bits": 8, "arithmetic.rounding": "floor"})
    assert "Against 32-bit words" in drifted.diagnosis.alarms[-1].message


def test_a_loss_on_skewed_readings_is_reported():
    laws = [{"dist": "lognorm", "s": 1, "scale": float(np.exp(shift))} for shift in (0, 2)]
    skewed = network(A=sensor(*laws), B=sensor(*laws, "A"))
    diagnosis = run(skewed, {"training.trials": 24_000, "arithmetic.word_bits": 7}).diagnosis
    assert not diagnosis.healthy and f"{diagnosis.losses[0].mean:.2g} ±" in str(diagnosis)


def test_the_verdict_leads_the_output_and_the_report_and_export_repeats_it(tmp_path, capsys):
    poor = ["--set", "nodes.A.polarity=-1", "--set", "nodes.A.h1.loc=5"]
    assert main(["run", "tandem", *poor, "--out", str(tmp_path / "run")]) == 0
    printed = capsys.readouterr().out
    assert printed.startswith("Verdict: not sound.") and "Highest bit" not in printed
    assert "loses to sensor 'A'" in printed and "polarity" in printed
    page = (tmp_path / "run/report.html").read_text("utf-8")
    assert page.index("Verdict: not sound.") < page.index("Diagnosis:")
    assert not json.loads((tmp_path / "run/result.json").read_bytes())["verdict"]["sound"]
    assert main(["export", str(tmp_path / "run"), "--out", str(tmp_path / "c")]) == 0
    assert capsys.readouterr().out.startswith(printed.split("\n\n")[0])


@pytest.mark.parametrize("rate", [0, 1])
def test_export_refuses_a_run_that_gives_one_answer(rate, tmp_path):
    result = scoring("tandem", (rate, rate), (0.04, 0.8))
    with pytest.raises(InputError, match=r"(never|always) alarms.*--seed 1.*--force"):
        node_host.export(result, tmp_path / "c", seed=0)
    assert not (tmp_path / "c").exists()
    assert node_host.export(result, tmp_path / "c", seed=0, force=True).network.seed == 0


@pytest.mark.parametrize("name", ["tandem", "fusion8", "recording"])
def test_a_result_of_format_1_is_judged_and_exported_but_not_called_healthy(name, tmp_path, capsys):
    assert not load_result(OLD / f"{name}.json").diagnosis.healthy
    assert main(["export", str(OLD / f"{name}.json"), "--out", str(tmp_path / "c")]) == 0
    assert capsys.readouterr().out.startswith("Verdict:")


def test_a_recording_is_judged_by_its_best_sensor_and_its_skipped_rows(tmp_path):
    random = np.random.default_rng(0)
    events = random.random(2000) < 0.3
    a, b = random.normal([[4], [1]] * events)
    rows = [f"{x:.3f},{y:.3f},{int(event)}" for x, y, event in zip(a, b, events, strict=True)]

    def verdict(lines, polarity):
        (tmp_path / "log.csv").write_text("\n".join(["a,b,y", *lines]))
        data = {"file": str(tmp_path / "log.csv"), "label": "y", "skip_bad_rows": True}
        nodes = {"A": {"column": "a", "polarity": polarity}, "B": {"column": "b", "inputs": ["A"]}}
        return str(run({"data": data, "nodes": nodes}).verdict)

    assert "loses to sensor 'A' alone" in verdict(rows, -1)
    spoilt = verdict([*rows, *["nan,0,1"] * 600], 1)
    assert "not sound" in spoilt and "skipped" in spoilt


def test_a_sound_verdict_says_what_it_was_held_to_and_why_a_high_rate_passes():
    against, rate = scoring("fusion8-paper", (0.117, 0.77)).verdict.grounds
    assert f"{norm.sf(norm.isf(0.1) - 1):.3g} for sensor" in against and '"paper"' in against
    most = 0.11 + 3 * np.sqrt(0.1 / 750)
    assert "P_F, 0.117" in rate and "1,500 trials" in rate and f"up to {most:.3g}" in rate
    assert len(scoring("fusion8-paper", (0.099, 0.77)).verdict.grounds) == 1


def test_a_rate_is_only_as_sure_as_the_trials_that_are_remembered():
    long = load("fusion8", {"training.trials": 30_000})
    assert not scoring(long, (0.13, 0.86)).verdict.sound
    verdict = scoring(long.with_settings({"training.memory": 1000}), (0.13, 0.86)).verdict
    assert verdict.sound and "1,000 trials" in str(verdict)


@pytest.mark.parametrize("rate", [0.01, 0.001])
def test_the_default_training_keeps_to_a_rare_false_alarm_rate(rate):
    nodes = {name: {"h0": expon(), "h1": expon(scale=30)} for name in "ABC"}
    training = {"algorithm": "np", "false_alarm": rate}
    scenario = {"nodes": nodes | {"F": {"inputs": [*nodes]}}, "training": training}
    assert run(scenario, seeds=16).pf.mean() == pytest.approx(rate, rel=0.2)
    remedy = run(scenario, {"training.trials": 1000}, seeds=16).verdict.remedy
    assert f"training.trials={300 / rate:.0f}" in remedy and "fewer sensors" not in remedy


def test_a_detector_that_is_hardly_of_use_is_said_to_be_so():
    verdict = run(network(0.5, A=sensor(0, 0.1)), {"training.trials": 50_000}).verdict
    assert verdict.sound and "hardly beats a constant answer, which has 0.5" in str(verdict)
    noise = {"x": np.random.default_rng(0).normal(size=900), "y": np.arange(900) % 9 == 0}
    verdict = run({"data": {"table": noise, "label": "y"}, "nodes": {"A": {"column": "x"}}}).verdict
    assert not verdict.sound and "training.costs.miss" in verdict.remedy
