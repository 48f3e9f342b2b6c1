"""Labelled rows, and how some are held out so that a score does not flatter."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from node_sim.errors import InputError
from node_sim.rule import Floats
from node_sim.scenario import Data

_SPLIT_SEED = 0  # not the training seed: every run is scored on the same rows


@dataclass(frozen=True, eq=False)
class Part:
    """Labelled rows in the order of their files. The arrays are shared, and so read-only."""

    file: str
    description: str  # which of the file's rows these are
    labels: NDArray[np.uint8]
    readings: dict[str, Floats]  # by node
    skipped: int = 0  # bad rows in the whole of `file`

    def __post_init__(self) -> None:
        self.labels.flags.writeable = False
        for readings in self.readings.values():
            readings.flags.writeable = False

    @property
    def rows(self) -> int:
        return len(self.labels)

    def to_dict(self) -> dict[str, Any]:
        return {
            "file": self.file,
            "part": self.description,
            "rows": self.rows,
            "skipped": self.skipped,
        }


@dataclass(frozen=True, eq=False)
class Recording:
    train: Part
    tests: list[Part]
    skipped: int = 0  # bad rows in all the files


def hold_out(whole: Part, data: Data) -> Recording:
    """Split each class on its own, so that neither side lacks one however the file is sorted.

    The readings are moved out of `whole` one by one, which halves the memory needed.
    """
    held = np.zeros(whole.rows, np.bool_)
    stratified = data.split == "stratified"
    for label in (0, 1):
        rows = np.flatnonzero(whole.labels == label)
        if len(rows) < 2:
            raise InputError(
                f"{whole.file} ({whole.description}) has too few H{label} rows, {len(rows)}, both "
                "to train on and to hold out; record more"
            )
        if stratified:
            np.random.default_rng([_SPLIT_SEED, label]).shuffle(rows)
        held[rows[-min(max(round(data.holdout * len(rows)), 1), len(rows) - 1) :]] = True

    train, test = {}, {}
    for name in list(whole.readings):
        readings = whole.readings.pop(name)
        train[name], test[name] = readings[~held], readings[held]

    def part(which: str, share: float, rows: NDArray[np.bool_], values: dict[str, Floats]) -> Part:
        description = f"{which} {100 * share:.3g}% of each class in {whole.description}"
        return Part(whole.file, description, whole.labels[rows], values, whole.skipped)

    first, last = ("the other", "a random") if stratified else ("the first", "the last")
    return Recording(
        part(first, 1 - data.holdout, ~held, train),
        [part(last, data.holdout, held, test)],
        whole.skipped,
    )


def check_classes(part: Part, remedy: str) -> None:
    events = np.count_nonzero(part.labels)
    if events in (0, part.rows):
        raise InputError(f"{part.file} has no H{int(events == 0)} rows; {remedy}")


def repeats_rows(part: Part, of: Part) -> bool:
    """Whether `part` copies rows of `of`, in any order, beyond what chance would.

    Coarse sensors repeat readings by themselves. So only rows that occur once in `of` count, and
    those that occur twice say how many of them a fresh recording would meet (Good-Turing).
    """
    theirs, counts = np.unique(_row_hashes(of), return_counts=True)
    ours, _ = np.unique(_row_hashes(part), return_counts=True)
    met = len(np.intersect1d(ours, theirs[counts == 1], assume_unique=True))
    by_chance = 2 * np.count_nonzero(counts == 2) * part.rows / of.rows
    return bool(met > 10 + 3 * by_chance + part.rows / 10)


def _row_hashes(part: Part) -> NDArray[np.uint64]:
    hashes = part.labels.astype(np.uint64)
    for readings in part.readings.values():
        hashes ^= readings.view(np.uint64)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> np.uint64(32)
    return hashes
