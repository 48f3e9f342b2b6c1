"""A trained network's decisions on recorded rows, and their score.

Bits are packed 64 rows to a word, and each reading is placed once among all the rules' edges.
Work goes in tiles of lanes and rows, which bounds the memory.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from node_sim._native import lib
from node_sim.radio import Message, Radio
from node_sim.recording.parts import Part
from node_sim.rule import Flags, Floats, Fusion, Intervals, Rule
from node_sim.scenario import Scenario

RowCounts = NDArray[np.int64]
Packed = NDArray[np.uint64]

_TILE_LANES = 2048
_TILE_SIZE = 2**22  # lanes times rows
_TILE_ROWS = 2**16  # at most


@dataclass(frozen=True)
class Confusion:
    """Counts of rows, with the rule's leading axes."""

    tp: RowCounts
    fp: RowCounts
    tn: RowCounts
    fn: RowCounts

    @classmethod
    def from_alarms(cls, part: Part, tp: Any, fp: Any) -> "Confusion":
        events = np.count_nonzero(part.labels)
        tp, fp = np.asarray(tp, np.int64), np.asarray(fp, np.int64)
        return cls(tp, fp, part.rows - events - fp, events - tp)

    @classmethod
    def of(cls, part: Part, alarms: Flags) -> "Confusion":
        tp = np.count_nonzero(alarms & part.labels)
        return cls.from_alarms(part, tp, np.count_nonzero(alarms) - tp)

    @property
    def pe(self) -> Floats:
        return (self.fp + self.fn) / (self.tp + self.fp + self.tn + self.fn)

    @property
    def accuracy(self) -> Floats:
        return (self.tp + self.tn) / (self.tp + self.fp + self.tn + self.fn)

    @property
    def pf(self) -> Floats:
        return self.fp / (self.fp + self.tn)

    @property
    def pd(self) -> Floats:
        return self.tp / (self.tp + self.fn)

    def to_dict(self, index: int | tuple[int, ...] = ()) -> dict[str, Any]:
        """The score of the one rule at `index`."""
        one = Confusion(self.tp[index], self.fp[index], self.tn[index], self.fn[index])
        keys = ("accuracy", "pe", "pf", "pd", "tp", "fp", "tn", "fn")
        return {key: getattr(one, key).tolist() for key in keys}


def score_part(scenario: Scenario, rule: Rule, part: Part, radio: Radio | None = None) -> Confusion:
    """Score every rule. Of a class's ties at a centre, the nearest count to a share r alarm.

    With a `radio`, every bit but the primary's passes through it, with the same luck for all rules.
    """
    shape, rule = _as_lanes(rule)
    alarms, ties = np.zeros((2, 2, math.prod(shape)), np.int64)
    for lanes, rows, fired, tied in _tiles(scenario, rule, part.readings, radio):
        for label in (0, 1):
            in_class = _pack(part.labels[rows] == label)
            alarms[label, lanes] += np.bitwise_count(fired & in_class).sum(-1, np.int64)
            if tied is not None:
                ties[label, lanes] += np.bitwise_count(tied & in_class).sum(-1, np.int64)
    if rule.fusion:
        alarms += _share(ties, rule.fusion.r)
    return Confusion.from_alarms(part, alarms[1].reshape(shape), alarms[0].reshape(shape))


def alarms_of(scenario: Scenario, rule: Rule, readings: Mapping[str, Floats]) -> NDArray[np.uint8]:
    """1 where the network alarms, with shape (..., rows), given each sensor's finite readings."""
    shape, rule = _as_lanes(rule)
    count = len(readings[scenario.sensors[0]])
    alarms = np.empty((math.prod(shape), count), np.uint8)
    fusion = rule.fusion
    generators = np.ones(len(alarms), np.uint32)
    if fusion and fusion.random is not None:
        generators[:] = fusion.random
    for lanes, rows, fired, tied in _tiles(scenario, rule, readings):
        tile = alarms[lanes, rows]
        tile[:] = _unpack(fired)[:, : tile.shape[1]]
        if tied is None or fusion is None:
            continue
        for lane in np.flatnonzero(fusion.r[lanes]):
            # A centre draws on every row, whether it ties or not.
            draws = _draws(int(generators[lanes][lane]), tile.shape[1])
            generators[lanes][lane] = draws[-1]
            tile[lane] |= _unpack(tied[lane])[: len(draws)] & (
                draws < fusion.r[lanes][lane] * 2**32
            )
    return alarms.reshape(*shape, count)


def _draws(state: int, count: int) -> NDArray[np.uint32]:
    return np.fromiter((state := lib.ns_next_random(state) for _ in range(count)), np.uint32)


def _share(ties: RowCounts, r: Floats) -> RowCounts:
    return np.floor(ties * r + 0.5).astype(np.int64)


