"""How many bits the nodes send each other in a training."""

import numpy as np

from node_sim.nodes.native import needs
from node_sim.nodes.terms import Signal, Task
from node_sim.training.plan import Plan
from node_sim.training.schedule import Instructions, Run, distinct_stages


def bits_to_train(plan: Plan) -> int:
    """Decisions, feedback and estimates, with no framing. The labels come from outside."""
    options = [setup.config.options for setup in plan.setups.values()]

    def bits_of(instructions: Instructions) -> tuple[int, int]:
        """For each trial, and for each block."""
        each_trial = each_block = 0
        for step in instructions:
            if isinstance(step, Run):
                hears = Signal.FEEDBACK in needs(options[step.node], step.task)
                each_trial += (step.node != plan.tree.primary) * (
                    hears + (Task.DECIDE in step.task)
                )
            elif step.mailbox is not None and step.operation.gives:
                each_block += 2 * options[step.node].probability.bits
        return each_trial, each_block

    stages, order = distinct_stages(plan.schedule)
    counts, total, known = np.bincount(order).tolist(), 0, {}
    for (instructions, trials, block), count in zip(stages, counts, strict=True):
        if (key := id(instructions)) not in known:
            known[key] = bits_of(instructions)
        total += count * (known[key][0] * trials + known[key][1] * max(-(-trials // block), 1))
    return total
