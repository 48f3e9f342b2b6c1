import numpy as np
import pytest
from scipy.stats import kstest, norm

import node_sim
from node_sim.errors import InputError
from node_sim.scenario import Scenario, load
from node_sim.training.plan import plan_training


def codes(dither, node):
    settings = {f"nodes.{name}.adc": {"bits": 6, "dither": dither} for name in "AB"}
    source = plan_training(load("tandem", settings)).source
    return source.codes(range(2), 0, 4000, node).astype(float) / 2**26


def test_dither_is_uniform_and_independent():
    noise = [(codes(2, node) - codes(0, node)) for node in (0, 1)]
    assert kstest(noise[0].ravel(), "uniform", (-1, 2)).pvalue > 0.01
    correlations = np.corrcoef([*noise[0], noise[1][0], codes(0, 0)[0]])
    assert np.abs(correlations - np.eye(4)).max() < 0.06


def test_the_batch_and_the_mirror_get_the_same_dither():
    settings = {"nodes.A.adc": {"bits": 4, "dither": 1.5}, "training.trials": 100}
    core, mirror = (node_sim.run("tandem", settings, seeds=3, engine=e) for e in ("core", "mirror"))
    plain = node_sim.run("tandem", settings | {"nodes.A.adc": {"bits": 4}}, seeds=3)
    assert np.array_equal(core.runs.digests, mirror.runs.digests)
    assert not np.array_equal(core.runs.digests, plain.runs.digests)


def test_dither_helps_a_coarse_converter_to_its_best_boundary_and_too_much_harms():
    sensor = {"h0": {"dist": "norm", "loc": 1}, "h1": {"dist": "norm", "loc": 3}}
    sensor["adc"] = {"bits": 2, "range": [-5.2, 10.8]}
    scenario = Scenario.from_dict({"data": {"prior_h1": 0.25}, "nodes": {"A": sensor}})
    study = node_sim.sweep(scenario, {"nodes.A.adc.dither": [0, 1, 4]}, seeds=128)
    none, some, much = (cell.scores.pe for cell in study.cells)
    assert some.mean() + 0.02 < min(none.mean(), much.mean())
    assert some.min() == pytest.approx(0.75 * norm.sf(2.8, 1) + 0.25 * norm.cdf(2.8, 3))


@pytest.mark.parametrize(
    ("adc", "cause"),
    [({"dither": 1}, "needs the converter's bits"), ({"bits": 2, "dither": 5}, "range of 4 LSBs")],
)
def test_a_dither_without_meaning_is_refused(adc, cause):
    with pytest.raises(InputError, match=cause):
        load("tandem", {"nodes.A.adc": adc})
