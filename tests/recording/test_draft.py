from pathlib import Path

import numpy as np
import pytest

from node_host.cli.main import main
from node_sim.errors import InputError
from node_sim.recording import draft_scenario, load_recording, read_readings
from node_sim.scenario import load


def drafted(path, folder, label=None):
    draft = draft_scenario(path, label, folder)
    (folder / "draft.toml").write_text(draft.text, encoding="utf-8")
    return load(folder / "draft.toml"), draft


def columns(scenario):
    return {node.column for node in scenario.nodes.values()}


def test_sensors_are_told_from_clocks_counters_and_notes(write, tmp_path):
    random = np.random.default_rng(0)
    labels = np.arange(1400) >= 600
    weak, strong = random.normal([2 * labels, 2.5 * labels]).round(2)
    text = 'Bench log\n\n;n;day;note;"a ""b"" \\ [c]";µT;door;rig\n' + "".join(
        f"{i};{7 * i};{i % 28};x{i};{weak[i]};{strong[i]};{'Open' if y else 'not open'};A\n"
        for i, y in enumerate(labels)
    )
    scenario, _ = drafted(write(text.replace(".", ","), encoding="cp1252"), tmp_path)
    assert columns(scenario) == {'a "b" \\ [c]', "µT"}
    assert scenario.nodes[scenario.primary].column == "µT"
    assert (scenario.data.label, scenario.data.h1) == ("door", ("open",))
    assert not scenario.data.skip_bad_rows
    assert load_recording(scenario).train.rows == 980


def text(header=True, **columns):
    rows = zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [*[columns] * header, *rows])


RANDOM = np.random.default_rng(0)
EVENT = (RANDOM.random(1500) < 0.3).astype(int)
GAS, NOISE = RANDOM.normal([9 * EVENT, 0 * EVENT]).round(2)


def test_one_sensor_is_found_among_many_and_said_to_be_enough(write, tmp_path):
    noise = {f"s{i}": RANDOM.normal(size=1500).round(2) for i in range(60)}
    scenario, draft = drafted(write(text(state=EVENT, **noise, gas=GAS)), tmp_path, "STATE")
    assert (columns(scenario), scenario.data.h1) == ({"gas"}, ("1",))
    assert any(note.startswith("One sensor is enough") for note in draft.notes)
    assert not scenario.training.model_fields_set


def test_of_two_perfect_sensors_the_wider_margin_wins(write, tmp_path):
    narrow = (RANDOM.random(1500) + 1.02 * EVENT).round(3)
    scenario, _ = drafted(write(text(narrow=narrow, wide=GAS + 9 * EVENT, y=EVENT)), tmp_path)
    assert columns(scenario) == {"wide"}


def test_switches_that_each_mark_some_events_are_all_kept_up_to_the_limit(write, tmp_path):
    switches = {f"s{i}": (RANDOM.random(1500) < 0.06).astype(int) for i in range(6)}
    path = write(text(**switches, alarm=np.max(list(switches.values()), 0)))
    scenario, draft = drafted(path, tmp_path)
    assert columns(scenario) == set(switches) and draft.design.steps[-1].error == 0
    assert len(draft_scenario(path, sensors=3).design.inputs) == 3


def test_the_test_rows_have_no_say(write, tmp_path):
    early = np.zeros(1500, bool)
    for label in (0, 1):
        rows = np.flatnonzero(label == EVENT)
        early[rows[: round(0.7 * len(rows))]] = True
    weak = (NOISE + 2 * EVENT).round(2)
    honest = draft_scenario(write(text(a=GAS / 4 + NOISE[::-1], b=weak, y=EVENT)))
    spoilt = np.where(early, GAS / 4 + NOISE[::-1], -GAS), np.where(early, weak, GAS)
    assert draft_scenario(write(text(a=spoilt[0], b=spoilt[1], y=EVENT))).design == honest.design


def test_columns_that_give_the_label_away_are_flagged(write, tmp_path):
    cause = EVENT * (np.arange(1500) % 2)
    path = write(text(siren=5 * EVENT, gas=NOISE + EVENT, machine_failure=EVENT, cause=cause))
    scenario, draft = drafted(path, tmp_path)
    assert (scenario.data.label, columns(scenario)) == ("machine_failure", {"gas"})
    assert any("give the label away: 'siren', 'cause'" in note for note in draft.notes)


