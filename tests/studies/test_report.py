import csv
import html
import json
import re
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from cross_tools import need_tool
from node_host.cli.main import main
from node_sim import load, run, sweep
from node_sim.scenario import Scenario, join_key
from node_sim.scenario.grid import ROUNDING, WORD_BITS

NAME = '=<img src=x>$\\bad{$ "温度"'
SWEEP = ["sweep", "tandem", "--vary", "arithmetic.word_bits=6,16", "--seeds", "3", "--out", "out"]
# The page forbids scripts, so a frame around it reports what the browser made of it.
FRAME = """<iframe src="report.html" width="420" onload="
const page = this.contentDocument, all = (what) => [...page.querySelectorAll(what)];
document.body.textContent = JSON.stringify({
  title: page.querySelector('h1').textContent,
  headings: all('h2').map((each) => each.textContent),
  images: all('img').map((each) => [each.src.slice(0, 5), each.naturalWidth > 0]),
  rows: all('#cells tbody tr').length,
  diagnoses: page.querySelector('#diagnoses').textContent,
  overflows: page.documentElement.scrollWidth > 420,
});"></iframe>"""


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    document = load("tandem").to_dict()
    first, second = document["nodes"].values()
    document |= {"name": NAME, "nodes": {NAME: first, "B": second | {"inputs": [NAME]}}}
    vary = {
        WORD_BITS: [6, 9, 16],
        ROUNDING: ["floor", "carry"],
        join_key(["nodes", NAME, "h1"]): [{"dist": "norm", "loc": loc} for loc in (3, 4)],
    }
    folder = tmp_path_factory.mktemp("study")
    return sweep(Scenario.from_dict(document), vary, seeds=130, out=folder), folder


def test_the_page_in_a_browser(saved, tmp_path):
    study, folder = saved
    (tmp_path / "report.html").write_bytes((folder / "report.html").read_bytes())
    (tmp_path / "frame.html").write_text(FRAME)
    options = "--headless --no-sandbox --disable-gpu --allow-file-access-from-files --dump-dom"
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    browser = [
        need_tool("chromium"),
        *options.split(),
        *offline,
        f"--user-data-dir={tmp_path}/user",
    ]
    frame = (tmp_path / "frame.html").as_uri()
    dom = subprocess.run([*browser, frame], capture_output=True, check=True, timeout=120).stdout
    page = json.loads(html.unescape(re.search("<body>(.*)</body>", dom.decode())[1]))
    assert page["title"] == f"A sweep of {NAME}"
    assert page["headings"][0] == study.recommendation.headline
    assert page["images"] == [["data:", True]] * 7
    assert page["rows"] == 12
    assert f"{NAME} is dragged down" in page["diagnoses"]
    assert not page["overflows"]


def test_the_tables_go_down_to_single_seeds(saved):
    study, folder = saved
    with (folder / "seeds.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [float(row["pe"]) for row in rows] == [pe for c in study.cells for pe in c.scores.pe]
    assert [int(row["seed"]) for row in rows] == [*range(130)] * 12
    assert rows[-1][study.keys[2]] == '{dist="norm",loc=4}'
    assert (rows[-1]["converged"], rows[-1]["trials_to_converge"]) == ("true", "")
    with (folder / "cells.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = list(csv.DictReader(file))
    assert [float(row["loss_mean"]) for row in cells] == [c.loss.mean() for c in study.cells]
    assert not any(row["diagnosis"].startswith("=") for row in cells)


def test_each_plot_is_a_png_and_an_svg(saved):
    for name in ("scores", "loss", "state-bits", "convergence", "thresholds", "heat-map"):
        assert (saved[1] / f"{name}.png").read_bytes().startswith(b"\x89PNG")
        assert ElementTree.parse(saved[1] / f"{name}.svg").getroot().tag.endswith("svg")


def test_the_saved_command_gives_the_same_cells(saved, monkeypatch, capsys):
    monkeypatch.chdir(saved[1])
    document = json.loads(Path("result.json").read_bytes())
    assert main([*shlex.split(document["command"])[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cells"] == document["cells"]


def test_a_notebook_gets_a_fragment_in_which_names_are_text(saved):
    fragment = saved[0]._repr_html_()
    assert fragment.count("<img") == 1 and "<style" not in fragment
    assert fragment.count("<tr>") == 13


@pytest.mark.parametrize(
    ("name", "vary", "options"),
    [
        ("tandem", {ROUNDING: ["floor"]}, {"seeds": 1, "tolerance": 0}),
        ("fusion8", {"training.algorithm": ["athans", "np"], "training.trials": [1, 99]}, {}),
        ("tandem-paper", {"training.cycles": [1, 60], "training.passes": [1]}, {}),
    ],
)
@pytest.mark.filterwarnings("error")
def test_odd_studies_are_drawn(name, vary, options):
    study = sweep(name, vary, **{"seeds": 2} | options, out="out")
    assert html.escape(study.recommendation.headline) in Path("out/report.html").read_text("utf-8")


def test_nothing_is_replaced_unless_asked(capsys):
    assert main(SWEEP) == 0
    printed = capsys.readouterr().out
    assert "Use word_bits = 16." in printed and "convergence.png" in printed
    before = Path("out/result.json").read_bytes()
    other = [*SWEEP[:3], "training.trials=300", *SWEEP[4:]]
    assert main(other) == 2
    assert Path("out/result.json").read_bytes() == before
    assert main([*other, "--overwrite"]) == 0
    assert not Path("out/state-bits.png").exists()
    Path("out/result.json").unlink()
    assert main(SWEEP) == 2
    assert "cells.csv" in capsys.readouterr().err


@pytest.mark.parametrize(
    "vary", [{"training.algorithm": ["np", "athans"]}, {"training.costs.miss": [1, 5]}]
)
def test_cells_that_are_judged_differently_are_all_drawn(vary):
    scenario = "fusion8" if "training.algorithm" in vary else "tandem"
    (axes,) = sweep(scenario, vary, seeds=4).plots()["convergence"].axes
    assert len(axes.collections) == 2


def test_a_sweep_over_the_false_alarm_rate_is_drawn_as_an_roc_beside_its_optimum():
    rates = [0.001, 0.01, 0.1]
    study = sweep("fusion8", {"training.false_alarm": rates}, seeds=8)
    (axes,) = study.plots()["roc"].axes
    (bars,), optimum = axes.containers, axes.lines[-1]
    assert axes.get_xscale() == "log" and bars.has_xerr and bars.has_yerr
    assert sorted(bars.lines[0].get_ydata()) == sorted(c.scores.pd.mean() for c in study.cells)
    assert optimum.get_label() == "Optimum" and optimum.get_xdata() == pytest.approx(rates)


def test_each_rounding_mode_has_its_threshold_path_in_one_plot():
    settings = {WORD_BITS: 9, "training.trials": 24_000}
    study = sweep("tandem", {ROUNDING: ["floor", "carry"]}, settings, seeds=3)
    for line in study.plots()["thresholds"].axes[0].lines[:2]:
        alone = run("tandem", settings | {ROUNDING: line.get_label()}, seeds=3)
        assert line.get_ydata()[-1] == sorted(alone.rule.intervals["A"].low[:, 0])[1]


def test_the_budget_marks_cells_that_lose_nothing_and_the_thresholds_name_their_word():
    plots = sweep("tandem", {WORD_BITS: [6, 32], ROUNDING: ["floor", "carry"]}, seeds=8).plots()
    assert 1 in plots["budget"].axes[1].lines[-1].get_xdata()
    assert "6-bit words" in plots["thresholds"].legends[0].get_title().get_text()
