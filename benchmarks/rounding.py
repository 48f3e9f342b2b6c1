"""The predicted fewest bits beside the measured, and when dither helps."""

from typing import get_args

from node_sim import Scenario, sweep
from node_sim.scenario import RoundingName
from node_sim.scenario.grid import ROUNDING, WORD_BITS

MODES = get_args(RoundingName)


def one_sensor(h0: dict, h1: dict, prior_h1: float, **training: object) -> Scenario:
    nodes = {"A": {"h0": h0, "h1": h1}}
    keys = {"data": {"prior_h1": prior_h1}, "nodes": nodes, "training": training}
    return Scenario.from_dict(keys)


def law(loc: float, dist: str = "norm", scale: float = 1) -> dict:
    return {"dist": dist, "loc": loc, "scale": scale}


NORMAL = one_sensor(law(1), law(3), 0.25)
FALLING = one_sensor(law(5, "logistic", 0.7), law(2, "logistic", 0.7), 0.4, costs={"miss": 3})
LAYERED = {"training.allocation": "layer-by-layer", "training.false_alarm": 0.03}
CASES = {
    "One normal sensor": (NORMAL, {}, 1024),
    "The same, 48,000 trials": (NORMAL, {"training.trials": 48_000}, 256),
    "One logistic sensor that fires below, misses cost 3": (FALLING, {}, 1024),
    "`fusion8-paper`": ("fusion8-paper", {}, 1024),
    "The same, 30,000 trials": ("fusion8-paper", {"training.trials": 30_000}, 128),
    "Layer by layer, P_F 0.03, 10,000 trials": (
        "fusion8-paper",
        LAYERED | {"training.trials": 10_000},
        256,
    ),
}


def predictions() -> None:
    print(f"| Measured / predicted | {' | '.join(MODES)} |\n|---|{'--:|' * len(MODES)}")
    for title, (scenario, settings, seeds) in CASES.items():
        study = sweep(scenario, {WORD_BITS: range(4, 23), ROUNDING: MODES}, settings, seeds=seeds)
        pairs = (f"{study.fewest_bits[mode]} / {study.predicted_bits[mode]}" for mode in MODES)
        print(f"| {title} | {' | '.join(pairs)} |", flush=True)


def dither() -> None:
    widths = [0, 0.5, 1, 2, 4]
    print(f"| Mean Pe, with a dither of | {' | '.join(map(str, widths))} |\n|---|{'--:|' * 5}")
    for bits, low in ((8, -6), (5, -6), (4, -6), (3, -6), (2, -5.2)):
        settings = {"nodes.A.adc": {"bits": bits, "range": [low, low + 16]}}
        study = sweep(NORMAL, {"nodes.A.adc.dither": widths}, settings, seeds=1024)
        errors = " | ".join(f"{cell.scores.pe.mean():.4f}" for cell in study.cells)
        print(f"| {bits} bits from {low} to {low + 16} | {errors} |", flush=True)


if __name__ == "__main__":
    predictions()
    dither()