@pytest.mark.parametrize(
    ("quiet", "event"),
    [
        ("safe", "unsafe"),
        ("normal", "abnormal"),
        ("unoccupied", "occupied"),
        ("no_leak", "leak"),
        ("inactive", "active"),
        ("clear", "smoke"),
        ("ok", "not ok"),
    ],
)
@pytest.mark.parametrize("rare", [0, 1])
def test_the_event_is_told_by_its_word(write, tmp_path, quiet, event, rare):
    path = write(text(gas=GAS[:99], state=np.where(EVENT[:99] == rare, event, quiet)))
    assert drafted(path, tmp_path)[0].data.h1 == (event,)


SENSORS = {
    "a warm-up ramp": np.where(np.arange(1500) < 600, np.arange(1500) / 600 - 1, GAS).round(3),
    "empty cells": np.where(np.arange(1500) % 3, GAS.astype(str), ""),
    "a late start": np.where(np.arange(1500) > 550, GAS.astype(str), "nan"),
}


@pytest.mark.parametrize("kind", SENSORS)
def test_a_real_sensor_is_kept(write, tmp_path, kind):
    path = write(text(n=7 * np.arange(1500), x=SENSORS[kind], noise=NOISE, y=EVENT))
    scenario, _ = drafted(path, tmp_path)
    assert scenario.nodes[scenario.primary].column == "x" and "n" not in columns(scenario)
    assert not scenario.data.skip_bad_rows


def test_one_slip_does_not_hide_the_label(write, tmp_path):
    states = ["claer", *np.where(EVENT, "smoke", "clear")[1:]]
    scenario, draft = drafted(write(text(gas=GAS, state=states)), tmp_path)
    assert scenario.data.h1 == ("smoke",) and "line 2" in draft.notes[-1]


def test_gaps_are_counted_by_label_and_are_no_evidence(write):
    fails = np.where(
        EVENT, np.where(np.arange(1500) % 2, "nan", NOISE.astype(str)), NOISE.astype(str)
    )
    draft = draft_scenario(write(text(gas=GAS / 4 + NOISE[::-1], fails=fails, y=EVENT)))
    assert list(draft.design.inputs) == ["gas"]
    assert f"'fails' 0 and {EVENT[1::2].sum()}." in draft.text


@pytest.mark.parametrize("labels", [EVENT, np.where(EVENT, "smoke", "clear")])
def test_a_file_with_no_header_is_drafted_by_position(write, tmp_path, labels):
    path = write(text(False, a=NOISE, b=GAS, y=labels))
    for label in (None, "3"):
        scenario, _ = drafted(path, tmp_path, label)
        recording = load_recording(scenario)
        assert (columns(scenario), scenario.data.label) == ({"column_2"}, "column_3")
        assert recording.train.rows + recording.tests[0].rows == 1500


def test_one_row_for_each_reading_is_drafted(write, tmp_path):
    times = (np.datetime64("2024-05-01T09:00") + np.arange(1500)).astype(str)
    names = ["sensor.gas"] * 1500 + ["binary_sensor.fire"] * 1500
    states = [*GAS.astype(str), *np.where(EVENT, "on", "off")]
    path = write(text(entity_id=names, state=states, last_changed=[*times, *times]))
    scenario, _ = drafted(path, tmp_path)
    assert (columns(scenario), scenario.data.label) == ({"sensor.gas"}, "binary_sensor.fire")
    assert load_recording(scenario).train.labels[:500].tolist() == EVENT[:500].tolist()


