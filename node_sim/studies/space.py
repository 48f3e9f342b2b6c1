"""The arithmetic that `optimize` may choose from."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations, product
from typing import Any, NamedTuple, cast, get_args

from node_sim.errors import InputError
from node_sim.results.loss import in_wide_words
from node_sim.scenario import RoundingName, Scenario
from node_sim.scenario.arithmetic import fraction_range
from node_sim.scenario.grid import (
    ROUNDING,
    WORD_BITS,
    Axes,
    Settings,
    is_arithmetic,
    is_converter_bits,
)
from node_sim.scenario.settings import apply_settings, join_key, split_key
from node_sim.scenario.table import suggest

LEAST_BITS, MOST_BITS = 4, 32
# A reading spans 16 node units, which takes 4 whole bits. The thresholds seldom need them all.
_WHOLE_BITS = (2, 3, 4)
_SIGMOID_WHOLE_BITS = (1,)
_AMPLE_STEP_BITS = 16
_TRADED_RUNGS = 5
_TRANSLATIONS = 3  # into each mode

_OWN_FIELDS = ("observation", "threshold", "counter_bits", "residue_bits")  # at each node
_CONVERTER = "converter"
_MOST_GROUPS = 8

Own = tuple[int, str]  # a group of nodes, and one of its widths
Move = dict[str | Own, int]


class Point(NamedTuple):
    """0 is for what is not searched: a signal that is not there, or a fixed fraction.

    An observation of 0 has the threshold's format.
    """

    rounding: str
    observation: int
    threshold: int
    step: int
    probability: int
    weight: int
    counter_bits: int
    residue_bits: int
    observation_whole: int
    threshold_whole: int
    own: tuple[tuple[Own, int], ...] = ()  # where nodes differ from the rest

    def width(self, group: int, name: str) -> int:
        return int(dict(self.own).get((group, name)) or getattr(self, name, 0))

    def after(self, move: Move) -> "Point":
        shared: dict[str, Any] = {key: bits for key, bits in move.items() if isinstance(key, str)}
        own = dict(self.own) | {key: bits for key, bits in move.items() if isinstance(key, tuple)}
        return self._replace(**shared, own=tuple(sorted(own.items())))


_SIGNALS = Point._fields[1:6]
_WIDTHS = Point._fields[1:8]
_KEYS = {
    name: f"arithmetic.{name}.bits" if name in _SIGNALS else f"arithmetic.{name}"
    for name in _WIDTHS
}


@dataclass(frozen=True)
class Space:
    scenario: Scenario
    roundings: list[str]
    ladders: dict[str, list[int]]  # the rising values of each shared field of a point
    groups: list[list[str]]  # nodes that are alike, and so keep the same formats
    own_ladders: dict[Own, list[int]]
    listed: list[Own]  # or fixed by the user, so they never follow the shared width
    fixed: Settings

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        settings: Mapping[str, object],
        sizes: Iterable[int] | None,
        vary: Axes,
        clip: bool = False,
    ) -> "Space":
        """`settings` fix keys, `vary` lists a key's values, and `sizes` limits the other widths."""
        _check_vary(scenario, vary)
        every_fixed = {k: v for k, v in _dotted(settings).items() if is_arithmetic(k)}
        fixed = apply_settings({}, every_fixed).get("arithmetic", {})
        arithmetic = scenario.arithmetic
        widest = arithmetic.word_bits if "word_bits" in fixed else MOST_BITS
        allowed = _checked_sizes(sizes)
        ladders = {}
        for name, key in _KEYS.items():
            own = getattr(arithmetic, name)
            is_fixed = "bits" in fixed.get(name, ()) if name in _SIGNALS else name in fixed
            least = 1 if name == "residue_bits" else LEAST_BITS
            most = MOST_BITS if name == "counter_bits" else widest
            free = [bits for bits in allowed if least <= bits <= most]
            one = [own.bits if name in _SIGNALS else own]
            ladders[name] = sorted(map(int, vary.get(key, one if is_fixed else free)))
            if not ladders[name]:
                raise InputError(f"none of the sizes fits in word_bits = {widest}")
        if scenario.centre is None:
            ladders["weight"] = [0]
        training = scenario.training
        is_sigmoid = training.has_published_allocation
        wholes = {
            "observation": _WHOLE_BITS,
            "threshold": _SIGMOID_WHOLE_BITS if is_sigmoid else _WHOLE_BITS,
        }
        for name, values in wholes.items():
            free = list(values if clip else values[-1:])
            ladders[f"{name}_whole"] = [0] if "frac" in fixed.get(name, ()) else free
        # A node keeps neither word, so they are searched only if asked. Narrow ones gain nothing.
        if _KEYS["step"] not in vary:
            steps = {_at_least(ladders["step"], bits) for bits in (_AMPLE_STEP_BITS, MOST_BITS)}
            ladders["step"] = sorted(steps)
        readable = ladders["observation"]
        is_free = "observation" not in fixed and _KEYS["observation"] not in vary
        if is_free and not is_sigmoid and ladders["threshold_whole"] != [0]:
            ladders["observation"] = ladders["observation_whole"] = [0]
        roundings = [arithmetic.rounding] if "rounding" in fixed else get_args(RoundingName)
        groups = _groups(scenario, [*every_fixed, *vary])
        own_ladders, listed = {}, []
        for (group, (node, *_)), name in product(enumerate(groups), (*_OWN_FIELDS, _CONVERTER)):
            key = _key_at(node, name)
            is_there = name in _OWN_FIELDS[node == scenario.centre :]
            if key in vary or key in every_fixed:
                own_ladders[group, name] = sorted(map(int, vary.get(key) or [every_fixed[key]]))
                listed.append((group, name))
            elif is_there:
                most = _widest_at(node, every_fixed)[name]
                free = readable if name == "observation" else ladders[name]
                own_ladders[group, name] = [bits for bits in free if bits <= most] or [most]
        modes = list(vary.get(ROUNDING, roundings))
        return cls(scenario, modes, ladders, groups, own_ladders, listed, every_fixed)

    def settings(self, point: Point) -> Settings:
        """The commonest formats go in [arithmetic], and the others at their nodes.

        A node's own keys in the scenario give way to the search, unless they are fixed.
        """
        tables = [
            _settings_in(self._narrowed(point, nodes[0]), group)
            for group, nodes in enumerate(self.groups)
        ]
        unlisted = set(range(len(tables))) - {group for group, _ in self.listed}
        usual = max(unlisted, key=lambda group: (len(self.groups[group]), -group), default=-1)
        shared = _settings_in(point, usual)
        settings = dict(shared)
        for group, (nodes, keys) in enumerate(zip(self.groups, tables, strict=True)):
            differing = {key.split(".")[1] for key in keys if keys[key] != shared[key]}
            differing -= {"observation"} if nodes == [self.scenario.centre] else set()
            for node in nodes:
                given, at = self.scenario.nodes[node].arithmetic, join_key(["nodes", node])
                names = differing | (given.model_fields_set if given else set())
                settings |= {
                    f"{at}.{key}": value
                    for key, value in keys.items()
                    if key.split(".")[1] in names and f"{at}.{key}" not in self.fixed
                }
                if bits := point.width(group, _CONVERTER):
                    settings[_key_at(node, _CONVERTER)] = bits
        return settings

    def _narrowed(self, point: Point, node: str) -> Point:
        widest = _widest_at(node, self.fixed)
        return point.after({name: min(getattr(point, name), widest[name]) for name in _WIDTHS})

    def ladders_for(self, rounding: str) -> dict[str, list[int]]:
        return self.ladders if rounding == "carry" else self.ladders | {"residue_bits": [0]}

    @property
    def shared_size(self) -> int:
        return sum(math.prod(map(len, self.ladders_for(mode).values())) for mode in self.roundings)

    @property
    def size(self) -> int:
        total = 0
        for mode in self.roundings:
            own = self._own_ladders_for(mode)
            followed = {name for _, name in own.keys() - self.listed}
            shared = [each for name, each in self.ladders_for(mode).items() if name not in followed]
            total += math.prod(map(len, [*shared, *own.values()]))
        return total

    def _own_ladders_for(self, rounding: str) -> dict[Own, list[int]]:
        unused = None if rounding == "carry" else "residue_bits"
        return {own: ladder for own, ladder in self.own_ladders.items() if own[1] != unused}

    def uniform(self, rounding: str, bits: int) -> Point:
        """Every width as near to this one as it may be, and the readings' whole range."""
        wanted = dict.fromkeys(_WIDTHS, bits)
        if bits < MOST_BITS:  # so that the widest point is the reference itself
            wanted["step"] = min(bits, _AMPLE_STEP_BITS)
        values = (
            _at_least(ladder, wanted[name]) if name in _WIDTHS else ladder[-1]
            for name, ladder in self.ladders_for(rounding).items()
        )
        listed = tuple((own, self.own_ladders[own][-1]) for own in sorted(self.listed))
        return Point._make([rounding, *values, listed])

    def own_moves(self, point: Point, down: int) -> list[list[Move]]:
        """For each group of nodes and each of its widths: some rungs down, and one up."""
        axes = []
        for own, ladder in self._own_ladders_for(point.rounding).items():
            bits = point.width(*own) or point.width(own[0], "threshold")
            below = [each for each in ladder if each < bits]
            near = below if own in self.listed else below[-down:]
            # On a coarse ladder, a rung up costs more than a smaller loss could win back.
            near += [bits + 1] if bits + 1 in ladder and point.width(*own) else []
            axes.append([{own: each} for each in near])
        return cast(list[list[Move]], axes)

    def moves(self, point: Point, down: int, up: int) -> list[list[Move]]:
        """For each signal, the changes to it alone: up to so many rungs down, and up."""
        ladders = self.ladders_for(point.rounding)

        def rungs(name: str, below: int, above: int) -> list[int]:
            here = ladders[name].index(getattr(point, name))
            near = ladders[name][max(here - below, 0) : here + above + 1]
            return [value for value in near if value != getattr(point, name)]

        axes: dict[str, list[Move]] = {}
        for name in _WIDTHS:
            bits = getattr(point, name)
            # On a coarse ladder, a rung up costs more than a smaller loss could win back.
            moves: list[Move] = [
                {name: value} for value in rungs(name, down, up) if value <= bits + 2 * up
            ]
            if (whole := f"{name}_whole") in ladders:
                for value in rungs(whole, 1, 1):
                    moves.append({whole: value})
                    if value < getattr(point, whole):
                        moves += [{whole: value, name: fewer} for fewer in rungs(name, 1, 0)]
            axes[name] = moves
        # A residue extends its threshold, so their losses do not add, and bits can move across.
        axes["threshold"] += axes.pop("residue_bits") + [
            {"threshold": wider, "residue_bits": shorter}
            for wider in rungs("threshold", 0, up)
            for shorter in rungs("residue_bits", _TRADED_RUNGS, 0)
            if wider + shorter < point.threshold + point.residue_bits
        ]
        return list(axes.values())

    def neighbours(self, point: Point, widths: int) -> Iterator[Point]:
        """Those in which so many widths are one rung away, at least one of them down."""
        ladders = self.ladders_for(point.rounding)
        for names in combinations((name for name in _WIDTHS if name != "step"), widths):
            for ways in product((-1, 1), repeat=widths):
                places = {
                    name: ladders[name].index(getattr(point, name)) + way
                    for name, way in zip(names, ways, strict=True)
                }
                if -1 in ways and all(0 <= at < len(ladders[name]) for name, at in places.items()):
                    yield point.after({name: ladders[name][at] for name, at in places.items()})

    def translations(self, point: Point) -> Iterator[Point]:
        """The point in every mode, with its threshold's and residue's bits shared out anew."""
        total = point.threshold + point.residue_bits
        for mode in self.roundings:
            ladders = self.ladders_for(mode)
            fitting = [
                bits for bits in ladders["threshold"] if bits + ladders["residue_bits"][0] <= total
            ]
            for bits in fitting[-_TRANSLATIONS:]:
                residue = max(rest for rest in ladders["residue_bits"] if bits + rest <= total)
                yield point._replace(rounding=mode, threshold=bits, residue_bits=residue)


