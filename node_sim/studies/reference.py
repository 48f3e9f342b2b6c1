"""What a study measures its losses against."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from node_sim.diagnosis.findings import WIDE_WORDS
from node_sim.errors import InputError
from node_sim.nodes.engines import Engine, scenario_for
from node_sim.results.loss import in_wide_words
from node_sim.scenario import Scenario
from node_sim.scenario.grid import Settings, is_arithmetic, is_converter_bits, settings_text


@dataclass(frozen=True)
class Reference:
    """A cell's scenario in 32-bit words with carry rounding, and then with these settings."""

    settings: Settings = field(default_factory=dict)
    engine: Engine = "core"

    @classmethod
    def of(cls, given: "Reference | Mapping[str, object] | str | None") -> "Reference":
        if isinstance(given, Reference):
            return given
        if not isinstance(given, str):
            return cls(dict(given or {}))
        if given != "float":
            raise InputError(f"a reference is `float`, or settings as KEY=VALUE, not {given!r}")
        return cls(engine="float")

    def with_ideal_converters(self, scenario: Scenario, varied: Iterable[str]) -> "Reference":
        """A converter whose bits are varied is a choice, and what it loses counts."""
        ideal = {key: 32 for key in varied if is_converter_bits(scenario, key)}
        return replace(self, settings=ideal | self.settings)

    def keeps_world(self, scenario: Scenario) -> bool:
        """Whether it differs from a cell only in its arithmetic and its converters' bits."""
        return all(is_arithmetic(key) or is_converter_bits(scenario, key) for key in self.settings)

    def scenario_for(self, cell: Scenario) -> Scenario:
        try:
            return scenario_for(self.engine, in_wide_words(cell).with_settings(self.settings))
        except InputError as error:
            raise InputError(f"the reference: {error}") from None

    def __str__(self) -> str:
        words = "floating point" if self.engine == "float" else WIDE_WORDS
        if any(map(is_arithmetic, self.settings)):
            return f"the same runs with {settings_text(self.settings)}"
        return f"{words}, and {settings_text(self.settings)}" if self.settings else words
