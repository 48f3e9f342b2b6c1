"""Seeded families of random scenarios, on which the training constants are chosen and checked."""

import numpy as np

from node_sim import Scenario


def random_sensor(random, least=0.6, most=2.5):
    """Laws in any units, which rise or fall under H1, and may be skewed or heavy-tailed."""
    unit = 10 ** random.uniform(-3, 3)
    zero = unit * random.choice([0, 10, 1000]) * random.normal()
    gap = random.uniform(least, most)
    kinds = [
        [{"dist": "norm"}, {"dist": "norm", "loc": gap}],
        [{"dist": "norm"}, {"dist": "norm", "loc": gap}],
        [{"dist": "norm"}, {"dist": "norm", "loc": 1.3 * gap, "scale": random.uniform(1.1, 1.8)}],
        [{"dist": "logistic"}, {"dist": "logistic", "loc": 1.7 * gap}],
        [{"dist": "laplace"}, {"dist": "laplace", "loc": 1.2 * gap}],
        [{"dist": "t", "df": 5}, {"dist": "t", "df": 5, "loc": 1.2 * gap}],
        [{"dist": "gamma", "a": 3}, {"dist": "gamma", "a": 3, "scale": np.exp(0.6 * gap)}],
        [{"dist": "lognorm", "s": 0.5}, {"dist": "lognorm", "s": 0.5, "scale": np.exp(gap / 2)}],
        [{"dist": "expon"}, {"dist": "expon", "scale": np.exp(gap)}],
        [{"dist": "rayleigh"}, {"dist": "rayleigh", "scale": np.exp(0.55 * gap)}],
    ]
    laws = [
        law | {"loc": zero + unit * law.get("loc", 0), "scale": float(unit * law.get("scale", 1))}
        for law in kinds[random.integers(len(kinds))]
    ]
    h0, h1 = laws if random.random() < 0.7 else laws[::-1]
    return {"h0": h0, "h1": h1}


def random_tree(seed):
    """2 to 7 sensors in a random tree, sometimes under a Bayes centre."""
    random = np.random.default_rng([1, seed])
    has_centre = random.random() < 0.2
    nodes = {"N0": {"inputs": []} | ({} if has_centre else random_sensor(random))}
    for number in range(1, random.integers(4 if has_centre else 2, 8)):
        free = [name for name, node in nodes.items() if len(node["inputs"]) < 4]
        reader = "N0" if has_centre and number <= 3 else random.choice(free)
        nodes[reader]["inputs"].append(f"N{number}")
        nodes[f"N{number}"] = {"inputs": [], **random_sensor(random)}
    prior = random.choice([0.05, 0.1, 0.25, 0.4, 0.5, 0.7])
    return Scenario.from_dict({"name": f"tree {seed}", "data": {"prior_h1": prior}, "nodes": nodes})


def random_star(seed):
    """2 to 16 unequal sensors and a Neyman-Pearson centre."""
    random = np.random.default_rng([2, seed])
    count = random.choice([2, 3, 4, 5, 6, 8, 10, 16])
    most = 4.5 / count**0.5
    nodes = {f"S{number}": random_sensor(random, most / 5, most) for number in range(count)}
    return Scenario.from_dict(
        {
            "name": f"star {seed}",
            "data": {"prior_h1": random.choice([0.25, 0.5, 0.5])},
            "nodes": nodes | {"F": {"inputs": list(nodes)}},
            "training": {
                "algorithm": "np",
                "false_alarm": random.choice([0.01, 0.02, 0.05, 0.1, 0.2]),
            },
        }
    )
