"""CPU time and peak memory of `node-sim run`, with and without `--out`, on large jobs.

usage: python benchmarks/results.py [JOB ...]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

CLI = "import sys; from node_host.cli.main import main; sys.exit(main())"


def recording(folder, sensors=8, rows=5_000_000):
    random = np.random.default_rng(0)
    names, labels = [f"s{at}" for at in range(sensors)], random.integers(0, 2, 50_000)
    readings = random.normal(labels[:, None], 1, (len(labels), sensors))
    line = "{:.4f}," * sensors + "{}\n"
    block = "".join(line.format(*row, label) for row, label in zip(readings, labels, strict=True))
    with (folder / "log.csv").open("w") as file:
        file.write(",".join([*names, "y"]) + "\n")
        file.writelines([block] * (rows // len(labels)))
    nodes = "".join(f'[nodes.{name}]\ncolumn = "{name}"\n' for name in names)
    text = f'[data]\nfile = "log.csv"\nlabel = "y"\n{nodes}[nodes.F]\ninputs = {names}\n'
    (folder / "log.toml").write_text(text)
    return ["log.toml"]


def tree(folder, count=1000):
    laws = 'h0 = { dist = "norm" }\nh1 = { dist = "norm", loc = 1 }\n'
    with (folder / "tree.toml").open("w") as file:
        for at in range(count):
            inputs = [f"n{below}" for below in (2 * at + 1, 2 * at + 2) if below < count]
            file.write(f"[nodes.n{at}]\ninputs = {inputs}\n{laws}")
    return ["tree.toml"]


JOBS = {
    "tandem": lambda _: ["tandem"],
    "trials": lambda _: ["fusion8", "--set", "training.trials=10000000"],
    "seeds": lambda _: ["tandem", "--seeds", "1000000"],
    "nodes": tree,
    "rows": recording,
}


def measure(folder, arguments):
    command = [sys.executable, "-c", CLI, "run", *arguments]
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    assert child.returncode == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss >> 10


def main(names):
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            arguments = JOBS[name](Path(folder))
            plain, memory = measure(folder, arguments)
            saving, most = measure(folder, [*arguments, "--out", "out"])
        print(
            f"{name}: {plain:.1f} s and {memory} MB; with --out {saving:.1f} s "
            f"({saving / plain:.1f} times) and {most} MB",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or JOBS)
