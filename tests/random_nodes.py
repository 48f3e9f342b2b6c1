"""Seeded configs, states and trials from all that a node accepts, with a taste for extremes."""

import numpy as np

from node_sim.nodes.config import Config, DecayWords, Options, QFormat, TableRow, Tuning
from node_sim.nodes.node import Block
from node_sim.nodes.roles import ROLES, role_of
from node_sim.nodes.state import fields_of, word_count
from node_sim.nodes.terms import (
    CODE_FRAC,
    FOR_EVER,
    MOST_LOG,
    OCTAVE,
    ONE,
    POWER_ONE,
    RUNGS,
    Feature,
    Operation,
    Overflow,
    Role,
    Rounding,
    Shape,
    Task,
)

INT32 = -(2**31), 2**31 - 1
UINT32 = 0, 2**32 - 1
OLDEST_LADDER = 2**15 - 1


def operations_of(options):
    """How many indices each of a node's operations has, or None if it takes any."""
    if options.role == Role.SIGMOID_SENSOR:
        return {Operation.COUPLE: None, Operation.SETTLE: None}
    found = {Operation.COUPLE: None, Operation.FORGET: None}
    found[Operation.GIVE_SENSITIVITY] = options.inputs
    if not options.is_centre:
        found |= {Operation.GIVE_ESTIMATE: None, Operation.TAKE_SENSITIVITY: None}
        found[Operation.TAKE_ESTIMATE] = options.inputs
    if options.role == Role.PAPER_SENSOR:
        found |= {Operation.RESTART: options.pattern_count, Operation.END_PASS: None}
    return {operation: count for operation, count in found.items() if count != 0}


