"""What rounding does to steps that shrink towards one LSB."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from node_sim.diagnosis.evidence import MOST_BITS, Symptom, Trained, typical
from node_sim.nodes.config import Config
from node_sim.nodes.roles import role_of
from node_sim.nodes.state import State
from node_sim.nodes.terms import OCTAVE, POWER_ONE, Feature, Rounding
from node_sim.rule import Flags, Floats
from node_sim.scenario.grid import Settings

UP, DOWN = 0, 1
# A threshold settles where its two steps balance, so what counts is how their ratio changes.
_HARMFUL_TILT = 2
_HARMFUL_RATE_TILT = 1.2  # a false-alarm rate is off by the same factor
_STALLED = 0.25  # of both steps is left
_NEGLIGIBLE_SHARE = 1 / 50  # a threshold with so lopsided a coupling is seldom consulted
_GUARD_BITS = 5  # below the smallest step, which then is right to 2%


def wanted_steps(config: Config, state: State, trials: NDArray[Any]) -> Floats:
    """What the step law asks at `trials` (..., state), in LSBs: (..., state, threshold, way).

    A threshold that does not learn has steps of 0.
    """
    tuning, pull = config.tuning, role_of(config.options).pull(config, state)
    trial = trials[..., None]
    counted = np.maximum(trial * pull.counted + tuning.step.offset, 1)
    log_step = tuning.step.log_size - OCTAVE * np.log2(counted) * tuning.step.power / POWER_ONE
    row = np.searchsorted([row.trial for row in tuning.table], trial, "right")
    log_step += np.array([0, *(row.log_step for row in tuning.table)])[row]
    log_gain = np.minimum(log_step + pull.log_boost, tuning.log_most_gain) + pull.log_scale
    gain = 2 ** (log_gain / OCTAVE) * pull.learns * (trial > 0)
    return np.stack([gain * pull.up_share, gain * (1 - pull.up_share)], -1)


def check_rounding(node: Trained) -> Iterator[Symptom]:
    options, tuning = node.options, node.config.tuning
    wanted = wanted_steps(node.config, node.state, node.state["common"]["trial"])
    gain = wanted.sum(-1, keepdims=True)
    matters = wanted.min(-1) > (0 if tuning.rate else _NEGLIGIBLE_SHARE * gain[..., 0])
    if not matters.any():
        return
    wanted[~matters] = gain[~matters] = 1
    least, step_lsb = 2 ** (tuning.log_least_gain / OCTAVE), _step_lsb(node)
    held = np.maximum(gain, least)
    held = held // step_lsb * step_lsb if step_lsb else held
    taken = _rounded(node, wanted * held / gain)
    kept = taken / wanted

    stalled = matters & (kept.max(-1) < _STALLED)
    tilted = kept > (_HARMFUL_RATE_TILT if tuning.rate else _HARMFUL_TILT) * kept[..., ::-1]
    harms = {
        "stall": stalled,
        "drift-down": matters & ~stalled & tilted[..., DOWN],
        "drift-up": matters & ~stalled & tilted[..., UP],
    }
    for kind, where in harms.items():
        if (seeds := where.any(-1)).any():
            message = _account(node, kind, where, wanted[where].mean(0), taken[where].mean(0))
            is_cut = bool(np.median(held[where] / gain[where]) < _STALLED)
            needed = max(math.ceil(_GUARD_BITS - math.log2(np.quantile(wanted[matters], 0.05))), 1)
            yield Symptom(kind, True, seeds, message, *_cure(node, needed, is_cut=is_cut))
    if (seeds := (matters & (gain[..., 0] < least / 2)).any(-1)).any():
        message = (
            f"The gain of {node.name} has stopped shrinking, since smaller steps would underflow "
            f"its {options.residue_bits}-bit residue. The threshold keeps jittering."
        )
        wider = {"arithmetic.residue_bits": min(options.residue_bits + 8, MOST_BITS)}
        yield Symptom("gain-floor", False, seeds, message, "Widen the residue", wider)
    elif (seeds := (matters & (wanted.min(-1) < 1)).any(-1)).any():
        message = (
            f"The steps of {node.name} are below one LSB, and end near "
            f"{np.median(wanted[matters].min(-1)):.2g} LSB, so {node.rounding} rounding decides "
            "how the threshold moves."
        )
        yield Symptom("small-steps", False, seeds, message)
    elif not options.residue_bits and not node.makes_passes:
        yield from _forecast(node, matters[0])


def _forecast(node: Trained, matters: Flags) -> Iterator[Symptom]:
    later = np.geomspace(node.state["common"]["trial"][0], node.config.tuning.memory, 96)
    smallest = wanted_steps(node.config, node.state[:1], later[:, None])[:, 0].min(-1)
    if (below := later[(matters & (smallest < 1)).any(-1)]).size:
        message = (
            f"The steps of {node.name} would fall below one LSB near learning trial "
            f"{float(f'{below[0]:.2g}'):,.0f}, and {node.rounding} rounding would then decide "
            "where the threshold ends."
        )
        remedy = "Before training for longer, carry what rounding drops"
        settings = {"arithmetic.rounding": "carry"}
        yield Symptom("small-steps-ahead", False, node.every_seed, message, remedy, settings)


def _step_lsb(node: Trained) -> float:
    """In LSBs of the threshold, or 0 if the gain floats."""
    options = node.options
    is_fixed = Feature.FLOATING_STEP not in options.features
    return is_fixed * 2.0 ** (options.threshold.frac - options.step.frac)


def _rounded(node: Trained, steps: Floats) -> Floats:
    """The sizes that are left of [up, down] steps, on average."""
    if node.options.rounding == Rounding.FLOOR:
        return np.abs(np.floor(steps * [1, -1]))
    if node.options.rounding == Rounding.TOWARD_ZERO:
        return np.floor(steps)
    return (
        np.asarray(steps * 2.0**node.options.residue_bits).round() / 2.0**node.options.residue_bits
    )


def _account(node: Trained, kind: str, where: Flags, wanted: Floats, taken: Floats) -> str:
    faults, effect = node.faults[where.any(-1)], "stalls"
    if kind != "stall":
        way = kind.removeprefix("drift-")
        below = np.broadcast_to(node.role.pull(node.config, node.state).fires_below, where.shape)
        more = typical(below[where]) == (way == "up")
        effect = f"is dragged {way}, towards {'more' if more else 'fewer'} alarms"
    sentences = [f"The threshold of {node.name} {effect}, under {node.rounding} rounding."]
    if first := typical(faults["small_step_trial"]):
        when = f"{first:,}" + " of a pass" * node.makes_passes
        sentences.append(f"A step first fell below one LSB at learning trial {when}.")
    sentences.append(
        f"At the end, steps of {wanted[UP]:.3g} LSB up and {wanted[DOWN]:.3g} down become "
        f"{taken[UP]:.3g} and {taken[DOWN]:.3g}."
    )
    lost = typical(faults["lost_up_steps"]), typical(faults["lost_down_steps"])
    if any(lost):
        sentences.append(f"It lost {lost[UP]:,} upward steps and {lost[DOWN]:,} downward.")
    return " ".join(sentences)


def _cure(node: Trained, needed: int, *, is_cut: bool) -> tuple[str, Settings]:
    """Blame the step's own format, the rounding mode or the residue, whichever drops the bits."""
    options = node.options
    remedies: list[str] = []
    settings: Settings = {}
    if is_cut:
        frac = min(options.threshold.frac + needed, MOST_BITS - 1)
        remedies.append(
            f"The step's format, with {options.step.frac} fraction bits, cuts the gain to nothing: "
            "leave step.frac unset, so that the gain floats, or widen it"
        )
        settings |= {"arithmetic.step.bits": min(frac + 2, MOST_BITS), "arithmetic.step.frac": frac}
    if not options.residue_bits:
        remedies.append(
            f"Give the threshold {needed} more fraction bits, or carry what rounding drops into "
            "the next step"
        )
        settings["arithmetic.rounding"] = "carry"
    if options.rounding != Rounding.STOCHASTIC and needed > options.residue_bits:
        if options.rounding == Rounding.CARRY:
            remedies.append(f"The steps underflow the {options.residue_bits}-bit residue: widen it")
        settings["arithmetic.residue_bits"] = min(needed, MOST_BITS)
    return ". ".join(remedies), settings
