"""Other types, compilers and processors build the C without a warning, and give the same bits."""

import re
import subprocess
from pathlib import Path

import pytest

from cross_tools import need_tool
from jobs import CSRC, FOLDERS, KERNELS, kernel_sources, write_jobs
from node_sim.training.batch import usable_kernels
from random_steps import LANES, Types, first_difference, program_input, scripts

PROGRAMS = Path(__file__).parent / "programs"
INCLUDES = [f"-I{folder}" for folder in FOLDERS]
STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
VECTORS = ["-ffp-contract=off", "-fno-trapping-math", "-Wno-psabi"]
SANITIZED = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]
ARM = "aarch64-linux-gnu-gcc"
USABLE = [kernel.name.lower() for kernel in usable_kernels()]
UNIFORM = {bits: Types(bits, bits, bits, bits) for bits in (8, 16, 32)}


def run(*command, given=b""):
    return subprocess.run(command, input=given, check=True, stdout=subprocess.PIPE).stdout


def build_steps(folder, compiler, *flags):
    run(need_tool(compiler), *INCLUDES, *flags, PROGRAMS / "steps.c", "-o", folder / "steps")
    return folder / "steps"


def assert_same_bits(command, types, width=1, lanes=LANES):
    """The program stops early if a node becomes invalid, or at any undefined behaviour."""
    played = scripts(types), width, lanes
    done = subprocess.run(command, input=program_input(*played), stdout=subprocess.PIPE)
    if difference := first_difference(*played, done.stdout):
        pytest.fail(difference)


@pytest.mark.parametrize(
    ("compiler", "level", "types"),
    [
        ("gcc", "-O0", UNIFORM[8]),
        ("clang", "-O2", UNIFORM[8]),
        ("clang", "-O0", UNIFORM[16]),
        ("gcc", "-O0", UNIFORM[32]),
        ("gcc", "-O0", Types(8, 16, 32, 16)),
        ("clang", "-O0", Types(16, 32, 8, 32)),
        ("gcc", "-O2", Types(32, 8, 16, 8)),
    ],
    ids=str,
)
def test_the_bits_do_not_depend_on_the_types(compiler, level, types, tmp_path):
    flags = level, *STRICT, *SANITIZED, *types.flags, CSRC / "link" / "ns_node.c"
    assert_same_bits([build_steps(tmp_path, compiler, *flags)], types)


@pytest.mark.parametrize("types", UNIFORM.values(), ids=str)
def test_an_int_of_16_bits_never_overflows(types, tmp_path):
    run(need_tool("gcc"), PROGRAMS / "avr.c", "-lsimavr", "-lelf", "-o", tmp_path / "avr")
    flags = "-mmcu=atmega1284p", "-Os", "-std=c99", *SANITIZED, *types.flags
    program = build_steps(tmp_path, "avr-gcc", *flags, CSRC / "link" / "ns_node.c")
    assert_same_bits([tmp_path / "avr", program], types, lanes=1)


@pytest.mark.parametrize("bits", [16, 32])
@pytest.mark.parametrize("kernel", USABLE)
def test_each_lane_of_a_vector_is_a_node_of_its_own(kernel, bits, tmp_path):
    _, vector_bytes, instructions = KERNELS[kernel]
    defines = f"-DNS_VECTOR_BYTES={vector_bytes}", f"-DNS_WORD_BITS={bits}"
    program = build_steps(tmp_path, "gcc", "-O1", *VECTORS, *instructions, *defines)
    assert_same_bits([program], UNIFORM[bits], width=max(vector_bytes * 8 // bits, 1))


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    return folder, write_jobs(folder)


@pytest.mark.parametrize("compiler", ["clang", ARM])
def test_the_kernels_give_the_cores_bits(compiler, jobs, tmp_path):
    folder, expected = jobs
    command = [need_tool(compiler), "-O2", *VECTORS, *INCLUDES]
    launcher = [need_tool("qemu-aarch64")] if compiler == ARM else []
    is_x86 = run(compiler, "-dumpmachine").startswith(b"x86_64")
    others = [*CSRC.glob("link/*.c"), *CSRC.glob("virtual/*.c")]
    others += [CSRC / "batch" / "ns_batch.c", CSRC / "batch" / "ns_source.c"]
    command += ["-DNS_X86_KERNELS"] * is_x86
    run(*command, *STRICT, "-fsyntax-only", *others)
    for name in list(KERNELS)[: 4 if is_x86 else 2]:
        for source in kernel_sources(name, tmp_path):
            run(*command, *STRICT, *KERNELS[name][2], "-c", source, "-o", source.with_suffix(".o"))
    sources = PROGRAMS / "job.c", *others, *tmp_path.glob("*.o")
    run(*command, "-O0", "-static", f"-I{folder}", *sources, "-o", tmp_path / "job")
    lines = run(*launcher, tmp_path / "job").decode().split()
    assert [line == expected for line in lines] == [True] * (len(USABLE) if is_x86 else 2)


def test_plain_c_has_nothing_that_msvc_lacks_and_gives_the_cores_bits(jobs, tmp_path):
    folder, expected = jobs
    command = [need_tool("clang"), "-DNS_PLAIN_C", *INCLUDES]
    sources = [*CSRC.glob("link/*.c"), *CSRC.glob("virtual/*.c")]
    sources += [CSRC / "batch" / "ns_batch.c", CSRC / "batch" / "ns_source.c"]
    sources += kernel_sources("one_lane", tmp_path)
    run(*command, *STRICT, "-Wvla", "-fsyntax-only", *sources)
    run(*command, f"-I{folder}", PROGRAMS / "job.c", *sources, "-o", tmp_path / "job")
    assert run(tmp_path / "job").decode().split() == [expected]

    # With the system's headers empty, what is left is ours.
    for name in ("stdbool", "stddef", "stdint", "stdlib", "string"):
        (tmp_path / f"{name}.h").touch()
    ours = run(*command, "-E", "-P", "-nostdinc", f"-I{tmp_path}", *sources).decode()
    assert not re.findall(r"\b__\w+|\[restrict", ours)
