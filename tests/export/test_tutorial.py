"""docs/tutorial.md, from its commands to its Unos in simavr."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from arduino import wired_unos
from cross_tools import need_board, need_tool
from exports import field_vee_samples, pe_of
from node_host import load_export
from node_host.cli.main import main
from node_host.exporting import pins
from node_host.exporting.bus import uno_bus
from node_sim import load_result
from node_sim.recording import load_recording

ROOT = Path(__file__).parents[2]
ROOM, PUMP = (ROOT / "docs" / "tutorial.md").read_text().split("## 5.")
FULL = "NODE_SIM_WIRED_FULL" in os.environ  # `make wired` takes every row, and every press


def follow(text, folder):
    """Do what the text says in `folder`, and return the variables of its Python."""
    need_tool("cc")
    need_tool("arduino-builder")
    need_board("uno")
    variables = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
            if language == "toml":
                Path(re.search(r"as `(\w+\.toml)`", text)[1]).write_text(block)
            elif language == "python":
                exec(block, variables)
            else:
                for program, *arguments in map(shlex.split, block.splitlines()):
                    assert program == "node-sim" and main(arguments) == 0
    return variables


def test_a_recording_becomes_a_detector_on_one_uno(tmp_path):
    data = ROOT.parent / "shared" / "data" / "occupancy"
    if not data.is_dir():
        pytest.skip("the public recordings are not beside this checkout")
    for path in data.iterdir():
        shutil.copyfile(path, tmp_path / path.name)
    variables = follow(ROOM, tmp_path)
    result, exported = load_result(tmp_path / "solved"), load_export(tmp_path / "libraries/room")
    tests = load_recording(result.scenario).tests
    assert np.mean(variables["alarms"] == tests[0].labels) > 0.95
    assert len(list((exported.folder / "evidence").iterdir())) == 1

    light = np.concatenate([part.readings["light"] for part in tests])
    light = np.random.default_rng(0).permutation(light)[: None if FULL else 200]
    decisions = []
    with wired_unos(exported, tmp_path) as unos:
        for value in light:
            unos.set_count("light", min(value * 1024 // 2000, 1023))
            decisions.append(unos.next_decision())
    assert decisions == result.decide({"light": light}).tolist()
    assert 0.1 < np.mean(decisions) < 0.5


def test_three_unos_learn_from_a_button_to_beat_their_best_sensor(tmp_path):
    follow(PUMP, tmp_path)
    exported = load_export(tmp_path / "libraries/pump")
    network = exported.network
    assert (pins.TEACH_PIN, pins.LABEL_PIN, pins.START_OVER_PIN) == (4, 5, 7)
    labels = ([1] * 100 + [0] * 100) * (10 if FULL else 1)
    with uno_bus(exported) as bus:
        bus.start_over()
        # This pump reads 100 counts more than the file says.
        for label, *counts in field_vee_samples(labels):
            bus.sense(
                {name: count + 100 for name, count in zip(network.nodes, counts, strict=True)}
            )
            bus.next_round(label)
        words = {name: bus.words_of(node) for name, node in network.nodes.items()}
    real = {
        f"nodes.{name}.{h}.loc": loc
        for name in network.nodes
        for h, loc in (("h0", 500), ("h1", 580))
    }
    pe = pe_of(network, words, real)
    print(f"Pe {pe:.4f} after {len(labels) // 200} presses of each label")
    assert pe < (0.06 if FULL else 0.1)  # one sensor alone has 0.127
