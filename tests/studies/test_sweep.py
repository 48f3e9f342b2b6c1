import json

import numpy as np
import pytest
from scipy import stats

import node_sim
from cross_tools import need_board
from node_host.cli.main import main
from node_sim import InputError, run, sweep
from node_sim.scenario import parse_value
from node_sim.scenario.grid import ROUNDING, WORD_BITS, parse_values, value_text


@pytest.fixture(scope="module")
def study():
    vary = {WORD_BITS: [5, 9, 16], ROUNDING: ["floor", "carry"]}
    return sweep("tandem", vary, seed=5, seeds=150)


def test_each_cell_is_what_run_gives_and_its_loss_is_paired(study):
    wide = run("tandem", {WORD_BITS: 32}, seed=5, seeds=150)
    assert [cell.settings[WORD_BITS] for cell in study.cells] == [5, 5, 9, 9, 16, 16]
    for cell in study.cells:
        alone = run("tandem", cell.settings, seed=5, seeds=150)
        assert np.array_equal(cell.scores.pe, alone.pe)
        assert np.array_equal(cell.loss, alone.pe - wide.pe)
        expected = stats.ttest_rel(alone.pe, wide.pe).confidence_interval()
        assert cell.summary["loss"]["ci95"] == pytest.approx(list(expected))


def test_convergence_is_the_trial_from_which_a_run_stays_near_its_reference(study):
    cell = study.cells[3]
    history = run("tandem", cell.settings, seed=5, seeds=128, history=True).history
    wide = cell.reference.scores.pe
    goals = wide + 0.02 * wide.mean() + 2 * wide.std()
    for seed, path in enumerate(history.scores.pe):
        staying = [t for at, t in enumerate(history.trials) if (path[at:] <= goals[seed]).all()]
        np.testing.assert_equal(cell.converged_at[seed], min(staying, default=np.nan))
    assert cell.summary["convergence"]["never"] == pytest.approx(np.mean(cell.scores.pe > goals))
    assert study.cells[0].summary["convergence"]["never"] > 0.5
    assert study.cells[0].trials_to_converge is None


def test_it_recommends_the_cheapest_cell_that_holds(study):
    assert study.recommendation.settings == {WORD_BITS: 9, ROUNDING: "carry"}
    assert study.fewest_bits == {"floor": 16, "carry": 9}


def test_a_word_that_holds_only_by_losing_every_step_is_passed_over():
    study = sweep("tandem", {WORD_BITS: [5, 6, 16]}, {ROUNDING: "toward-zero"}, tolerance=0.008)
    assert [cell.within_tolerance for cell in study.cells] == [True, False, True]
    assert study.recommendation.settings == {WORD_BITS: 16}


def test_bits_of_state_count_the_residue(study):
    floor, carry = study.cells[2:4]
    # A ladder has 16 rungs, 2 x 17 counts, an age and two tallies of its rungs.
    ladder = 16 * 9 + 35 * 16 + 2 * 4
    # A node has two words of clock, two counters, a sensitivity, a polarity and a scale.
    node = 2 * 32 + 2 * 16 + 9 + 1 + 16 + ladder
    # An edge has a threshold, a mean, two steps, two reaches, a scale, a flag and two counters.
    edge = 6 * 9 + 16 + 1 + 2 * 16
    # An interval has two edges, two flags, a coupling, a boost and four counters.
    interval = 2 * edge + 2 + 9 + 16 + 4 * 16
    assert floor.state_bits == 2 * node + 3 * interval + 2 * 9  # B keeps A's two estimates
    assert carry.state_bits - floor.state_bits == 3 * 2 * 4 * 9  # threshold, mean and both steps


def test_the_diagnosis_names_the_drift_and_leaves_the_default_alone(study):
    assert "drift-down" in [alarm.kind for alarm in study.cells[2].alarms]
    assert not study.cells[-1].alarms


def test_ordinary_q15_drifts_or_stalls_in_a_long_neyman_pearson_training():
    vary = {ROUNDING: ["floor", "half-up", "stochastic", "carry"]}
    floor, nearest, *sound = sweep(
        "fusion8-paper", vary, {"training.trials": 300_000}, seeds=8
    ).cells
    for cell in (floor, nearest):
        assert not cell.within_tolerance
        assert {"drift-down", "drift-up", "stall"} & {alarm.kind for alarm in cell.alarms}
    for cell in sound:
        assert set(cell.losses) == {"pd", "pf"}
        assert cell.scores.pd.mean() == pytest.approx(0.753163, abs=0.01)


