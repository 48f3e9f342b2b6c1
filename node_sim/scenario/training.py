"""The [training] table. None leaves the choice to the method; idle.py lists what it ignores."""

from itertools import pairwise
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from node_sim.limits import MAX_TABLE_ROWS, MAX_TRIALS, MIN_FALSE_ALARM, MIN_MEMORY
from node_sim.scenario.table import Finite, Flag, Integer, Positive, Probability, Table

Count = Annotated[Integer, Field(ge=1, le=MAX_TRIALS)]
Rows = Annotated[tuple[tuple[Count, Positive], ...], Field(max_length=MAX_TABLE_ROWS)]


class DecayTable(Table):
    """A value that shrinks with the trial index: by a power law, or by [trial, value] rows."""

    offset: Annotated[Finite, Field(ge=0, le=MAX_TRIALS)] | None = None
    power: Annotated[Finite, Field(ge=0, le=2)] | None = None
    table: Rows | None = None

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        if self.table is None:
            return self
        for key in ("gain", "width", "offset", "power"):
            if getattr(self, key, None) is not None:
                raise ValueError(f"a table replaces the law; remove {key} or table")
        trials = [trial for trial, _ in self.table]
        if trials[:1] != [1] or any(a >= b for a, b in pairwise(trials)):
            raise ValueError(f"the table's trials should rise from 1, not {trials}")
        return self


class StepTable(DecayTable):
    gain: Positive | None = None


class WindowTable(DecayTable):
    width: Positive | None = None
    shape: Literal["rectangle", "triangle", "epanechnikov"] = "rectangle"
    lean: Flag | None = None


class Costs(Table):
    false_alarm: Positive = 1.0
    miss: Positive = 1.0


class Training(Table):
    algorithm: Literal["athans", "np"] = "athans"
    schedule: Literal["concurrent", "paper"] = "concurrent"
    trials: Count | None = None
    step: StepTable | None = None
    window: WindowTable | None = None
    memory: Annotated[Integer, Field(ge=MIN_MEMORY, le=MAX_TRIALS)] | None = None
    exchange: Count | None = None
    feedback: Literal["estimates", "pivots"] | None = None
    costs: Costs = Field(default_factory=Costs)

    # The paper's schedule
    cycles: Count = 10
    passes: Count = 15
    pass_trials: Count = 500
    count_trials: Count = 500

    # Neyman-Pearson
    false_alarm: Annotated[Probability, Field(ge=MIN_FALSE_ALARM)] = 0.1
    allocation: Literal["learned", "paper", "layer-by-layer"] = "learned"
    allocation_constant: Positive = 1.0
    allocation_samples: Count | None = None
    local_gain: Positive | None = None
    fusion_gain: Positive | None = None

    @property
    def has_paper_schedule(self) -> bool:
        return self.algorithm == "athans" and self.schedule == "paper"

    @property
    def has_published_allocation(self) -> bool:
        return self.algorithm == "np" and self.allocation != "learned"
