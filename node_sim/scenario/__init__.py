"""Scenarios: the network, its data, its training and its arithmetic. See docs/scenarios.md."""

from node_sim.scenario.arithmetic import Arithmetic, Format, OverflowName, RoundingName
from node_sim.scenario.data import Data
from node_sim.scenario.files import BUILT_INS, ScenarioLike, built_in_text, load
from node_sim.scenario.law import Law
from node_sim.scenario.node import Adc, NodeTable
from node_sim.scenario.scenario import Scenario
from node_sim.scenario.settings import join_key, parse_setting, parse_value
from node_sim.scenario.training import Costs, StepTable, Training, WindowTable

__all__ = [
    "BUILT_INS",
    "Adc",
    "Arithmetic",
    "Costs",
    "Data",
    "Format",
    "Law",
    "NodeTable",
    "OverflowName",
    "RoundingName",
    "Scenario",
    "ScenarioLike",
    "StepTable",
    "Training",
    "WindowTable",
    "built_in_text",
    "join_key",
    "load",
    "parse_setting",
    "parse_value",
]
