"""`init` and then `solve` on public recordings, beside scikit-learn's classifiers.

usage: python benchmarks/logs.py [FOLDER OF THE RECORDINGS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import node_sim
from node_sim.recording import draft_scenario, fit_baselines, load_recording
from node_sim.recording.layout import find_layout

# The file, the columns that the rivals see, and any test files.
RECORDINGS = {
    "HTRU2": ("htru2/HTRU_2.csv", slice(8), []),
    "MAGIC": ("magic/magic04.data", slice(10), []),
    "AI4I": ("ai4i/ai4i2020.csv", slice(3, 8), []),
    "Occupancy": ("occupancy/datatraining.txt", slice(2, 7), []),
    "Occupancy, test 1": ("occupancy/datatraining.txt", slice(2, 7), ["occupancy/datatest.txt"]),
    "Occupancy, test 2": ("occupancy/datatraining.txt", slice(2, 7), ["occupancy/datatest2.txt"]),
}


def init(path, folder):
    (folder / "log.toml").write_text(draft_scenario(path, folder=folder).text, encoding="utf-8")
    return node_sim.load(folder / "log.toml")


def rivals(scenario, columns):
    """The errors of the single threshold that training picks, a logistic fit and a depth-3 tree."""
    nodes = {name: {"column": name} for name in columns} | {"F": {"inputs": columns}}
    every = scenario.with_settings({"nodes": nodes})
    recording = load_recording(every)
    train, (test,) = recording.train, recording.tests
    single = min(fit_baselines(every, train), key=lambda each: each.score(train).pe)
    x, x_test = (np.column_stack(list(part.readings.values())) for part in (train, test))
    models = (
        make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        DecisionTreeClassifier(max_depth=3, random_state=0),
    )
    fitted = [1 - model.fit(x, train.labels).score(x_test, test.labels) for model in models]
    return [single.score(test).pe, *fitted]


def main(data=Path(__file__).parents[2] / "shared" / "data"):
    print("| Error on the test rows, % | Sensors | Search | One threshold | Logistic | Tree |")
    print("|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (file, columns, tests) in RECORDINGS.items():
            path = Path(data, file).absolute()
            scenario = init(path, Path(scratch))
            scenario = scenario.with_settings(
                {"data.test": [Path(data, t).absolute() for t in tests]}
            )
            errors = [node_sim.solve(scenario).optimum.pe]
            errors += rivals(scenario, find_layout(path).names[columns])
            figures = " | ".join(f"{100 * error:.2f}" for error in errors)
            print(f"| {name} | {len(scenario.sensors)} | {figures} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
