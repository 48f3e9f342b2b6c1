"""The mirror is a second implementation: fxpmath does its narrowing, and the C core nothing."""

import importlib
import pickle
import re
import subprocess
import sys
from pathlib import Path

import fxpmath
import pytest
from node_sim._native import lib

import node_sim
from node_sim.nodes import terms
from node_sim.nodes.native import CoreNode
from node_sim.training.executor import execute
from node_sim.training.plan import plan_training

REPLAY = """
import pickle, sys, types
sys.modules["node_sim._native"] = types.SimpleNamespace(ffi=None, lib=None)
from node_sim.nodes.mirror.node import MirrorNode
for calls, final in pickle.load(sys.stdin.buffer):
    node = MirrorNode()
    for method, arguments in calls:
        getattr(node, method)(*arguments)
    print((node.save()() == final).all())
"""


class Recorder:
    def __init__(self):
        self.calls, self._node = [], CoreNode()

    def __getattr__(self, method):
        def call(*arguments):
            self.calls.append((method, arguments))
            return getattr(self._node, method)(*arguments)

        return call


def test_the_mirror_trains_in_a_process_that_has_no_c_core():
    recorded = []
    for name in ("tandem", "fusion8-paper"):
        plan = plan_training(node_sim.load(name, {"training.trials": 100}))
        nodes = [Recorder() for _ in plan.setups]
        finals = execute(plan, nodes, range(2)).states.values()
        recorded += [(node.calls, final) for node, final in zip(nodes, finals, strict=True)]
    replay = subprocess.run(
        [sys.executable, "-c", REPLAY], input=pickle.dumps(recorded), capture_output=True
    )
    assert replay.stdout.split() == [b"True"] * 11, replay.stderr.decode()


# Narrow enough that words are rounded and saturate.
SETTINGS = {"training.trials": 200, "arithmetic.threshold": {"bits": 8, "frac": 7}}


def test_all_agree_while_fxpmath_is_whole():
    assert node_sim.verify("tandem", SETTINGS, seed=1)


def test_fxpmath_does_the_rounding(monkeypatch):
    rounding = fxpmath.Fxp._round
    monkeypatch.setattr(fxpmath.Fxp, "_round", lambda fxp, val, method: rounding(fxp, val, "ceil"))
    assert not node_sim.verify("tandem", SETTINGS, seed=1)


def test_fxpmath_does_the_saturation(monkeypatch):
    clip = fxpmath.utils.clip
    monkeypatch.setattr(fxpmath.utils, "clip", lambda val, least, most: clip(val, least, most // 2))
    assert not node_sim.verify("tandem", SETTINGS, seed=1)


ENUMS = ["Rounding", "Overflow", "Role", "Shape", "Feature", "Task", "Signal", "Operation"]


@pytest.mark.parametrize("name", [*ENUMS, "Section"])
def test_the_enums_are_those_of_the_c(name):
    members = getattr(terms, name).__members__
    assert {key: getattr(lib, f"NS_{key}") for key in members} == members


HEADERS = sorted((Path(__file__).parents[2] / "csrc/core").glob("ns_*.h"))
# C functions that Python or NumPy has built in, or that are methods of Number or of Options.
BUILT_IN = {"top_bit", "shift", "min", "max", "clamp_wide", "is_negative", "is_positive"}
BUILT_IN |= {"saturate", "distance", "split_of", "round", "narrow", "has", "is_centre"}
BUILT_IN |= {"pattern_count", "side_count", "reading_format", "histogram_count", "is_pattern"}
BUILT_IN |= {"shift_right", "is_paper", "is_sigmoid", "times"}
# They tell a host or a board what to ask of a node, and no node's bits depend on them.
FOR_THE_CALLER = ["exchange_length", "exchange_is_due", "needs", "common_of"]


@pytest.mark.parametrize("header", HEADERS, ids=lambda each: each.name)
def test_each_function_of_the_c_has_a_twin_of_its_name(header):
    twin = importlib.import_module(f"node_sim.nodes.mirror.{header.stem.removeprefix('ns_')}")
    names = re.findall(r"^NS_(?:INLINE|OUTLINE|HOT) \w+ \*?ns_(\w+)\(", header.read_text(), re.M)
    assert names
    assert {*names} - {*vars(twin), *BUILT_IN, *FOR_THE_CALLER} == set()
