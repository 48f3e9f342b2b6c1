import json

import numpy as np
import pytest

from node_host.cli.main import main
from node_host.cli.output import print_json
from node_sim.scenario import load


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_solve_prints_one_document(capsys):
    settings = ["--set", "data.prior_h1=0.25", "--set", 'nodes.B.inputs=["A"]']
    assert main(["solve", "tandem", "--json", *settings]) == 0
    document = json.loads(capsys.readouterr().out)
    assert document["format"] == 1
    assert document["optimum"]["pe"] == pytest.approx(0.07938651, abs=1e-8)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        (["tandem"], ["0.07938651", "0.06491578", "A=1", "1.573364"]),
        (["tandem", "--set", "training.costs.miss=3"], ["Cost"]),
        (["fusion8-paper"], ["0.85000636", "0.7531634", "above 4."]),
    ],
)
def test_solve_prints_tables(arguments, shown, capsys):
    assert main(["solve", *arguments]) == 0
    printed = capsys.readouterr().out
    assert [text for text in shown if text not in printed] == []


def test_names_stay_text(capsys):
    node = '{inputs=["B"], h0={dist="norm"}, h1={dist="norm", loc=1}}'
    assert main(["solve", "tandem", "--set", rf'nodes."[/red]:smile:\u001b[2J"={node}']) == 0
    printed = capsys.readouterr().out
    assert r"[/red]:smile:\x1b[2J" in printed
    assert "\x1b" not in printed


def test_json_has_no_nan_or_infinity(capsys):
    print_json({"a": np.array([np.inf, 1.5]), "b": float("nan"), "c": np.int32(2)})
    assert json.loads(capsys.readouterr().out) == {"a": [None, 1.5], "b": None, "c": 2}


def test_bad_input_exits_with_2(capsys):
    assert main(["solve", "tandem", "--json", "--set", "training.trails=1"]) == 2
    printed = capsys.readouterr()
    assert not printed.out
    assert "did you mean 'trials'" in printed.err


def test_init_writes_a_working_scenario():
    assert main(["init"]) == main(["init", "vee-paper"]) == main(["init", "mine.toml"]) == 0
    assert load("vee-paper.toml") == load("vee-paper")
    assert load("scenario.toml").order == load("mine.toml").order == ("A", "B")


def test_init_never_overwrites(tmp_path):
    (tmp_path / "mine.toml").write_text("precious")
    assert main(["init", "mine"]) == 2
    assert (tmp_path / "mine.toml").read_text() == "precious"