@pytest.mark.parametrize(
    "arguments",
    [
        ["--from", "logs"],
        ["--from", "logs/fire.csv", "--from", "logs/quiet.csv"],
        ["--h0-files", "logs/q*.csv", "--h1-files", "logs/fire.csv"],
    ],
)
def test_one_file_for_each_label_is_drafted(write, tmp_path, monkeypatch, arguments):
    monkeypatch.chdir(tmp_path)
    Path("logs").mkdir()
    for label, name in enumerate(("quiet", "fire")):
        write(text(gas=GAS[label == EVENT]), f"logs/{name}.csv")
    assert main(["init", "sub/mine", *arguments]) == 0
    train = load_recording(load("sub/mine.toml")).train
    assert np.array_equal(train.readings["gas"] > 4.5, train.labels)


def test_a_file_without_a_label_asks_for_one(write):
    with pytest.raises(InputError, match="--label"):
        draft_scenario(write("a,b\n1,5\n3,2\n2,9\n"))


def test_the_public_recordings_are_drafted(public_data, tmp_path):
    rooms, _ = drafted(public_data / "occupancy/datatraining.txt", tmp_path)
    assert (rooms.primary, rooms.data.label) == ("Light", "Occupancy")

    machines, _ = drafted(public_data / "ai4i/ai4i2020.csv", tmp_path)
    assert machines.data.label == "Machine_failure"
    assert not columns(machines) & {"UDI", "TWF", "HDF", "PWF", "OSF", "RNF"}

    fires, draft = drafted(next((public_data / "algerian-fires").glob("*.csv")), tmp_path)
    assert not columns(fires) & {"day", "month", "year"}
    assert (fires.data.h1, load_recording(fires).skipped) == (("fire",), 1)
    assert "line 171" in draft.notes[-1]


@pytest.mark.parametrize(
    ("arguments", "written"),
    [
        (["log.csv"], "log.toml"),
        (["sub/mine", "--from", "log.csv", "--label", "y"], "sub/mine.toml"),
    ],
)
def test_init_drafts_a_scenario_and_never_overwrites(write, monkeypatch, arguments, written):
    monkeypatch.chdir(write("x,y\n" + "1.5,0\n2.5,1\n0.5,0\n3.5,1\n" * 5).parent)
    assert main(["init", *arguments]) == 0
    assert load_recording(load(written)).train.rows == 14
    Path(written).write_text("mine")
    assert main(["init", *arguments]) == 2
    assert Path(written).read_text() == "mine"


@pytest.mark.parametrize("every", [3, 10])
def test_a_slow_sensor_is_judged_on_the_rows_that_it_has(write, every):
    slow = np.where(np.arange(1500) % every, "", GAS.astype(str))
    draft = draft_scenario(write(text(weak=2 * EVENT + NOISE, slow=slow, y=EVENT)))
    assert next(iter(draft.design.inputs)) == "slow"
    assert "may flatter" in draft.notes[-1]


def test_a_sensor_that_fails_in_the_events_that_others_miss_is_kept_and_named(write, tmp_path):
    burnt = (EVENT == 1) & (np.arange(1500) % 2 == 0)
    temp = np.where(burnt, "nan", NOISE.astype(str))
    path = write(text(gas=np.where(burnt, NOISE[::-1] / 9, GAS), temp=temp, y=EVENT))
    scenario, draft = drafted(path, tmp_path)
    assert columns(scenario) == {"gas", "temp"} and "P_D may flatter" in draft.notes[-1]
    assert load_recording(scenario).train.skipped == (0, burnt.sum(), 0)


def test_gaps_never_leave_a_network_without_rows(write):
    turn = np.arange(1500) % 2
    a, b = (np.where(turn == at, (2 * EVENT + NOISE).astype(str), "") for at in (0, 1))
    assert len(draft_scenario(write(text(a=a, b=b, y=EVENT))).design.steps) == 1


def test_of_two_equal_sensors_the_one_without_gaps_is_kept(write):
    patchy = np.where(np.arange(1500) % 2, "", GAS.astype(str))
    assert list(draft_scenario(write(text(patchy=patchy, whole=GAS, y=EVENT))).design.inputs) == [
        "whole"
    ]


@pytest.mark.parametrize("words", [("False", "True"), ("off", "ON"), ("LOW", "HIGH")])
def test_a_switch_in_words_is_a_sensor(write, tmp_path, words):
    closed = (EVENT == 1) ^ (np.arange(1500) % 50 == 0)
    path = write(text(pir=np.take(words, closed * 1), noise=NOISE, y=EVENT))
    scenario, _ = drafted(path, tmp_path)
    assert read_readings(scenario, path)[0]["pir"].tolist() == closed.tolist()


