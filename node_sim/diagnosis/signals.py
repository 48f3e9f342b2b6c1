"""Each signal's observed range, and a histogram of the bits that it uses.

Readings come from the source. The other signals are sampled from the first seed, which is trained
again up to a fixed budget, and from the final states.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from node_sim.diagnosis.rounding import wanted_steps
from node_sim.nodes.config import Config, QFormat
from node_sim.nodes.roles import role_of
from node_sim.nodes.state import Words, fields_of, word_count
from node_sim.nodes.terms import CODE_FRAC
from node_sim.rule import Floats
from node_sim.training.batch import Batch
from node_sim.training.plan import Plan
from node_sim.training.schedule import CHECKPOINT, Stage

_SIGNALS = ("observation", "threshold", "step", "probability", "weight", "counter")
_MOST_NODES = 40
_REPLAY_STEPS = 2**19  # nodes times trials
_SNAPSHOTS = 48
_FINAL_SEEDS = 16
_READINGS = 4096
_STEP_TIMES = np.linspace(0, 1, 6)[:, None]


@dataclass(frozen=True)
class SignalUse:
    """One signal at one node. Values are in the units of its format, whose LSB is 2**-frac.

    `histogram[i]` counts the sampled values whose highest bit is number `first_bit + i`. Bit 0 is
    the LSB, so a negative bit is lost or carried, and one from `size_bits` up does not fit.
    """

    signal: str
    node: str
    bits: int
    frac: int
    low: float
    high: float
    zeros: int
    first_bit: int
    histogram: list[int]

    @property
    def size_bits(self) -> int:
        """The format's bits, but for the sign. Counters have none."""
        return self.bits - (self.signal != "counter")

    @property
    def last_bit(self) -> int:
        return self.first_bit + len(self.histogram) - 1


def observe_signals(plan: Plan, seed: int, states: Mapping[str, Words]) -> list[SignalUse]:
    """`states` [seed][word] start at `seed`. A large network is sampled, the primary included."""
    order = plan.scenario.order
    snapshots = _replay(plan, seed)
    uses = []
    for node in reversed(range(len(order))[:: -(len(order) // (_MOST_NODES + 1) + 1)]):
        name = order[node]
        config = plan.setups[name].config
        words = np.concatenate([snapshots[name], states[name][:_FINAL_SEEDS]])
        samples = list(_samples(config, words))
        if not config.options.is_centre:
            codes = plan.source.codes(range(seed, seed + 1), 0, min(plan.trials, _READINGS), node)
            held = config.options.observation
            samples.insert(0, ("observation", held, codes >> (CODE_FRAC - held.frac)))
        uses += [_use(signal, name, held, raw) for signal, held, raw in samples if raw.size]
    return uses


def _replay(plan: Plan, seed: int) -> dict[str, Words]:
    """Whole states [snapshot][word], spread over the stages that fit the budget."""
    budget = _REPLAY_STEPS // len(plan.setups)
    stages: list[Stage] = []
    for stage in plan.schedule:
        if budget <= 0:
            break
        if stage.instructions:
            stages.append(stage._replace(trials=min(stage.trials, budget)))
            budget -= stage.trials
    every = len(stages) // _SNAPSHOTS + 1
    schedule: list[Stage] = []
    for index, stage in enumerate(stages):
        schedule += [stage] if index % every else [stage, CHECKPOINT]
    shorter = plan.changed(schedule=tuple(schedule))
    batch = Batch([shorter], watch=lambda options: list(range(word_count(options))))
    (outcome,) = batch.run(range(seed, seed + 1), history=True)
    return {name: words[0] for name, words in (outcome.history or {}).items()}


def _samples(config: Config, words: Words) -> Iterator[tuple[str, QFormat, Words | Floats]]:
    options = config.options
    role, state = role_of(options), fields_of(options, words)
    thresholds = role.learning(options, state)["value"]
    unused = role.compares_readings & (thresholds == options.threshold.largest)
    yield "threshold", options.threshold, thresholds[~unused]
    # Steps are taken at trials between each state and the one before it.
    clock = state["common"]["trial"]
    before = np.append(0, clock[:-1])
    first = np.where(before == clock, clock, np.where(before < clock, before, 0) + 1)
    trials = first * (clock / np.maximum(first, 1)) ** _STEP_TIMES
    steps = wanted_steps(config, state, trials) * [1, -1]
    yield "step", options.threshold, steps[steps != 0]
    for signal, parts in role.signals(state).items():
        held = QFormat(options.counter_bits, 0) if signal == "counter" else getattr(options, signal)
        yield signal, held, np.concatenate(parts, axis=None)


def _use(signal: str, node: str, held: QFormat, raw: NDArray[np.int32] | Floats) -> SignalUse:
    values = raw.ravel()
    # In two's complement, -n takes the bits of n - 1.
    sizes = np.abs(values) if signal == "step" else np.maximum(values, ~values.astype(np.int32))
    highest = np.frexp(sizes[sizes > 0])[1] - 1
    first = int(highest.min()) if highest.size else 0
    low, high = (float(end) / 2**held.frac for end in (values.min(), values.max()))
    histogram = np.bincount(highest - first).tolist()
    return SignalUse(signal, node, *held, low, high, len(values) - len(highest), first, histogram)


def pool_signals(signals: list[SignalUse]) -> list[SignalUse]:
    """One entry for each signal and format, over the nodes that have it."""
    groups: dict[tuple[str, int, int], list[SignalUse]] = defaultdict(list)
    for use in sorted(signals, key=lambda use: _SIGNALS.index(use.signal)):
        groups[use.signal, use.bits, use.frac].append(use)
    return [_pooled(uses) for uses in groups.values()]


def _pooled(uses: list[SignalUse]) -> SignalUse:
    counts: Counter[int] = Counter()
    for use in uses:
        counts.update(dict(enumerate(use.histogram, use.first_bit)))
    bits = range(min(counts, default=0), max(counts, default=-1) + 1)
    return replace(
        uses[0],
        node=", ".join(use.node for use in uses) if len(uses) <= 3 else f"{len(uses)} nodes",
        low=min(use.low for use in uses),
        high=max(use.high for use in uses),
        zeros=sum(use.zeros for use in uses),
        first_bit=bits.start,
        histogram=[counts[bit] for bit in bits],
    )
