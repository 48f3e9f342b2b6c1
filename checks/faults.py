"""Plants seeded one-line faults in a copy of the core, one at a time, and runs the tests on each.

It fails if one survives, unless faults.toml says why that one can change no result.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from builds import (
    BATCH_TESTS,
    CORE_TESTS,
    CSRC,
    SMALL_CHIP,
    SMALL_CHIP_TESTS,
    build_module,
    run_tests,
    scratch,
)

HANG_SECONDS = 300
SWAPS = [
    *((" < ", " <= "), (" > ", " >= "), (" == ", " != "), (" + ", " - "), (" += ", " -= ")),
    *((" << ", " >> "), (" && ", " || "), (" & ", " | "), ("ns_min(", "ns_max(")),
    ("true", "false"),
]
NUMBER = re.compile(r"(?<![\w.])\d+(?=u?\b)")
STATEMENT = re.compile(r" +(\*?[a-z]\S* [-+|&^<>]*= .*|ns_\w+\(.*\));")


class Fault(NamedTuple):
    file: str
    line: int
    old: str
    new: str

    def __str__(self) -> str:
        return f"{self.file}: {self.old.strip()} => {self.new.strip()}"


def changes(code: str) -> Iterator[str]:
    """An operator swapped, a number raised by one, or a statement left out."""
    for old, new in (*SWAPS, *map(reversed, SWAPS)):
        for match in re.finditer(re.escape(old), code):
            yield code[: match.start()] + new + code[match.end() :]
    for match in NUMBER.finditer(code):
        yield code[: match.start()] + str(int(match[0]) + 1) + code[match.end() :]
    if STATEMENT.fullmatch(code):
        yield ";"


def lines_of(path: Path) -> list[str]:
    """Without comments, and numbered as before."""
    comment = re.compile(r" */\*.*?\*/", re.DOTALL)
    return comment.sub(lambda match: "\n" * match[0].count("\n"), path.read_text()).splitlines()


def faults(seed: int) -> list[Fault]:
    """In an order that an edit elsewhere leaves alone. Only indented lines are code that runs."""
    every = [
        Fault(path.name, line, code, change)
        for path in sorted(CSRC.glob("core/*.[ch]"))
        for line, code in enumerate(lines_of(path))
        if code.startswith(" ")
        for change in changes(code)
    ]
    return sorted(every, key=lambda fault: sha256(f"{seed} {fault}".encode()).digest())


def tests_for(fault: Fault) -> list[str]:
    """All of them, the likeliest first."""
    likely = "core/test_node" if fault.file.endswith(".c") or "valid" in fault.file else "mirror"
    likely = "primitives" if fault.file == "ns_fixed.h" else likely
    order = sorted(CORE_TESTS, key=lambda test: (likely not in test, "primitives" in test))
    return order + BATCH_TESTS


def try_out(fault: Fault | None, folder: Path) -> bool | None:
    """Whether the tests pass, or None if the fault does not compile."""
    core = shutil.copytree(CSRC / "core", folder / "core", dirs_exist_ok=True)
    if fault:
        lines = lines_of(core / fault.file)
        lines[fault.line] = fault.new
        (core / fault.file).write_text("\n".join(lines) + "\n")
    tests = tests_for(fault) if fault else CORE_TESTS + BATCH_TESTS
    try:
        for flags, chosen in ([], tests), (SMALL_CHIP, SMALL_CHIP_TESTS):
            module = build_module(folder, "gcc", ["-O0", "-pipe", *flags], core)
            if run_tests(module, ["-x", "--tb=no", *chosen], {}, HANG_SECONDS, True).returncode:
                return False
        return True
    except subprocess.CalledProcessError:
        return None
    except subprocess.TimeoutExpired:
        return False


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="only the faults whose text has this in it")
    arguments = parser.parse_args()
    harmless = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
    folder = scratch(f"faults-{os.getpid()}")
    verdicts: list[str] = []
    for fault in faults(arguments.seed):
        if len(verdicts) == arguments.count:
            break
        if arguments.only in str(fault) and (passes := try_out(fault, folder)) is not None:
            verdicts += [
                "caught" if not passes else "harmless" if str(fault) in harmless else "MISSED"
            ]
            print(f"{verdicts[-1]:8} {fault}", flush=True)
    print(*(f"{verdicts.count(each)} {each}" for each in sorted(set(verdicts))), sep=", ")
    if set(verdicts) == {"caught"} and not try_out(None, folder):
        sys.exit("but the tests fail without a fault, too")
    shutil.rmtree(folder)
    sys.exit("MISSED" in verdicts)
