"""CPU time to load and score a recording, each beside plain NumPy doing the easy part of the job.

usage: python benchmarks/recordings.py [ROWS]
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from node_sim.recording import Part, fit_baselines, load_recording, score_part
from node_sim.rule import Rule
from node_sim.scenario import Scenario

VEE = {"a": [], "b": [], "c": ["a", "b"]}
random = np.random.default_rng(0)


def timed(job, *arguments, **keywords):
    start = time.process_time()
    result = job(*arguments, **keywords)
    return result, time.process_time() - start


def write_log(path, rows):
    labels = random.integers(0, 2, 50_000)
    block = "".join("{:.4f},{:.4f},{:.4f},{}\n".format(*random.normal(y, 1, 3), y) for y in labels)
    with path.open("w") as file:
        file.write("a,b,c,y\n")
        file.writelines([block] * (rows // len(labels)))


def rules(count):
    thresholds = {name: random.normal(0.5, 0.2, (count, 2 ** len(VEE[name]))) for name in VEE}
    return Rule(thresholds, {name: np.ones(count, int) for name in VEE})


def plain_hits(rule, part, count):
    a, b, c = (part.readings[name] for name in VEE)
    at = rule.thresholds
    return [
        np.sum((c >= at["c"][i][2 * (a >= at["a"][i]) + (b >= at["b"][i])]) & part.labels)
        for i in range(count)
    ]


def main(rows=5_000_000):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "log.csv"
        write_log(path, rows)
        nodes = {name: {"column": name, "inputs": inputs} for name, inputs in VEE.items()}
        scenario = Scenario.from_dict({"data": {"file": path, "label": "y"}, "nodes": nodes})
        recording, loading = timed(load_recording, scenario)
        train = recording.train
        _, fitting = timed(fit_baselines, scenario, train)
        _, scoring = timed(score_part, scenario, rules(1), train)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        _, bare = timed(np.loadtxt, path, delimiter=",", skiprows=1)
    print(f"load {rows:,} rows: {loading:.1f} s, {loading / bare:.1f} times numpy.loadtxt")
    print(f"on {train.rows:,} rows: baselines {fitting:.2f} s, one rule {scoring:.2f} s")
    print(f"peak memory: {peak} MB")

    readings = {name: values[:10_000] for name, values in train.readings.items()}
    part, rule = Part("", "", train.labels[:10_000], readings), rules(50_000)
    score, packed = timed(score_part, scenario, rule, part)
    hits, plain = timed(plain_hits, rule, part, 5_000)
    assert score.tp[:5_000].tolist() == hits
    print(f"50,000 rules on 10,000 rows: {packed:.2f} s, {10 * plain / packed:.1f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
