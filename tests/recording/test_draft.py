from pathlib import Path

import numpy as np
import pytest

from node_host.cli.main import main
from node_sim.errors import InputError
from node_sim.recording import draft_scenario, load_recording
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
    weak, strong = random.normal([labels, 4 * labels]).round(2)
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


def test_a_wide_file_makes_a_tree_within_the_limits(write, tmp_path):
    values = np.random.default_rng(0).normal(size=(40, 100)).round(2)
    header = ",".join(["state", *(f"s{i}" for i in range(100))])
    rows = [",".join(map(str, [i % 2, *row])) for i, row in enumerate(values)]
    scenario, _ = drafted(write("\n".join([header, *rows])), tmp_path, "STATE")
    assert (len(scenario.sensors), scenario.data.h1) == (100, ("1",))


def test_a_file_without_a_label_asks_for_one(write):
    with pytest.raises(InputError, match="--label"):
        draft_scenario(write("a,b\n1,5\n3,2\n2,9\n"))


def test_the_public_recordings_are_drafted(public_data, tmp_path):
    rooms, _ = drafted(public_data / "occupancy/datatraining.txt", tmp_path)
    assert columns(rooms) == {"Temperature", "Humidity", "Light", "CO2", "HumidityRatio"}
    assert (rooms.primary, rooms.data.label) == ("Light", "Occupancy")

    fires, draft = drafted(next((public_data / "algerian-fires").glob("*.csv")), tmp_path)
    assert len(fires.sensors) == 10 and not columns(fires) & {"day", "month", "year"}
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
