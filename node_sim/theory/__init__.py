"""Exact results for scenarios with known laws: scores, the optimum and its bounds."""

from node_sim.theory.scoring import Scores, score

__all__ = ["Scores", "score"]
