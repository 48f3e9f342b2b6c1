"""The concurrent schedule in Numba, for sensors that rise under H1.

It exchanges as seldom as node-sim does, draws a block at a time, and evaluates its laws once
for each block.
Thresholds are floats, which is the quickest way, unless they are rounded stochastically.
"""

import numpy as np
from numba import njit

from node_sim.recording import load_recording
from peers.tree import GAMMA, RECORDED, couple, generator, rule_of, tree_of

CALIBRATION = 128  # trials
BLOCK = 1024
LSB = 2.0**-12


def train(scenario, seeds, trials):
    rows = np.zeros((1, 1))
    if scenario.is_recording:
        part = load_recording(scenario).train
        rows = np.column_stack([*(part.readings[name] for name in scenario.sensors), part.labels])
    stochastic = scenario.arithmetic.rounding == "stochastic"
    return rule_of(
        scenario, _train(generator(), tree_of(scenario), seeds, trials, rows, stochastic)
    )


@njit(cache=True, fastmath=True)
def _train(random, tree, seeds, trials, rows, stochastic):
    nodes = len(tree.input_count)
    found = np.zeros((seeds, nodes, 16))
    rate, worth = np.zeros((nodes, 2)), np.zeros((nodes, 2))
    labels, readings = np.empty(BLOCK, np.uint8), np.empty((nodes, BLOCK))
    dither, order = np.zeros(BLOCK), np.arange(len(rows))
    for seed in range(seeds):
        thresholds, coupling = found[seed], np.full((nodes, 16), 0.5)
        above, count, spread = np.zeros((nodes, 16, 2)), np.zeros(2), np.zeros(nodes)
        _draw(random, tree, rows, order, 0, CALIBRATION, labels, readings)
        for node in range(nodes):
            thresholds[node], spread[node] = _calibrate(labels, readings[node])
        done, exchange_at, forget_at = CALIBRATION, CALIBRATION + 24, 2 * CALIBRATION
        while done < trials:
            size = min(exchange_at - done, trials - done, BLOCK)
            _draw(random, tree, rows, order, done, size, labels, readings)
            events = labels[:size].sum()
            count[0], count[1] = count[0] + size - events, count[1] + events
            window = 2.5 * (done + size / 2) ** -0.2
            gain = 8 / ((done + size / 2 + 100) * window)
            for node in range(nodes):
                for trial in range(size if stochastic else 0):
                    dither[trial] = random.random()
                for slot in range(1 << tree.input_count[node]):
                    threshold, share = thresholds[node, slot], coupling[node, slot]
                    reach, step = window * spread[node], gain * spread[node]
                    fired = detected = 0
                    for trial in range(size):
                        distance = readings[node, trial] - threshold
                        fired += distance > 0
                        detected += (distance > 0) & labels[trial]
                        change = step * (share - labels[trial])
                        if stochastic:
                            change = np.floor(change / LSB + dither[trial]) * LSB
                        threshold += change * (abs(distance) <= reach)
                    thresholds[node, slot] = threshold
                    above[node, slot, 0] += fired - detected
                    above[node, slot, 1] += detected
            done += size
            if done == exchange_at:
                couple(tree.inputs, tree.input_count, above, count, coupling, rate, worth)
                exchange_at += max(24, done // 8)
                if done >= forget_at:
                    above *= 0.5
                    count *= 0.5
                    forget_at = int(1.4 * done)
    return found


@njit(cache=True, fastmath=True)
def _draw(random, tree, rows, order, first, size, labels, readings):
    if tree.law == RECORDED:
        place = first % len(order)
        for trial in range(size):  # a shuffle, one row at a time
            other = place + int(random.random() * (len(order) - place))
            row = order[other]
            order[other], order[place] = order[place], row
            place = place + 1 if place + 1 < len(order) else 0
            labels[trial] = rows[row, -1]
            for node in range(len(readings)):
                readings[node, trial] = rows[row, node]
        return
    prior, loc, scale, shape = tree.prior, tree.loc, tree.scale, tree.shape
    for trial in range(size):
        labels[trial] = random.random() < prior
    for node in range(len(readings)):
        noise = (
            random.standard_gamma(shape, size)
            if tree.law == GAMMA
            else random.standard_normal(size)
        )
        for trial in range(size):
            h = labels[trial]
            readings[node, trial] = loc[node, h] + scale[node, h] * noise[trial]


@njit(cache=True, fastmath=True)
def _calibrate(labels, readings):
    """The centre and the spread."""
    sums, counts, squares = np.zeros(2), np.full(2, 1e-9), 0.0
    for trial in range(CALIBRATION):
        sums[labels[trial]] += readings[trial]
        counts[labels[trial]] += 1
        squares += readings[trial] ** 2
    means = sums / counts
    return means.mean(), np.sqrt((squares - (means * sums).sum()) / CALIBRATION)
