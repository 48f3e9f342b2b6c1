"""The published Neyman-Pearson training in Numba, in floats, for normal sensors that rise."""

import numpy as np
from numba import njit

from node_sim.rule import Fusion, Rule
from peers.tree import generator, tree_of


def train(scenario, seeds, trials):
    tree, names = tree_of(scenario), scenario.sensors
    alpha = scenario.training.false_alarm
    found = _train(generator(), tree.prior, tree.loc, tree.scale, seeds, trials, alpha)
    thresholds, weights, limit = found
    theta = np.ceil(limit)
    return Rule(
        dict(zip(names, thresholds.T[..., None], strict=True)),
        dict.fromkeys(names, np.array(1)),
        Fusion(dict(zip(names, weights.T, strict=True)), theta.astype(int), theta - limit),
    )


@njit(cache=True, fastmath=True)
def _train(random, prior, loc, scale, seeds, trials, alpha):
    """The recursions learn only under H0, so no readings are drawn for their other trials."""
    sensors = len(loc)
    thresholds, limits = np.zeros((seeds, sensors)), np.zeros(seeds)
    weights = np.zeros((seeds, sensors), np.int64)
    local, counted = int(0.5 * trials), int(0.65 * trials)
    for seed in range(seeds):
        theta = np.full(sensors, 0.5)
        for n in range(local):
            if random.random() >= prior:
                gain = 2 / (n + 10)
                for i in range(sensors):
                    reading = loc[i, 0] + scale[i, 0] * random.standard_normal()
                    theta[i] += gain * ((1 / (1 + np.exp(-reading)) >= theta[i]) - alpha)
        edge = thresholds[seed] = np.log(theta / (1 - theta))
        ones, count = np.full((2, sensors), 0.5), np.ones(2)
        for _ in range(local, counted):
            h = int(random.random() < prior)
            count[h] += 1
            for i in range(sensors):
                ones[h, i] += loc[i, h] + scale[i, h] * random.standard_normal() > edge[i]
        a, b = ones[0] / count[0], ones[1] / count[1]
        weight = weights[seed]
        weight[:] = np.maximum(4 * np.log(b * (1 - a) / (a * (1 - b))) + 0.5, 0)
        deviation = np.sqrt((weight**2 * a * (1 - a)).sum())
        limit = (weight * a).sum() + deviation
        for n in range(trials - counted):
            if random.random() >= prior:
                total = 0
                for i in range(sensors):
                    reading = loc[i, 0] + scale[i, 0] * random.standard_normal()
                    total += weight[i] * (reading > edge[i])
                alarm = total > np.floor(limit + random.random())
                limit += 11 * deviation / (n + 50) * (alarm - alpha)
        limits[seed] = limit
    return thresholds, weights, limits