def _at_least(ladder: list[int], bits: int) -> int:
    return next((value for value in ladder if value >= bits), ladder[-1])


def _groups(scenario: Scenario, keys: list[str]) -> list[list[str]]:
    """A node that has keys of its own is a group. Of a large network, only the shapes differ."""
    apart = {parts[1] for parts in map(split_key, keys) if parts[0] == "nodes"}
    for is_exact in (True, False):
        groups: dict[object, list[str]] = {}
        for name in scenario.order:
            node = scenario.nodes[name]
            place = node.model_dump_json(exclude={"arithmetic"}), scenario.reader(name)
            shape = node.has_sensor, len(node.inputs), name == scenario.primary
            groups.setdefault(name if name in apart else place if is_exact else shape, []).append(
                name
            )
        if len(groups) <= _MOST_GROUPS + len(apart):
            break
    return list(groups.values())


def _widest_at(node: str, fixed: Settings) -> dict[str, int]:
    """A node's own fixed word_bits caps every width but the counters'."""
    bits = fixed.get(f"{join_key(['nodes', node])}.{WORD_BITS}", MOST_BITS)
    return dict.fromkeys(_WIDTHS, int(bits)) | {"counter_bits": MOST_BITS}


def _key_at(node: str, name: str) -> str:
    return f"{join_key(['nodes', node])}.{'adc.bits' if name == _CONVERTER else _KEYS[name]}"


