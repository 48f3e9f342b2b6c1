"""Scenarios as a notebook writes them."""

import numpy as np
import pytest
from scipy import stats

import node_sim


def sensor(h0, h1):
    return {"nodes": {"A": {"h0": h0, "h1": h1}}}


def test_a_dict_of_frozen_laws_trains_as_its_tables_do():
    frozen = sensor(stats.gamma(2), stats.gamma(np.int64(2), np.float64(1), scale=3))
    tables = sensor({"dist": "gamma", "a": 2}, {"dist": "gamma", "a": 2, "loc": 1, "scale": 3})
    result = node_sim.run(frozen)
    assert result.scenario == node_sim.Scenario.from_dict(tables)
    assert result.digests == node_sim.run(tables).digests


class Ramp(stats.rv_continuous):
    def _pdf(self, x):
        return 2 * x


@pytest.mark.parametrize(
    "law",
    [stats.poisson([2, 3]), Ramp(a=0, b=1, name="norm")(), stats.norm([0, 1]), stats.norm(0, -1)],
)
def test_a_frozen_law_that_no_table_can_hold_is_refused(law):
    with pytest.raises(node_sim.InputError, match=r"nodes\.A\.h1"):
        node_sim.Scenario.from_dict(sensor(stats.norm(), law))


def test_load_takes_whatever_run_takes():
    scenario = node_sim.load("tandem", {"training.trials": 50})
    for source in (node_sim.load("tandem"), node_sim.load("tandem").to_dict()):
        assert node_sim.load(source, {"training.trials": 50}) == scenario
