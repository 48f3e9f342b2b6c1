"""Labelled rows, and how some are held out so that a score does not flatter."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from node_sim.errors import InputError
from node_sim.rule import Flags, Floats
from node_sim.scenario import Data

_HARMLESS_SHARE = 0.05  # by which one class may be skipped more than the other
_SPLIT_SEED = 0  # not the training seed: every run is scored on the same rows


class Skipped(NamedTuple):
    """How many rows of each label were left out, for a missing reading or as bad."""

    h0: int = 0
    h1: int = 0
    unlabelled: int = 0


@dataclass(frozen=True, eq=False)
class Part:
    """Labelled rows in the order of their files. The arrays are shared, and so read-only."""

    file: str
    description: str  # which of the file's rows these are
    labels: NDArray[np.uint8]
    readings: dict[str, Floats]  # by node
    skipped: Skipped = field(default_factory=Skipped)  # in the whole of `file`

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
            "skipped": sum(self.skipped),
            "skipped_by_label": self.skipped._asdict(),
        }


@dataclass(frozen=True, eq=False)
class Recording:
    train: Part
    tests: list[Part]
    skipped: int = 0  # rows left out of all the files
    cautions: tuple[str, ...] = ()  # why a score on these rows may flatter


def held_out(labels: NDArray[np.uint8], data: Data) -> Flags:
    """Split each class on its own, so that neither side lacks one however the file is sorted."""
    held = np.zeros(len(labels), np.bool_)
    for label in (0, 1):
        rows = np.flatnonzero(labels == label)
        if data.split == "stratified":
            np.random.default_rng([_SPLIT_SEED, label]).shuffle(rows)
        count = min(max(round(data.holdout * len(rows)), 1), len(rows) - 1)
        held[rows[len(rows) - count :]] = True
    return held


def hold_out(whole: Part, data: Data) -> tuple[Part, Part]:
    """The rows to train on and to test on. They are moved out of `whole`, which saves memory."""
    for label, count in enumerate(np.bincount(whole.labels)):
        if count < 2:
            raise InputError(
                f"{whole.file} ({whole.description}) has too few H{label} rows, {count}, both "
                "to train on and to hold out; record more"
            )
    held, train, test = held_out(whole.labels, data), {}, {}
    for name in list(whole.readings):
        readings = whole.readings.pop(name)
        train[name], test[name] = readings[~held], readings[held]

    def part(which: str, share: float, rows: Flags, values: dict[str, Floats]) -> Part:
        description = f"{which} {100 * share:.3g}% of each class in {whole.description}"
        return Part(whole.file, description, whole.labels[rows], values, whole.skipped)

    stratified = data.split == "stratified"
    first, last = ("the other", "a random") if stratified else ("the first", "the last")
    return part(first, 1 - data.holdout, ~held, train), part(last, data.holdout, held, test)


def thinned(events: Flags, most: int) -> tuple[NDArray[np.intp], Floats]:
    """At most so many evenly spaced rows of H0 and then of H1, and how many each stands for."""
    rows, weights = [], []
    for every in map(np.flatnonzero, (~events, events)):
        count = min(len(every), most)
        rows.append(every[np.arange(count) * len(every) // count])
        weights.append(np.full(count, len(every) / count))
    return np.concatenate(rows), np.concatenate(weights)


def sampled(recording: Recording, most: int) -> Recording:
    """Evenly spaced rows: about so many to train on, and so many of each label to test on.

    P_F and P_D are kept, even of a rare label. The share of the test rows that each has is not.
    """

    def thin(part: Part, strides: Iterable[int]) -> Part:
        classes = [np.flatnonzero(part.labels == at)[::each] for at, each in enumerate(strides)]
        kept = np.sort(np.concatenate(classes))
        readings = {name: values[kept] for name, values in part.readings.items()}
        return replace(part, labels=part.labels[kept], readings=readings)

    strides = np.sum([np.bincount(part.labels) for part in recording.tests], 0) // most + 1
    train = thin(recording.train, [recording.train.rows // most + 1] * 2)
    return replace(recording, train=train, tests=[thin(part, strides) for part in recording.tests])


def skipping_cautions(whole: Part) -> Iterator[str]:
    """A sentence if one class lost far more of its rows than the other, or most of them."""
    skipped = np.array(whole.skipped[:2])
    totals = skipped + np.bincount(whole.labels, minlength=2)
    shares, overall = skipped / totals, skipped.sum() / totals.sum()
    by_chance = 3 * np.sqrt(overall * (1 - overall) * (1 / totals).sum())
    for label, (kind, score) in enumerate((("quiet (H0)", "P_F"), ("event (H1)", "P_D"))):
        excess = shares[label] - shares[1 - label]
        if excess > max(_HARMLESS_SHARE, by_chance) or shares[label] > 0.5:
            yield (
                f"{skipped[label]:,} of the {totals[label]:,} {kind} rows of {whole.file} were "
                f"skipped for a missing or bad reading, so {score} may flatter: it leaves out "
                f"{shares[label]:.0%} of them, and a device must answer there too."
            )


def check_classes(part: Part, remedy: str) -> None:
    events = np.count_nonzero(part.labels)
    if events in (0, part.rows):
        if skipped := part.skipped[int(events == 0)]:
            remedy = f"all {skipped:,} lack a reading, so leave out the sensor that fails there"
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
