"""Time the kernels that GCC builds against those that Clang builds, in CPU time on one core.

It needs both compilers, and CMake. Both builds are loaded into this process, and take turns.
"""

import importlib.util
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import node_sim
from node_sim.training import batch
from node_sim.training.plan import plan_training

ROOT = Path(__file__).parents[1]
LONG = {"training.trials": 24_000}
TRAININGS = {
    "tandem-paper": ("tandem-paper", {}, 256),
    "tandem, 2,400 trials": ("tandem", {}, 4096),
    "tandem, 24,000 trials": ("tandem", LONG, 1024),
    "vee with pivots": ("vee", LONG | {"training.feedback": "pivots"}, 512),
    "fusion8-paper": ("fusion8-paper", LONG, 256),
    "fusion8": ("fusion8", LONG, 256),
}
TURNS = 5


def build(compiler, folder):
    """Gives a stand-in for the installed library, which runs jobs on this compiler's kernels."""
    options = {"SKBUILD": 1, "CMAKE_BUILD_TYPE": "Release", "CMAKE_C_COMPILER": compiler}
    options["Python_EXECUTABLE"] = sys.executable
    configure = ["-S", ROOT, "-B", folder, *(f"-D{key}={value}" for key, value in options.items())]
    for arguments in (configure, ["--build", folder, "--parallel"]):
        subprocess.run(["cmake", *arguments], check=True, stdout=subprocess.DEVNULL)
    spec = importlib.util.spec_from_file_location("node_sim._native", *folder.glob("_native*.so"))
    module = importlib.util.module_from_spec(spec)

    def run_job(job, *arguments):
        return module.lib.ns_run_job(module.ffi.cast("ns_job *", job), *arguments)

    return SimpleNamespace(ns_run_job=run_job)


def seconds(library, work, seeds, kernel):
    start = time.process_time()
    with patch.object(batch, "lib", library):
        work.run(range(seeds), kernel=kernel)
    return time.process_time() - start


def main(folder):
    kernels = batch.usable_kernels()[1:]
    libraries = [build(compiler, folder / compiler) for compiler in ("gcc", "clang")]
    print(f"{'Clang takes this share of the time':36}" + "".join(f"{k.name:>10}" for k in kernels))
    for name, (scenario, settings, seeds) in TRAININGS.items():
        work, shares = batch.Batch([plan_training(node_sim.load(scenario, settings))]), ""
        for kernel in kernels:
            turns = [
                [seconds(each, work, seeds, kernel) for each in libraries] for _ in range(TURNS)
            ]
            gcc, clang = map(min, zip(*turns, strict=True))
            shares += f"{clang / gcc:10.2f}"
        print(f"{name:36}{shares}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
