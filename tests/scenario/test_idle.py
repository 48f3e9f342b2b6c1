"""A result names a key as unused exactly when it changes nothing."""

import pytest

import node_sim
from node_sim.scenario import BUILT_INS, load
from node_sim.scenario.idle import idle_key_notes
from node_sim.training.batch import Batch
from node_sim.training.plan import plan_training

SHORT = {"training.trials": 1500}
METHODS = {
    "concurrent": ("tandem", SHORT),
    "paper": ("tandem", {"training.schedule": "paper", "training.trials": None}),
    "learned": ("fusion8", SHORT),
    "allocated": ("fusion8", SHORT | {"training.allocation": "paper"}),
    "layer-by-layer": ("fusion8", SHORT | {"training.allocation": "layer-by-layer"}),
}
CHANGES = {
    "training.trials": 1600,
    "training.step": {"gain": 0.3},
    "training.window": {"width": 1},
    "training.exchange": 50,
    "training.feedback": "pivots",
    "training.cycles": 2,
    "training.passes": 2,
    "training.pass_trials": 100,
    "training.count_trials": 100,
    "training.false_alarm": 0.2,
    "training.allocation_constant": 1.5,
    "training.allocation_samples": 20,
    "training.local_gain": 0.2,
    "training.fusion_gain": 0.2,
    "nodes.*.start": 1.5,
    "nodes.*.restart": 1.5,
    "nodes.*.share": 0.5,
    "data.holdout": 0.5,
}


def final_words(scenario):
    (outcome,) = Batch([plan_training(scenario)]).run(range(1))
    return [words.tolist() for words in outcome.states.values()]


@pytest.mark.parametrize("method", METHODS)
def test_a_key_is_named_if_it_changes_no_bit(method):
    scenario = load(*METHODS[method])
    words = final_words(scenario)
    for key, value in CHANGES.items():
        settings = {key.replace("*", name): value for name in scenario.sensors}
        changed = scenario.with_settings(settings)
        assert (key in " ".join(idle_key_notes(changed))) == (final_words(changed) == words), key


def test_a_result_carries_the_note():
    result = node_sim.run("tandem-paper", {"training.trials": 600})
    assert result.notes == ['Not used under the "paper" schedule: training.trials.']


@pytest.mark.parametrize("name", BUILT_INS)
def test_built_ins_have_no_idle_keys(name):
    assert idle_key_notes(load(name)) == []
