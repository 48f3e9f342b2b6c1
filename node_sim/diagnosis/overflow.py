"""Signals that did not fit their formats."""

from collections.abc import Iterator

import numpy as np

from node_sim.diagnosis.evidence import (
    MOST_BITS,
    WHOLE_BITS,
    Symptom,
    Trained,
    format_settings,
    typical,
)
from node_sim.nodes.terms import Feature, Overflow
from node_sim.scenario.grid import Settings
from node_sim.training.formats import WEIGHT_WHOLE_BITS

_HARMFUL_CLIPPING = 0.05  # of the trials


def check_overflow(node: Trained) -> Iterator[Symptom]:
    yield from _weights(node) if node.options.is_centre else _readings(node)
    yield from _thresholds(node)
    yield from _steps(node)


def _narrow_formats(node: Trained) -> tuple[list[str], Settings]:
    """The signals whose formats cover less than the converter's range, and wider ones for them."""
    formats = node.reading_signals
    narrow = [name for name, (bits, frac) in formats.items() if bits - frac < WHOLE_BITS]
    settings: Settings = {}
    for name in narrow:
        settings |= format_settings(name, WHOLE_BITS, formats[name].frac)
    return narrow, settings


def _readings(node: Trained) -> Iterator[Symptom]:
    counts = node.faults["saturated_inputs"]
    if (seeds := counts > 0).any():
        signals, settings = _narrow_formats(node)
        count = typical(counts[seeds])
        message = (
            f"The observation of {node.name} saturates {count:,} times in {node.plan.trials:,} "
            f"trials: the format of its {' and '.join(signals)} covers too little of the ADC range."
        )
        alarm = count > _HARMFUL_CLIPPING * node.plan.trials
        remedy = f"Leave {WHOLE_BITS} bits above the binary point"
        yield Symptom("observation-saturates", alarm, seeds, message, remedy, settings)


def _weights(node: Trained) -> Iterator[Symptom]:
    (bits, frac), counts = node.options.weight, node.faults["saturated_inputs"]
    wraps = node.options.overflow == Overflow.WRAP
    # The first counts are few, and give wild weights. Those that stay at the top matter.
    at_top = (node.signals["weight"][0] == 2 ** (bits - 1) - 1).any(-1)
    if (seeds := (counts > 0) & (at_top | wraps)).any():
        message = (
            f"The weights of {node.name} {'wrap' if wraps else 'saturate'} "
            f"{typical(counts[seeds]):,} times: their format ends at {2 ** (bits - 1 - frac)} "
            "nats, so the best inputs count for too little."
        )
        settings = format_settings("weight", max(WEIGHT_WHOLE_BITS, bits - frac + 1), frac)
        yield Symptom("weight-saturates", True, seeds, message, "Widen the weights", settings)


def _thresholds(node: Trained) -> Iterator[Symptom]:
    """An edge may rightly drift to the end of the converter's range, where it never fires."""
    counts = node.faults["saturated_thresholds"]
    if not (seeds := counts > 0).any():
        return
    times = f"{typical(counts[seeds]):,} times"
    signals, settings = _narrow_formats(node)
    if node.options.overflow == Overflow.WRAP:
        message = (
            f"The threshold of {node.name} overflows and wraps {times}. Each time it jumps to the "
            "other end of its range, and what it had learned is lost."
        )
        settings["arithmetic.overflow"] = "saturate"
        yield Symptom("threshold-wraps", True, seeds, message, "Saturate instead", settings)
    elif "threshold" in signals:
        message = (
            f"The threshold of {node.name} saturates {times}: its format covers too little of "
            "the ADC range, so it cannot go where the readings lead it."
        )
        remedy = f"Leave {WHOLE_BITS} bits above the binary point"
        yield Symptom("threshold-saturates", True, seeds, message, remedy, settings)


def _steps(node: Trained) -> Iterator[Symptom]:
    options = node.options
    (bits, frac), seeds = options.step, node.faults["saturated_gains"] != 0
    if Feature.FLOATING_STEP in options.features or not np.any(seeds):
        return  # a floating gain is bounded only by the threshold's own range
    largest = 2.0 ** (bits - 1 - frac)
    message = (
        f"The step of {node.name} saturates: its format ends at {largest:.3g}, so early steps are "
        "smaller than the step law asks, and learning is slower."
    )
    remedy = "Leave step.frac unset, so that the gain floats, or widen it"
    settings = {"arithmetic.step.bits": min(frac + WHOLE_BITS, MOST_BITS)}
    yield Symptom("step-saturates", largest < 1 / 16, seeds, message, remedy, settings)
