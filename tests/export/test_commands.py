"""`export` and `verify` of an export, as a user runs them."""

import json
from functools import cache
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest

from cross_tools import need_board, need_tool
from exports import run_on_pc, sensor, trained
from node_host import Wiring, export, load_export, verify_export
from node_host.cli.main import main
from node_sim import Scenario, load_result, run
from node_sim.results.storage import encode, stored_nodes


@cache
def result_file(scenario=None, engine="core", seed=0, seeds=1):
    """A result.json. The report, which takes a second to draw, is left out."""
    if scenario:
        result = run(scenario, {"training.trials": 200}, engine=engine, seed=seed, seeds=seeds)
    else:
        result = trained("window")
    return b"".join(encode(result, stored_nodes(result)))


def save(folder, *arguments, **keywords):
    Path(folder).mkdir()
    Path(folder, "result.json").write_bytes(result_file(*arguments, **keywords))


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    need_tool("cc")
    monkeypatch.chdir(tmp_path)
    save("result")


def document(capsys, *arguments, status=0):
    assert main([*arguments, "--json"]) == status
    return json.loads(capsys.readouterr().out)


def refused(capsys, *arguments):
    assert main(list(arguments)) == 2
    return capsys.readouterr().err


def test_the_median_run_is_taken_unless_a_seed_is_given(capsys):
    save("many", "tandem", seed=3, seeds=5)
    result = load_result("many")
    median = int(np.argsort(result.pe)[2])
    exported = document(capsys, "export", "many", "--out", "a")
    assert (exported["seed"], exported["digest"]) == (3 + median, result.digests[median])
    exported = document(capsys, "export", "many/result.json", "--out", "b", "--seed", "7")
    assert exported["digest"] == result.digests[4]
    assert "no seed 0" in refused(capsys, "export", "many", "--out", "c", "--seed", "0")


def test_an_inferred_scale_is_not_called_counts(capsys):
    assert main(["export", "result", "--out", "net"]) == 0
    lines = {line.split()[0]: line for line in reversed(capsys.readouterr().out.splitlines())}
    assert "12-bit ADC counts" in lines["A"] and "floor(value / " in lines["B"]
    header = Path("net/src/net_b.h").read_text()
    assert "NOT an ADC count" in header and "NET_B_BITS" not in header


def test_nothing_is_replaced_unasked(capsys):
    assert main(["export", "result", "--out", "net", "--learn"]) == 0
    assert "--overwrite" in refused(capsys, "export", "result", "--out", "net")
    edited = Path("net/examples/net_a/net_a.ino")
    edited.write_text("mine")
    assert main(["export", "result", "--out", "net", "--name", "new", "--overwrite"]) == 0
    assert edited.read_text() == "mine"
    assert not list(Path("net/src").glob("net_*")) and not Path("net/examples/net_b").exists()

    Path("README.md").write_text("mine")
    assert "README.md" in refused(capsys, "export", "result", "--out", ".", "--overwrite")
    assert Path("README.md").read_text() == "mine" and not Path("src").exists()


def test_bad_input_is_refused(capsys):
    save("float", "tandem", engine="float")
    export("result", "net")
    Path("rows.csv").write_text("A,B\n1,2\n")
    for arguments, cause in [
        ("export absent --out x", "cannot read"),
        ("export float --out x", "floating point"),
        ("verify result", "export.json"),
        ("verify net --seeds 2", "is an export"),
        ("verify net --emulate Z=uno", "no node 'Z'"),
        ("verify net --emulate A=pdp11", "pdp11"),
        ("verify net --data rows.csv", "'C'"),
        ("verify tandem --data rows.csv", "are for an export"),
    ]:
        assert cause in refused(capsys, *arguments.split())
    Path("net/src/ns_fixed.h").unlink()
    assert "ns_fixed.h is missing" in refused(capsys, "verify", "net")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda stored: stored.update(format=3), "upgrade"),
        (lambda stored: stored.update(digest="0" * 32), "do not match"),
        (lambda stored: stored.update(name="x>;"), "damaged"),
        (lambda stored: stored["files"].update({"../result/result.json": ""}), "damaged"),
        (lambda stored: stored["nodes"].pop("A"), "'A' is missing"),
        (lambda stored: stored["nodes"]["A"]["state"].pop(), "wrong length"),
        (lambda stored: stored["nodes"]["A"].update(converter=None), "converter"),
    ],
)
def test_a_damaged_manifest_is_refused(change, cause, capsys):
    path = export("result", "net").folder / "export.json"
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))
    assert cause in refused(capsys, "verify", "net")


