"""Readings that users pass as arrays."""

from typing import Any

import numpy as np

from node_sim.errors import InputError
from node_sim.rule import Floats
from node_sim.scenario import Scenario


def columns_of(scenario: Scenario, readings: Any) -> dict[str, Floats]:
    """Each sensor's readings, from arrays by node or by column, or from an array [row][sensor]."""
    sensors = [name for name, node in scenario.nodes.items() if node.has_sensor]
    try:
        if hasattr(readings, "keys"):
            table = np.column_stack([_named(scenario, readings, name) for name in sensors])
        else:
            table = np.atleast_2d(readings)
        table = table.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the readings should be numbers, as many for each sensor: {error}"
        ) from None
    if table.shape[1:] != (len(sensors),):
        raise InputError(
            f"the readings have shape {table.shape}; give one column for each of {sensors}"
        )
    if not np.isfinite(table).all():
        row, column = np.argwhere(~np.isfinite(table))[0]
        raise InputError(f"row {row} of {sensors[column]!r} is {table[row, column]}, not a reading")
    return dict(zip(sensors, table.T, strict=True))


def _named(scenario: Scenario, readings: Any, name: str) -> Any:
    for key in (scenario.nodes[name].column, name):
        if key in readings:
            return readings[key]
    raise InputError(f"there are no readings for the sensor {name!r}")
