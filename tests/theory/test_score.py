import itertools

import numpy as np
import pytest
from scipy import stats

from node_sim.errors import InputError
from node_sim.rule import Fusion, Rule
from node_sim.scenario import Scenario, load
from node_sim.theory import score, scoring, votes


def star(count):
    laws = {"h0": {"dist": "norm"}, "h1": {"dist": "norm", "loc": 1}}
    sensors = {f"S{i}": laws for i in range(count)}
    return Scenario.from_dict({"nodes": {**sensors, "F": {"inputs": list(sensors)}}})


@pytest.mark.parametrize("largest", [0, 1, 4, 30, 1000, 2**31 - 1])
@pytest.mark.parametrize("count", [1, 2, 5, 10])
@pytest.mark.parametrize("search_cost", [0, 12, 1000])
def test_fusion_matches_every_pattern(count, largest, search_cost, monkeypatch):
    monkeypatch.setattr(votes, "SEARCH_COST", search_cost)
    monkeypatch.setattr(votes, "BLOCK", 256)
    random = np.random.default_rng(count)
    weights = random.integers(-largest, largest + 1, (count, 40))
    rates, r = random.random((count, 2, 40)), random.random(40)
    bits = np.array(list(itertools.product([0, 1], repeat=count)))
    sums = bits @ weights
    threshold = sums[random.integers(len(bits), size=40), np.arange(40)]
    threshold[:4] = [-(2**40), 2**40, sums[:, 2].min() - 1, sums[:, 3].max() + 1]
    chance = np.where(bits[:, :, None, None], rates, 1 - rates).prod(1)
    expected = (chance * ((sums > threshold) + r * (sums == threshold))[:, None]).sum(0)
    assert votes.alarm_rates(weights, rates, threshold, r) == pytest.approx(expected, abs=1e-13)


@pytest.mark.parametrize("weight", [1, 1000, 2**30])
def test_32_equal_votes_are_binomial(weight):
    scenario = star(32)
    rule = Rule(
        dict.fromkeys(scenario.sensors, np.array([0.5])),
        dict.fromkeys(scenario.sensors, np.array(1)),
        Fusion(
            dict.fromkeys(scenario.sensors, np.array(weight)), np.array(15 * weight), np.array(0.25)
        ),
    )
    count = stats.binom(32, stats.norm.sf([0.5, -0.5]))
    scores = score(scenario, rule)
    assert [scores.pf, scores.pd] == pytest.approx(count.sf(15) + 0.25 * count.pmf(15), abs=1e-13)


def test_a_mixed_tree_matches_monte_carlo():
    settings = {
        "nodes.A.h0": {"dist": "gamma", "a": 2},
        "nodes.B.h1": {"dist": "cauchy", "loc": -1},
        "training.costs": {"false_alarm": 2, "miss": 5},
    }
    scenario = load("vee", settings)
    thresholds = {"A": [2.5], "B": [0.2], "C": [np.inf, 1.0, 2.5, -np.inf]}
    polarity = {"A": 1, "B": -1, "C": 1}
    random, rates = np.random.default_rng(0), []
    for hypothesis in ("h0", "h1"):
        a, b, c = (
            getattr(scenario.nodes[name], hypothesis).frozen().rvs(400_000, random_state=random)
            for name in "ABC"
        )
        rates.append(np.mean(c > np.array(thresholds["C"])[2 * (a > 2.5) + (b < 0.2)]))
    scores = score(scenario, Rule(thresholds, polarity))
    assert [scores.pf, scores.pd] == pytest.approx(rates, abs=0.003)
    assert scores.pe == pytest.approx(0.75 * scores.pf + 0.25 * (1 - scores.pd))
    assert scores.cost == pytest.approx(1.5 * scores.pf + 1.25 * (1 - scores.pd))


def test_leading_axes_broadcast_across_blocks(monkeypatch):
    monkeypatch.setattr(scoring, "LANES", 4)
    scenario, random = load("tandem"), np.random.default_rng(1)
    a, b = random.normal(2, 1, (3, 5, 1)), random.normal(2, 1, (5, 2))
    side = random.choice([1, -1], 5)
    together = score(scenario, Rule({"A": a, "B": b}, {"A": side, "B": np.array(1)})).pe
    for i, j in np.ndindex(3, 5):
        alone = score(scenario, Rule({"A": a[i, j], "B": b[j]}, {"A": side[j], "B": 1}))
        assert together[i, j] == alone.pe


def test_a_recording_has_no_exact_score():
    scenario = Scenario.from_dict(
        {"data": {"file": "log.csv", "label": "y"}, "nodes": {"A": {"column": "x"}}}
    )
    with pytest.raises(InputError, match="recording"):
        score(scenario, Rule({"A": np.zeros(1)}, {"A": np.array(1)}))
