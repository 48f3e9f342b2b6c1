"""Other compilers and processors build the C without a warning, and give the same bits."""

import subprocess
from pathlib import Path

import pytest

from cross_tools import need_tool
from jobs import write_jobs

CSRC = Path(__file__).parents[2] / "csrc"
PROGRAMS = Path(__file__).parent / "programs"
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
STRICT += ["-Wno-pass-failed"]  # clang's note that it left a loop unvectorised
FOLDERS = [f"-I{CSRC / name}" for name in ("core", "batch", "virtual")]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    return folder, write_jobs(folder)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_the_pcs_shortcuts_equal_the_portable_primitives(compiler, tmp_path):
    def hashes(*flags):
        source, program = PROGRAMS / "shortcuts.c", tmp_path / "shortcuts"
        run(
            need_tool(compiler), "-O2", "-ffp-contract=off", *FOLDERS, *flags, source, "-o", program
        )
        return run(program).splitlines()

    portable = hashes()
    assert len(portable) == 3
    assert hashes("-include", "ns_processor.h") == portable


@pytest.mark.parametrize(
    ("compiler", "emulator"), [("clang", None), ("aarch64-linux-gnu-gcc", "qemu-aarch64")]
)
def test_the_kernels_give_the_cores_bits(compiler, emulator, jobs, tmp_path):
    folder, expected = jobs
    command = [need_tool(compiler), "-O3", "-ffp-contract=off", "-fno-trapping-math", *FOLDERS]
    launcher = [need_tool(emulator)] if emulator else []
    others = [*CSRC.glob("core/*.c"), *CSRC.glob("virtual/*.c"), CSRC / "batch" / "ns_batch.c"]
    run(*command, *STRICT, "-fsyntax-only", *others)
    kernels = {tmp_path / "one_lane.o": 1, tmp_path / "baseline.o": 32}
    for kernel, lanes in kernels.items():
        names = f"-DNS_KERNEL=ns_kernel_{kernel.stem}", f"-DNS_LANES={lanes}"
        run(*command, *STRICT, *names, "-c", CSRC / "batch" / "ns_kernel.c", "-o", kernel)
    sources = PROGRAMS / "job.c", *others, *kernels
    run(*command, "-O1", "-static", f"-I{folder}", *sources, "-o", tmp_path / "job")
    assert [line == expected for line in run(*launcher, tmp_path / "job").split()] == [True, True]
