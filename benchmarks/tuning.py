"""Score the training constants on random scenarios, and what halving or doubling each would do.

Usage: tuning.py [FIRST_SCENARIO]
The constants were chosen on scenarios below 200. Start from 1000 for ones that they never saw.
"""

import sys
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from families import random_star, random_tree

import node_sim
from node_sim.theory import score
from node_sim.training.batch import Batch
from node_sim.training.methods import concurrent, learned
from node_sim.training.plan import plan_training
from node_sim.training.readout import final_rule

TREES, STARS, SEEDS = 60, 24, 32
TREE_CONSTANTS = ["STEP", "WINDOW", "ENOUGH", "CENTRE_ENOUGH", "EXCHANGES", "FORGETTING"]
STAR_CONSTANTS = ["CENTRE_GAIN", "SHIFT_GAIN", "SHIFT_OFFSET", "ENOUGH"]


def mean_scores(scenario, trials, seeds=SEEDS):
    plan = plan_training(scenario.with_settings({"training.trials": trials}))
    (outcome,) = Batch([plan]).run(range(seeds))
    scores = score(scenario, final_rule(scenario, plan.setups, outcome.states))
    return scores.pe.mean(), scores.pf.mean(), scores.pd.mean()


def solved(scenarios):
    return [(scenario, node_sim.solve(scenario).optimum) for scenario in scenarios]


def tree_errors(cases):
    """Excess Pe [case][2,400 and 24,000 trials]."""
    return np.array(
        [
            [mean_scores(tree, trials)[0] - best.pe for trials in (2400, 24_000)]
            for tree, best in cases
        ]
    )


def describe_trees(errors):
    return "   ".join(
        f"median {np.median(each):.5f} worst {each.max():.4f} "
        f"within {limit}: {np.mean(each <= limit):4.0%}"
        for each, limit in zip(errors.T, (0.004, 0.001), strict=True)
    )


def describe_stars(cases):
    shortfalls, misses = [], []
    for star, best in cases:
        _, pf, pd = mean_scores(star, 30_000)
        shortfalls.append(best.pd - pd)
        misses.append(abs(pf / star.training.false_alarm - 1))
    return (
        f"P_D short by: mean {np.mean(shortfalls):.4f} worst {max(shortfalls):.4f}   "
        f"P_F off by: mean {np.mean(misses):.1%} worst {max(misses):.1%}"
    )


def scaled(constant, factor):
    if hasattr(constant, "size"):
        return replace(constant, size=constant.size * factor)
    return type(constant)(constant * factor)


def vary(module, names, describe):
    for name in names:
        for factor in (0.5, 2):
            with patch.object(module, name, scaled(getattr(module, name), factor)):
                print(f"{f'{name} x {factor}':28}", describe())


def has_flat_tails(scenario):
    """These likelihood ratios level off or turn back, which makes for many local optima."""
    return any(node.h0 and node.h0.dist in ("laplace", "t") for node in scenario.nodes.values())


def main(first):
    trees = solved(random_tree(first + number) for number in range(TREES))
    tandem, best = solved([node_sim.load("tandem")])[0]
    errors = tree_errors(trees)
    flat = np.array([has_flat_tails(tree) for tree, _ in trees])
    centre = np.array([tree.centre is not None for tree, _ in trees])
    print("Trees: mean excess Pe at 2,400 trials, then at 24,000")
    groups = {"other trees": ~flat & ~centre, "Bayes centres": ~flat & centre, "Laplace or t": flat}
    for name, chosen in groups.items():
        print(f"{f'{chosen.sum()} {name}':28}", describe_trees(errors[chosen]))

    def describe():
        excess = mean_scores(tandem, 2400, 2048)[0] - best.pe
        return f"{describe_trees(tree_errors(trees))}   tandem {excess:.5f}"

    print(f"{'all, as chosen':28}", describe())
    vary(concurrent, TREE_CONSTANTS, describe)

    stars = solved(random_star(first + number) for number in range(STARS))
    print("\nNeyman-Pearson stars, at 30,000 trials")
    print(f"{'as chosen':28}", describe_stars(stars))
    vary(learned, STAR_CONSTANTS, lambda: describe_stars(stars))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)
