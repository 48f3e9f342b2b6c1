"""Exact results for scenarios with known laws: scores, the optimum and its bounds."""

from node_sim.theory.scoring import Scores, score
from node_sim.theory.solution import ScoredRule, Solution, solve
from node_sim.theory.successive import successive_approximation

__all__ = ["ScoredRule", "Scores", "Solution", "score", "solve", "successive_approximation"]
