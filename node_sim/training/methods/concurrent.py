"""Our schedule for least error: every threshold learns and counts on every trial."""

from collections.abc import Iterator

from node_sim.core.terms import Feature, Operation, Role, Task
from node_sim.training.methods.method import Method
from node_sim.training.schedule import (
    CHECKPOINT,
    Instructions,
    Run,
    Stage,
    operate_at,
    repeat,
    run_at,
)
from node_sim.training.teaching import Decay, Teaching

# benchmarks/tuning.py chose these.
STEP = Decay(1.1, offset=1000, power=0.55)
WINDOW = Decay(4.5, offset=100, power=0.25)
MOST_GAIN = 0.5
ENOUGH = 160
CENTRE_ENOUGH = 80
FIRST_EXCHANGE = 24  # trials between exchanges, at first; one frame holds them
EXCHANGES = 3  # for each halving of the counters
FORGETTING = 0.4  # the counters are halved whenever the trials have grown by this share
FORGETTING_FALLS_FROM, FORGETTING_POWER = 2400, 0.3
# Nodes side by side all correct the same error at once, and too many of them overshoot.
WIDEST = 12
_CHECKPOINT_GROWTH = 1.25


class Concurrent(Method):
    def teach(self, name: str) -> Teaching:
        training = self.scenario.training
        if name == self.scenario.centre:
            return Teaching(Role.BAYES_CENTRE, enough=CENTRE_ENOUGH)
        leans = training.window is None or training.window.lean is not False
        step = STEP.unless(training.step)
        return Teaching(
            Role.WINDOW_SENSOR,
            Feature.ADAPTS | Feature.LEANS * leans | Feature.HEEDS_PIVOTS * self.heeds_pivots,
            step,
            WINDOW.unless(training.window),
            most_gain=max(MOST_GAIN, step.largest),
            keeps_moving=training.step is None,
            enough=ENOUGH,
        )

    def stages(self) -> Iterator[Stage]:
        return self.learn_together(self.trials, Task(0))

    @property
    def heeds_pivots(self) -> bool:
        return self.scenario.training.feedback == "pivots"

    def learn_together(self, trials: int, at_centre: Task) -> Iterator[Stage]:
        tree = self.tree
        tasks, exchange = self._tasks(at_centre), tree.exchange(tree.crowded(WIDEST))
        halve = Stage(operate_at(tree.nodes, Operation.FORGET))
        first = min(FIRST_EXCHANGE, trials)
        yield Stage(run_at(tree.sensors, Task.CALIBRATE), first)
        yield Stage(operate_at(tree.sensors, Operation.COUPLE))
        yield CHECKPOINT
        done = recorded = first
        while done < trials:
            length = min(_memory(done), trials - done)
            yield halve
            every = self.scenario.training.exchange or max(-(-length // EXCHANGES), FIRST_EXCHANGE)
            yield from repeat(tasks, exchange, every, length)
            done += length
            if done >= _CHECKPOINT_GROWTH * recorded or done == trials:
                recorded = done
                yield CHECKPOINT

    def _tasks(self, at_centre: Task) -> Instructions:
        tree = self.tree
        observe = Task.CALIBRATE | Task.COUNT
        sensors = [node for node in tree.upward() if node != tree.centre]
        if self.heeds_pivots:
            # Bits go up, and then each reader tells its inputs on which trials they were pivotal.
            steps = list(run_at(tree.upward()[:-1], Task.DECIDE))
            for node in tree.downward():
                learn = at_centre if node == tree.centre else Task.LEARN
                steps.append(Run(node, observe | learn | Task.PIVOT * bool(tree.inputs[node])))
            return tuple(steps)
        if tree.centre is None:
            return run_at(sensors, observe | Task.LEARN)
        return (
            *run_at(sensors, observe | Task.LEARN | Task.DECIDE),
            Run(tree.centre, observe | at_centre),
        )


def _memory(trials: int) -> int:
    """How many more trials pass until the counters are halved.

    Thresholds respond ever faster, measured against the trials so far. Counters that did not would
    lag behind them, and the network would oscillate.
    """
    share: float = FORGETTING * min((trials / FORGETTING_FALLS_FROM) ** -FORGETTING_POWER, 1)
    return max(round(share * trials / FIRST_EXCHANGE), 1) * FIRST_EXCHANGE
