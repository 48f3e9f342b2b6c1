"""How much a search three times as wide would still gain."""

from itertools import product

import numpy as np

from node_sim.scenario import Scenario
from node_sim.theory import solve
from node_sim.theory.solution import least_risk, most_detections

RANDOM = np.random.default_rng(0)


def sensor() -> dict[str, object]:
    shift = RANDOM.uniform(0.3, 2.2)
    pairs = [
        ({"dist": "norm"}, {"loc": shift * RANDOM.choice([1, -1])}),
        ({"dist": "norm"}, {"loc": shift / 2, "scale": RANDOM.uniform(0.4, 2.5)}),
        ({"dist": "gamma", "a": 2}, {"scale": 1 + shift}),
        ({"dist": "cauchy"}, {"loc": -2 * shift}),
        ({"dist": "uniform"}, {"loc": shift / 5}),
    ]
    h0, change = pairs[RANDOM.integers(len(pairs))]
    return {"h0": h0, "h1": h0 | change}


def network(kind: str, size: int) -> Scenario:
    """A random "tree", or sensors around a "bayes" or an "np" centre."""
    inputs: list[list[int]] = [[] for _ in range(size)]
    for index in range(1, size if kind == "tree" else 0):
        inputs[RANDOM.choice([i for i in range(index) if len(inputs[i]) < 4])].append(index)
    nodes = {str(i): {**sensor(), "inputs": sources} for i, sources in enumerate(inputs)}
    if kind != "tree":
        nodes["F"] = {"inputs": list(nodes)}
    training = {"algorithm": "np" if kind == "np" else "athans"}
    return Scenario.from_dict({"data": {"prior_h1": 0.25}, "nodes": nodes, "training": training})


def main() -> None:
    for kind, correlation in product(("tree", "bayes", "np"), (0, 0.6)):
        gains = []
        for size in list(range(2, 8)) * 2:
            scenario = network(kind, size)
            scenario = scenario.with_settings({"data.correlation": correlation})
            best = solve(scenario).optimum
            wider = (most_detections if kind == "np" else least_risk)(scenario, 3)
            gains.append(wider.pd - best.pd if kind == "np" else best.cost - wider.cost)
        missed = np.sum(np.array(gains) > 1e-5)
        print(f"{kind}, correlation {correlation}:", end=" ")
        print(f"wider search gains in {missed} of {len(gains)}, at most {max(gains):.1e}")


if __name__ == "__main__":
    main()
