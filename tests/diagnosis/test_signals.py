import numpy as np
import pytest
from scipy.stats import norm

from node_sim import run
from node_sim.diagnosis import pool_signals


def signals(result):
    return {(use.signal, use.node): use for use in result.diagnosis.signals}


def test_the_histogram_of_readings_follows_their_laws():
    result = run("tandem", {"nodes.A.adc.range": [-8, 8], "training.trials": 5000})
    use = signals(result)["observation", "A"]
    edges = 2.0 ** (np.arange(use.first_bit, use.last_bit + 2) - use.frac)
    within = sum(
        prior * (norm.cdf(edges, mean) - norm.cdf(-edges, mean))
        for prior, mean in ((0.75, 1), (0.25, 3))
    )
    shares = np.array(use.histogram) / sum(use.histogram)
    assert shares == pytest.approx(np.diff(within), abs=0.025)
    assert -4 < use.low < -1 and 5 < use.high < 8


def test_steps_span_their_law_even_past_the_replay():
    trials = 2_000_000
    result = run("fusion8-paper", {"training.trials": trials, "training.local_gain": 1})
    use = signals(result)["step", "S1"]
    # Half of the trials are local, and the smaller step is 2 * 0.0995 / n, in Q15.
    assert use.first_bit == np.floor(np.log2(2 * 0.0995 / (trials / 2) * 2**15))
    assert use.high == pytest.approx(2 * 0.9 / 11, rel=0.02)


def test_every_signal_is_observed_and_pooling_loses_no_sample():
    uses = run("fusion8", seeds=3).diagnosis.signals
    pooled = pool_signals(uses)
    names = {"observation", "threshold", "step", "probability", "weight", "counter"}
    assert {use.signal for use in pooled} == names
    assert sum(sum(use.histogram) for use in pooled) == sum(sum(use.histogram) for use in uses)


def test_readings_past_their_format_show_outside_it():
    use = signals(run("tandem", {"arithmetic.observation.frac": 15}))["observation", "A"]
    assert use.last_bit >= use.size_bits
