"""The plots, the page, and what `run` prints."""

import csv
import re
from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import norm

from node_host.cli.main import main
from node_sim import Scenario, load_result, run
from node_sim.report.run_roc import network_curve, sensor_curve
from node_sim.results.paths import paths_of

NAMES = ['=HYPERLINK("x")', "<script>$\\frac{$[red]\x1b[2J温度"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def svg_text(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def test_names_stay_text_everywhere(tmp_path, capsys):
    sensor = {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": 2}, "adc": {"range": [0, 1]}}
    nodes = {NAMES[0]: sensor, NAMES[1]: sensor | {"inputs": NAMES[:1]}}
    scenario = Scenario.from_dict({"name": "../</title><b>", "nodes": nodes})
    (tmp_path / "s.toml").write_text(scenario.to_toml(), "utf-8")
    out = tmp_path / "out"
    assert main(["run", str(tmp_path / "s.toml"), "--out", str(out), "--seeds", "3"]) == 0
    printed = capsys.readouterr().out
    assert "\x1b" not in printed and "[red]\\x1b[2J温度" in printed and "Alarm: The ADC" in printed
    assert {path.name for path in tmp_path.iterdir()} == {"s.toml", "out"}

    for html in (load_result(out)._repr_html_(), (out / "report.html").read_text("utf-8")):
        page = Page(html)
        assert not page.tags & {"script", "b"}
        assert all(name in page.text for name in [*NAMES, scenario.name, "clips"])
    assert all(source.startswith("data:") for source in page.sources)
    images = [b64decode(source.split(",")[1]) for source in page.sources[1:]]
    assert sorted(images) == sorted(path.read_bytes() for path in out.glob("*.svg"))
    assert {path.stem for path in out.glob("*.png")} == {"scores", "thresholds", "roc", "bits"}
    assert "<script>$\\frac{$" in svg_text((out / "thresholds.svg").read_bytes())

    with (out / "runs.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    assert len(rows) == 3 and not any(re.match("[-=+@]", cell) for cell in header)
    assert run(out / "scenario-used.toml", seeds=3).digests == [row[-1] for row in rows]


def test_the_papers_schedule_is_drawn_by_cycle_beside_exact_approximation():
    plots = run("tandem-paper", {"training.passes": 1}).plots()
    text = svg_text(plots["scores"].svg)
    assert "Cycle" in text and "Exact successive approximation" in text
    assert plots["thresholds"]._repr_png_().startswith(b"\x89PNG")


def test_the_passes_start_where_they_are_told_to_and_their_mean_end_is_kept():
    result = run("tandem-paper", {"training.cycles": 1, "training.passes": 4})
    passes = paths_of(result).passes
    for (name, pattern), start in {("A", 0): 2, ("B", 0): 0, ("B", 1): 2}.items():
        trials, rule = passes[name, pattern]
        path = rule.thresholds[name][..., pattern]
        assert path.shape[0] == 4 and (trials[0], trials[-1]) == (0, 500)
        assert path[:, 0] == pytest.approx(start, abs=0.01)
        kept = result.rule.thresholds[name][0, pattern]
        assert path[:, -1].mean() == pytest.approx(kept, abs=0.01)


def test_plots_are_figures_with_keys_which_the_caller_can_edit(tmp_path):
    plots = run(
        "fusion8", {"training.false_alarm": 1e-3, "training.trials": 100_000}, seeds=3
    ).plots()
    for figure in plots.values():
        assert isinstance(figure, Figure)
        assert figure.legends or any(axes.get_legend() for axes in figure.axes)
    roc = plots["roc"]
    assert all(axes.get_xscale() == "log" and axes.get_xlim()[0] > 0 for axes in roc.axes)
    roc.axes[0].set_title("Edited, with $P_F$")
    roc.savefig(tmp_path / "roc.pdf")
    assert "Edited" in svg_text(roc.svg).replace(" ", "").replace("\n", "")


def test_a_recording_is_drawn_while_it_exists(tmp_path):
    random = np.random.default_rng(0)
    y = random.integers(0, 2, 400)
    rows = np.column_stack([random.normal(y), random.normal(-y), y])
    np.savetxt(tmp_path / "log.csv", rows, "%.4f", ",", header="a,b,y", comments="")
    document = {
        "data": {"file": "log.csv", "label": "y"},
        "nodes": {"A": {"column": "a"}, "B": {"column": "b"}, "F": {"inputs": ["A", "B"]}},
        "training": {"algorithm": "np", "trials": 500},
    }
    result = run(Scenario.from_dict(document, tmp_path))
    assert set(result.plots()) == {"scores", "thresholds", "allocations", "roc", "bits"}
    (tmp_path / "log.csv").unlink()
    assert set(result.plots()) == {"bits"}


def test_allocations_approach_their_exact_limits():
    curves = paths_of(run("fusion8", {"training.trials": 20_000})).allocations
    ends = {name: curve[:, -1].mean(-1) for name, curve in curves.items()}
    assert ends["Layer-by-layer"] == pytest.approx([20_000, 0.753, 0.1], abs=0.012)
    assert ends["The paper's"] == pytest.approx([20_000, 0.753, 0.1], abs=0.012)
    assert ends["Learned"] == pytest.approx([20_000, 0.845, 0.1], abs=0.012)
    assert ends["Bayes rule"][2] > 0.11


@pytest.mark.parametrize("flip_rate", [0, 0.05])
@pytest.mark.parametrize("name", ["tandem", "fusion8"])
def test_the_roc_passes_through_the_operating_point(name, flip_rate):
    result = run(name, {"link.flip_rate": flip_rate})
    pf, pd = network_curve(result, None)[:, ::-1]
    assert np.interp(result.pf, pf, pd) == pytest.approx(result.pd, abs=1e-9)
    pf, pd = sensor_curve(result, None, result.scenario.sensors[0])
    assert pd == pytest.approx(norm.sf(norm.isf(pf) - (2 if name == "tandem" else 1)))


def test_a_links_traffic_is_printed(capsys):
    assert (
        main(["run", "tandem", "--link", "sim", "--set", "training.trials=100", "--details"]) == 0
    )
    printed = capsys.readouterr().out
    moved = re.search(r"moved ([\d,]+) bytes, in [\d.]+ s of wire time", printed)[1]
    out, back = re.search(r"All links +([\d,]+) +([\d,]+)", printed).groups()
    total, *parts = (int(count.replace(",", "")) for count in (moved, out, back))
    assert total == sum(parts) > 100


def test_a_published_allocation_is_drawn_while_its_sensors_learn_and_drift():
    settings = {"arithmetic.rounding": "floor", "training.trials": 100_000}
    result = run("fusion8-paper", settings, seed=5, seeds=3)
    trials, rule = paths_of(result).sensors
    path = rule.thresholds["S1"][..., 0]
    assert path[:, -1].tolist() == result.rule.thresholds["S1"][:, 0].tolist()
    assert path[:, np.searchsorted(trials, 3000)] == pytest.approx(norm.isf(0.1), abs=0.25)
    assert path[:, -1].max() < 0.5
    assert "allocation would end" in svg_text(result.plots()["thresholds"].svg)


def test_intervals_are_drawn_beside_no_aim_that_they_cannot_have():
    result = run("vibration", seeds=2)
    panels = result.plots()["thresholds"].axes
    assert "exact" not in [axes.get_title() for axes in panels]
    assert panels[-1].get_ylim()[0] > 1.5 * result.setups["B"].converter.low
