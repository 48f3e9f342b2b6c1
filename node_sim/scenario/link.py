"""The [link] table: the simulated serial lines."""

from typing import Annotated

from pydantic import Field

from node_sim.scenario.table import Integer, Number, Table

Rate = Annotated[Number, Field(ge=0, le=1)]


class Link(Table):
    baud: Annotated[Integer, Field(gt=0)] = 115200
    bit_error_rate: Rate = 0.0
