import numpy as np
import pytest


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def recorded(tmp_path):
    """Writes a scenario on a recording. `flip_test` inverts the test file's labels."""

    def write(flip_test=False, seed=0):
        random = np.random.default_rng(seed)
        for name in ("train", "test"):
            labels = random.random(600) < 0.3
            readings = random.normal(size=(2, 600)) + 2 * labels
            labels ^= flip_test and name == "test"
            rows = (f"{a:.4f},{b:.4f},{int(h)}" for a, b, h in zip(*readings, labels, strict=True))
            (tmp_path / f"{name}.csv").write_text("\n".join(["a,b,label", *rows]))
        (tmp_path / "logged.toml").write_text(
            'data = { file = "train.csv", test = "test.csv", label = "label" }\n'
            'nodes = { A = { column = "a" }, B = { column = "b", inputs = ["A"] } }\n'
            "training = { trials = 1800 }\n"
        )
        return tmp_path / "logged.toml"

    return write
