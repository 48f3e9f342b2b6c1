"""The result of training one scenario on some seeds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from node_sim.diagnosis import Diagnosis
from node_sim.errors import InputError, NodeSimError
from node_sim.nodes.state import Words
from node_sim.recording.deciding import Readings, decide
from node_sim.results.failures import Failures
from node_sim.results.runs import Runs, take
from node_sim.results.verdict import Criteria, Verdict
from node_sim.rule import Floats, Rule
from node_sim.scenario import Scenario
from node_sim.theory import Scores
from node_sim.training.adoption import adopt
from node_sim.training.readout import final_rule
from node_sim.training.setup import Setup

ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class History:
    """The rules in force along the way, for the first seeds: arrays are [seed][checkpoint]."""

    trials: list[int]
    rule: Rule = field(repr=False)
    scores: Scores = field(repr=False)
    optimum: Scores | None = field(default=None, repr=False)  # [checkpoint], with a timeline


@dataclass(frozen=True, eq=False, repr=False)
class ResultData:
    """Trained rules and their scores. Arrays have one entry for each seed.

    `node_sim.Result` adds what needs the report.
    """

    scenario: Scenario
    engine: str
    seeds: range
    trials: int
    setups: dict[str, Setup]
    runs: Runs
    states: dict[str, Words]  # the nodes' raw words, [kept seed][word]
    kept: list[int]  # the seeds whose states are kept: the first ones, and the median run's
    optimum: dict[str, Any] | None = None  # the rule that `solve` finds, and its scores
    recording: dict[str, Any] | None = None  # the rows trained and scored on, and the baselines
    notes: list[str] = field(default_factory=list)
    links: list[dict[str, Any]] | None = None  # each run's traffic
    history: History | None = None
    diagnosis: Diagnosis = field(default_factory=Diagnosis)
    failures: Failures | None = None  # of the median run

    @cached_property
    def world(self) -> Scenario:
        """The scenario as its timeline leaves it on the last trial, which the scores are for."""
        return self.scenario.at(self.trials)

    @property
    def rule(self) -> Rule:
        """Every run's intervals, as [seed][input pattern] for each node, and its fusion rule."""
        return self.runs.rule

    @property
    def pe(self) -> Floats:
        """The probability of error: exact for laws, and on the test rows for a recording."""
        return self.runs.scores.pe

    @property
    def pf(self) -> Floats:
        """The probability of a false alarm."""
        return self.runs.scores.pf

    @property
    def pd(self) -> Floats:
        """The probability of detection."""
        return self.runs.scores.pd

    @property
    def digests(self) -> list[str]:
        """Equal digests mean equal bits in every node."""
        return _hex(self.runs.digests)

    @cached_property
    def median_seed(self) -> int:
        """The run in the middle, by the cost of its errors, or under "np" by its detections."""
        scores = self.runs.scores
        badness = -scores.pd if self.scenario.training.algorithm == "np" else scores.cost
        return self.seeds[int(np.argsort(badness, kind="stable")[len(self.seeds) // 2])]

    @cached_property
    def verdict(self) -> Verdict:
        """Whether the detectors are sound; if not, why, and the remedy."""
        return self._judge(self.runs.scores)

    def verdict_of(self, seed: int | None = None) -> Verdict:
        """The verdict on one run; by default on the median run."""
        return self._judge(take(self.runs.scores, [self.seeds.index(self._chosen(seed))]))

    def _judge(self, scores: Scores) -> Verdict:
        criteria = Criteria(self.world, self.scenario, self.trials, self.optimum, self.recording)
        return criteria.judge(scores, self.diagnosis)

    def rule_of(self, seed: int | None = None) -> Rule:
        """One run's rule; by default the median run's."""
        return take(self.rule, self.seeds.index(self._chosen(seed)))

    def state_of(self, seed: int | None = None) -> dict[str, Words]:
        """One run's raw words, by node; by default the median run's."""
        seed = self._chosen(seed)
        if seed not in self.kept:
            raise InputError(
                f"a result of {len(self.seeds):,} seeds does not keep the state of seed {seed}; "
                f"train it alone, with --seed {seed}, which gives the same bits"
            )
        return take(self.states, self.kept.index(seed))

    def decide(self, readings: Readings, seed: int | None = None) -> NDArray[np.uint8]:
        """The bit that one run's export gives for each row; by default the median run's.

        Give a CSV file; arrays or a DataFrame, by node or by column; or an array [row][sensor],
        with the sensors in the order in which the scenario lists them. Rows that lack a reading
        are masked.
        """
        seed = self._chosen(seed)
        if seed in self.kept or (self.scenario.centre and self.engine != "float"):
            state = self.state_of(seed)  # which alone holds the generator that settles ties
        else:
            state = adopt(self.scenario, self.setups, take(self.states, 0), self.rule_of(seed))
        return decide(self.scenario, final_rule(self.scenario, self.setups, state), readings)

    def summary(self) -> dict[str, Any]:
        """The mean and the spread of each score over the seeds."""
        scores = vars(self.runs.scores)
        if self.optimum:
            scores = scores | {"excess_pe": self.pe - self.optimum["pe"]}
        summary: dict[str, Any] = {name: describe(values) for name, values in scores.items()}
        if self.recording:
            summary["scored_on"] = "all the test rows together"
            summary["test"] = [
                part | {key: describe(getattr(test, key)) for key in ("accuracy", "pf", "pd")}
                for part, test in zip(self.recording["test"], self.runs.tests, strict=True)
            ]
        return summary

    def each_run(self) -> Iterator[dict[str, Any]]:
        """Each run, as in the JSON."""
        for start in range(0, len(self.seeds), ROWS_AT_ONCE):
            part = slice(start, start + ROWS_AT_ONCE)
            runs = take(self.runs, part)
            seeds = self.seeds[part]
            columns: dict[str, Any] = {"seed": seeds, "trials": [self.trials] * len(seeds)}
            columns |= runs.rule.to_dict() | runs.scores.to_dict() | {"digest": _hex(runs.digests)}
            for index, run in enumerate(_entries(columns, len(seeds))):
                for name in [name for name, side in run["polarity"].items() if not side]:
                    del run["thresholds"][name], run["polarity"][name]
                if self.recording:
                    parts = zip(self.recording["test"], runs.tests, strict=True)
                    run["test"] = [rows | test.to_dict(index) for rows, test in parts]
                if self.links:
                    run["link"] = self.links[start + index]
                yield run

    def columns(self, rows: slice = slice(None)) -> dict[str, Any]:
        """A flat table with a row for each seed, or for some of them."""
        runs = take(self.runs, rows)
        table: dict[str, Any] = {"seed": np.array(self.seeds[rows]), **vars(runs.scores)}
        for number, test in enumerate(runs.tests, 1):
            table[f"test {number} accuracy"] = test.accuracy
        for name, node in runs.rule.intervals.items():
            by_pattern: dict[str, NDArray[Any]] = {}
            if name in self.rule.polarity:
                by_pattern["threshold"], table[f"polarity {name}"] = node.as_thresholds
            if not self.rule.intervals[name].as_thresholds[1].all():
                by_pattern |= {"low": node.low, "high": node.high, "inside": 1 * node.inside}
            for key, array in by_pattern.items():
                table |= {f"{key} {name} [{index}]": each for index, each in enumerate(array.T)}
        if fusion := runs.rule.fusion:
            table |= {f"weight {name}": weight for name, weight in fusion.weights.items()}
            table |= {"fusion threshold": fusion.threshold, "fusion r": fusion.r}
        return table | {"digest": _hex(runs.digests)}

    def to_frame(self) -> Any:
        """`columns` as a pandas DataFrame, indexed by seed."""
        try:
            import pandas
        except ImportError:
            raise NodeSimError("to_frame needs pandas; install it, or use columns()") from None

        return pandas.DataFrame(self.columns()).set_index("seed")

    def __repr__(self) -> str:
        return (
            f"<Result of {self.scenario.name!r}: {len(self.seeds):,} x {self.trials:,} trials, "
            f"mean Pe {self.pe.mean():.5f}, P_F {self.pf.mean():.5f}, P_D {self.pd.mean():.5f}>"
        )

    def _chosen(self, seed: int | None) -> int:
        if seed is None:
            return self.median_seed
        if seed not in self.seeds:
            raise InputError(f"no seed {seed} here; choose {self.seeds[0]} to {self.seeds[-1]}")
        return seed


def describe(values: Floats) -> dict[str, float]:
    p5, median, p95 = np.quantile(values, [0.05, 0.5, 0.95]).tolist()
    mean, std = float(values.mean()), float(values.std(ddof=len(values) > 1))
    return {"mean": mean, "std": std, "p5": p5, "median": median, "p95": p95}


def _hex(digests: NDArray[np.uint8]) -> list[str]:
    return digests.tobytes().hex(" ", digests.shape[-1]).split()


def _entries(columns: dict[str, Any], rows: int) -> list[dict[str, Any]]:
    """Nested columns as nested rows."""
    if not columns:
        return [{} for _ in range(rows)]
    lists = (
        _entries(column, rows) if isinstance(column, dict) else column
        for column in columns.values()
    )
    return list(map(dict, map(zip, repeat(columns), zip(*lists, strict=True))))
