import json
import shlex
from pathlib import Path

import pytest

from cross_tools import need_board
from node_host.cli.main import main
from node_sim import load, optimize, run, sweep
from node_sim.scenario.grid import ROUNDING, WORD_BITS
from node_sim.studies.conditions import conditions_of
from node_sim.studies.confirmation import FRESH
from node_sim.studies.space import Space

WIDTHS = ["arithmetic.threshold.bits", "arithmetic.probability.bits", "arithmetic.counter_bits"]


def test_the_answer_for_tandem_holds_on_seeds_that_it_never_saw(capsys):
    assert (
        main(["optimize", "tandem", "--tolerance=0.001", "--seeds=128", "--json", "--out=best"])
        == 0
    )
    document = json.loads(capsys.readouterr().out)
    assert document["seed"] >= document["search"]["seed"] + document["search"]["seeds"]
    unseen = {"seed": 10**6, "seeds": 4000}
    chosen = run("tandem", document["settings"], **unseen)
    assert (chosen.pe - run("tandem", {WORD_BITS: 32}, **unseen).pe).mean() <= 0.001
    assert run("best/optimized.toml", **unseen).digests == chosen.digests
    longer = {"training.trials": 24_000}
    ours, wide = (
        run("tandem", settings | longer, seed=10**6, seeds=512)
        for settings in (document["settings"], {WORD_BITS: 32})
    )
    assert (ours.pe - wide.pe).mean() <= 0.001
    uniform = [cell["state_bits"] for cell in document["uniform"] if cell["within_tolerance"]]
    assert document["state_bits"] < min(uniform)
    bits = [cell["state_bits"] for cell in document["front"]]
    assert bits == sorted(bits) and bits[0] < document["state_bits"] < bits[-1]


def test_it_does_as_well_as_an_enumeration_of_the_shared_formats_with_fewer_evaluations():
    name, sizes, tolerance = "tandem", [6, 10, 16], 0.002
    shared = {"seeds": 48, "tolerance": tolerance}
    vary = dict.fromkeys(WIDTHS, sizes)
    modes = ["floor", "toward-zero", "half-up", "half-even", "stochastic"]
    cells = sweep(name, vary | {ROUNDING: modes}, **shared).cells
    cells += sweep(name, vary | {"arithmetic.residue_bits": sizes}, **shared).cells
    found = optimize(name, tolerance, sizes=sizes, seeds=256, lasting=False)
    assert found.space.shared_size == len(cells)
    assert found.evaluations <= len(cells) / 3
    assert found.answer.state_bits <= 1.02 * min(c.state_bits for c in cells if c.within_tolerance)
    assert {found.settings[key] for key in WIDTHS} <= set(sizes)


def test_rounding_that_drifts_wins_only_if_the_answer_need_not_last():
    fixed = {ROUNDING: "floor"}
    brief, lasting = (optimize("tandem", 0.002, fixed, seeds=64, lasting=x) for x in (False, True))

    def late_loss(found):
        longer, unseen = {"training.trials": 24_000}, {"seed": 10**6, "seeds": 128}
        wide = run("tandem", longer | {WORD_BITS: 32}, **unseen)
        return (run(found.optimized, longer, **unseen).pe - wide.pe).mean()

    assert late_loss(lasting) <= 0.002 < late_loss(brief)


def test_with_a_memory_the_answer_follows_a_drift():
    found = optimize("tandem", 0.003, {"training.memory": 1000}, sizes=[6, 8, 12], seeds=64)
    assert "after every sensor has drifted" in found.lasting
    ranges = {f"nodes.{name}.adc.range": [-6, 10] for name in "AB"}
    drift = {"timeline": [{"at": 5000, "node": "B", "shift": -1.5}], "training.trials": 15_000}
    ours, wide = (
        run(found.optimized, ranges | drift | more, seed=10**6, seeds=128)
        for more in ({}, found.optimized.word_settings(32))
    )
    assert (ours.pe - wide.pe).mean() <= 0.003