def test_each_problem_has_its_own_reference_unless_one_is_named():
    vary = {"nodes.A.h1.loc": [2, 4], "link.drop_rate": [0, 0.3]}
    own = sweep("tandem", vary, {WORD_BITS: 32}, seeds=4)
    assert not any(cell.loss.any() for cell in own.cells)
    named = sweep("tandem", vary, {WORD_BITS: 32}, seeds=4, reference={"link.drop_rate": 0})
    assert [cell.loss.mean() > 0 for cell in named.cells] == [False, True, False, True]
    assert named.cells[0].optimum["pe"] > named.cells[2].optimum["pe"]


def test_a_recommendation_must_hold_in_every_problem():
    vary = {"training.trials": [300, 24_000], WORD_BITS: [11, 24]}
    study = sweep("tandem", vary, {ROUNDING: "floor"}, seeds=32)
    assert [cell.within_tolerance for cell in study.cells] == [True, True, False, True]
    assert study.recommendation.settings == {WORD_BITS: 24}


def test_engines_and_a_float_reference():
    short = {"training.trials": 200}
    core, mirror = (
        sweep("tandem", {WORD_BITS: [8]}, short, seeds=2, engine=engine, reference="float")
        for engine in ("core", "mirror")
    )
    assert mirror.cells[0].to_dict() == core.cells[0].to_dict()
    floats = run("tandem", short, seeds=2, engine="float")
    assert np.array_equal(core.cells[0].reference.scores.pe, floats.pe)


def test_line_faults_cost_time_and_change_no_score(capsys):
    options = ["--vary", "link.bit_error_rate=0,0.001", "--set", "training.trials=300"]
    assert main(["sweep", "tandem", *options, "--link", "sim", "--seeds", "2", "--json"]) == 0
    clean, noisy = (cell["summary"] for cell in json.loads(capsys.readouterr().out)["cells"])
    assert clean["pe"] == noisy["pe"]
    assert clean["link"]["retransmissions"]["mean"] == 0 < noisy["link"]["retransmissions"]["mean"]
    assert clean["link"]["wire_seconds"]["mean"] < noisy["link"]["wire_seconds"]["mean"]


def test_a_recording_is_scored_on_its_test_rows(recorded):
    (cell,) = sweep(recorded(), {WORD_BITS: [10]}, seeds=3).cells
    assert np.array_equal(cell.scores.pe, run(recorded(), {WORD_BITS: 10}, seeds=3).pe)


def test_frames_have_a_row_for_each_cell_or_seed(study):
    cells, seeds = study.to_frame(), study.to_frame(by_seed=True)
    means = seeds.groupby([WORD_BITS, ROUNDING], sort=False)["loss"].mean()
    assert cells["loss_mean"].tolist() == pytest.approx(means.tolist())
    assert seeds["seed"].tolist() == [*range(5, 155)] * 6


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("8, 12 ,16,", [8, 12, 16]),
        ("4..6,8..16:4", [4, 5, 6, 8, 12, 16]),
        ("half-up,'a,b',1e-3,true", ["half-up", "a,b", 0.001, True]),
        (
            '{bits=8,frac=4},[[1,0.5],[9,0.1]],["]"]',
            [{"bits": 8, "frac": 4}, [[1, 0.5], [9, 0.1]], ["]"]],
        ),
        ('"8","4..6"', ["8", "4..6"]),
    ],
)
def test_values_are_toml_and_can_be_written_back(text, values):
    assert parse_values(text) == values
    assert [parse_value(value_text(value)) for value in values] == values
    assert parse_values(",".join(map(value_text, values))) == values


