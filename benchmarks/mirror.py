"""The mirror against a plain scalar fxpmath loop, on the window update of `tandem-paper`.

The loop is spared the calibration, the counts and the couplings, which the mirror's time includes.
"""

import time

import numpy as np
from fxpmath import Fxp

import node_sim

PASSES, PASS_TRIALS = 12, 500
FLOAT_SEEDS = 400


def seconds(job, *arguments, **keywords) -> float:
    start = time.process_time()
    job(*arguments, **keywords)
    return time.process_time() - start


def scalar_loop() -> float:
    """Node A's passes, with the laws in tables and arithmetic only for readings in the window."""
    random, word = np.random.default_rng(0), {"n_word": 16, "n_frac": 12, "rounding": "around"}
    decay = np.arange(1, PASS_TRIALS + 1) ** -0.5
    widths, gains = ([Fxp(size * each, **word) for each in decay] for size in (2.25, 1))
    shares = Fxp(0.5, **word), Fxp(-0.5, **word)
    reading, threshold, ends = Fxp(0, **word), Fxp(0, **word), []
    start = time.process_time()
    for _ in range(PASSES):
        labels = (random.random(PASS_TRIALS) < 0.25).astype(int)
        threshold.set_val(2)
        for label, value, width, gain in zip(
            labels, random.normal(1 + 2 * labels), widths, gains, strict=True
        ):
            reading.set_val(value)
            if abs(reading - threshold) <= width:
                threshold.set_val(threshold + gain * shares[label])
        ends.append(float(threshold))
    taken = time.process_time() - start
    assert abs(np.mean(ends) - (2 + np.log(3) / 2)) < 0.2, "the loop must learn"
    return taken / (PASSES * PASS_TRIALS)


def main() -> None:
    trials = node_sim.run("tandem-paper").trials
    node_sim.verify("tandem", {"training.trials": 100})  # imports
    plain = scalar_loop()
    mirror = seconds(node_sim.run, "tandem-paper", engine="mirror") / trials
    print(f"scalar fxpmath loop  {plain * 1e6:6.1f} us a trial")
    print(
        f"mirror               {mirror * 1e6:6.1f} us a trial, {plain / mirror:.0f} times as fast"
    )
    print(f"\nCPU seconds    verify  float, {FLOAT_SEEDS} seeds")
    for name in ("tandem", "vee", "fusion8", "tandem-paper", "fusion8-paper"):
        verify = seconds(node_sim.verify, name)
        floats = seconds(node_sim.run, name, engine="float", seeds=FLOAT_SEEDS)
        print(f"{name:14} {verify:6.1f} {floats:6.1f}")


if __name__ == "__main__":
    main()
