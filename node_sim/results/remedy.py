"""What to try when a training ends badly, though its arithmetic and its sensors would do."""

from collections.abc import Iterator

from node_sim.diagnosis import Diagnosis
from node_sim.limits import MAX_TRIALS, MIN_MEMORY
from node_sim.scenario import Scenario
from node_sim.training.methods import method_for
from node_sim.training.methods.concurrent import Concurrent

# A memory that is long enough to be steady. A false-alarm rate needs more trials than a threshold.
_STEADY_MEMORY = {"athans": 1000, "np": 3000}


def training_remedy(scenario: Scenario, trained: int, diagnosis: Diagnosis) -> str:
    """`trained` is the number of trials that it had."""
    steps = []
    if forced := [name for name, node in scenario.nodes.items() if node.polarity or node.sides]:
        steps.append(f"check the polarity or sides that are set for {forced[0]!r}")
    if scenario.data.label_noise:
        steps.append("mend the labels")
    steps += _retraining(scenario, trained, diagnosis)
    if scenario.is_recording:
        steps.append("record more rows of the rarer label")
    if len(scenario.sensors) > 1 and not scenario.centre:
        steps.append("use fewer sensors, with the best one as the primary")
    cure = next((alarm.remedy for alarm in diagnosis.alarms if alarm.remedy), None)
    lead = f"{cure.rstrip('.')}. Otherwise" if cure else "To mend it,"
    return f"{lead} {', or '.join(steps) or 'use better sensors'}."


def _retraining(scenario: Scenario, trained: int, diagnosis: Diagnosis) -> Iterator[str]:
    """A change calls for a memory, and more trials do not help nodes that forget them."""
    training = scenario.training
    by_detections = training.algorithm == "np"
    changes = [each.at for each in scenario.timeline if each.at < trained]
    if method_for(training) is not Concurrent:
        if changes or not by_detections:
            key = "allocation=learned" if by_detections else "schedule=concurrent"
            yield f"use the default training (--set training.{key})"
            return
    elif (memory := training.memory or MAX_TRIALS) < trained:
        shorter, longer = max(memory // 4, MIN_MEMORY), min(4 * memory, MAX_TRIALS)
        if changes:
            yield f"compare other memories (sweep --vary training.memory={shorter},{longer})"
        else:
            yield f"remember more trials (--set training.memory={longer})"
        return
    elif changes:
        memory = min((trained - max(changes)) // 3, _STEADY_MEMORY[training.algorithm])
        yield f"follow the timeline (--set training.memory={max(memory, MIN_MEMORY)})"
    trials = max(10 * trained, method_for(training).usual_trials(scenario))
    if trials <= MAX_TRIALS and "training.trials" not in diagnosis.settings:
        yield f"train for longer (--set training.trials={trials})"