def test_impossible_combinations_are_listed_and_numpy_values_are_plain():
    vary = {"arithmetic.threshold.bits": np.array([8, 16]), "arithmetic.threshold.frac": (4, 12)}
    document = json.loads(json.dumps(sweep("tandem", vary, seeds=1).to_dict()))
    assert len(document["cells"]) == 3
    assert [list(each["settings"].values()) for each in document["skipped"]] == [[8, 12]]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "needs a key to vary"),
        (["--vary", "arithmetic.word_bit=8"], "did you mean 'word_bits'"),
        (["--vary", "arithmetic.word_bits=8,33"], "word_bits = 33"),
        (["--vary", "arithmetic.word_bits="], "has no values"),
        (["--vary", "arithmetic.word_bits=16..4"], "is empty"),
        (["--vary", "training.trials=1..999999999999"], "the limit is"),
        (["--vary", "training.trials=1..999", "--vary", "link.seed=1..999"], "the limit is"),
        (["--vary", "link.seed=1..99", "--seeds", "1000000"], "the limit is"),
        (["--vary", "link.seed=1", "--vary", "link.seed=2"], "varied twice"),
        (["--vary", "link.seed=1", "--scheduler", "foo://127.0.0.1:1"], "tcp://HOST:8786"),
        (["--vary", "link.seed=1", "--tolerance", "nan"], "tolerance"),
        (["--vary", "link.seed=1", "--reference", "arithmetic.word_bits=2"], "the reference"),
        (["--vary", "arithmetic.word_bits=8", "--engine", "float"], "--reference float"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause, capsys):
    assert main(["sweep", "tandem", *options]) == 2
    assert cause in capsys.readouterr().err


def test_one_string_is_not_a_list_of_values():
    with pytest.raises(InputError, match="list of values"):
        node_sim.sweep("tandem", {ROUNDING: "floor"})


def test_a_sweep_trains_on_a_board_to_the_same_scores(capsys):
    def cells(*more):
        options = ["--vary", f"{WORD_BITS}=8,14", "--set", "training.trials=300", "--seeds", "2"]
        assert main(["sweep", "tandem", *options, *more, "--json"]) == 0
        return [cell["summary"] for cell in json.loads(capsys.readouterr().out)["cells"]]

    on_board = cells("--emulate", f"B={need_board('microbit').name}", "--jobs", "2")
    assert [each["pe"] for each in on_board] == [each["pe"] for each in cells()]
    assert all(each["link"]["bytes"]["mean"] > 300 for each in on_board)


@pytest.mark.parametrize(
    "vary", [{"training.false_alarm": [0.05, 0.3]}, {"training.costs.miss": [1, 10]}]
)
def test_an_roc_has_no_best_cell(vary):
    advice = sweep("fusion8", vary, seeds=8).recommendation
    assert advice.settings is None and "ROC" in advice.headline


@pytest.mark.parametrize("tolerance", [None, 0.5])
def test_a_rare_false_alarm_rate_is_held_to_a_tenth(tolerance):
    rare = {"training.false_alarm": 0.001, "training.trials": 30_000}
    study = sweep("fusion8", {WORD_BITS: [7, 8, 12, 24]}, rare, seeds=64, tolerance=tolerance)
    allowed = 1.1 * max(0.001, study.cells[0].reference.scores.pf.mean())
    assert all(c.scores.pf.mean() <= allowed for c in study.cells if c.within_tolerance)
    assert all(c.reference.means["pf"] + c.limits["pf"] <= allowed + 1e-12 for c in study.cells)
    assert tolerance or study.recommendation.settings[WORD_BITS] > 8


def test_the_default_tolerance_follows_a_rare_event_and_a_given_one_does_not():
    rare = {"data.prior_h1": 0.001, "training.trials": 100_000, ROUNDING: "floor"}
    vary = {WORD_BITS: [4, 32]}
    short, _ = sweep("tandem", vary, rare, seeds=16).cells
    assert short.tolerance == pytest.approx(0.02 * short.reference.scores.pe.mean())
    assert not short.within_tolerance
    assert sweep("tandem", vary, rare, seeds=16, tolerance=1).cells[0].within_tolerance


def test_losing_nothing_to_a_reference_that_never_alarms_is_not_recommended():
    deaf = {f"nodes.{name}.adc.range": [-20, -10] for name in "AB"} | {"data.prior_h1": 0.05}
    study = sweep("tandem", {WORD_BITS: [16, 32]}, deaf, seeds=8)
    assert study.cells[1].within_tolerance and study.recommendation.settings is None
    assert "never alarms" in " ".join(study.recommendation.reasons)