def _as_lanes(rule: Rule) -> tuple[tuple[int, ...], Rule]:
    """The rule's leading shape, and the rule with those axes made into one."""
    fusion, shape = rule.fusion, rule.shape

    def flat(array: NDArray[Any], *last: int) -> NDArray[Any]:
        return np.broadcast_to(array, shape + last).reshape(-1, *last)

    if fusion:
        weights = {name: flat(array) for name, array in fusion.weights.items()}
        random = None if fusion.random is None else flat(fusion.random)
        fusion = Fusion(weights, flat(fusion.threshold), flat(fusion.r), random)
    intervals = {
        name: Intervals(
            *(flat(each, each.shape[-1]) for each in (node.low, node.high, node.inside))
        )
        for name, node in rule.intervals.items()
    }
    return shape, Rule(intervals=intervals, fusion=fusion)


def _tiles(
    scenario: Scenario, rule: Rule, readings: Mapping[str, Floats], radio: Radio | None = None
) -> Iterator[tuple[slice, slice, Packed, Packed | None]]:
    """Yield lanes and rows, with the primary's alarms on them and a centre's ties."""
    first = scenario.sensors[0]
    lane_count = len(rule.intervals[first].low)
    height = min(_TILE_SIZE // min(max(lane_count, 1), _TILE_LANES), _TILE_ROWS)
    for lane in range(0, lane_count, _TILE_LANES):
        lanes = slice(lane, lane + _TILE_LANES)
        for row in range(0, len(readings[first]), height):
            rows = slice(row, row + height)
            bits: dict[str, Packed] = {}
            for node, name in enumerate(scenario.sensors):
                inputs = [bits.pop(source) for source in scenario.nodes[name].inputs]
                bits[name] = _fires(readings[name][rows], rule.intervals[name], lanes, inputs)
                if radio and name != scenario.primary:
                    count = len(readings[name][rows])
                    dropped, flipped = radio.fates(range(1), Message.DEPLOYED_BIT, node, row, count)
                    bits[name] = (bits[name] ^ _pack(flipped)) & ~_pack(dropped)
            if rule.fusion:
                yield lanes, rows, *_fuse(rule.fusion, lanes, bits)
            else:
                yield lanes, rows, bits[scenario.primary], None


def _fires(readings: Floats, node: Intervals, lanes: slice, inputs: list[Packed]) -> Packed:
    """Compare each reading with the interval that its row's input bits select."""
    low, high = Intervals(node.low[lanes], node.high[lanes], node.inside[lanes]).edges
    choices = _above(readings, low.T)
    if not np.isposinf(high).all():
        choices &= ~_above(readings, high.T)
    choices ^= np.where(node.inside[lanes].T, np.uint64(0), ~np.uint64(0))[..., None]
    for bit in inputs:
        choices, if_set = np.split(choices, 2)
        if_set ^= choices
        if_set &= bit
        choices ^= if_set
    return choices.squeeze(0)


def _above(readings: Floats, edges: Floats) -> Packed:
    """For each edge, the rows above it: those up to the next edge, and those above that one."""
    falling, which = np.unique(-edges, return_inverse=True)
    rows, words = np.arange(len(readings)), -(-len(readings) // 64)
    between = np.zeros((len(falling) + 1, words), np.uint64)
    places = falling.searchsorted(-readings, "right") * 8 * words + (rows >> 3)
    np.add.at(between.view(np.uint8).ravel(), places, (128 >> (rows & 7)).astype(np.uint8))
    return np.bitwise_or.accumulate(between)[which.reshape(edges.shape)]


def _fuse(fusion: Fusion, lanes: slice, bits: dict[str, Packed]) -> tuple[Packed, Packed]:
    weights = np.array([fusion.weights[name][lanes] for name in bits], np.int64)
    reach = int(np.abs(weights).sum(0).max()) + 1
    narrowest = np.min_scalar_type(-reach - 1)
    height, words = next(iter(bits.values())).shape
    total = np.zeros((height, 64 * words), narrowest)
    for bit, weight in zip(bits.values(), weights.astype(narrowest), strict=True):
        total += _unpack(bit).view(np.int8) * weight[:, None]
    threshold = fusion.threshold[lanes, None].astype(np.int64).clip(-reach, reach).astype(narrowest)
    return _pack(total > threshold), _pack(total == threshold)


def _pack(flags: NDArray[np.bool_]) -> Packed:
    packed = np.packbits(flags, axis=-1)
    words = np.zeros((*packed.shape[:-1], -(-packed.shape[-1] // 8)), np.uint64)
    words.view(np.uint8)[..., : packed.shape[-1]] = packed
    return words


def _unpack(bits: Packed) -> NDArray[np.uint8]:
    return np.unpackbits(bits.view(np.uint8), axis=-1)