class Dice:
    """A wild node has any logs and formats at all. A tame one has such that it learns."""

    def __init__(self, seed, wild):
        self.random, self.wild = np.random.default_rng(seed), wild

    def pick(self, choices):
        choices = list(choices)
        return choices[self.random.integers(len(choices))]

    def within(self, least, most, shape=None):
        """Anywhere, at or beside an end, beside a power of two, or of any order of size."""
        random = self.random
        shape = np.broadcast(least, most).shape if shape is None else shape
        size = 2 ** random.integers(0, 33, shape) * random.choice([-1, 1], shape)
        kinds = [
            random.integers(least, np.add(most, 1), shape),
            least + random.choice([0, 0, 1], shape),
            most - random.choice([0, 0, 1], shape),
            size + random.integers(-1, 2, shape),
            (size * random.random(shape)).astype(np.int64),
        ]
        value = np.choose(random.choice(5, shape, p=[0.4, 0.1, 0.1, 0.15, 0.25]), kinds)
        value = np.where((least <= value) & (value <= most), value, kinds[0])
        return value if shape else int(value)

    def log(self, least_octaves, most_octaves, shape=()):
        tame = self.within(least_octaves * OCTAVE, most_octaves * OCTAVE, shape)
        wild = self.within(-MOST_LOG, MOST_LOG, shape)
        log = np.where(self.random.random(shape) < 0.4 * self.wild, wild, tame)
        return log if shape else int(log)

    def format(self, whole_bits, most_frac, least_frac=0):
        bits = self.within(4, 32)
        most = min(bits - 1, most_frac)
        usual = min(max(bits - whole_bits, least_frac), most)
        return QFormat(bits, self.pick([usual, usual, self.within(least_frac, most)]))

    def config(self, role, rounding, inputs=None):
        weight, sides = self.format(5, 10), 1
        features = Feature(self.random.integers(2 * max(Feature)).item())
        if role in (Role.BAYES_CENTRE, Role.NP_CENTRE):
            inputs = inputs or self.within(1, 32)
            threshold = ROLES[role].threshold_format(self.format(1, 31), weight, inputs)
            threshold = threshold._replace(bits=self.within(threshold.bits, 30))
        elif role == Role.SIGMOID_SENSOR:
            inputs, threshold = 0, self.format(1, 31)
        else:
            inputs = self.pick([0, 1, 1, 1, 2, 2, 3, 4]) if inputs is None else inputs
            threshold = self.format(4, CODE_FRAC)
            sides = self.within(0, 2) if role == Role.SENSOR else 1
        if role in (Role.PAPER_SENSOR, Role.SIGMOID_SENSOR):
            features &= ~Feature.HEEDS_PIVOTS
        table = [
            TableRow(self.within(-2, 60) if self.wild else trial, self.log(-2, 1), self.log(-2, 1))
            for trial in sorted(self.random.choice(90, self.pick([0, 0, 1, 5, 32]), False).tolist())
        ]
        options = Options(
            role=role,
            inputs=inputs,
            features=features,
            sides=sides,
            shape=self.pick(Shape),
            rounding=rounding,
            overflow=self.pick(Overflow),
            counter_bits=self.pick([4, 6, 16, 28, self.within(4, 28)]),
            residue_bits=self.within(1, 32) * (rounding in (Rounding.CARRY, Rounding.STOCHASTIC)),
            code_bits=self.pick([32, self.within(1, 32)]),
            rows=len(table),
            observation=self.format(4, CODE_FRAC),
            threshold=threshold,
            step=QFormat(self.within(4, 32), self.within(0, 31)),
            probability=self.format(1, 30, 1),
            weight=weight,
        )
        tuning = Tuning(
            step=self.decay(-4, 3),
            window=self.decay(-1, 3),
            log_most_gain=self.pick([MOST_LOG, self.log(-3, 3)]),
            log_least_gain=self.pick([-2 * MOST_LOG, self.within(-12 * OCTAVE, 0)]),
            memory=self.pick([FOR_EVER, FOR_EVER, self.within(0, 120), self.within(0, FOR_EVER)]),
            exchange=self.pick([0, self.within(0, FOR_EVER)]),
            log_costs=self.log(-3, 3),
            rate=self.within(0, ONE),
            quantile=self.log(-3, 3),
            table=tuple(table),
        )
        return Config(options, tuning)

    def decay(self, least_octaves, most_octaves):
        power = self.within(0, 2 * POWER_ONE if self.wild else POWER_ONE * 3 // 4)
        offset = self.within(0, ONE if self.wild else 20)
        return DecayWords(self.log(least_octaves, most_octaves), power, offset)

    def fill(self, target, least, most):
        target[...] = self.within(np.int64(least), np.int64(most), target.shape)

    def fill_words(self, target, held):
        self.fill(target, ~held.largest, held.largest)

    def fill_threshold(self, target, options):
        self.fill_words(target["value"], options.threshold)
        if options.rounding == Rounding.CARRY:
            self.fill(target["residue"], 0, 2**options.residue_bits - 1)

    def state(self, options, lanes):
        """Words [lane][word]. All lanes have one clock."""
        words = np.zeros((lanes, word_count(options)), np.int32)
        state = fields_of(options, words)
        common = state["common"]
        trial = self.pick([0, self.within(0, INT32[1] if self.wild else 2000)])
        common["trial"] = trial
        common["since_exchange"] = self.within(*INT32) if self.wild else self.within(0, trial // 4)
        self.fill(common["random"], *INT32)
        for name in common["faults"].dtype.names:
            self.fill(common["faults"][name], 0, ONE * (self.random.random(lanes) < 0.5))
        if options.is_centre:
            self._centre(options, state)
        elif options.role == Role.SIGMOID_SENSOR:
            self._sigmoid(options, state)
        else:
            self._sensor(options, state)
        return words

    def _sensor(self, options, state):
        intervals, counts = state["intervals"], state["counts"]
        edges, counted, bits = intervals["edges"], counts["intervals"], options.threshold.bits
        state["until_free_trial"] = self.pick([0, 1, self.within(0, INT32[1])])
        for flags in (intervals["outside"], counts["falling"]):
            self.fill(flags, 0, 1)
        edges["in_use"] = self.random.random(edges.shape) < self.pick([0, 0.5, 0.8, 0.8, 1])
        for chances in (intervals["coupling"], counts["sensitivity"], counts["estimates"]):
            self.fill(chances, 1, 2**options.probability.frac - 1)
        intervals["log_boost"] = self.log(-2, 2, intervals.shape)
        for holder in (edges, counts):
            holder["log_scale"] = self.log(max(bits - 8, 0), bits - 2, holder.shape)
        for name in ("threshold", role_of(options).decides_by):
            self.fill_threshold(edges[name], options)
        self.fill(counts["trials"], 0, 2**options.counter_bits - 1)
        self.fill(counted["heeded"], 0, counts["trials"][:, None])
        self.fill(counted["fired"], 0, counted["heeded"])
        self.fill(counted["hits"], 0, counted["heeded"][:, :, None])
        self._ladder(options, state["ladder"])
        if options.role == Role.PAPER_SENSOR:
            passes = state["passes"]
            self.fill(passes["total_high"], *((-ONE, ONE - 1) if self.wild else (-1, 0)))
            self.fill(passes["total_low"], *INT32)
            if not self.wild:
                self.fill_words(passes["total_low"], options.threshold)
                passes["total_high"] = passes["total_low"] >> 31
            self.fill_words(passes["middle"], options.threshold)
            passes["active"] = self.within(0, options.pattern_count - 1)

    def _ladder(self, options, ladder):
        self.fill_words(ladder["rungs"], options.reading)
        if not self.wild:
            ladder["rungs"].sort()
        self.fill(ladder["taken"], 0, RUNGS // 2)
        ladder["taken"][self.random.random(ladder.shape) < 0.6] = RUNGS // 2
        self.fill(ladder["age"], 0, OLDEST_LADDER)
        counted = ladder["age"] * (ladder["taken"].sum(1) == RUNGS)
        from_bin = ladder["from_bin"]
        self.fill(from_bin, 0, counted[:, None, None, None])
        from_bin[...] = -np.sort(-from_bin)

    def _sigmoid(self, options, state):
        self.fill_threshold(state["threshold"], options)
        self.fill_words(state["middle"], options.observation)
        self.fill_words(state["boundary"], options.observation)
        self.fill(state["falling"], 0, 1)
        bits = options.observation.bits
        state["log_scale"] = self.log(bits - 8, bits - 2, state.shape).clip(-3 * OCTAVE)
        self._ladder(options, state["ladder"])

    def _centre(self, options, state):
        voters, frac = state["voters"], options.threshold.frac
        self.fill_threshold(state["threshold"], options)
        self.fill(state["log_base"], *((-(2**20), 2**20) if self.wild else (-8 * OCTAVE, OCTAVE)))
        state["log_scale"] = self.log(0, 4, state.shape)
        state["log_h0"] = self.log(-3, 0, state.shape)
        self.fill(state["settled"], 0, 1)
        self.fill(state["trials"], 0, 2**options.counter_bits - 1)
        heaviest = min(options.weight.largest, 2 ** (options.weight.frac + 6) - 1)
        self.fill(voters["weight"], 0, heaviest if self.wild else 4)
        for name in ("ones", "pivots"):
            self.fill(voters[name], 0, state["trials"][:, None])
        if not self.wild:  # a limit among the sums, so that there are ties and pivots
            half = voters["weight"].sum(1) // 2 << frac
            state["threshold"]["value"] = half + self.within(-(2**frac), 0, half.shape)

    def block(self, options, words, trials):
        """Most codes lie at some distance, large or small, from a threshold."""
        state, shape = fields_of(options, words), (len(words), trials)
        aims = role_of(options).learning(options, state)["value"].reshape(len(words), -1)
        if options.role == Role.SIGMOID_SENSOR:
            aims = state["middle"][:, None]
        edge = self.random.integers(aims.shape[1], size=shape)
        aim = np.take_along_axis(aims, edge, 1).astype(np.int64)
        lsb = 2 ** max(CODE_FRAC - options.reading.frac, 0)
        near = aim * lsb + self.within(-ONE, ONE, shape) // lsb * lsb
        far = self.random.random(shape) < 0.25
        pattern = edge // options.side_count
        return Block(
            trials,
            (self.random.random(shape) < self.pick([0.5, 0.5, 0.1, 0.9])).astype(np.uint8),
            np.where(far, self.within(*INT32, shape), near.clip(*INT32)).astype(np.int32),
            np.where(far | options.is_centre, self.within(*UINT32, shape), pattern).astype("u4"),
            (self.random.random(shape) < 0.7).astype(np.uint8),
        )

    def task(self):
        usual = self.pick([Task(0), Task.LEARN, Task.COUNT | Task.LEARN])
        return Task(self.random.integers(2 * max(Task)).item()) | usual

    def operation(self, options, lanes):
        """An operation that the node has, its index, and a pair for it."""
        operations = operations_of(options)
        operation = self.pick([*operations, Operation.COUPLE, Operation.COUPLE])
        index = self.pick(range(operations[operation] or 2))
        most = 3 if operation == Operation.END_PASS else 2**options.probability.frac
        pair = self.within(*self.pick([INT32, (0, most), (0, most), (-most, most)]), (lanes, 2))
        if operation == Operation.TAKE_SENSITIVITY:  # a valid one sums to 1
            pair[:, 1] = np.where(self.random.random(lanes) < 0.7, most - pair[:, 0], pair[:, 1])
        return operation, index, pair.astype(np.int32)
