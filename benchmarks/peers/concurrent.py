"""The concurrent schedule in Numba, for sensors that rise under H1.

It exchanges as seldom as node-sim does, and takes its laws from tables. Thresholds are floats,
which is the quickest way, unless they are rounded stochastically.
"""

import numpy as np
from numba import njit

from node_sim.recording import load_recording
from peers.tree import GAMMA, NORMAL, RECORDED, couple, generator, rule_of, tree_of

CALIBRATION = 128  # trials
LSB = 2.0**-12


def train(scenario, seeds, trials):
    labels, readings = np.zeros(1, np.uint8), np.zeros((1, 1))
    if scenario.is_recording:
        rows = load_recording(scenario).train
        labels = rows.labels.copy()
        readings = np.column_stack([rows.readings[name] for name in scenario.sensors])
    n = np.arange(1, trials + 1)
    windows = 2.5 * n**-0.2
    steps = 8 / ((n + 100) * windows)
    stochastic = scenario.arithmetic.rounding == "stochastic"
    tree = tree_of(scenario)
    found = _train(generator(), tree, seeds, labels, readings, steps, windows, stochastic)
    return rule_of(scenario, found)


@njit(cache=True, fastmath=True)
def _train(random, tree, seeds, labels, readings, steps, windows, stochastic):
    prior, law, loc, scale, shape = tree.prior, tree.law, tree.loc, tree.scale, tree.shape
    nodes, slots = len(tree.input_count), 1 << tree.input_count
    found = np.zeros((seeds, nodes, 16))
    rate, worth = np.zeros((nodes, 2)), np.zeros((nodes, 2))
    order = np.arange(len(labels))
    for seed in range(seeds):
        thresholds, coupling = found[seed], np.full((nodes, 16), 0.5)
        above, count = np.zeros((nodes, 16, 2)), np.zeros(2)
        sums, squares, spread = np.zeros((nodes, 2)), np.zeros(nodes), np.zeros(nodes)
        exchange_at, forget_at, place, row = CALIBRATION + 24, 2 * CALIBRATION, 0, 0
        for n in range(len(steps)):
            if law == RECORDED:  # a shuffle, one row at a time
                other = place + int(random.random() * (len(order) - place))
                row = order[other]
                order[other], order[place] = order[place], row
                place = place + 1 if place + 1 < len(order) else 0
                h = int(labels[row])
            else:
                h = int(random.random() < prior)
            count[h] += 1
            for node in range(nodes):
                if law == NORMAL:
                    reading = loc[node, h] + scale[node, h] * random.standard_normal()
                elif law == GAMMA:
                    reading = loc[node, h] + scale[node, h] * random.standard_gamma(shape)
                else:
                    reading = readings[row, node]
                if n < CALIBRATION:
                    sums[node, h] += reading
                    squares[node] += reading * reading
                    continue
                window, step = windows[n] * spread[node], steps[n] * spread[node]
                for slot in range(slots[node]):
                    distance = reading - thresholds[node, slot]
                    above[node, slot, h] += distance > 0
                    if abs(distance) <= window:
                        change = step * (coupling[node, slot] - h)
                        if stochastic:
                            change = np.floor(change / LSB + random.random()) * LSB
                        thresholds[node, slot] += change
            if n + 1 == CALIBRATION:
                for node in range(nodes):
                    mean0, mean1 = sums[node, 0] / count[0], sums[node, 1] / count[1]
                    within = squares[node] - mean0 * sums[node, 0] - mean1 * sums[node, 1]
                    spread[node] = np.sqrt(within / CALIBRATION)
                    thresholds[node] = (mean0 + mean1) / 2
                count[:] = 0
            elif n + 1 == exchange_at:
                couple(tree.inputs, tree.input_count, above, count, coupling, rate, worth)
                exchange_at += max(24, n // 8)
                if n >= forget_at:
                    above *= 0.5
                    count *= 0.5
                    forget_at = int(1.4 * n)
    return found
