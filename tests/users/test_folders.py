"""Whatever goes wrong, a result's folder holds one whole result."""

import errno
import os
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path

import psutil
import pytest

from node_sim import load_result
from node_sim.report import run_report
from node_sim.report.figures import Picture

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


@pytest.fixture(autouse=True)
def quick_pictures(monkeypatch):
    """Drawing takes seconds, and has its own tests."""

    def pictures(result):
        names = ["roc", *["allocations"] * (result.scenario.training.algorithm == "np")]
        return [Picture(name, "", repr(result).encode(), repr(result).encode()) for name in names]

    monkeypatch.setattr(run_report, "run_pictures", pictures)


def contents(folder="out"):
    return {path.name: path.is_file() and path.read_bytes() for path in Path(folder).iterdir()}


@pytest.fixture
def earlier(cli):
    assert cli("run", "fusion8", "--out", "out")[0] == 0
    Path("out/notes.txt").write_text("mine")
    return contents()


def test_a_result_is_replaced_only_on_request_and_then_wholly(cli, earlier):
    status, _, error = cli("run", "tandem", "--out", "out")
    assert status == 2 and "--overwrite" in error and contents() == earlier
    assert cli("run", "tandem", "--out", "out", "--overwrite")[0] == 0
    assert cli("run", "tandem", "--out", "fresh")[0] == 0
    assert contents() == contents("fresh") | {"notes.txt": b"mine"}


def test_a_users_own_file_of_the_same_name_is_safe(cli):
    Path("report.html").write_text("mine")
    status, _, error = cli("run", "tandem", "--out", ".")
    assert status == 2 and "report.html" in error
    assert contents(".") == {"report.html": b"mine"}


@pytest.mark.parametrize(
    ("failure", "status"), [(KeyboardInterrupt(), 130), (OSError(errno.ENOSPC, "No space"), 1)]
)
@pytest.mark.parametrize("call", ["replace", "fsync"])
def test_a_failure_at_any_point_leaves_the_earlier_result(
    cli, earlier, monkeypatch, failure, status, call
):
    real, owners = getattr(os, call), set()

    def failing(*arguments):
        files = {name: data for name, data in contents().items() if data and name != "notes.txt"}
        owners.add(frozenset(earlier.get(name) == data for name, data in files.items()))
        if next(calls) == fatal:
            raise failure
        return real(*arguments)

    monkeypatch.setattr(os, call, failing)
    fatal, calls = 0, count()
    while ended := cli("run", "tandem", "--out", "out", "--overwrite")[0]:
        assert ended == status and contents() == earlier
        fatal, calls = fatal + 1, count()
    assert fatal >= 6
    assert {True, False} not in owners  # so a power cut would have found no mix either


@posix
def test_a_full_disk(cli, earlier):
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        status, _, error = cli("run", "tandem", "--seeds", 500, "--out", "out", "--overwrite")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert status == 1 and "free space" in error and contents() == earlier


def test_an_unwritable_folder_is_refused_before_training(cli, earlier):
    endless = "--seeds", 1_000_000, "--set", "training.trials=1000000000"
    status, _, error = cli("run", "tandem", *endless, "--out", "out/notes.txt/below")
    assert status == 2 and "cannot write" in error and contents() == earlier


def test_a_folder_in_a_files_place(cli, earlier):
    Path("out/runs.csv").unlink()
    Path("out/runs.csv").mkdir()
    before = contents()
    assert cli("run", "tandem", "--out", "out", "--overwrite")[0] == 1
    assert contents() == before


@posix
def test_ctrl_c_while_training(earlier):
    code = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "from node_host.cli.main import main; import node_host.cli.run; print(flush=True);"
        "sys.exit(main())"
    )
    options = ["--set", "training.trials=2000000000", "--out", "out", "--overwrite"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, "run", "vee", *options], **pipes) as child:
        try:
            child.stdout.readline()
            process = psutil.Process(child.pid)
            begun = process.cpu_times().user
            while child.poll() is None and process.cpu_times().user < begun + 0.7:
                time.sleep(0.05)
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 130
        finally:
            child.kill()
        assert "Traceback" not in child.stderr.read()
    assert contents() == earlier
    assert load_result("out").scenario.name == "fusion8"


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: b"", "damaged"),
        (lambda data: b"[1]", "damaged"),
        (
            lambda data: data.replace(b'{"format":1', b'{"format":2', 1),
            "result.json has format 2; upgrade node-sim to read it\n",
        ),
        (lambda data: data.replace(b'"states":[[', b'"states":[[1', 1), "damaged"),
    ],
)
def test_a_damaged_or_newer_result_is_refused(cli, earlier, damage, cause):
    Path("out/result.json").write_bytes(damage(earlier["result.json"]))
    status, _, error = cli("export", "out", "--out", "firmware")
    assert status == 2 and cause in error and "result.json" in error
