"""From nodes' raw words to the rule that they decide by, in the sensors' own units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from node_sim.data.converter import Converter
from node_sim.nodes.config import Options
from node_sim.nodes.roles import SensorKind, role_of
from node_sim.nodes.state import Words, fields_of, word_count
from node_sim.nodes.terms import CODE_FRAC, Role
from node_sim.rule import UNREACHABLE, Floats, Fusion, Integers, Intervals, Rule, just_below
from node_sim.scenario import Scenario
from node_sim.training.setup import Setup


@dataclass(frozen=True)
class Outcome:
    """What training leaves in each node."""

    states: dict[str, Words]  # [seed][word]
    history: dict[str, Words] | None = None  # the deciding words: [seed][checkpoint][word]


@cache
def deciding_words(options: Options) -> list[int]:
    """The indices of the words that a node decides by."""
    numbered = fields_of(options, np.arange(word_count(options), dtype=np.int32))
    return list(np.concatenate(role_of(options).deciding(options, numbered)).tolist())


def final_rule(
    scenario: Scenario, setups: Mapping[str, Setup], states: Mapping[str, Words]
) -> Rule:
    """The rule of whole states (..., word)."""
    deciding = {
        name: states[name][..., deciding_words(setup.config.options)]
        for name, setup in setups.items()
    }
    rule = rule_of(scenario, setups, deciding)
    if rule.fusion is None:
        return rule
    centre = fields_of(setups[scenario.primary].config.options, states[scenario.primary])
    fusion = replace(rule.fusion, random=centre["common"]["random"].copy())
    return Rule(intervals=rule.intervals, fusion=fusion)


def rule_of(scenario: Scenario, setups: Mapping[str, Setup], deciding: Mapping[str, Words]) -> Rule:
    """The rule of deciding words (..., word), such as an outcome's history."""
    intervals, fusion = {}, None
    for name, setup in setups.items():
        options, converter = setup.config.options, setup.converter
        if converter and isinstance(role := role_of(options), SensorKind):
            low, high, outside = role.edges(options, deciding[name])
            edges = (_boundaries(options, converter, edge) for edge in (low, high))
            intervals[name] = Intervals.of(next(edges), next(edges), outside == 0)
        else:
            fusion = _fusion(options, scenario.nodes[name].inputs, deciding[name])
    return Rule(intervals=intervals, fusion=fusion)


def first_codes_above(options: Options, edges: Words) -> NDArray[np.int64]:
    """The least codes that a node reads as above these edges, or ±2**32 if all or none are."""
    first_above = (edges.astype(np.int64) + 1) << (CODE_FRAC - options.reading.frac)
    step = 1 << (32 - options.code_bits)
    code = -(-first_above // step) * step
    return np.where(np.abs(code) < options.code_reach, code, np.sign(code) << 32)


def _boundaries(options: Options, converter: Converter, edges: Words) -> Floats:
    """The largest values that are not above these edges. Each ends a step of the converter."""
    if (edges == options.reading.largest).all():  # as the high edges of plain thresholds are
        return np.full(edges.shape, UNREACHABLE)
    code = first_codes_above(options, edges)
    reachable = np.abs(code) < 2**32
    return np.where(reachable, just_below(converter.value(code)), np.sign(code) * UNREACHABLE)


def _fusion(options: Options, inputs: tuple[str, ...], deciding: Words) -> Fusion:
    limit, frac = deciding[..., 0].astype(np.int64), options.threshold.frac
    if options.role == Role.BAYES_CENTRE:
        limit = limit >> frac << frac
    theta = -(-limit >> frac)
    weights: dict[str, Integers] = {
        name: deciding[..., ~place] for place, name in enumerate(inputs)
    }
    return Fusion(weights, theta, theta - limit / 2**frac)