def test_a_coarse_sensor_that_only_rises_is_no_counter(write):
    rows = np.arange(1500)
    heat = 20 + (rows - 1000).clip(0) // 9
    draft = draft_scenario(write(text(tick=rows // 10, heat=heat, y=1 * (rows > 1010))))
    assert list(draft.design.inputs) == ["heat"] and "sensors: 'tick'" in draft.text


@pytest.mark.parametrize(("h0", "h1"), [("-1", "1"), ("absence", "presence")])
def test_the_event_may_be_the_commoner_label(write, tmp_path, h0, h1):
    labels = np.where(np.arange(1500) % 4, h1, h0)
    assert drafted(write(text(gas=GAS, y=labels)), tmp_path)[0].data.h1 == (h1,)


@pytest.mark.parametrize(
    "words",
    [
        "--h0-files quiet/1.csv quiet/2.csv --h1-files fire.csv",
        "--h0-files quiet --h1-files fire.csv",
        "--from quiet fire.csv",
    ],
)
def test_files_of_each_label_as_a_shell_or_windows_leaves_them(write, tmp_path, monkeypatch, words):
    monkeypatch.chdir(tmp_path)
    Path("quiet").mkdir()
    write("\0\1\2", "quiet/Thumbs.db")
    for at, name in enumerate(["quiet/1.csv", "quiet/2.csv", "fire.csv"]):
        write(text(gas=NOISE[at::3] + 9 * (at == 2)), name)
    assert main(["init", *words.split()]) == 0
    recording = load_recording(load(next(tmp_path.glob("*.toml"))))
    labels = np.append(recording.train.labels, recording.tests[0].labels)
    assert np.bincount(labels).tolist() == [1000, 500]


COUNTS = (400 + 20 * GAS).round().astype(int)


@pytest.mark.parametrize(
    ("name", "readings", "bits"),
    [
        ("gas", COUNTS, 10),
        ("gas", 4 * COUNTS, 12),
        ("gas", np.where(np.arange(1500) == 7, -1, COUNTS), 10),
        ("A0", COUNTS // 8, 10),
        ("temp", COUNTS // 8, None),
        ("co2_ppm", COUNTS, None),
        ("wear [min]", COUNTS, None),
        ("gas", COUNTS + 0.5, None),
        ("gas", COUNTS + 4000 * EVENT, None),
    ],
)
def test_raw_counts_are_given_their_converter(name, readings, bits, write, tmp_path):
    scenario, draft = drafted(write(text(**{name: readings}, y=EVENT)), tmp_path)
    adc = scenario.nodes[scenario.primary].adc
    assert (adc and (adc.bits, adc.column_units)) == (bits and (bits, "counts"))
    assert any("raw counts" in note for note in draft.notes) == bool(bits)


def test_a_rare_event_is_drafted_a_longer_training(write, tmp_path):
    rare = (np.arange(1500) % 75 == 0).astype(int)
    scenario, _ = drafted(write(text(gas=NOISE + 5 * rare, y=rare)), tmp_path)
    assert 1000 <= scenario.training.trials * rare.mean() < 1020


def test_a_draining_battery_is_not_taken_for_a_sensor_of_one_long_event(write, tmp_path):
    late = (np.arange(1500) > 1000).astype(int)
    battery = 900 - np.arange(1500) // 20 + np.arange(1500) % 3
    scenario, _ = drafted(write(text(vbat=battery, mic=NOISE + 2 * late, y=late)), tmp_path)
    assert columns(scenario) == {"mic"}


def test_a_useless_sensor_and_an_event_on_most_rows_are_pointed_out(write):
    rows = (np.arange(1500) % 10 > 0).astype(int)
    notes = " ".join(draft_scenario(write(text(x=NOISE, y=rows))).notes)
    assert "a fixed answer on 10.00%" in notes and "swap h0 and h1" in notes
    assert "enough" not in notes
