"""Trains and scores a stream of cells, in bounded memory."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from node_sim.diagnosis import Finding
from node_sim.errors import InputError
from node_sim.rule import Floats
from node_sim.studies.journal import Journal
from node_sim.studies.tasks import Job, Piece, Task, groups_of, steps_of, tasks_of
from node_sim.studies.workers import Workers, dask_cluster, local_threads
from node_sim.theory import Scores
from node_sim.training.plan import Plan


@dataclass(frozen=True)
class Measured:
    """One cell's runs."""

    plan: Plan
    scores: Scores  # [seed]
    history: Scores | None  # [traced seed][checkpoint]
    findings: list[Finding]
    traffic: Floats | None  # [kind][seed]


@dataclass(frozen=True)
class Runner:
    workers: Workers
    journal: Journal | None = None

    def measure(
        self,
        jobs: Iterable[Job],
        seeds: range,
        *,
        detailed: bool = False,
        advance: Callable[[int], object] | None = None,
    ) -> Iterator[Measured]:
        """Each job's runs, in order. `advance` is told of the steps that each task has done."""
        tasks = (task for group in groups_of(jobs) for task in tasks_of(group, seeds, detailed))
        pieces = []
        for task, piece in self._in_order(tasks):
            pieces.append(piece)
            if advance:
                advance(len(task.jobs) * len(task.seeds) * steps_of(task.jobs[0].plan))
            if task.seeds.stop == seeds.stop:
                yield from (_joined(job, cell, pieces) for cell, job in enumerate(task.jobs))
                pieces = []

    def _in_order(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, Piece]]:
        pending: deque[tuple[Task, Piece | Callable[[], Piece]]] = deque()
        for task in tasks:
            kept = self.journal.read(task) if self.journal else None
            pending.append((task, kept or self.workers.start(task)))
            if len(pending) > 2 * self.workers.threads:
                yield self._finish(*pending.popleft())
        while pending:
            yield self._finish(*pending.popleft())

    def _finish(self, task: Task, piece: Piece | Callable[[], Piece]) -> tuple[Task, Piece]:
        if callable(piece):
            piece = piece()
            if self.journal:
                self.journal.write(task, piece)
        return task, piece


def _joined(job: Job, cell: int, pieces: list[Piece]) -> Measured:
    def whole(name: str) -> Any:
        parts = [piece[name][cell] for piece in pieces if name in piece]
        return np.concatenate(parts, axis=1) if parts else None

    history, first = whole("history"), pieces[0]
    findings = json.loads(first["findings"][cell]) if "findings" in first else []
    return Measured(
        job.plan,
        Scores(*whole("scores")),
        None if history is None else Scores(*history),
        [Finding(**each) for each in findings],
        whole("traffic"),
    )


@contextmanager
def open_runner(jobs: int | None, scheduler: str | None, out: Path | None) -> Iterator[Runner]:
    if scheduler is not None and jobs is not None:
        raise InputError("a cluster has its own threads; give --jobs or --scheduler, not both")
    with local_threads(jobs) if scheduler is None else dask_cluster(scheduler) as workers:
        yield Runner(workers, Journal(out) if out else None)