def test_the_evidence_says_what_was_built_and_where_it_ran(capsys):
    need_board("microbit")
    export("result", "net")
    Path("rows.csv").write_text("A,B,C\n" + "".join(f"{x},{x},{-x}\n" for x in range(-9, 9)))
    options = ["--data", "rows.csv", "--emulate", "B=microbit", "--cflags", "-O1"]
    evidence = document(capsys, "verify", "net", *options)
    assert json.loads(Path(evidence["path"]).read_text()) == evidence
    assert (evidence["match"], evidence["mismatches"], evidence["changed"]) == (True, 0, [])

    def digest(path):
        return sha256(Path(path).read_bytes()).hexdigest()

    assert evidence["rows"] == {"count": 18, "files": {"rows.csv": digest("rows.csv")}}
    assert evidence["sources"]["src/net_b.h"] == digest("net/src/net_b.h")
    here, there = (evidence["nodes"][name]["build"] for name in "AB")
    assert here["ran_on"] == "pc" and here["flags"][-1] == "-O1"
    assert there["emulator"][0] == "qemu-system-arm"
    assert {"-mcpu=cortex-m0", "-O1"} <= set(there["flags"])
    assert verify_export("net", data="rows.csv")
    assert len(list(Path("net/evidence").iterdir())) == 2


def test_a_file_with_no_complete_row_verifies_nothing(capsys):
    export("result", "net")
    Path("rows.csv").write_text("A,B,C\n1,2,\n3,4,\n")
    assert "a reading for every sensor" in refused(capsys, "verify", "net", "--data", "rows.csv")


def test_an_edited_threshold_is_found_with_its_row(capsys):
    node = export("result", "net").network.nodes["B"]
    header = Path("net/src/net_b.h")
    header.write_text(header.read_text().replace(f">= {node.spans[0].first};", ">= 32767;"))
    Path("rows.csv").write_text("A,B,C\n0,-3,0\n0,4,0\n0,-2,0\n")
    evidence = document(capsys, "verify", "net", "--data", "rows.csv", status=1)
    assert (evidence["match"], evidence["changed"]) == (False, ["src/net_b.h"])
    assert [node["mismatches"] for node in map(evidence["nodes"].get, "ABC")] == [0, 1, 0]
    (first,) = evidence["nodes"]["B"]["first_mismatches"]
    assert (first["row"], first["reading"]) == (1, 4 / node.scale.unit)
    assert (first["mirror"], first["export"]) == (1, 0)


@pytest.mark.parametrize("scenario", ["paper", "pivots", "bayes", "learned", "sigmoid"])
def test_learning_is_replayed_too(scenario):
    evidence = verify_export(export(trained(scenario), "net", learn=True))
    assert evidence and all(node.calls > 2016 for node in evidence.nodes.values())


def test_a_node_of_a_network_too_large_for_an_uno_is_checked_on_one():
    need_board("uno")
    nodes = {f"S{number}": sensor() for number in range(8)}
    scenario = Scenario.from_dict({"nodes": nodes | {"F": {"inputs": list(nodes)}}})
    exported = export(run(scenario, {"training.trials": 100}), "net", learn=True)
    (exported.folder / "rows.csv").write_text(f"{','.join(nodes)}\n{','.join('1' * 8)}\n")
    assert verify_export(exported, data="net/rows.csv", wiring=Wiring(emulate={"S0": "uno"}))


def test_a_broken_learning_step_is_found(capsys):
    export("result", "net", learn=True)
    path = Path("net/src/net_a.c")
    path.write_text(path.read_text().replace("signals(label,", "signals(!label,"))
    assert main(["verify", "net"]) == 1
    assert "node 'A': after its learn calls" in capsys.readouterr().err


@pytest.mark.parametrize("units", ["counts", "physical"])
def test_a_column_in_counts_or_in_volts_gives_the_same_calls(units):
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 600)
    counts = random.normal(400 + 150 * labels, 60).round().astype(int)
    column = counts if units == "counts" else (counts + 0.5) * 5 / 1024
    Path("log.csv").write_text("x,y\n" + "".join(map("{},{}\n".format, column, labels)))
    converter = {"bits": 10, "range": [0, 5], "column_units": units}
    keys = {
        "data": {"file": "log.csv", "label": "y"},
        "nodes": {"A": {"column": "x", "adc": converter}},
        "arithmetic": {"word_bits": 8},  # which reads only the top 8 bits of a count
    }
    result = run(Scenario.from_dict(keys))
    exported = export(result, "net", name="net")
    assert verify_export("net").rows["count"] == 180
    assert load_export("net").network.identity == exported.network.identity
    Path("main.c").write_text(
        '#include <stdio.h>\n#include "net_a.h"\nint main(void) { uint16_t count;'
        'while (scanf("%hu", &count) == 1) printf("%d", net_a_decide(count, 0)); }'
    )
    printed = run_on_pc(["main.c"], [exported], Path.cwd(), given=" ".join(map(str, counts)))
    assert list(map(int, printed)) == result.decide("log.csv").tolist()
    assert np.mean(result.decide("log.csv") == labels) > 0.85


@pytest.mark.parametrize("name", ["window", "wide", "sigmoid"])
def test_a_manifest_of_format_1_decides_as_it_did(name):
    """node-sim 0.1.0 wrote both the manifest and its bits for these rows."""
    folder = Path(__file__).with_name("format-1")
    Path("export.json").write_bytes((folder / f"{name}.json").read_bytes())
    exported = load_export(".")
    rows = np.random.RandomState(0).normal(0.5, 2, (400, len(exported.network.scenario.sensors)))
    bits = "".join(map(str, exported.decide(rows).tolist()))
    assert bits == (folder / f"{name}-bits.txt").read_text().strip()
