"""The sketches that learn, built by arduino-builder, on Unos that share a bus in simavr.

`make wired` sets NODE_SIM_WIRED_FULL, for whole trainings and for every kind of node.
"""

import json
import os
from dataclasses import replace

import numpy as np
import pytest

from cross_tools import need_board, need_tool
from exports import SCENARIOS, field_vee, field_vee_samples, pe_of, trained
from node_host import export, verify_wired
from node_host.cli.main import main
from node_host.exporting.bus import uno_bus
from node_host.exporting.pins import FAULT_PIN, OUTPUT_PIN, REFERENCE_PIN
from node_sim import run
from node_sim.errors import InputError
from node_sim.nodes.state import digests_of, fields_of

FULL = "NODE_SIM_WIRED_FULL" in os.environ
TRIALS = 2400 if FULL else 60
DAMAGE = {"link.bit_error_rate": 5e-4, "link.byte_loss_rate": 2e-3, "link.burst_rate": 1e-3}


@pytest.fixture(scope="module")
def vee(tmp_path_factory):
    need_board("uno")
    need_tool("arduino-builder")
    return export(field_vee(), tmp_path_factory.mktemp("vee"), learn=True)


def digest_of_a_run(scenario, trials):
    """Of an ordinary run, but for its tallies of faults, which boards do not keep."""
    result = run(scenario, {"training.trials": trials})
    states = {name: words[None].copy() for name, words in result.state_of(0).items()}
    for name, words in states.items():
        fields_of(result.setups[name].config.options, words)["common"]["faults"] = 0
    return digests_of(list(states.values())).tobytes().hex(), result.runs.scores.pe[0]


def words_on(bus):
    """The primary misses the others while it is read, so they then rejoin."""
    words = {name: bus.words_of(node).tolist() for name, node in bus.network.nodes.items()}
    for _ in range(3):
        bus.next_round()
    return words


def teach(bus, labels, seed=0):
    for label, *readings in field_vee_samples(labels, seed):
        bus.sense(dict(zip("abc", readings, strict=True)))
        bus.next_round(label)


def decides(bus, **readings):
    bus.sense(readings)
    return bus.next_round()


@pytest.mark.parametrize("damage", [{}, DAMAGE][not FULL :])
def test_three_unos_train_from_nothing_to_the_pcs_digest(vee, damage, capsys):
    settings = [f"--set={key}={value}" for key, value in damage.items()]
    command = ["verify", str(vee.folder), "--wired", "--json", f"--set=training.trials={TRIALS}"]
    assert main(command + settings) == 0
    found = json.loads(capsys.readouterr().out)
    digest, pe = digest_of_a_run(vee.network.scenario, TRIALS)
    assert found["match"] and found["digest"] == digest and found["pe"] == pytest.approx(pe)
    assert (found["damaged_slices"] > TRIALS / 4) == bool(damage)


def test_a_radio_that_is_lossy_only_in_training_does_not_lower_the_boards_score(vee):
    lossy = vee.network.scenario.with_settings({"link.flip_rate": 0.2, "link.radio": "training"})
    found = verify_wired(
        replace(vee, network=replace(vee.network, scenario=lossy)), {"training.trials": 30}
    )
    assert found and found.pe == pytest.approx(digest_of_a_run(vee.network.scenario, 30)[1])


@pytest.mark.parametrize("key", ["link.reset_rate", "link.baud", "link.drop_rate", "name"])
def test_a_setting_that_the_bus_would_ignore_is_refused(vee, key):
    with pytest.raises(InputError, match=f"{key} cannot be set"):
        verify_wired(vee, {key: 1})


def test_a_neyman_pearson_star_does_too(vee, tmp_path):
    exported = export(trained("learned"), tmp_path, learn=True)
    found = verify_wired(exported, {"training.trials": TRIALS})
    assert found and found.digest == digest_of_a_run(exported.network.scenario, TRIALS)[0]


def test_they_go_on_from_a_trained_state(vee):
    found = verify_wired(vee, {"training.trials": 90}, from_trained=True)  # past an exchange
    assert found and not found.from_nothing and found.pe < 0.055


