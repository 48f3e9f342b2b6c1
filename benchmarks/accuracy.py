"""How near the built-in scenarios come to the optimum, and both kinds of feedback on recordings.

Usage: accuracy.py [FOLDER]   the folder holds the public recordings occupancy and algerian-fires
"""

import sys
from pathlib import Path

import node_sim

SEEDS = 400
LAWS = [
    ("tandem-paper", {}, [None]),
    ("vee-paper", {}, [None]),
    ("tandem", {}, [600, 2400, 24_000]),
    ("vee", {}, [600, 2400, 24_000]),
    ("tandem", {"arithmetic.word_bits": 8}, [2400]),
    ("tandem", {"data.prior_h1": 0.01}, [24_000]),
    ("fusion8-paper", {}, [1500, 300_000, 3_000_000]),
    ("fusion8", {}, [3000, 300_000]),
]
# The last column reads the others.
OCCUPANCY = [
    ["Temperature", "CO2", "Light"],
    ["Light", "Temperature", "CO2"],
    ["Temperature", "Humidity", "CO2"],
]
FIRES = [["Temperature", "RH", "Rain"], ["ISI", "RH", "FFMC"]]


def with_laws():
    for name, settings, lengths in LAWS:
        for trials in lengths:
            result = node_sim.run(name, settings | {"training.trials": trials}, seeds=SEEDS)
            if result.scenario.training.algorithm == "np":
                near = (abs(result.pf - 0.1) <= 0.01).mean()
                score = f"P_D {result.pd.mean():.4f}, P_F {result.pf.mean():.4f}"
                score += f" ({near:.0%} within 0.01)"
            else:
                score = f"excess Pe {result.pe.mean() - result.optimum['pe']:.5f}"
            print(f"{name:14} {result.trials:>9,} trials: {score}", settings or "")


def with_recording(data, columns):
    nodes = {column: {"column": column} for column in columns}
    nodes[columns[-1]]["inputs"] = columns[:-1]
    scenario = node_sim.Scenario.from_dict({"data": data, "nodes": nodes})
    for feedback in ("estimates", "pivots"):
        result = node_sim.run(scenario, {"training.feedback": feedback}, seeds=SEEDS)
        scores = (f"{test.accuracy.mean():.2%}" for test in result.runs.tests)
        print(f"{', '.join(columns):28} {feedback:9}", *scores)


def with_recordings(folder):
    room = folder / "occupancy"
    tests = [room / "datatest.txt", room / "datatest2.txt"]
    for columns in OCCUPANCY:
        with_recording(
            {"file": room / "datatraining.txt", "test": tests, "label": "Occupancy"}, columns
        )
    fires = {"label": "Classes", "h1": "fire", "skip_bad_rows": True}
    for columns in FIRES:
        with_recording(fires | {"file": list(folder.glob("algerian-fires/*.csv"))}, columns)


if __name__ == "__main__":
    with_laws()
    if sys.argv[1:]:
        with_recordings(Path(sys.argv[1]))
