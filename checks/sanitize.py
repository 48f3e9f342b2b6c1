"""Runs the tests of the C under the address and undefined-behaviour sanitizers."""

import argparse
import platform
import sys
from itertools import product

from builds import ALL_TESTS, build_module, run, run_tests, scratch

FLAGS = ["-g1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
RUNTIMES = {"gcc": "libasan.so", "clang": f"libclang_rt.asan-{platform.machine()}.so"}
QUICK = [
    "tests/core/test_node.py",
    "tests/links/test_endpoint.py",
    "tests/training/test_recorded.py",
    "tests/training/test_same_bits.py::test_a_seed_is_the_same_alone_in_a_batch_and_on_any_threads",
]


def passes(compiler: str, level: str, tests: list[str]) -> bool:
    print(compiler, level, flush=True)
    module = build_module(scratch(f"sanitize-{compiler}{level}"), compiler, [level, *FLAGS])
    environment = {
        "LD_PRELOAD": run(compiler, f"-print-file-name={RUNTIMES[compiler]}").strip(),
        # Python never frees all that it has, and tracing its allocations would be most of the time.
        "ASAN_OPTIONS": "detect_leaks=0:malloc_context_size=0",
        "UBSAN_OPTIONS": "print_stacktrace=1",
    }
    # A sanitizer ends the process, which would lose a report that pytest had captured.
    return run_tests(module, ["--capture=sys", *tests], environment).returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="one build, and a few of the tests")
    if parser.parse_args().quick:
        results = [passes("gcc", "-O0", QUICK)]
    else:
        builds = product(RUNTIMES, ["-O0", "-O2"])
        results = [passes(*build, ALL_TESTS) for build in builds]
    sys.exit(not all(results))
