"""Time every command and Python call on a small and a large input, each in a new process.

usage: python benchmarks/commands.py [WORD...]   runs the rows that hold one of the words

small.csv has 10,000 rows of 8 sensors, and large.csv a million. The trees and the star have as many
normal sensors as their names say, all unlike, and skewed.toml has 7 of other laws.
"""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import tomli_w

FORMATS = "--vary arithmetic.word_bits=4..16"
MODES = "--vary arithmetic.rounding=floor,toward-zero,half-up,half-even,stochastic,carry"
# In order, since some read what others wrote.
COMMANDS = [
    "--help",
    "init small --from small.csv",
    "init large --from large.csv",
    "solve tandem",
    "solve tree100.toml",
    "solve tree1000.toml",
    "solve skewed.toml",
    "solve star32.toml",
    "solve fusion8 --set data.correlation=0.6",
    "solve small.toml",
    "solve large.toml",
    "run tandem",
    "run tandem --out tandem",
    "run tandem --seeds 1000000",
    "run tandem --seeds 100000 --out seeds",
    "run fusion8 --set training.trials=10000000",
    "run fusion8 --set data.correlation=0.6 --seeds 1000 --out correlated",
    "run skewed.toml --seeds 1000",
    "run star32.toml --seeds 1000",
    "run tree100.toml",
    "run tree1000.toml --out tree",
    "run small.toml",
    "run large.toml --out recorded",
    f"sweep tandem {FORMATS}",
    f"sweep tandem {FORMATS} {MODES} --seeds 1000 --out study",
    f"sweep tree100.toml {FORMATS}",
    f"sweep small.toml {FORMATS}",
    "optimize tandem",
    "optimize fusion8",
    "verify tandem",
    "verify tandem-paper",
    "run tandem --engine float --seeds 400",
    "export tandem --out tandem-source",
    "export tree --out tree-source",
    "verify tandem-source",
]
# The preparation, which is not timed, and the call.
CALLS = [
    ("", "load_result('tandem')"),
    ("", "load_result('seeds')"),
    ("", "load_recording(load('large.toml'))"),
    ("", "np.loadtxt('large.csv', delimiter=',', skiprows=1)"),
    (
        "r = load_result('recorded'); large = np.ones((10**6, len(r.scenario.sensors)))",
        "r.decide(large)",
    ),
    ("seeds = load_result('seeds')", "score(seeds.scenario, seeds.rule)"),
    *(
        (
            f"{n} = np.loadtxt('{n}.csv', delimiter=',', skiprows=1)",
            f"OneBitNetwork().fit({n}[:, :-1], {n}[:, -1])",
        )
        for n in ("small", "large")
    ),
]
TIMED_CALL = """
import time, numpy as np
from node_sim import load, load_result
from node_sim.estimator import OneBitNetwork
from node_sim.recording import load_recording
from node_sim.theory import score
{}
start = time.perf_counter(), time.process_time()
{}
print(time.perf_counter() - start[0], time.process_time() - start[1])
"""
RANDOM = np.random.default_rng(0)


def sensor(skewed=False):
    shift = RANDOM.uniform(0.3, 1.5)
    if not skewed:
        return {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": shift}}
    law = RANDOM.choice([{"dist": "gamma", "a": 2}, {"dist": "t", "df": 4}, {"dist": "rayleigh"}])
    return {"h0": law, "h1": law | {"scale": 1 + shift}}


def tree(size, skewed=False):
    below = [[f"n{at}" for at in (2 * top + 1, 2 * top + 2) if at < size] for top in range(size)]
    return {"nodes": {f"n{at}": sensor(skewed) | {"inputs": below[at]} for at in range(size)}}


def write_inputs(folder):
    sensors = {f"n{at}": sensor() for at in range(32)}
    star = {"nodes": sensors | {"F": {"inputs": list(sensors)}}, "training": {"algorithm": "np"}}
    scenarios = {
        "tree100": tree(100),
        "tree1000": tree(1000),
        "skewed": tree(7, True),
        "star32": star,
    }
    for name, scenario in scenarios.items():
        (folder / f"{name}.toml").write_text(tomli_w.dumps(scenario))
    for name, rows in (("small", 10_000), ("large", 1_000_000)):
        labels = RANDOM.random(rows) < 0.3
        table = np.column_stack([RANDOM.normal(np.outer(labels, np.linspace(1.5, 0.6, 8))), labels])
        np.savetxt(
            folder / f"{name}.csv", table, "%.5g", ",", header="a,b,c,d,e,f,g,h,label", comments=""
        )


def measure(arguments, folder):
    """What it printed, its seconds, its seconds of CPU, and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen(arguments, cwd=folder, stdout=subprocess.PIPE) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return (
        printed,
        time.perf_counter() - start,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss >> 10,
    )


def main(words, folder):
    def is_wanted(row):
        return not words or any(word in row for word in words)

    def report(name, seconds, cpu, memory):
        print(f"| `{name}` | {seconds:.2f} | {cpu:.2f} | {memory} |", flush=True)

    with ProcessPoolExecutor(1) as other:  # a child's peak memory starts at that of its parent
        other.submit(write_inputs, folder).result()
    print("| Work | Seconds | Of CPU | Peak MB |\n|---|--:|--:|--:|")
    program = Path(sys.executable).with_name("node-sim")
    for command in filter(is_wanted, COMMANDS):
        report(command, *measure([program, *shlex.split(command)], folder)[1:])
    for before, call in CALLS:
        if is_wanted(call):
            printed, *_, memory = measure(
                [sys.executable, "-c", TIMED_CALL.format(before, call)], folder
            )
            report(call, *map(float, printed.split()), memory)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1:], Path(scratch))
