import json

import numpy as np
import pytest

from node_host.cli.main import main

SCENARIO = """
[data]
file = "log.csv"
label = "Alarm"
[nodes.t]
column = "Temp °C"
[nodes.p]
column = "Pressure"
inputs = ["t"]
"""


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs a command in an empty folder. Gives its status, its output and its errors."""
    monkeypatch.chdir(tmp_path)

    def cli(*arguments):
        status = main(list(map(str, arguments)))
        return status, *capsys.readouterr()

    return cli


@pytest.fixture
def train(cli, tmp_path):
    """The JSON of a run on log.csv, with this text if one is given."""
    (tmp_path / "log.toml").write_text(SCENARIO, encoding="utf-8")

    def train(text=None, *options, encoding="utf-8", scenario="log.toml"):
        if text is not None:
            (tmp_path / "log.csv").write_bytes(text.encode(encoding))
        status, out, err = cli("run", scenario, "--json", *options)
        assert (status, err) == (0, "")
        return json.loads(out)

    return train


@pytest.fixture(scope="session")
def table():
    """A header and rows: a temperature that rises, and a pressure that falls."""
    random = np.random.default_rng(5)
    labels = (random.random(3000) < 0.3).astype(int)
    rows = [
        [f"{random.normal(21 + 2 * y):.2f}", f"{random.normal(101325 - 90 * y, 40):.0f}", str(y)]
        for y in labels
    ]
    return [["Temp °C", "Pressure", "Alarm"], *rows]
