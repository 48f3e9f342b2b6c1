"""The paper's schedule in Numba, in fixed point with carry, for one format or for several."""

import numpy as np
from numba import njit

from peers.tree import couple, generator, rule_of, tree_of

RESIDUE = 16  # bits kept below a threshold's LSB, in the same word
FINEST = 28  # fraction bits of a draw


def train(scenario, seeds, word_bits=(16,)):
    """A rule for each word length. All of them see the same draws."""
    tree, plan = tree_of(scenario), scenario.training
    starts = np.zeros((2, len(scenario.sensors), 16))
    for node, name in enumerate(scenario.sensors):
        starts[0, node] = np.resize(scenario.nodes[name].start, 16)
        starts[1, node] = np.resize(scenario.nodes[name].restart, 16)
    fracs = np.array(word_bits) - 4
    root = np.sqrt(np.arange(1, plan.pass_trials + 1))[:, None]
    steps = (2.0 ** (fracs + RESIDUE) / root).astype(np.int64)
    windows = (2.25 * 2.0**fracs / root).astype(np.int64)
    lengths = plan.cycles, plan.passes, plan.count_trials
    words = _train(generator(), tree, seeds, fracs, starts, steps, windows, *lengths)
    return [rule_of(scenario, words[:, cell] / 2.0**frac) for cell, frac in enumerate(fracs)]


@njit(cache=True, fastmath=True)
def _train(random, tree, seeds, fracs, starts, steps, windows, cycles, passes, count_trials):
    nodes, cells = len(tree.input_count), len(fracs)
    words = np.empty((seeds, cells, nodes, 16), np.int64)
    above, count = np.zeros((cells, nodes, 16, 2)), np.zeros(2)
    rate, worth = np.zeros((nodes, 2)), np.zeros((nodes, 2))
    for seed in range(seeds):
        thresholds, coupling = words[seed], np.full((cells, nodes, 16), 0.5)
        for cell in range(cells):
            thresholds[cell] = starts[0] * 2.0 ** fracs[cell]
        for _ in range(cycles):
            for node in range(nodes):
                for slot in range(1 << tree.input_count[node]):
                    _count(random, tree, fracs, thresholds, above, count, count_trials)
                    for cell in range(cells):
                        args = above[cell], count, coupling[cell], rate, worth
                        couple(tree.inputs, tree.input_count, *args)
                    start = (starts[1, node, slot] * 2.0 ** (fracs + RESIDUE)).astype(np.int64)
                    share = (coupling[:, node, slot] * 2**15).astype(np.int64)
                    total = np.zeros(cells, np.int64)
                    for _ in range(passes):
                        if cells == 1:
                            total += _pass(random, tree, node, fracs, start, share, steps, windows)
                        else:
                            total += _passes(
                                random, tree, node, fracs, start, share, steps, windows
                            )
                    thresholds[:, node, slot] = (total + passes // 2) // passes
    return words


@njit(cache=True, fastmath=True)
def _count(random, tree, fracs, thresholds, above, count, trials):
    prior, loc, scale, input_count = tree.prior, tree.loc, tree.scale, tree.input_count
    labels = (random.random(trials) < prior).astype(np.int64)
    count[1] = labels.sum()
    count[0] = trials - count[1]
    for node in range(len(input_count)):
        codes = np.empty(trials, np.int64)
        for trial, h in enumerate(labels):
            codes[trial] = (loc[node, h] + scale[node, h] * random.standard_normal()) * 2.0**FINEST
        for cell in range(len(fracs)):
            for slot in range(1 << input_count[node]):
                shift, threshold = FINEST - fracs[cell], thresholds[cell, node, slot]
                fired = detected = 0
                for trial in range(trials):
                    fires = codes[trial] >> shift > threshold
                    fired += fires
                    detected += fires & labels[trial]
                above[cell, node, slot, 0] = fired - detected
                above[cell, node, slot, 1] = detected


@njit(cache=True, fastmath=True)
def _pass(random, tree, node, fracs, start, share, steps, windows):
    prior, unit = tree.prior, 2.0 ** fracs[0]
    loc, scale = tree.loc[node] * unit, tree.scale[node] * unit
    word, up = start[0], share[0]
    for n in range(len(steps)):
        h = int(random.random() < prior)
        reading = int(loc[h] + scale[h] * random.standard_normal())
        if abs((word >> RESIDUE) - reading) <= windows[n, 0]:
            word += steps[n, 0] * (up - (h << 15)) >> 15
    return word >> RESIDUE


@njit(cache=True, fastmath=True)
def _passes(random, tree, node, fracs, start, share, steps, windows):
    prior, loc, scale = tree.prior, tree.loc[node], tree.scale[node]
    words = start.copy()
    for n in range(len(steps)):
        h = int(random.random() < prior)
        code = int((loc[h] + scale[h] * random.standard_normal()) * 2.0**FINEST)
        for cell in range(len(fracs)):
            reading = code >> (FINEST - fracs[cell])
            if abs((words[cell] >> RESIDUE) - reading) <= windows[n, cell]:
                words[cell] += steps[n, cell] * (share[cell] - (h << 15)) >> 15
    return words >> RESIDUE
