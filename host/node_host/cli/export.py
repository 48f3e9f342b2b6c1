"""`node-sim export`."""

from pathlib import Path

import node_host
import node_sim
from node_host.boards.cost import cost_unit
from node_host.boards.description import load_chip
from node_host.cli.options import JsonOption, OverwriteOption, Switch
from node_host.cli.output import print_json, print_line, print_table
from node_host.cli.summary import finding_lines, print_passage, print_verdict
from node_host.exporting.footprint import Size, Speed, footprints
from node_host.exporting.scale import Scale


def export(
    result: Path,
    /,
    *,
    out: Path,
    seed: int | None = None,
    learn: Switch = False,
    track: Switch = False,
    board: str | None = None,
    name: str | None = None,
    overwrite: OverwriteOption = False,
    force: Switch = False,
    json: JsonOption = False,
) -> None:
    """Write a trained network as a C library for CMake, Arduino and PlatformIO.

    Example: node-sim export results --out detector

    Parameters
    ----------
    result
        The folder that `node-sim run --out` wrote, or its result.json.
    out
        A folder for the library.
    seed
        The run to export; by default the median one.
    learn
        Let the nodes keep learning. Without it they only decide, in far less memory.
    track
        Keep only the window update, at the fixed step of training.memory: the smallest node that
        still follows its sensor.
    board
        Build each node for this board, and report its bytes and cycles. Beside those that
        `node-sim boards` lists, there are attiny25 and attiny85.
    name
        The start of every C name; by default the scenario's name.
    force
        Export even a run that never alarms, or always does.
    """
    loaded = node_sim.load_result(result)
    chip = load_chip(board) if board else None
    done = node_host.export(
        loaded,
        out,
        seed=seed,
        learn=learn,
        track=track,
        name=name,
        overwrite=overwrite,
        force=force,
    )
    network = done.network
    nodes = network.nodes.values()
    built = footprints(network, chip) if chip else {}
    sizes = {name: each.size for name, each in built.items()}
    speeds = {name: each.speed() for name, each in built.items()}
    verdict, alarms = loaded.verdict_of(network.seed), loaded.diagnosis.alarms
    if json:
        print_json(
            {
                "format": 1,
                "folder": out.resolve(),
                "name": network.name,
                "learns": network.learns,
                "tracks": network.tracks,
                "seed": network.seed,
                "digest": network.digest,
                "verdict": verdict.to_dict(),
                "verdict_on_all_seeds": loaded.verdict.to_dict(),
                "alarms": [alarm.to_dict() for alarm in alarms],
                "nodes": {
                    node.name: {"prefix": node.prefix, "reading": node.scale} for node in nodes
                },
                "files": done.files,
            }
            | ({"board": chip.name, "sizes": sizes, "speeds": speeds} if chip else {})
        )
        return
    print_verdict(verdict)
    if len(loaded.seeds) > 1 and not loaded.verdict.sound:
        print_line(f"  Over all the seeds it is not sound. {' '.join(loaded.verdict.reasons)}")
    print_passage(finding_lines(alarms))
    form = "track their sensors" if track else "keep learning" if learn else "decide only"
    print_line(f"Exported seed {network.seed} (digest {network.digest}) to {out}: {form}.")
    print_table(
        ["Node", "Header", "Its call takes"],
        [(node.name, f"src/{node.prefix}.h", _takes(node.scale)) for node in nodes],
        labels=3,
    )
    if chip:
        print_line(f"On {chip.title}, with each call's mean {cost_unit(chip)} in an emulator:")
        columns = ["Node", "Flash", "RAM", "Stack", "Fits", "Decide"]
        columns += ["Learn", "Slowest learn"] * network.learns
        print_table(columns, [_costs(n, sizes[n], speeds[n])[: len(columns)] for n in sizes])
    if network.learns and not all(size.fits for size in sizes.values()):
        smaller = "" if track else "use --track in place of --learn, or "
        print_line(f"To make a node fit, {smaller}let it only decide, or choose a larger chip.")
    if any(node.scale and not node.scale.is_counts for node in nodes):
        print_line(
            "A node with no described converter does not take ADC counts. For counts, give it "
            "adc = { bits = ..., range = [low, high] } in the scenario, and train again."
        )
    print_line(f"Check it with: node-sim verify {out}")


def _costs(name: str, size: Size, speed: Speed | None) -> list[str]:
    counts = (speed.decide, speed.learn, speed.worst_learn) if speed else (0, 0, 0)
    return [
        name,
        *(f"{each:,}" for each in (size.flash_bytes, size.ram_bytes, size.stack_bytes)),
        "yes" if size.fits else "NO",
        *(f"{count:,.0f}" if count else "" for count in counts),
    ]


def _takes(scale: Scale | None) -> str:
    if scale is None:
        return "only its inputs' bits"
    if scale.is_counts:
        return f"{scale.bits}-bit ADC counts"
    value = f"(value - {scale.origin!r})" if scale.origin else "value"
    return f"floor({value} / {scale.unit!r})"
