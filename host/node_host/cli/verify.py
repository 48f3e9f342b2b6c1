"""`node-sim verify`: compare the mirror, the core and any boards."""

from node_host import verifying
from node_host.cli.options import (
    JsonOption,
    ScenarioArgument,
    SeedOption,
    SeedsOption,
    SetOption,
    load_scenario,
)
from node_host.cli.output import plain, print_json, print_line
from node_host.cli.progress import progress_bar
from node_host.cli.wiring import NO_LINKS, WiringOptions
from node_sim.errors import NodeSimError


def verify(
    scenario: ScenarioArgument,
    *,
    settings: SetOption = (),
    seed: SeedOption = 0,
    seeds: SeedsOption = 1,
    links: WiringOptions = NO_LINKS,
    json: JsonOption = False,
) -> None:
    """Train the C core, its fxpmath mirror and any boards on the same trials, and compare them.

    A mismatch names the first step, node and field that differ, and gives exit status 1.

    Example: node-sim verify tandem --set arithmetic.word_bits=8 --emulate B=uno
    """
    loaded, wiring = load_scenario(scenario, settings), links.wiring()
    with progress_bar("Verifying") as progress:
        found = verifying.verify(loaded, wiring=wiring, seed=seed, seeds=seeds, progress=progress)
    if json:
        print_json(found.to_dict())
    if not found:
        raise NodeSimError(plain(f"mismatch; the first is at {found.difference}"))
    if not json:
        which = f"seed {seed}" if seeds == 1 else f"seeds {seed} to {found.seeds[-1]}"
        print_line(f"{found.scenario}: every bit matches, over {found.trials:,} trials of {which}.")
        print_line(f"Compared: {', '.join(found.sides)}.")
        print_line(f"A node's whole state was checked {found.comparisons:,} times.")
