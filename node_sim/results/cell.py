"""One combination of settings, judged against its reference."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from node_sim.diagnosis import Finding, Loss
from node_sim.results.budget import PART_NAMES, Budget
from node_sim.results.loss import losses_of
from node_sim.results.prediction import Prediction
from node_sim.results.result import describe
from node_sim.results.verdict import always_alarms, never_alarms
from node_sim.rule import Floats
from node_sim.scenario.grid import Settings
from node_sim.theory import Scores

BAND = {"p10": 0.1, "median": 0.5, "p90": 0.9}
TRAFFIC = ("bytes", "retransmissions", "wire_seconds")


class Sizes(NamedTuple):
    """Of an exported node on a board."""

    ram_bytes: int
    flash_bytes: int
    cycles: float | None  # to decide and learn from one trial, where an emulator counts them
    fits: bool


def total_sizes(nodes: dict[str, Sizes]) -> Sizes:
    """Bytes over all the nodes, and the cycles of the slowest."""
    ram, flash, cycles, fits = zip(*nodes.values(), strict=True)
    return Sizes(sum(ram), sum(flash), max(filter(None, cycles), default=None), all(fits))


@dataclass(frozen=True, eq=False)
class Band:
    """Scores along the way, over the traced seeds."""

    trials: list[int]
    quantiles: dict[str, Floats]  # by score: [quantile of BAND][checkpoint]

    def to_dict(self, scores: Iterable[str]) -> dict[str, Any]:
        return {"trials": self.trials} | {
            name: dict(zip(BAND, self.quantiles[name].tolist(), strict=True)) for name in scores
        }


@dataclass(frozen=True, eq=False)
class ReferenceRuns:
    """What is kept of a reference's runs. Many cells share one."""

    scores: Scores
    band: Band
    state_bits: int

    @cached_property
    def means(self) -> dict[str, float]:
        return {name: float(values.mean()) for name, values in vars(self.scores).items()}


@dataclass(frozen=True, eq=False, repr=False)
class Cell:
    """Arrays have one entry for each seed."""

    settings: Settings
    rounding: str
    state_bits: int
    trials: int
    scores: Scores
    reference: ReferenceRuns
    judged: dict[str, int]
    false_alarm: float  # the target for P_F, under "np"
    constant_risk: float  # of never alarming or of always alarming, whichever is less
    mean_losses: list[Loss]  # the one that fares worst against its limit comes first
    optimum: dict[str, float] | None  # the optimum's scores, for laws
    band: Band
    converged: Floats  # for each seed: whether it ended within the margin
    converged_at: Floats  # for each traced seed: the trial from which it stayed there, or NaN
    changed_at: int  # the trial of a timeline's last change, or 0; no run converges before it
    findings: list[Finding]
    traffic: Floats | None
    sizes: dict[str, Sizes] | None = None  # by node, on the board of a search
    budget: Budget | None = None  # in a sweep
    prediction: Prediction | None = None  # in a sweep, where the theory applies

    @property
    def losses(self) -> dict[str, Floats]:
        """By score: Pe or the cost under "athans", and P_D and P_F under "np"."""
        return losses_of(self.judged, self.scores, self.reference.scores)

    @property
    def loss(self) -> Floats:
        """Of `losses`, the one that comes nearest to the tolerance or goes furthest past it."""
        return self.losses[self.worst.score]

    @property
    def worst(self) -> Loss:
        return self.mean_losses[0]

    @property
    def limits(self) -> dict[str, float]:
        """The mean loss that each judged score may have."""
        return {loss.score: loss.limit for loss in self.mean_losses}

    @property
    def tolerance(self) -> float:
        """The limit of the risk, or under "np" of P_D."""
        return self.limits[next(iter(self.judged))]

    @property
    def within_tolerance(self) -> bool:
        """Whether the whole confidence interval of each mean loss is."""
        return all(loss.holds for loss in self.mean_losses)

    @property
    def stuck(self) -> float:
        """The share of the seeds that never alarm, or always do."""
        return float(np.mean(never_alarms(self.scores) | always_alarms(self.scores)))

    @property
    def detects(self) -> bool:
        """Whether it does better than a fixed answer."""
        is_worse = "pd" not in self.judged and self.scores.cost.mean() > self.constant_risk
        return self.stuck <= 0.5 and not is_worse

    @property
    def is_usable(self) -> bool:
        """Losing nothing to a reference that detects nothing is no reason to recommend it."""
        return self.within_tolerance and self.detects

    @property
    def trials_to_converge(self) -> float | None:
        """The median of the runs that converge, or None if most never do."""
        convergence = self.summary["convergence"]
        is_usual = convergence["trials"] and convergence["never"] <= 0.5
        return convergence["trials"]["median"] if is_usual else None

    @property
    def alarms(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm]

    @cached_property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {
            name: describe(values) for name, values in vars(self.scores).items()
        }
        if self.optimum:
            summary["excess_pe"] = describe(self.scores.pe - self.optimum["pe"])
        losses = {
            loss.score: describe(self.losses[loss.score])
            | {"ci95": None if loss.reach is None else [loss.mean - loss.reach, loss.top]}
            | {"limit": loss.limit}
            for loss in self.mean_losses
        }
        summary |= {"loss": losses[self.worst.score] | {"of": self.worst.score}, "losses": losses}
        trials = self.converged_at[~np.isnan(self.converged_at)]
        summary["convergence"] = {
            "never": float(1 - self.converged.mean()),
            "last_change": self.changed_at,
            "trials": describe(trials) if len(trials) else None,
        }
        if self.traffic is not None:
            summary["link"] = dict(zip(TRAFFIC, map(describe, self.traffic), strict=True))
        return summary

    def row(self) -> dict[str, Any]:
        """The cell's line in a flat table."""
        summary, loss = self.summary, self.summary["loss"]
        low, high = loss["ci95"] or (None, None)
        return {
            "state_bits": self.state_bits,
            **(total_sizes(self.sizes)._asdict() if self.sizes else {}),
            "trials": self.trials,
            **{name: summary[name]["mean"] for name in vars(self.scores)},
            **{f"loss_{key}": loss[key] for key in ("of", "mean", "std", "p5", "median", "p95")},
            "loss_ci95_low": low,
            "loss_ci95_high": high,
            "loss_limit": self.worst.limit,
            **{f"budget_{key}": self.budget.parts[key] for key in PART_NAMES if self.budget},
            "within_tolerance": self.within_tolerance,
            "trials_to_converge": self.trials_to_converge,
            "never_converged": summary["convergence"]["never"],
            **{name: each["mean"] for name, each in summary.get("link", {}).items()},
            "diagnosis": " ".join(map(str, self.alarms)),
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "settings": self.settings,
            "state_bits": self.state_bits,
            **(
                {"sizes": {n: each._asdict() for n, each in self.sizes.items()}}
                if self.sizes
                else {}
            ),
            "trials": self.trials,
            "within_tolerance": self.within_tolerance,
            "summary": self.summary,
            **({"budget": self.budget.parts} if self.budget else {}),
            **({"prediction": self.prediction.to_dict()} if self.prediction else {}),
            "reference": self.reference.means | {"state_bits": self.reference.state_bits},
            **({"optimum": self.optimum} if self.optimum else {}),
            "history": self.band.to_dict(self.judged),
            "diagnosis": {
                "healthy": self.within_tolerance and not self.alarms,
                "findings": [finding.to_dict() for finding in self.findings],
            },
        }

    def __repr__(self) -> str:
        return f"<Cell {self.settings}: {self.state_bits} bits, loss {self.loss.mean():+.5f}>"
