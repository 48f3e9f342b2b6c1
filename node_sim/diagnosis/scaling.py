"""How a sensor's readings fit its ADC range, and whether the bits resolve them."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from node_sim.data.converter import Converter, covering_range
from node_sim.diagnosis.evidence import WHOLE_BITS, Symptom, Trained, format_settings
from node_sim.rule import Floats
from node_sim.scenario.grid import Settings
from node_sim.scenario.settings import join_key
from node_sim.theory.laws import Distribution, laws_of

_CHANCES = (np.arange(200) + 0.5) / 200
_MOST_ROWS = 2**16
_AMPLE_BITS = 12  # across a range that was chosen to cover the readings
_SLIGHT_CLIPPING, _HARMFUL_CLIPPING = 0.02, 0.2  # of one hypothesis's readings
_COARSEST = 0.4  # LSBs, in spreads; past it the nearest threshold is measurably worse
_WASTED_BITS = 3
_FEWEST_SIGMOID_BITS = 5


def check_scaling(node: Trained) -> Iterator[Symptom]:
    converter, options = node.plan.setups[node.name].converter, node.options
    if converter is None:
        return
    if "threshold" not in node.reading_signals and options.threshold.frac < _FEWEST_SIGMOID_BITS:
        message = (
            f"The threshold of {node.name} has only {2**options.threshold.frac} levels across its "
            "sigmoid, too few to set a false-alarm rate."
        )
        settings = format_settings("threshold", 1, 7)
        yield Symptom("resolution", True, node.every_seed, message, "Widen it", settings)
    if node.plan.scenario.nodes[node.name].adc or options.code_bits < _AMPLE_BITS:
        readings = _readings(node)
        yield from _clipping(node, converter, readings)
        yield from _resolution(node, converter, readings)


def _readings(node: Trained) -> Floats:
    """Evenly spaced quantiles, [hypothesis][chance]."""
    if node.plan.recording is None:
        return np.array([_quantiles(law) for law in laws_of(node.plan.scenario, node.name)])
    rows = node.plan.recording.train
    classes = (rows.readings[node.name][rows.labels == label] for label in (0, 1))
    samples = (each[:: len(each) // _MOST_ROWS + 1] for each in classes)
    return np.array([np.quantile(sample, _CHANCES, method="nearest") for sample in samples])


@lru_cache(maxsize=256)
def _quantiles(law: Distribution) -> Floats:
    return law.quantile(_CHANCES, -1)


def _better_range(node: Trained) -> tuple[float, Settings]:
    """The width of the range that would be chosen by default, and the setting for it."""
    scenario, recording = node.plan.scenario, node.plan.recording
    low, high = covering_range(scenario, node.name, recording.train if recording else None)
    adc = scenario.nodes[node.name].adc
    if adc and adc.column_units == "counts":
        return high - low, {}  # only the analogue side can change what was recorded
    return high - low, {join_key(["nodes", node.name, "adc", "range"]): [low, high]}


def _clipping(node: Trained, converter: Converter, readings: Floats) -> Iterator[Symptom]:
    clipped = ((readings < converter.low) | (readings > converter.high)).mean(-1)
    if clipped.max() > _SLIGHT_CLIPPING:
        message = (
            f"The ADC range of {node.name}, {converter.low:.6g} to {converter.high:.6g}, clips "
            f"{clipped[0]:.0%} of its H0 readings and {clipped[1]:.0%} of its H1 readings."
        )
        alarm, settings = bool(clipped.max() > _HARMFUL_CLIPPING), _better_range(node)[1]
        yield Symptom("adc-clips", alarm, node.every_seed, message, "Cover the readings", settings)


def _resolution(node: Trained, converter: Converter, readings: Floats) -> Iterator[Symptom]:
    bits = node.options.code_bits
    width = converter.high - converter.low
    lsb = width / 2**bits
    low, median, high = np.quantile(readings, [0.16, 0.5, 0.84], axis=-1)
    # Where the hypotheses lie far apart, any threshold between them will do.
    spread = max((high - low).mean() / 2, abs(median[1] - median[0]) / 4)
    levels = len(np.unique(converter.code(readings).astype(np.int64) >> (32 - bits)))
    coarse = bool(lsb > _COARSEST * spread > 0 and levels < len(np.unique(readings)))
    needed_width, better = _better_range(node)
    wasted = math.log2(width / needed_width)
    against = f"one LSB is {lsb:.3g}, against a spread of {spread:.3g} in the readings"
    if wasted >= (1 if coarse else _WASTED_BITS):
        message = (
            f"The ADC range of {node.name}, {converter.low:.6g} to {converter.high:.6g}, wastes "
            f"{min(wasted, bits):.0f} of its {bits} bits: {against}."
        )
        remedy = "Narrow the range, or amplify the signal"
        yield Symptom("adc-wastes-bits", coarse, node.every_seed, message, remedy, better)
    elif coarse:
        frac = math.ceil(math.log2(8 * converter.unit / spread))
        settings: Settings = {}
        if converter.bits < frac + WHOLE_BITS:
            settings[join_key(["nodes", node.name, "adc", "bits"])] = min(frac + WHOLE_BITS, 32)
        for signal, held in node.reading_signals.items():
            if held.frac < frac:
                settings |= format_settings(signal, WHOLE_BITS, frac)
        message = f"{node.name} resolves only {bits} bits, too few to place a threshold: {against}."
        yield Symptom("resolution", True, node.every_seed, message, "Add bits", settings)
