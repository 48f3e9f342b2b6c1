"""docs/tutorial.md, from its commands to its three wired Unos."""

import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from arduino import wired_unos, wires_in
from cross_tools import need_board, need_tool
from node_host import load_export
from node_host.cli.main import main
from node_sim import load_result
from node_sim.recording import load_recording

ROOT = Path(__file__).parents[2]
TUTORIAL = (ROOT / "docs" / "tutorial.md").read_text()
ROWS = int(os.environ.get("NODE_SIM_WIRED_ROWS", 400))  # `make wired` takes them all


def follow(folder):
    """Do what the page says in `folder`, and return the variables of its Python."""
    data = ROOT.parent / "shared" / "data" / "occupancy"
    if not data.is_dir():
        pytest.skip("the public recordings are not beside this checkout")
    need_tool("cc")
    need_board("uno")
    variables = {}
    for path in data.iterdir():
        shutil.copyfile(path, folder / path.name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        for language, text in re.findall(r"```(\w+)\n(.*?)```", TUTORIAL, re.DOTALL):
            if language == "toml":
                Path("room.toml").write_text(text)
            elif language == "python":
                exec(text, variables)
            else:
                for program, *arguments in map(shlex.split, text.splitlines()):
                    assert program == "node-sim" and main(arguments) == 0
    return variables


def test_the_tutorial_ends_with_a_detector_on_three_unos(tmp_path):
    folder, variables = tmp_path, follow(tmp_path)
    result, exported = load_result(folder / "trained"), load_export(folder / "libraries" / "room")
    tests = load_recording(result.scenario).tests
    assert np.mean(variables["alarms"] == tests[0].labels) > 0.95
    assert len(list((exported.folder / "evidence").iterdir())) == 1
    wires = wires_in(TUTORIAL)
    assert sorted(wires) == sorted(wires_in((exported.folder / "README.md").read_text()))

    # Shuffled, since a stale bit would go unseen among neighbouring rows.
    rows = np.random.default_rng(0).permutation(sum(part.rows for part in tests))[:ROWS]
    readings = {
        name: np.concatenate([part.readings[name] for part in tests])[rows]
        for name in ("light", "warmth", "co2")
    }
    full_scale = {"light": 2000, "warmth": 50, "co2": 2500}
    decisions = []
    with wired_unos(exported, folder, wires) as unos:
        for row in range(len(rows)):
            for name, values in readings.items():
                unos.set_count(name, min(values[row] * 1024 // full_scale[name], 1023))
            decisions.append(unos.next_decision())
    assert decisions == result.decide(readings).tolist()
    assert 0.1 < np.mean(decisions) < 0.5
    print(f"{len(decisions):,} rows decided as on the PC")
