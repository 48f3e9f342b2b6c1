"""`node-sim verify` on an export."""

from node_host.cli.output import plain, print_json, print_line, print_table
from node_host.exporting.evidence import Checked, Evidence
from node_sim.errors import NodeSimError


def report_evidence(evidence: Evidence, json: bool) -> None:
    """Print it, and raise if anything differed."""
    if json:
        print_json(evidence.to_dict())
    else:
        print_table(
            ["Node", "Ran on", "Compiler", "Self-test", "Calls", "Mismatches"],
            [_row(name, node) for name, node in evidence.nodes.items()],
            labels=4,
        )
        if evidence.changed:
            print_line(f"Changed since the export: {', '.join(evidence.changed)}")
        if evidence:
            print_line(f"The export matches the mirror on all {evidence.rows['count']:,} rows.")
        if evidence.export["learns"] and not evidence.export["learning_replayed"]:
            print_line(
                "An earlier node-sim wrote it, so only its own self-test checked how it learns."
            )
        small = [name for name, node in evidence.nodes.items() if node.build.get("small_chip")]
        if small and evidence.export["learns"] and not evidence.export["tracks"]:
            print_line(f"Counting and exchanges were left out at {', '.join(small)}, for room.")
        print_line(f"Evidence: {evidence.path}")
    for name, node in evidence.nodes.items():
        if not node.passed:
            raise NodeSimError(plain(f"mismatch at node {name!r}: {_first(node)}"))


def _row(name: str, node: Checked) -> list[object]:
    build = node.build
    place = f"emulated {build['board']}" if "board" in build else build.get("port", "this PC")
    self_test = "FAILED" if node.self_test_mismatches else "passed"
    return [name, place, build["compiler"], self_test, f"{node.calls:,}", f"{node.mismatches:,}"]


def _first(node: Checked) -> str:
    if not node.first_mismatches:
        return f"its self-test has {node.self_test_mismatches} wrong answers"
    first = node.first_mismatches[0]
    if first.row is None:
        return f"after its {first.call} calls it differs from the mirror"
    reading = "" if first.reading is None else f"reading {first.reading} and "
    return (
        f"on row {first.row}, with {reading}inputs {first.inputs}, it gives {first.export} "
        f"and the mirror gives {first.mirror}"
    )
