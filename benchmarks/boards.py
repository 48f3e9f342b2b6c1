"""What the firmware costs on each chip, from the images that users flash.

    python benchmarks/boards.py [BOARD ...]

Emulators count, so every figure is the same on any machine with the same cross compilers.
"""

import sys

from node_host.boards.build import build_firmware
from node_host.boards.cost import cost_unit
from node_host.boards.description import board_names, load_board
from node_host.boards.profile import WINDOW_SENSOR, standard_profiles
from node_host.cli.output import print_line, print_table


def print_sizes(images, profiles):
    rows = [
        [
            name,
            image.flash_bytes,
            image.ram_bytes,
            image.contents.static_bytes,
            image.stack_bytes,
            max(profile.deepest_stack for profile in profiles[name].values()),
        ]
        for name, image in images.items()
    ]
    print_table(["bytes", "flash", "RAM", "static", "stack bound", "stack seen"], rows)


def print_costs(images, profiles):
    rows = {}
    for nodes in profiles.values():
        for node, profile in nodes.items():
            for work, cost in profile.costs.items():
                rows.setdefault((node, work), []).append(f"{cost.mean:,.0f}")
    units = [f"{name}, {cost_unit(image.board)}" for name, image in images.items()]
    print_table(["node", "work", *units], [[*key, *means] for key, means in rows.items()], labels=2)


def print_pace(board, profile):
    cost = profile.commonest_trial
    allowed = cost.cycles_on_the_line(board.clock_hz, board.serial.baud)
    print_line(
        f"{board.name}: a learning trial of a {WINDOW_SENSOR}, takes {cost.mean:,.0f} cycles, and "
        f"{allowed:,.0f} to arrive at {board.serial.baud:,} baud: {cost.mean / allowed:.2f} times."
    )


def main(names):
    images = {name: build_firmware(load_board(name)) for name in names}
    profiles = {name: standard_profiles(image) for name, image in images.items()}
    print_sizes(images, profiles)
    print_line()
    print_costs(images, profiles)
    print_line()
    for name, image in images.items():
        if cost_unit(image.board) == "cycles":
            print_pace(image.board, profiles[name][WINDOW_SENSOR])


if __name__ == "__main__":
    main(sys.argv[1:] or board_names())
