"""The default training, for either aim: every node learns and counts on every trial.

Nothing here depends on the number of trials, so a short training is the start of a long one.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property

from node_sim.nodes.native import exchange_length
from node_sim.nodes.terms import Feature, Operation, Role, Task
from node_sim.radio import Radio
from node_sim.scenario import NodeTable, WindowTable
from node_sim.training.methods.method import Method
from node_sim.training.schedule import (
    CHECKPOINT,
    MAX_BLOCK,
    Instructions,
    Run,
    Stage,
    operate_at,
    run_at,
)
from node_sim.training.setup import Setup
from node_sim.training.teaching import Decay, Teaching, newton_gain

# benchmarks/tuning.py shows what halving or doubling any of these would do.
STEP = Decay(18.8, offset=130, power=0.72)
WINDOW = Decay(1.8, offset=55, power=0.19)
MOST_GAIN = 0.23
# The centre must hold its rate for the very bits that the sensors will send. So under
# Neyman-Pearson they decide by their thresholds, not by lagging means, and take smaller steps.
NP_STEP = Decay(5, offset=130, power=0.8)
NP_MOST_GAIN = 0.11
CENTRE_STEP = Decay(20, offset=1000, power=0.75)  # of a Bayes centre whose sensors are correlated
# A Neyman-Pearson centre takes this many of Newton's steps, as if it had seen so many false alarms.
FUSION_GAIN, FIRST_ALARMS = 1.7, 3
# A shaped window reaches less far on average. The node makes up for it with a larger scale, which
# would also enlarge its steps.
_MEAN_REACH = {"rectangle": 1, "epanechnikov": 2 / 3, "triangle": 1 / 2}
_CHECKPOINT_GROWTH = 1.25
_TIMELINE_CHECKPOINTS = 120


class Concurrent(Method):
    def teach(self, name: str) -> Teaching:
        training = self.scenario.training
        pivots, memory = Feature(Feature.HEEDS_PIVOTS * self.heeds_pivots), training.memory
        if name != self.scenario.centre:
            return self._teach_sensor(self.scenario.nodes[name], pivots)
        if training.algorithm == "athans":
            return Teaching(Role.BAYES_CENTRE, pivots, CENTRE_STEP, memory=memory)
        rate = training.false_alarm
        # The rarer the rate, the larger the weights, and so the gaps between their sums. The first
        # steps grow less, since the threshold comes back only slowly from too high.
        decades = max(-math.log10(rate), 1)
        gain = (training.fusion_gain or FUSION_GAIN) * decades * newton_gain(rate)
        step = Decay(gain, offset=FIRST_ALARMS * math.sqrt(decades) / rate, power=1)
        return Teaching(Role.NP_CENTRE, pivots, step, keeps_moving=True, rate=rate, memory=memory)

    def stages(self, setups: Mapping[str, Setup]) -> Iterator[Stage]:
        tuning = setups[self.scenario.primary].config.tuning
        tasks, exchange = self.tasks(), self.exchange()
        both, done, recorded = tasks + exchange, 0, 0
        while done + (length := exchange_length(tuning, done)) <= self.trials:
            # Rounds of one length are one stage, up to the next checkpoint.
            mark = min(self._next_checkpoint(recorded), self.trials)
            times = max((mark - done) // length, 1)
            times = times if exchange_length(tuning, done + times * length) == length else 1
            if length <= MAX_BLOCK:
                yield Stage(both, length * times, length)
            else:
                yield from (Stage(tasks, length), Stage(exchange)) * times
            done += times * length
            if done + length > mark and done < self.trials:
                recorded = done
                yield CHECKPOINT
        if done < self.trials:
            yield Stage(tasks, self.trials - done)
        yield CHECKPOINT

    @cached_property
    def heeds_pivots(self) -> bool:
        """Estimates need sensors that are independent, and a radio that does not garble them."""
        scenario, training = self.scenario, self.scenario.training
        if training.feedback:
            return training.feedback == "pivots"
        radio = Radio.in_training(scenario)
        garbled = training.algorithm == "athans" and radio is not None and any(radio.flip_rates)
        return scenario.is_recording or bool(scenario.data.correlation) or garbled

    def tasks(self) -> Instructions:
        """What the nodes do on each trial."""
        tree, train = self.tree, Task.COUNT | Task.LEARN
        if self.heeds_pivots:
            # Bits go up, and then each reader tells its inputs on which trials they were pivotal.
            down = (Run(n, train | Task.PIVOT * bool(tree.inputs[n])) for n in tree.downward())
            return (*run_at(tree.upward()[:-1], Task.DECIDE), *down)
        if tree.centre is None:
            return run_at(tree.upward(), train)
        return (*run_at(tree.upward()[:-1], train | Task.DECIDE), Run(tree.centre, train))

    def exchange(self) -> Instructions:
        """What they do between rounds of trials."""
        tree = self.tree
        if not self.heeds_pivots:
            messages: Instructions = tree.exchange()
        elif self.scenario.training.algorithm == "np":
            messages = tree.sensitivities()
        else:
            messages = operate_at(tree.nodes, Operation.COUPLE)
        return (*messages, *operate_at(tree.nodes, Operation.FORGET))

    def _teach_sensor(self, node: NodeTable, features: Feature) -> Teaching:
        training = self.scenario.training
        window, usual, most, factor = training.window or WindowTable(), STEP, MOST_GAIN, 1.0
        if training.algorithm == "np":
            usual, most, factor = NP_STEP, NP_MOST_GAIN, training.local_gain or 1.0
            features |= Feature.SKIPS_AVERAGING
        step = usual.unless(training.step).times(factor * _MEAN_REACH[window.shape])
        return Teaching(
            Role.SENSOR,
            features | Feature.LEANS * (window.lean is not False),
            step,
            WINDOW.unless(training.window),
            most_gain=most * max(step.largest / usual.largest, _MEAN_REACH[window.shape]),
            keeps_moving=training.step is None,
            sides=node.sides or (1 if node.polarity else 0),
            shape=window.shape,
            memory=training.memory,
        )

    def _next_checkpoint(self, last: int) -> int:
        """Checkpoints only watch, so they may depend on the length of the training."""
        mark = round(_CHECKPOINT_GROWTH * last)
        if self.scenario.timeline or self.scenario.training.memory:
            return min(mark, last + self.trials // _TIMELINE_CHECKPOINTS)
        return mark
