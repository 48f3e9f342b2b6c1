"""The false-alarm recursion of Wang, Shen and Zhang: on H0, threshold += gain * (u - rate)."""

from node_sim.nodes.config import Config, Options
from node_sim.nodes.mirror.common import Common
from node_sim.nodes.mirror.fixed import Q30
from node_sim.nodes.mirror.step import Steps, Threshold, choose_step, fit_gain, set_steps, take_step
from node_sim.nodes.mirror.word import ALWAYS, Mask, Number, signal


def set_rate_steps(config: Config, common: Common, log_gain: Number) -> Steps:
    gain = fit_gain(config, common, log_gain, ALWAYS)
    return set_steps(config.options, common, gain, signal(config.tuning.rate, Q30), ALWAYS, ALWAYS)


def rate_update(
    options: Options, common: Common, threshold: Threshold, steps: Steps, is_h1: Mask, alarm: Mask
) -> None:
    is_h0 = ~is_h1
    if is_h0.any():
        take_step(options, common, threshold, choose_step(alarm, steps), is_h0, ~alarm)
