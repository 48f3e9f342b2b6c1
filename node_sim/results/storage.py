"""The JSON document of a result, and reading it back."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from pydantic_core import to_json
from xxhash import xxh3_128_hexdigest

from node_sim import __version__
from node_sim.data.converter import Converter
from node_sim.diagnosis import Diagnosis
from node_sim.errors import InputError
from node_sim.nodes.config import Config
from node_sim.nodes.native import CoreNode
from node_sim.nodes.state import DIGEST_BYTES, Words, digests_of, word_count
from node_sim.recording import Confusion
from node_sim.results.failures import Failures
from node_sim.results.migration import migrate_node
from node_sim.results.result import ROWS_AT_ONCE, ResultData
from node_sim.results.runs import Runs, take
from node_sim.rule import Rule
from node_sim.scenario import Scenario
from node_sim.theory import Scores
from node_sim.training.adoption import edges_of
from node_sim.training.readout import final_rule
from node_sim.training.setup import Setup

FORMAT = 2
FILE_NAME = "result.json"
_CONFIG = TypeAdapter(Config)
_CONVERTER: TypeAdapter[Converter | None] = TypeAdapter(Converter | None)
_DAMAGE = ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError


def heading(result: ResultData) -> dict[str, Any]:
    """All of the document but its runs and the nodes' words."""
    optional = {"optimum": result.optimum, "recording": result.recording}
    return {
        "format": FORMAT,
        "kind": "run",
        "version": __version__,
        "scenario": result.scenario.to_dict(),
        "engine": result.engine,
        **{key: value for key, value in optional.items() if value},
        "verdict": result.verdict.to_dict(),
        "summary": result.summary(),
        "notes": result.notes,
        "diagnosis": result.diagnosis.to_dict(),
        "failures": result.failures and asdict(result.failures),
    }


def encode(result: ResultData, extra: dict[str, Any]) -> Iterator[bytes]:
    """The document with some more keys, in pieces, since a million runs would fill the memory."""
    yield to_json(heading(result) | extra, inf_nan_mode="null")[:-1] + b',"runs":['
    runs, separator = result.each_run(), b""
    while some := list(islice(runs, ROWS_AT_ONCE)):
        yield separator + to_json(some)[1:-1]
        separator = b","
    yield b"]}\n"


def stored_nodes(result: ResultData) -> dict[str, Any]:
    """The keys that a saved result has besides: what `export` needs."""
    nodes = {
        name: {
            "converter": setup.converter,
            "config": setup.config,
            "start": setup.start.tolist(),
            "states": result.states[name].tolist(),
        }
        for name, setup in result.setups.items()
    }
    return {"kept": result.kept, "nodes": nodes, "checksum": _checksum(result.states)}


def read_result(path: str | Path) -> ResultData:
    path = Path(path, FILE_NAME) if Path(path).is_dir() else Path(path)
    try:
        document = json.loads(path.read_bytes())
        if document["format"] > FORMAT:
            fault = f"has format {document['format']}; upgrade node-sim to read it"
        elif "unheld" in document:
            fault = f"holds no nodes, since {document['unheld']}"
        elif document["kind"] not in ("run", "solve") or "nodes" not in document:
            fault = "holds no trained nodes; save some with `node-sim run --out`"
        else:
            return _decode(document)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
        fault = f"is damaged, or is not a result ({cause[:200]}); train again"
    raise InputError(f"{path} {fault}")


def _decode(document: dict[str, Any]) -> ResultData:
    scenario, rows = Scenario.from_dict(document["scenario"]), document["runs"]
    nodes = {name: document["nodes"][name] for name in scenario.order}
    runs, seeds = _runs(scenario, rows), range(rows[0]["seed"], rows[0]["seed"] + len(rows))
    kept = take(runs, [seeds.index(seed) for seed in document["kept"]])
    converters = {
        name: _CONVERTER.validate_python(node["converter"]) for name, node in nodes.items()
    }
    states = {name: np.array(node["states"], np.int32) for name, node in nodes.items()}
    setups = {}
    if document["format"] == 1:
        is_whole = np.array_equal(digests_of(list(states.values())), kept.digests)
        for name in nodes:
            setups[name], states[name] = migrate_node(
                scenario, name, rows[0]["trials"], converters[name], nodes
            )
    else:
        is_whole = _checksum(states) == document["checksum"]
        for name, node in nodes.items():
            config = _CONFIG.validate_python(node["config"])
            setups[name] = Setup(converters[name], config, np.array(node["start"], np.int32))
    if not is_whole:
        raise ValueError("the nodes' states do not match their digests")
    result = ResultData(
        scenario,
        document["engine"],
        seeds,
        rows[0]["trials"],
        setups,
        runs,
        states,
        document["kept"],
        document.get("optimum"),
        document.get("recording"),
        document["notes"],
        [row["link"] for row in rows] if "link" in rows[0] else None,
        diagnosis=TypeAdapter(Diagnosis).validate_python(document["diagnosis"]),
        failures=TypeAdapter(Failures | None).validate_python(document.get("failures")),
    )
    _check_states(result, kept.rule)
    result.verdict_of()  # which finds a damaged optimum or baseline
    return result


def _checksum(states: dict[str, Words]) -> str:
    """Not the runs' digests, which stay those of the core that trained them."""
    return xxh3_128_hexdigest(digests_of(list(states.values())).tobytes())


def _runs(scenario: Scenario, rows: list[dict[str, Any]]) -> Runs:
    def column(kind: type, *keys: str | int) -> Any:
        values: list[Any] = rows
        for key in keys:
            values = [value[key] for value in values]
        return np.array(values, kind).reshape(len(rows))

    digests = b"".join(bytes.fromhex(row["digest"]) for row in rows)
    return Runs(
        Rule.from_dict(_rule_columns(rows)),
        np.frombuffer(digests, np.uint8).reshape(len(rows), DIGEST_BYTES),
        Scores(*(column(float, key) for key in ("pe", "pf", "pd", "cost"))),
        [
            Confusion(*(column(int, "test", part, key) for key in ("tp", "fp", "tn", "fn")))
            for part in range(len(rows[0].get("test", ())))
        ],
    )


def _rule_columns(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """The runs' rules as one, with a list where each run has a value."""

    def columns(values: list[Any]) -> Any:
        if not isinstance(values[0], dict):
            return values
        return {key: columns([value[key] for value in values]) for key in values[0]}

    keys = ["intervals"] if "intervals" in rows[0] else ["thresholds", "polarity"]
    keys += ["fusion"] * ("fusion" in rows[0])
    return {key: columns([row[key] for row in rows]) for key in keys}


def _check_states(result: ResultData, stored: Rule) -> None:
    for name, setup in result.setups.items():
        if result.states[name].shape != (len(result.kept), word_count(setup.config.options)):
            raise ValueError("a node's state has the wrong length")
        if (setup.converter is None) != (name == result.scenario.centre):
            raise ValueError("only a fusion centre has no converter")
        CoreNode().load(setup.config, result.states[name][:1])
    held = final_rule(result.scenario, result.setups, result.states)

    def words(rule: Rule) -> object:
        edges = {name: edges_of(result.setups[name], node) for name, node in rule.intervals.items()}
        fusion = rule.fusion and rule.fusion.to_dict()
        return {name: np.array(each).tolist() for name, each in edges.items()}, fusion

    if words(held) != words(stored):
        raise ValueError("the thresholds do not match the nodes' states")
