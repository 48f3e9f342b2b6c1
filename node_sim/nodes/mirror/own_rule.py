"""Runs a user's UpdateRule at an edge. The C has no twin of this."""

from node_sim.errors import InputError
from node_sim.nodes.config import Options
from node_sim.nodes.mirror.common import Common
from node_sim.nodes.mirror.fixed import clamp, lsb
from node_sim.nodes.mirror.step import Threshold, step_format, take_step
from node_sim.nodes.mirror.word import Mask, Number, choose
from node_sim.nodes.update_rule import EdgeTrial, UpdateRule, name_of

_HOW = (
    "make it from the trial's numbers with +, -, *, abs, / by a whole number, and node_sim.choose "
    "in place of `if`, since each has a value for every seed"
)


def own_update(
    options: Options,
    common: Common,
    k: Threshold,
    rule: UpdateRule,
    trial: EdgeTrial,
    fires_below: Mask,
    heeded: Mask,
) -> None:
    held = options.threshold
    # A node that fires below K fires at K too, so the mirrored threshold is one LSB lower.
    mirrored = trial._replace(
        reading=choose(fires_below, -trial.reading, trial.reading),
        threshold=choose(fires_below, -lsb(held) - k.value, k.value),
    )
    try:
        wanted = rule.step(mirrored)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the step of the {name_of(rule)} failed: {error}; {_HOW}") from error
    if not isinstance(wanted, Number):
        raise InputError(f"the step of the {name_of(rule)} is a {type(wanted).__name__}; {_HOW}")
    moves = heeded & (wanted != 0)
    if moves.any():
        most = 2.0 ** (held.bits - held.frac - 2)  # as for the core's gain
        step = clamp(choose(fires_below, -wanted, wanted), -most, most)
        rounded = step.narrow(step_format(options, options.residue_bits), options.rounding)
        take_step(options, common, k, rounded, moves, step < 0)
