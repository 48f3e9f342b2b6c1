"""Threads, clusters, kills and resuming never change a result."""

import json
import os
import signal
import socket
import time
import tracemalloc
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster

import node_host
from cross_tools import started, wait_until
from node_host.cli.main import main
from node_sim import NodeSimError, optimize, run, sweep, verify
from node_sim.scenario.grid import ROUNDING, WORD_BITS
from node_sim.training.job import Job

VARY = {WORD_BITS: range(6, 12), ROUNDING: ["floor", "stochastic", "carry"]}
LONG = ["sweep", "tandem", "--vary", "arithmetic.word_bits=6..11", "--seeds", "12000"]


class Stop(Exception):
    pass


def stop_halfway(share):
    if share > 0.5:
        raise Stop


@pytest.fixture(scope="module")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        silence_logs=50,
    ) as cluster:
        yield cluster


def test_a_cluster_gives_a_search_on_a_recording_the_same_answer(cluster, recorded):
    def search(**where):
        return optimize(recorded(), 0.003, {ROUNDING: "carry"}, sizes=[6, 12], seeds=16, **where)

    assert search(scheduler=cluster.scheduler_address).to_dict() == search().to_dict()


def test_a_cluster_runs_and_verifies_as_this_machine_does(cluster):
    where, short = {"scheduler": cluster.scheduler_address}, {"training.trials": 60}
    assert run("vee", seeds=600, **where).to_dict() == run("vee", seeds=600).to_dict()
    assert verify("tandem", short, **where).to_dict() == verify("tandem", short).to_dict()
    lines = node_host.over_simulated_lines
    assert run("vee", short, lines=lines, **where).links == run("vee", short, lines=lines).links


def test_a_search_finds_the_same_with_any_engine_or_line():
    def search(**how):
        settings = {"training.trials": 72, ROUNDING: "carry"}
        return optimize("tandem", 0.05, settings, sizes=[8], seeds=16, lasting=False, **how)

    direct = search()
    for other in (search(engine="mirror"), search(lines=node_host.over_simulated_lines)):
        assert other.settings == direct.settings is not None
        assert (other.answer.scores.pe == direct.answer.scores.pe).all()


def test_a_sweep_over_lines_resumes_within_a_seed():
    def sweep_lines(**more):
        settings, lines = {"training.trials": 12_000}, node_host.over_simulated_lines
        return sweep("tandem", {WORD_BITS: [8]}, settings, seeds=1, lines=lines, **more).cells[0]

    def stop_near_the_end(share):
        if share > 0.95:
            raise Stop

    with pytest.raises(Stop):
        sweep_lines(out="out", progress=stop_near_the_end)
    resumed, whole = sweep_lines(out="out"), sweep_lines()
    assert resumed.scores.pe == whole.scores.pe and resumed.traffic[0] < 0.5 * whole.traffic[0]


def test_the_unfinished_work_of_format_1_is_done_again_and_cleared(caplog):
    Path("out/unfinished").mkdir(parents=True)
    Path(f"out/unfinished/task-{32 * 'a'}.npz").touch()
    sweep("tandem", {WORD_BITS: [8]}, seeds=4, out="out")
    assert "starts afresh" in caplog.text and not Path("out/unfinished").exists()


def test_threads_and_a_cluster_that_loses_a_worker_give_identical_cells(cluster):
    with Client(cluster, set_as_default=False) as client:
        victim = psutil.Process(min(client.run(os.getpid).values()))
    shares = []

    def kill_midway(share):
        if not shares:
            victim.kill()
        shares.append(share)

    alone = sweep("tandem", VARY, seeds=3000, jobs=1).to_dict()
    assert sweep("tandem", VARY, seeds=3000, jobs=5).to_dict() == alone
    address = cluster.scheduler_address
    remote = sweep("tandem", VARY, seeds=3000, scheduler=address, progress=kill_midway)
    assert remote.to_dict() == alone
    assert shares == sorted(shares) and shares[0] < 0.2 and shares[-1] == 1
    wait_until(lambda: not victim.is_running())


def test_a_scheduler_that_is_not_there_is_named(monkeypatch):
    monkeypatch.setattr("node_sim.training.pool._CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(NodeSimError, match=f"no Dask scheduler answers at {address}"):
            sweep("tandem", VARY, scheduler=address)


def test_a_killed_sweep_resumes_to_the_same_files(monkeypatch):
    with started(*LONG, "--out", "killed", "--jobs", "1") as process:
        wait_until(lambda: len(list(Path("killed").glob("*/progress-*"))) >= 4)
        process.kill()
        process.wait()
    assert not Path("killed/result.json").exists()
    # The kill may have cut the newest file short.
    kept = [p for p in Path("killed").glob("*/progress-*") if p.read_bytes().endswith(b"}")]
    kept[0].write_bytes(kept[0].read_bytes()[:-200])
    runs, outcomes = [], Job.outcomes
    monkeypatch.setattr(Job, "outcomes", lambda job: runs.append(1) or outcomes(job))
    assert main([*LONG, "--out", "killed"]) == 0
    resumed = len(runs)
    assert main([*LONG, "--out", "whole"]) == 0
    assert len(runs) - resumed == resumed + len(kept) - 1
    killed, whole = (
        {p.name: p.read_bytes() for p in Path(f).iterdir()} for f in ("killed", "whole")
    )
    assert killed == whole


def test_unfinished_work_on_other_rows_is_not_used(recorded):
    vary = {WORD_BITS: [8]}
    with pytest.raises(Stop):
        sweep(recorded(), vary, seeds=400, out="out", progress=stop_halfway)
    changed = recorded(seed=1)
    sweep(changed, vary, seeds=400, out="out")
    saved = json.loads(Path("out/result.json").read_text())
    assert saved["cells"][0]["summary"] == sweep(changed, vary, seeds=400).cells[0].summary


def test_ctrl_c_ends_a_task_that_would_take_many_minutes():
    options = ["--vary", "training.trials=2000000000", "--out", "out"]
    with started("sweep", "tandem", *options) as process:
        wait_until(Path("out").exists)
        time.sleep(0.3)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130


def test_memory_does_not_grow_with_the_trials():
    def peak(trials):
        tracemalloc.start()
        sweep("tandem", {WORD_BITS: [16]}, {"training.trials": trials}, seeds=16, jobs=1)
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(2400)
    assert peak(2_400_000) < peak(2400) + 500_000