def test_boards_that_go_astray_do_not_match(vee, monkeypatch, capsys):
    monkeypatch.setattr("node_host.exporting.bus._MILLIVOLTS", 4900)
    assert main(["verify", str(vee.folder), "--wired", "--set=training.trials=3"]) == 1
    assert "node 'a' has" in capsys.readouterr().err


def test_what_cannot_be_wired_is_refused(vee, tmp_path, capsys):
    export(field_vee(), tmp_path)
    for arguments, cause in [
        ([tmp_path], "--learn"),
        (["vee"], "not one"),
        ([vee.folder, "--set=data.prior_h1=0.1"], "cannot be set"),
        ([vee.folder, "--seeds=2"], "takes only"),
    ]:
        assert main(["verify", "--wired", *map(str, arguments)]) != 0
        assert cause in capsys.readouterr().err


def test_what_a_person_taught_survives_a_loss_of_power(vee):
    with uno_bus(vee) as bus:
        exported = words_on(bus)
        teach(bus, [1] * (600 if FULL else 40))
        assert words_on(bus) == exported
        teach(bus, [1] * 10 + [0] * 12)
        taught = words_on(bus)
        # Twelve trials of H0 take four of H1 with them, unless one is a near copy.
        assert {words[0] - 2400 for words in taught.values()} in ({15}, {16})
        for _ in range(50):
            bus.next_round()
        for chip in bus.chips.values():
            chip.reset()
        bus.next_round()
        assert words_on(bus) == taught


def test_a_dead_board_is_noticed_and_taken_back(vee):
    def faults():
        bus.next_round()
        return [bus.shows(name, FAULT_PIN) for name in "abc" if name not in bus.dead]

    with uno_bus(vee) as bus:
        assert not decides(bus, a=300, b=600, c=420) and not any(faults())
        bus.dead = {"a"}
        assert decides(bus, b=600, c=420) and not decides(bus, b=300) and all(faults())
        bus.ground(REFERENCE_PIN)
        teach(bus, [0, 1])
        assert bus.words_of(vee.network.primary)[0] == 2400

        bus.chips["a"].reset()
        bus.dead = set()
        teach(bus, [0, 1, 0, 0])
        assert not decides(bus, a=300, b=600, c=420) and not any(faults())
        assert bus.words_of(vee.network.nodes["a"])[0] > 2400

        bus.dead = {"c"}
        bus.sense({"a": 600, "b": 300})
        bus.wait(5200)
        assert [bus.shows(name, OUTPUT_PIN) for name in "ab"] == [True, False]
        assert bus.shows("a", FAULT_PIN) and bus.shows("b", FAULT_PIN)
        bus.chips["c"].reset()
        bus.dead = set()
        bus.next_round()
        assert not any(faults())


@pytest.mark.parametrize("name", "ac" if FULL else "a")
def test_a_network_in_which_a_board_resets_goes_on_to_a_sound_detector(vee, name):
    labels = (np.random.default_rng(0).random(2400 if FULL else 300) < 0.25).astype(int)
    with uno_bus(vee) as bus:
        bus.start_over()
        bus.ground(REFERENCE_PIN)
        teach(bus, labels[:40])
        for _ in range(50):  # in which they save
            bus.next_round()
        teach(bus, labels[40:70], seed=1)
        bus.wait(45)  # into the next round
        bus.chips[name].reset()
        teach(bus, labels[70:], seed=2)
        words = words_on(bus)
    assert len(labels) - 40 < words[name][0] < len(labels) - 25
    # The best rule has 0.053, and the best sensor alone 0.127.
    assert pe_of(vee.network, words) < (0.057 if FULL else 0.07)


if FULL:

    @pytest.mark.parametrize("track", [False, True])
    @pytest.mark.parametrize("name", SCENARIOS)
    def test_every_kind_of_export_matches(vee, name, track, tmp_path):
        result = run(SCENARIOS[name], {"training.memory": 500} if track else {})
        exported = export(result, tmp_path, learn=not track, track=track)
        assert verify_wired(exported, {"training.trials": 150} | DAMAGE)
