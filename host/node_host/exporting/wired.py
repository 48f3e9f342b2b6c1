"""Trains an export's sketches on emulated Unos, and the PC's core on the same trials."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from node_host.exporting import pins
from node_host.exporting.bus import UnoBus, uno_bus
from node_host.exporting.folder import Export, load_export
from node_host.exporting.forms import without_means
from node_host.exporting.network import Network
from node_sim.errors import InputError
from node_sim.nodes.config import Config
from node_sim.nodes.native import CoreNode, exchange_length
from node_sim.nodes.node import Bits, Block, Reply
from node_sim.nodes.state import Words, digests_of, fields_of, word_names
from node_sim.nodes.terms import Operation, Task
from node_sim.results.runs import score_rule
from node_sim.scenario.table import suggest
from node_sim.training.executor import execute
from node_sim.training.plan import Plan, plan_training
from node_sim.training.readout import final_rule
from node_sim.training.schedule import Stage, operate_at
from node_sim.training.setup import Setup
from node_sim.training.train import Progress

_MOST_TRIALS = 2400  # unless they are set, since simavr takes a minute for so many
_DAMAGE = ("bit_error_rate", "burst_rate", "burst_bytes", "byte_loss_rate", "byte_duplicate_rate")
_SETTINGS = ("training.trials", "link.seed", *(f"link.{key}" for key in _DAMAGE))


@dataclass(frozen=True)
class WiredTraining:
    """True if the boards ended with the PC's digest."""

    trials: int
    from_nothing: bool
    digest: str  # of the words that the boards gave
    pc_digest: str  # of the same words on the PC, with its tallies of faults at 0
    difference: str | None  # the first
    pe: float  # of the rule that the boards learned
    pf: float
    pd: float
    damaged_slices: int  # milliseconds in which a board heard a damaged byte
    seconds: float  # that the training took by the boards' clocks

    def __bool__(self) -> bool:
        return self.digest == self.pc_digest

    def to_dict(self) -> dict[str, Any]:
        return {"match": bool(self), "ran_on": "Unos in simavr"} | asdict(self)


def verify_wired(
    export: Export | str | Path,
    settings: Mapping[str, Any] | None = None,
    *,
    from_trained: bool = False,
    progress: Progress | None = None,
) -> WiredTraining:
    """Build each node's sketch, join them in simavr, and train them with labels on a pin.

    They start from nothing, unless `from_trained` or they cannot. `settings` may give
    `training.trials`, and the rates of damaged bytes under `link`.
    """
    loaded = export if isinstance(export, Export) else load_export(export)
    network, settings = loaded.network, dict(settings or {})
    if not network.learns or loaded.format == 1:
        raise InputError("--wired trains boards over a bus; export this run again, with --learn")
    for key in settings:
        if key not in _SETTINGS:
            raise InputError(f"{key} cannot be set for boards on a bus; {suggest(key, _SETTINGS)}")
    from_nothing = not from_trained and bool(network.routing.exchange)
    plan, seeds = _plan(network, settings, from_nothing), range(network.seed, network.seed + 1)
    with uno_bus(loaded) as bus:
        if from_nothing:
            bus.start_over()
        bus.damage(plan.scenario.link)
        start = bus.milliseconds
        for done, label in enumerate(feed_trials(bus, plan, seeds), 1):
            bus.next_round(label)
            if progress:
                progress(done / plan.trials)
        seconds = (bus.milliseconds - start) / 1000
        bus.ground(pins.TEACH_PIN, False)
        given = {name: bus.words_of(node) for name, node in network.nodes.items()}

    cores = [
        _Tracker() if node.kind == "tracker" else CoreNode() for node in network.nodes.values()
    ]
    # The frames are checked, so a lossy radio has no part in this training.
    lossless = replace(plan, scenario=plan.scenario.with_settings({"link.radio": "deployed"}))
    on_pc = {name: words[0] for name, words in execute(lossless, cores, seeds).states.items()}
    expected, learned, differences = [], {}, []
    for name, node in network.nodes.items():
        fields_of(node.options, on_pc[name])["common"]["faults"] = 0
        expected.append(on_pc[name][None, node.kept_words])
        differences += [
            f"node {name!r} has {word} for {word_names(node.options)[place]}, "
            f"and the PC has {on_pc[name][place]}"
            for place, word in zip(node.kept_words, given[name], strict=True)
            if word != on_pc[name][place]
        ]
        learned[name] = node.words.copy()
        learned[name][node.kept_words] = given[name]
        if node.kind == "tracker":
            without_means(node.config, learned[name])
    scores, _ = score_rule(plan, final_rule(plan.scenario, plan.setups, learned))
    return WiredTraining(
        plan.trials,
        from_nothing,
        digests_of([words[None] for words in given.values()]).tobytes().hex(),
        digests_of(expected).tobytes().hex(),
        next(iter(differences), None),
        float(scores.pe),
        float(scores.pf),
        float(scores.pd),
        bus.damaged_slices,
        seconds,
    )


def feed_trials(bus: UnoBus, plan: Plan, seeds: range) -> Iterator[int]:
    """Puts each trial's readings on the boards' pins, and yields its label."""
    bus.ground(pins.REFERENCE_PIN)
    readings = {
        name: node.scale.readings(plan.source.codes(seeds, 0, plan.trials, node.number)[0])
        for name, node in bus.network.nodes.items()
        if node.scale
    }
    for trial, label in enumerate(plan.source.labels(seeds, 0, plan.trials)[0].tolist()):
        bus.sense({name: column[trial] for name, column in readings.items()})
        yield label


class _ExportedPlan(Plan):
    def first_state(self, node: int, seeds: range) -> Words:
        """Its random word too is the export's."""
        return self.setups[self.scenario.order[node]].start[None].copy()


class _Tracker(CoreNode):
    """A node that decides by its thresholds, as it has no means."""

    def load(self, config: Config, state: Words) -> None:
        self._config = config
        super().load(config, state)

    def run(self, task: Task, block: Block) -> Reply[Bits]:
        super().load(self._config, without_means(self._config, self.save()()))
        return super().run(task, block)


def _plan(network: Network, settings: dict[str, Any], from_nothing: bool) -> Plan:
    plan = plan_training(network.scenario.with_settings(settings))
    asked = plan.scenario.training.trials if "training.trials" in settings else None
    trials = asked or min(plan.trials, _MOST_TRIALS)
    starts = network.untrained if from_nothing else {}
    setups = {
        name: Setup(node.converter, node.config, starts.get(name, node.words))
        for name, node in network.nodes.items()
    }
    schedule = tuple(_stages(network, setups[network.primary.name], trials))
    return _ExportedPlan(plan.scenario, plan.recording, plan.tree, setups, schedule)


def _stages(network: Network, primary: Setup, trials: int) -> Iterator[Stage]:
    """Rounds of trials and their exchanges, from where the primary's clock stands."""
    tasks, exchange = network.routing
    if not exchange:
        sigmoids = [node.number for node in network.nodes.values() if node.kind == "sigmoid"]
        yield Stage(tasks + operate_at(sigmoids, Operation.SETTLE), trials, 1)
        return
    tuning, clock = (
        primary.config.tuning,
        fields_of(primary.config.options, primary.start)["common"],
    )
    trial, passed = int(clock["trial"]), int(clock["since_exchange"])
    done = max(trial - passed, 0) if trial < tuning.memory else trial
    while (length := max(exchange_length(tuning, done) - passed, 1)) <= trials:
        yield from (Stage(tasks, length), Stage(exchange))
        done, passed, trials = done + passed + length, 0, trials - length
    if trials:
        yield Stage(tasks, trials)