def test_a_short_word_is_not_recommended_for_beating_a_training_that_failed():
    backwards = {f"nodes.{name}.polarity": -1 for name in "AB"} | {"training.trials": 1}
    study = sweep("tandem", {WORD_BITS: [4, 32]}, backwards, seeds=8, tolerance=1)
    assert all(cell.within_tolerance for cell in study.cells)
    assert study.recommendation.settings is None
    assert "The reference itself" in " ".join(study.recommendation.reasons)


def test_unlike_algorithms_are_compared_by_their_risk():
    rare = {"data.prior_h1": 0.1}  # so a tenth of false alarms is far from the least risk
    study = sweep("fusion8", {"training.algorithm": ["np", "athans"]}, rare, seeds=8)
    assert study.recommendation.settings == {"training.algorithm": "athans"}


def test_a_key_that_changes_nothing_is_named_with_its_remedy():
    vary = {"link.bit_error_rate": [0, 0.01], "training.trials": [300, 600], "link.baud": [9600]}
    reasons = sweep("tandem", vary, seeds=4).recommendation.reasons
    (caution,) = (reason for reason in reasons if "changed no score" in reason)
    assert caution.startswith("link.bit_error_rate") and "--link sim" in caution


def test_no_trial_of_convergence_is_given_where_most_runs_never_converge():
    cells = sweep("tandem", {WORD_BITS: [5, 6, 16], ROUNDING: ["half-up"]}, seeds=128).cells
    rare = [cell for cell in cells if 0.5 < cell.summary["convergence"]["never"] < 1]
    assert rare and all(cell.row()["trials_to_converge"] is None for cell in rare)
    assert cells[-1].trials_to_converge > 0


def test_the_table_shows_the_optimum_in_120_columns(capsys):
    vary = ["--vary", f"{WORD_BITS}=8,16", "--vary", f"{ROUNDING}=floor,carry"]
    assert main(["sweep", "tandem", *vary, "--set", "training.trials=24000", "--seeds", "8"]) == 0
    heading, _, *rows = capsys.readouterr().out.split("\n\n")[1].splitlines()
    assert {"Optimum", "Loss", "Never", "Alarm", "Convergence"} <= set(heading.split())
    assert len(rows) == 4 and all("0.07939" in row and len(row) <= 120 for row in rows)


JUMP = {"timeline": [{"at": 3000, "node": "B", "shift": 2}], "training.trials": 9000}


def test_a_choice_of_training_is_recommended_with_its_formats():
    vary = {"training.memory": [100, 1500], WORD_BITS: [4, 12, 24]}
    study = sweep("tandem", vary, JUMP, seeds=32)
    assert study.cells[4].scores.pe.mean() < study.cells[2].scores.pe.mean()
    assert study.recommendation.settings == {"training.memory": 1500, WORD_BITS: 12}


def test_an_roc_names_the_cells_that_miss_their_rate():
    study = sweep(
        "fusion8", {"training.false_alarm": [0.0001, 0.3]}, {"training.trials": 3000}, seeds=8
    )
    assert study.cells[0].scores.pf.mean() > 0.0002
    assert "above its target, and most at false_alarm = 0.0001" in study.recommendation.reasons[-1]


def test_formats_are_not_recommended_in_silence_at_a_missed_rate():
    settings = {"training.false_alarm": 0.0001, "training.trials": 3000}
    study = sweep("fusion8", {WORD_BITS: [32]}, settings, seeds=8)
    assert study.cells[0].scores.pf.mean() > 0.0002 and study.recommendation.settings
    assert "above the target" in study.recommendation.reasons[1]


def test_a_condition_is_not_recommended():
    study = sweep("tandem", {"nodes.A.h1.loc": [2, 4], WORD_BITS: [4, 16]}, seeds=16)
    assert study.recommendation.settings == {WORD_BITS: 16}


def test_under_a_timeline_trials_are_counted_from_its_last_change():
    harmless = {"timeline": [{"at": 6000, "until": 7000, "node": "B", "shift": 0.01}]}
    study = sweep("tandem", {"training.memory": [1500]}, JUMP | harmless, seeds=16)
    trials = study.cells[0].trials_to_converge
    assert 7000 < trials < 7200
    columns, (row,), _ = study.table()
    assert "Converges" not in columns and row[columns.index("Recovers")] == f"{trials - 7000:.0f}"
