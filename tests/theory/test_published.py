"""A published result for noisy channels: the least error in the symmetric binary CEO problem.

It is from Haghighat, Behroozi and Plant (SPAWC 2008, DOI 10.1109/SPAWC.2008.4641566). The formula
was read in `pds_bersbceo` of Pujaico Rivera's PDSIT package, and not in the paper itself. The
sensors are binary, so it tests the channel and the fusion rule, but no threshold.
"""

from math import comb

import pytest

from node_sim.scenario import Scenario
from node_sim.theory import solve


def majority_error(wrong, count):
    """Of a vote among bits that are each wrong with this chance. Half of the ties are wrong."""
    chances = [comb(count, j) * wrong**j * (1 - wrong) ** (count - j) for j in range(count + 1)]
    return sum(chances[count // 2 + 1 :]) + (count % 2 == 0) * chances[count // 2] / 2


@pytest.mark.parametrize("count", [2, 3, 4, 7, 12])
@pytest.mark.parametrize(("misread", "flip"), [(0, 0.1), (0.1, 0), (0.05, 0.2)])
def test_the_symmetric_binary_ceo_problem(count, misread, flip):
    laws = {
        "h0": {"dist": "bernoulli", "p": misread},
        "h1": {"dist": "bernoulli", "p": 1 - misread},
    }
    sensors = {f"S{at}": laws for at in range(count)}
    nodes = sensors | {"centre": {"inputs": list(sensors)}}
    optimum = solve(Scenario.from_dict({"nodes": nodes, "link": {"flip_rate": flip}})).optimum
    wrong = misread * (1 - flip) + flip * (1 - misread)
    assert optimum.pe == pytest.approx(majority_error(wrong, count), rel=1e-9)
