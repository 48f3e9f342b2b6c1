"""Runs Frama-C's Eva over the core, with an int of 16 bits. See eva.c.

It fails unless the alarms are just those that eva.toml explains.
"""

import csv
import re
import sys
import tomllib
from collections import defaultdict
from pathlib import Path

from builds import CSRC, run, scratch

HERE = Path(__file__).parent
NODE = "ns_node_trial,ns_node_operate,ns_node_commit,ns_node_write"
# For each entry point, the preprocessor's options and Eva's.
ENTRIES = {
    "primitives": ("", "-eva-precision 1"),
    "restoring": ("", "-eva-min-loop-unroll 64 -eva-slevel 10 -eva-split-return auto"),
    "listening": ("", f"-eva-precision 1 -eva-use-spec {NODE}"),
    "learning": (
        f"-include {HERE / 'eva.h'} -DNS_MAX_ROWS=4",
        "-eva-min-loop-unroll 33 -eva-domains equality,symbolic-locations"
        " -eva-subdivide-non-linear 20 -eva-slevel-function ns_set_pace:20"
        " -eva-split-return-function ns_can_operate:0",
    ),
}


def alarms_of(entry: str) -> set[tuple[str, str]]:
    """Each alarm's function, and what could not be proved there."""
    table = scratch("eva") / f"{entry}.csv"
    defines, options = ENTRIES[entry]
    log = run(
        *("frama-c", "-machdep", "x86_16", f"-cpp-extra-args=-I{CSRC / 'core'} {defines}"),
        *(HERE / "eva.c", *sorted(CSRC.glob("core/*.c")), "-main", entry, "-eva", *options.split()),
        *("-eva-no-show-progress", "-eva-msg-key=-initial-state,-final-states"),
        *("-then", "-report-csv", table),
    )
    table.with_suffix(".log").write_text(log)
    print(f"{entry}:", re.search(r"\d+ statements reached \(out of \d+\)", log)[0], flush=True)
    with table.open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    # Eva numbers the copies of a header's function.
    return {
        (re.sub(r"_\d$", "", row["function"]), f"{row['file']}:{row['line']}: {row['property']}")
        for row in rows
        if (row["file"].startswith("ns_") or row["property kind"] == "user assertion")
        and row["status"] not in ("Valid", "Considered valid")
    }


if __name__ == "__main__":
    found = defaultdict(list)
    for function, alarm in sorted(set().union(*map(alarms_of, ENTRIES))):
        found[function].append(alarm)
    explained = tomllib.loads((HERE / "eva.toml").read_text())
    counts = {function: entry["alarms"] for function, entry in explained.items()}
    wrong = [name for name in found | counts if len(found[name]) != counts.get(name)]
    for name in wrong:
        print(f"{name}: eva.toml explains {counts.get(name, 0)} of", *found[name], sep="\n    ")
    print(f"{sum(map(len, found.values()))} alarms, {len(wrong)} functions not as explained")
    sys.exit(bool(wrong))
