"""What a trained network decides by. Every array may have leading axes, such as one for seeds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]

# A trained threshold that no reading can cross is this large. JSON has no infinity.
UNREACHABLE = 1e100


@dataclass(frozen=True)
class Fusion:
    """A centre alarms when sum(weight * bit) > threshold, and with chance r on a tie.

    Weights may be negative or zero.
    """

    weights: dict[str, Integers]
    threshold: Integers
    r: Floats

    def to_dict(self) -> dict[str, Any]:
        return {
            "weights": _lists(self.weights),
            "threshold": self.threshold.tolist(),
            "r": self.r.tolist(),
        }


@dataclass(frozen=True)
class Rule:
    """Each sensor's thresholds and polarity, and the fusion centre's rule if there is a centre.

    A node with k inputs has thresholds of shape (..., 2**k), in the sensor's own units, indexed by
    the input bits with the first input most significant. They may be infinite. Polarity 1 fires
    above the threshold, and -1 below.
    """

    thresholds: dict[str, Floats]
    polarity: dict[str, Integers]
    fusion: Fusion | None = None

    def to_dict(self) -> dict[str, Any]:
        fusion = {"fusion": self.fusion.to_dict()} if self.fusion else {}
        return {"thresholds": _lists(self.thresholds), "polarity": _lists(self.polarity), **fusion}


def _lists(arrays: dict[str, NDArray[Any]]) -> dict[str, Any]:
    return {name: array.tolist() for name, array in arrays.items()}
