"""Runs schedules in C, many seeds at a time. The core's own functions do the learning."""

import os
from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from node_sim._native import ffi, lib
from node_sim.errors import InputError
from node_sim.nodes.config import Options
from node_sim.nodes.native import pointer, set_config
from node_sim.nodes.state import Words
from node_sim.training.plan import Plan
from node_sim.training.readout import Outcome, deciding_words
from node_sim.training.schedule import Operate, Run, Schedule, checkpoint_trials, distinct_stages

LANES: int = lib.NS_VECTOR_LANES
_MOST_SINGLE_SEEDS = 2  # fewer seeds than this are quicker one by one than in a vector


class Kernel(IntEnum):
    """Builds of one C source, which all give the same bits."""

    ONE_LANE = lib.NS_ONE_LANE
    BASELINE = lib.NS_BASELINE
    AVX2 = lib.NS_AVX2
    AVX512 = lib.NS_AVX512


def usable_kernels() -> list[Kernel]:
    """Those that this processor can run, the fastest last."""
    return [kernel for kernel in Kernel if kernel <= lib.ns_best_kernel()]


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Batch:
    """Plans with one `batch_key`, as cells that share their trials. Threads may share a batch."""

    def __init__(
        self, plans: Sequence[Plan], watch: Callable[[Options], list[int]] = deciding_words
    ) -> None:
        """`watch` gives the indices of the words that a history records."""
        self._plans, plan = plans, plans[0]
        setups = [setup for cell in plans for setup in cell.setups.values()]
        self._watched = [watch(setup.config.options) for setup in setups]
        self._sizes = [len(setup.start) for setup in setups]
        self._running: list[Any] = []
        self._cancelled = False
        configs = ffi.new("ns_config[]", len(setups))
        for index, setup in enumerate(setups):
            set_config(configs[index], setup.config)
        instructions, stages = _compile(plan.schedule)
        self._starts = [pointer("int32", setup.start) for setup in setups]
        self._indices = [ffi.new("int32_t[]", indices) for indices in self._watched]
        self._shared = {
            "source": plan.source.raw,
            "wires": ffi.new(
                "ns_wire[]", list(zip(plan.tree.reader, plan.tree.position, strict=True))
            ),
            "node_count": len(plan.setups),
            "instructions": ffi.from_buffer("ns_instruction[]", instructions),
            "stages": ffi.from_buffer("ns_stage[]", stages),
            "stage_count": len(stages),
            "cell_count": len(plans),
            "configs": configs,
            "starts": ffi.new("int32_t *[]", self._starts),
            "state_words": ffi.new("int32_t[]", self._sizes),
            "watched": ffi.new("int32_t *[]", self._indices),
            "watched_counts": ffi.new("int32_t[]", list(map(len, self._watched))),
        }

    def run(
        self, seeds: range, *, history: bool = False, kernel: Kernel | None = None
    ) -> list[Outcome]:
        """Train each cell on these seeds. Other threads run meanwhile."""
        if kernel is None:
            kernel = Kernel.ONE_LANE if len(seeds) <= _MOST_SINGLE_SEEDS else usable_kernels()[-1]
        marks = len(checkpoint_trials(self._plans[0].schedule)) if history else 0
        states = [np.empty((len(seeds), size), np.int32) for size in self._sizes]
        traces = [np.empty((len(seeds), marks, len(words)), np.int32) for words in self._watched]
        own = {"finals": _pointers(states), "traces": _pointers(traces), "checkpoint_count": marks}
        job = ffi.new("ns_job *", self._shared | own | {"first_seed": seeds.start})
        self._running.append(job)
        try:
            if not self._cancelled and not lib.ns_run_job(job, kernel, 0, len(seeds)):
                raise InputError("there is too little memory for so many nodes and cells at once")
        finally:
            self._running.remove(job)
        if self._cancelled:
            raise KeyboardInterrupt
        names = list(self._plans[0].setups)

        def by_name(arrays: list[Words], first: int) -> dict[str, Words]:
            return dict(zip(names, arrays[first : first + len(names)], strict=True))

        return [
            Outcome(by_name(states, first), by_name(traces, first) if history else None)
            for first in range(0, len(states), len(names))
        ]

    def cancel(self) -> None:
        """Make every call of `run`, in any thread, raise KeyboardInterrupt soon."""
        self._cancelled = True
        for job in list(self._running):
            job.cancelled = 1


def _pointers(arrays: list[Words]) -> Any:
    return ffi.new("int32_t *[]", [pointer("int32", array) for array in arrays])


def _compile(schedule: Schedule) -> tuple[Words, Words]:
    """The rows of ns_instruction and of ns_stage. Stages share the instructions that they can."""
    rows: list[tuple[int, ...]] = []
    places: dict[int, int] = {}
    distinct, order = distinct_stages(schedule)
    stages = np.empty((len(distinct), 5), np.int32)
    for index, (instructions, trials, block) in enumerate(distinct):
        if id(instructions) not in places:
            places[id(instructions)] = len(rows)
            rows.extend(map(_row, instructions))
        first = places[id(instructions)]
        stages[index] = first, first + len(instructions), trials, block, not instructions
    return np.array(rows, np.int32), stages[order]


def _row(step: Run | Operate) -> tuple[int, ...]:
    if isinstance(step, Run):
        return lib.NS_RUN_TASK, step.node, step.task, 0, -1, 0, 0
    mailbox = -1 if step.mailbox is None else step.mailbox
    return lib.NS_RUN_OPERATION, step.node, step.operation, step.argument, mailbox, *step.words