def _dotted(settings: Mapping[str, object], table: str = "") -> Settings:
    """Tables as their single values, so that the answer's keys can be set in any order."""
    flat: Settings = {}
    for given, value in settings.items():
        key = f"{table}.{join_key([given])}" if table else join_key(split_key(given))
        flat |= _dotted(value, key) if isinstance(value, Mapping) else {key: value}
    return {key: value for key, value in flat.items() if value is not None}


def _settings_in(point: Point, group: int) -> Settings:
    """One group's arithmetic, as keys of [arithmetic]."""
    own: Move = {name: point.width(group, name) for name in _OWN_FIELDS}
    if not point.observation:
        own["observation"] = own["observation"] or own["threshold"]
        own["observation_whole"] = point.threshold_whole
    point = point.after(own | ({} if point.residue_bits else {"residue_bits": 0}))
    settings: Settings = {ROUNDING: point.rounding}
    for name, key in _KEYS.items():
        if bits := getattr(point, name):
            settings[key] = bits
            if whole := getattr(point, f"{name}_whole", 0):
                most = fraction_range(name if whole == 1 else "observation", bits)[1]
                settings[f"arithmetic.{name}.frac"] = min(bits - whole, most)
    return settings


def _checked_sizes(sizes: Iterable[int] | None) -> list[int]:
    if sizes is None:
        return list(range(1, MOST_BITS + 1))
    given = list(sizes)
    if not given or any(size not in range(LEAST_BITS, MOST_BITS + 1) for size in given):
        raise InputError(f"sizes should be {LEAST_BITS} to {MOST_BITS} bits, such as 8,16,32")
    return sorted(set(given))


def _check_vary(scenario: Scenario, vary: Axes) -> None:
    keys, wide = [ROUNDING, *_KEYS.values()], in_wide_words(scenario)
    own = [_key_at(node, name) for node in scenario.nodes for name in _OWN_FIELDS]
    converters = (_key_at(node, _CONVERTER) for node in scenario.sensors)
    keys += own + [key for key in converters if is_converter_bits(scenario, key)]
    for key, values in vary.items():
        if key == WORD_BITS:
            raise InputError("optimize gives each signal its own width; limit them with --sizes")
        if key not in keys:
            raise InputError(f"optimize does not search {key}; {suggest(key, keys)}")
        for value in values:
            wide.with_settings({key: value})
