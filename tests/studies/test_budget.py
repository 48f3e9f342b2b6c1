import pytest

import node_sim
from node_sim.scenario.grid import ROUNDING, WORD_BITS
from node_sim.studies import budget


def note_of(cell):
    (note,) = [finding for finding in cell.findings if finding.kind == "budget"]
    return note


def mean_pe(settings, seeds):
    return node_sim.run("tandem", settings, seeds=seeds).runs.scores.pe.mean()


def test_each_part_is_the_difference_of_two_plain_runs():
    narrow = {WORD_BITS: 6, ROUNDING: "floor"}
    (cell,) = node_sim.sweep("tandem", {k: [v] for k, v in narrow.items()}, seeds=32).cells
    own = mean_pe(narrow, 32)
    unbiased = mean_pe({WORD_BITS: 6, "arithmetic.residue_bits": 16}, 32)
    coarse = mean_pe({WORD_BITS: 32, "nodes.A.adc.bits": 6, "nodes.B.adc.bits": 6}, 32)
    wide = mean_pe({WORD_BITS: 32}, 32)
    parts = {"converter": coarse - wide, "bias": own - unbiased, "noise": unbiased - coarse}
    assert cell.to_dict()["budget"] == pytest.approx(parts, abs=1e-12)
    assert cell.row()["budget_bias"] == pytest.approx(parts["bias"])


@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("tandem", {"seeds": 300}),  # more than the extra runs take
        ("fusion8-paper", {"seeds": 8}),
        ("tandem", {"seeds": 8, "reference": {"nodes.A.h1.loc": 4}}),
    ],
)
def test_the_parts_sum_to_the_mean_loss(scenario, options):
    vary = {WORD_BITS: [5, 16], ROUNDING: ["floor", "stochastic"]}
    for cell in node_sim.sweep(scenario, vary, **options).cells:
        assert sum(cell.budget.parts.values()) == pytest.approx(cell.loss.mean(), abs=1e-12)
        assert cell.rounding == "floor" or cell.budget.parts["bias"] == 0


@pytest.mark.parametrize("floats", ["engine", "reference"])
def test_what_floats_and_wide_words_differ_by_is_noise(floats):
    vary, options = {"training.trials": [200]}, {floats: "float", "seeds": 4}
    (cell,) = node_sim.sweep("tandem", vary, {WORD_BITS: 32}, **options).cells
    assert cell.loss.mean() != 0
    assert cell.budget.parts == {"converter": 0, "bias": 0, "noise": cell.loss.mean()}


def test_a_harmless_loss_is_split_on_few_seeds_much_as_on_all(monkeypatch):
    def study():
        return node_sim.sweep("tandem", {WORD_BITS: [7, 8], ROUNDING: ["half-up"]}, tolerance=1)

    quick = study()
    monkeypatch.setattr(budget, "_FEW_SEEDS", 200)
    for few, every in zip(quick.cells, study().cells, strict=True):
        error = 3 * few.loss.std() / 32**0.5
        assert few.budget.parts != every.budget.parts
        assert few.budget.parts == pytest.approx(every.budget.parts, abs=error)


@pytest.mark.parametrize("node", ["A", "B"])
@pytest.mark.parametrize(
    ("key", "value", "part"),
    [
        ("adc.bits", 2, "converter"),
        ("arithmetic", {"word_bits": 8, "rounding": "floor"}, "bias"),
    ],
)
def test_the_diagnosis_names_the_part_and_the_node_at_fault(node, key, value, part):
    # Neither node is ideal, so each could have a hand in it.
    vary = {f"nodes.{name}.adc.bits": [10] for name in "AB"} | {f"nodes.{node}.{key}": [value]}
    settings = {f"nodes.{name}.adc.range": [-4, 12] for name in "AB"} | {ROUNDING: "half-up"}
    study = node_sim.sweep("tandem", vary, settings, seeds=64)
    (cell,) = study.cells
    assert cell.budget.largest == part
    assert note_of(cell).nodes == [node]
    assert f"Node {node} causes it" in note_of(cell).message
    assert study.largest_parts == [(cell, note_of(cell))]


def test_cells_share_the_extra_runs(monkeypatch):
    planned, plan = [], budget.Budgeting._plan
    monkeypatch.setattr(budget.Budgeting, "_plan", lambda *a: planned.append(a) or plan(*a))
    vary = {WORD_BITS: [14, 16], ROUNDING: ["floor", "half-up", "stochastic", "carry"]}
    node_sim.sweep("tandem", vary, seeds=16, tolerance=0.1)
    assert len(planned) == 3  # readings of 14 and of 16 bits, and a longer residue at 14


def test_a_recording_has_a_budget_and_its_picture(recorded):
    study = node_sim.sweep(recorded(), {WORD_BITS: [4, 16]}, seeds=8)
    assert study.cells[0].budget.parts["converter"] != 0
    assert study.cells[0].prediction is None
    assert len(study.plots()["budget"].axes[0].patches) == 3


def test_no_one_node_is_blamed_for_what_equal_sensors_share():
    vary = {WORD_BITS: [9], ROUNDING: ["toward-zero"]}
    (cell,) = node_sim.sweep("fusion8-paper", vary, seeds=64).cells
    assert cell.budget.largest == "bias"
    assert "Nodes share it" in note_of(cell).message and len(note_of(cell).nodes) > 1
