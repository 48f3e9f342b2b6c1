"""Rules that fire inside or outside two edges."""

import numpy as np
import pytest
from scipy import stats

from node_sim import run
from node_sim.report.tables import rule_passage
from node_sim.rule import UNREACHABLE as OPEN
from node_sim.rule import Intervals, Rule
from node_sim.scenario import load
from node_sim.theory import score


def rule_of(*triples):
    return Rule.from_dict({"intervals": {"A": list(triples)}})


@pytest.mark.parametrize("polarity", [1, -1])
def test_thresholds_come_back_unchanged(polarity):
    for values in ([0.0, 1.5], [OPEN, -2.0], [-OPEN, OPEN]):
        rule = Rule.from_dict(Rule({"A": values}, {"A": polarity}).to_dict())
        assert (rule.thresholds["A"].tolist(), rule.polarity["A"]) == (values, polarity)


def test_thresholds_are_given_only_where_they_say_it_all():
    assert rule_of([-OPEN, 2, False], [3, 1, False]).thresholds["A"].tolist() == [2, -OPEN]
    assert rule_of([1, 2, True]).thresholds == {}
    assert rule_of([1, OPEN, True], [1, OPEN, False]).polarity == {}
    seeds = rule_of([[1, OPEN, True]], [[1, 2, True]])
    assert seeds.polarity["A"].tolist() == [1, 0]
    assert np.isnan(seeds.thresholds["A"][1, 0])


def test_exact_scores_and_words():
    scenario = load("tandem")
    a, b = Intervals.of([0], [2], False), Intervals.of([-np.inf, 5], [1, 4], [True, False])
    rule = Rule(intervals={"A": a, "B": b})
    scores = score(scenario, rule)
    for key, rate in (("h0", scores.pf), ("h1", scores.pd)):
        first, second = (stats.norm(**getattr(scenario.nodes[n], key).keywords) for n in "AB")
        quiet = first.cdf(2) - first.cdf(0)
        assert rate == pytest.approx(quiet * second.cdf(1) + 1 - quiet, abs=1e-14)
    assert [row[2] for row in rule_passage(scenario, rule)[0].rows] == [
        "outside",
        "below",
        "always",
    ]


def test_a_count_at_the_printed_threshold_fires():
    node = {"h0": stats.norm(400, 40), "h1": stats.norm(480, 40)}
    result = run({"nodes": {"A": node | {"adc": {"bits": 10, "range": [0, 1024]}}}})
    ((*_, fires, count),) = rule_passage(result.scenario, result.rule_of())[0].rows
    assert fires == "at or above"
    assert result.decide({"A": [int(count) - 1, int(count)]}).tolist() == [0, 1]
