"""Random nodes and steps for core/programs/steps.c, with what the installed core makes of them."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from node_sim.nodes.config import QFormat, words_of
from node_sim.nodes.native import CoreNode
from node_sim.nodes.state import word_names
from node_sim.nodes.terms import Role, Rounding, Task
from random_nodes import Dice

LANES, STEPS = 32, 10
END, LOAD, TRIALS, OPERATION = range(4)


class Types(NamedTuple):
    """The widths of ns_word.h."""

    word: int
    residue: int
    probability: int
    counter: int

    @property
    def flags(self):
        return [f"-DNS_{name.upper()}_BITS={bits}" for name, bits in self._asdict().items()]


class Step(NamedTuple):
    told: list  # of numbers that the lanes share, and of arrays [lane][word]
    printed: np.ndarray  # [lane][word]
    names: list


def cut(held, bits, least_frac=0):
    excess = max(held.bits - bits, 0)
    return QFormat(held.bits - excess, max(held.frac - excess, least_frac))


def fitted(options, types):
    """Most formats end up filling their types, where a fault is likeliest."""
    if options.is_centre:
        inputs = min(options.inputs, types.word)
        weight = cut(options.weight, types.word - (inputs - 1).bit_length())
        options = options._replace(inputs=inputs, weight=weight)
    if options.role == Role.SIGMOID_SENSOR:
        options = options._replace(observation=cut(options.observation, types.word))
    return options._replace(
        threshold=cut(options.threshold, types.word),
        probability=cut(options.probability, types.probability, 1),
        residue_bits=min(options.residue_bits, types.residue),
        counter_bits=min(options.counter_bits, types.counter),
    )


def script(dice, role, rounding, types):
    config = dice.config(role, rounding)
    options = fitted(config.options, types)
    config, node = config._replace(options=options), CoreNode()
    state, names = dice.state(options, LANES), list(word_names(options))
    node.load(config, state)
    sections = [number for each in map(words_of, config) for number in (len(each), *each)]
    steps = [Step([LOAD, *sections, len(names), state], state, names)]
    for _ in range(STEPS):
        if dice.random.random() < 0.5:
            task, block = dice.task(), dice.block(options, state, dice.pick([1, 2, 7, 20]))
            inputs = block.inputs & np.uint32(2**options.inputs - 1)
            signals = np.stack([block.labels, block.feedback, block.codes, inputs], -1)
            told = [TRIALS, task, block.trials]
            told += [each for trial in signals.swapaxes(0, 1) for each in (4, trial)]
            answer, what = node.run(task, block)(), repr(task)
            answer = answer * bool(task & (Task.DECIDE | Task.PIVOT))  # else none is asked for
        else:
            operation, index, answer = dice.operation(options, LANES)
            told, what = [OPERATION, operation, index, 2, answer], repr(operation)
            if operation.gives:
                answer = node.ask(operation, index)()
            else:
                node.tell(operation, index, answer)
        state = node.save()()
        labels = [f"{name} after {what}" for name in ["the answer"] * answer.shape[1] + names]
        steps.append(Step(told, np.hstack([answer.astype(np.int32), state]), labels))
    return config, steps


@cache
def scripts(types, seed=0):
    """One of each role and rounding, both tame and wild."""
    return [
        script(Dice([seed, role, rounding, wild, *types], wild), role, rounding, types)
        for role, rounding, wild in product(Role, Rounding, (False, True))
    ]


def plays(scripts, width, lanes):
    """Each step of each script, for `width` lanes at a time."""
    for (config, steps), first in product(scripts, range(0, lanes, width)):
        for step in steps:
            yield config, step, slice(first, first + width)


def program_input(scripts, width, lanes):
    parts = [
        each[taken].T.ravel() if isinstance(each, np.ndarray) else [each]
        for _, step, taken in plays(scripts, width, lanes)
        for each in step.told
    ]
    return np.concatenate([*parts, [END]]).astype("<i4").tobytes()


def first_difference(scripts, width, lanes, output):
    """In words, or None."""
    words = np.frombuffer(output[: len(output) // 4 * 4], "<i4")
    for config, step, taken in plays(scripts, width, lanes):
        expected = step.printed[taken].T.ravel()
        found, words = words[: len(expected)], words[len(expected) :]
        if len(found) < len(expected):
            return f"it stopped before {step.names[-1]}, with {config}"
        for at in np.flatnonzero(found != expected)[:1]:
            return f"{step.names[at // width]} is {found[at]}, not {expected[at]}, with {config}"
    return None