def test_the_search_never_sees_the_stretches_that_confirm_its_answer(recorded):
    scenario = load(recorded())
    searched, confirming = conditions_of(scenario, lasting=True)
    left_out = confirming[-1].plan(scenario).recording.tests[0]
    assert left_out.rows == pytest.approx(600 / 4, abs=2) and 0 < left_out.labels.mean() < 1
    for condition in searched:
        rows = condition.plan(scenario).recording
        for part in (rows.train, *rows.tests):
            pairs = [set(zip(*each.readings.values(), strict=True)) for each in (part, left_out)]
            assert not pairs[0] & pairs[1]


def test_a_node_that_adds_little_gets_narrower_words():
    def sensor(shift, **keys):
        return {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": shift}, **keys}

    scenario = {"nodes": {"weak": sensor(0.2), "strong": sensor(2.7, inputs=["weak"])}}
    found = optimize(scenario, 0.001, {ROUNDING: "carry"}, seeds=32, lasting=False)
    weak, strong = (found.optimized.arithmetic_of(name) for name in ("weak", "strong"))
    assert weak.threshold.bits + weak.counter_bits < strong.threshold.bits + strong.counter_bits
    assert found.converter_bits["weak"] < found.converter_bits["strong"]


def test_a_nodes_keys_give_way_to_the_search_unless_they_are_set():
    key, options = "nodes.A.arithmetic.threshold.bits", {"sizes": [8, 16], "seeds": 32}
    for found, bits in (
        (optimize(load("tandem", {key: 30}), 0.003, **options), 8),
        (optimize("tandem", 0.003, {key: 30}, **options), 30),
    ):
        assert found.optimized.arithmetic_of("A").threshold.bits == bits


@pytest.mark.parametrize("key", ["word_bits", "threshold.bits"])
def test_one_nodes_fixed_width_holds_there_and_nowhere_else(key):
    settings = {f"nodes.A.arithmetic.{key}": 6, ROUNDING: "carry"}
    found = optimize("tandem", 0.01, settings, sizes=[16], seeds=16, lasting=False)
    formats = [found.optimized.arithmetic_of(name).threshold for name in "AB"]
    assert [(each.bits, each.frac) for each in formats] == [(6, 2), (16, 12)]


def test_a_converter_is_chosen_from_a_list():
    vary = {"nodes.B.adc.bits": [2, 3, 8, 12]}
    found = optimize("tandem", 0.003, sizes=[8, 16], vary=vary, seeds=32)
    assert found.settings["nodes.B.adc.bits"] == 8  # three bits step by two deviations


def test_on_a_board_the_sizes_are_those_of_the_export(capsys):
    need_board("uno")
    options = ["--tolerance=0.003", "--seeds=32", "--set", f"{ROUNDING}=carry", "--sizes=8,16"]
    assert main(["optimize", "tandem", *options, "--board=uno", "--json", "--out=best"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert Path("best/bytes.svg").exists()
    ram = [sum(node["ram_bytes"] for node in cell["sizes"].values()) for cell in found["front"]]
    assert ram == sorted(ram) and ram[0] < 0.7 * ram[-1]
    run("best/optimized.toml").save("trained")
    assert main(["export", "trained", "--learn", "--board=uno", "--json", "--out=c"]) == 0
    for name, exported in json.loads(capsys.readouterr().out)["sizes"].items():
        for key in ("ram_bytes", "flash_bytes"):
            assert found["sizes"][name][key] == exported[key]


def test_under_np_both_rates_are_held():
    found = optimize("fusion8-paper", 0.01, sizes=[8, 16], seeds=128)
    unseen = {"seed": 10**6, "seeds": 2000}
    ours = run(found.optimized, **unseen)
    wide = run("fusion8-paper", {WORD_BITS: 32}, **unseen)
    assert (wide.pd - ours.pd).mean() <= 0.01
    assert ours.pf.mean() <= 1.1 * max(0.1, wide.pf.mean())


def test_a_loose_tolerance_does_not_loosen_a_rare_false_alarm_rate():
    rare = {"training.false_alarm": 0.001, "training.trials": 20_000, ROUNDING: "carry"}
    found = optimize("fusion8", 0.5, rare, sizes=[8, 16, 32], seeds=64, lasting=False)
    unseen = {"seed": 10**6, "seeds": 256}
    wide = run("fusion8", rare | {WORD_BITS: 32}, **unseen)
    assert run(found.optimized, **unseen).pf.mean() <= 1.1 * max(0.001, wide.pf.mean())


def test_a_tolerance_out_of_reach_fails_and_writes_no_answer(capsys):
    options = ["--tolerance", "0.001", "--sizes", "4,5", "--seeds", "32", "--out", "out", "--json"]
    assert main(["optimize", "tandem", *options]) == 1
    printed = capsys.readouterr()
    assert "cannot be met" in printed.err
    assert json.loads(printed.out)["settings"] is None
    assert not Path("out/optimized.toml").exists()


def test_the_only_choice_is_shown_even_if_it_is_rejected():
    """After 8 trials no node has started, so nothing is lost and nothing is detected."""
    found = optimize("tandem", 0.5, {"training.trials": 8, ROUNDING: "carry"}, sizes=[8], seeds=16)
    assert not found.met and "no answer held" in found.recommendation.headline


def test_an_answer_that_fails_on_fresh_seeds_is_replaced(monkeypatch):
    """The search is made far too hopeful."""
    monkeypatch.setattr("node_sim.studies.judge._CONFIDENCE", -6)
    found = optimize("tandem", 0.001, {ROUNDING: "carry"}, seeds=32)
    assert found.rejected
    assert found.seeds.start == 32 + found.rejected * FRESH * 32
    assert not found.met or found.answer.within_tolerance


def test_the_test_rows_change_nothing(recorded):
    first, second = (
        optimize(recorded(flip_test), 0.01, sizes=[6, 12], seeds=16).to_dict()
        for flip_test in (False, True)
    )
    assert first["met"]
    assert first == second


def test_set_fixes_a_key_and_the_command_repeats_the_search(capsys, monkeypatch):
    fixed = {ROUNDING: "floor", "arithmetic.probability.bits": 11}
    found = optimize("tandem", 0.002, fixed, sizes=[8, 16], clip=True, seeds=32, out="out")
    assert fixed.items() <= found.settings.items()
    assert {point.rounding for point in found.estimates} == {"floor"}
    assert {point.threshold_whole for point in found.estimates} > {4}
    monkeypatch.chdir("out")
    assert main([*shlex.split(found.command)[1:], "--json"]) == 0
    again = json.loads(capsys.readouterr().out)
    assert (again["settings"], again["summary"]) == (found.settings, found.answer.summary)


def test_word_bits_caps_the_widths():
    settings = {WORD_BITS: 10}
    ladders = Space.of(load("tandem", settings), settings, None, {}).ladders
    assert ladders["threshold"] == [*range(4, 11)]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--tolerance=-1"], "tolerance"),
        (["--tolerance", "1", "--sizes", "8,64"], "sizes"),
        (["--tolerance", "1", "--sizes", "eight"], "sizes"),
        (["--tolerance", "1", "--seeds", "1"], "a search needs"),
        (["--tolerance", "1", "--vary", "training.trials=5"], "does not search"),
        (["--tolerance", "1", "--vary", "arithmetic.rounding=up"], "rounding"),
        (
            ["--tolerance", "1", "--sizes", "8", "--set", "arithmetic.threshold.frac=12"],
            "impossible",
        ),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, cause, capsys):
    assert main(["optimize", "tandem", *options]) == 2
    assert cause in capsys.readouterr().err


def test_a_fixed_table_comes_back_as_single_values(capsys):
    fixed = ["--set", "arithmetic.threshold={bits=12,frac=7}", "--sizes", "8,16", "--seeds", "16"]
    assert main(["optimize", "tandem", "--tolerance", "0.01", *fixed, "--json"]) == 0
    settings = json.loads(capsys.readouterr().out)["settings"]
    assert (settings["arithmetic.threshold.bits"], settings["arithmetic.threshold.frac"]) == (12, 7)
    words = [f"--set={key}={value}" for key, value in sorted(settings.items(), reverse=True)]
    assert main(["run", "tandem", *words]) == 0


def test_word_lengths_are_limited_by_sizes(capsys):
    assert main(["optimize", "tandem", "--tolerance=1", "--vary=arithmetic.word_bits=8,16"]) == 2
    assert "--sizes" in capsys.readouterr().err
