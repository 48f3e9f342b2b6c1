"""What exported nodes take on small chips, and that they run there."""

import json
import subprocess
from functools import cache

import numpy as np
import pytest

from cross_tools import need_board, need_tool
from exports import SCENARIOS, TEN_BITS, run_on_pc, self_test_on_pc, sensor
from node_host import BoardSizer, Wiring, export, load_export, verify_export
from node_host.boards.build import build_program
from node_host.boards.description import load_chip
from node_host.boards.image import Elf
from node_host.boards.simavr import Avr, Stop
from node_host.cli.main import main
from node_host.exporting.footprint import footprints
from node_sim import optimize, run
from node_sim.errors import InputError, NodeSimError
from node_sim.results.storage import encode, stored_nodes

PAIR = {"A": sensor(**TEN_BITS), "B": sensor(inputs=["A"], **TEN_BITS)}
# On a chip, each number leaves as four nibbles on port B.
PRELUDE = """
#include <stdint.h>
#ifdef __AVR__
#include <avr/io.h>
#include "ns_mark.h"
static void show(uint16_t number) {
    DDRB = 15;
    for (uint8_t n = 0; n < 4; n++, number >>= 4) { PORTB = number & 15; ns_mark(); }
}
#else
#include <stdio.h>
static void show(uint16_t number) { printf("%u ", number); }
#endif
static uint16_t seed = 1;
static uint16_t byte(void) {
    seed ^= (uint16_t)(seed << 7); seed ^= seed >> 9; seed ^= (uint16_t)(seed << 8);
    return seed & 255;
}
/* Nearly normal, with a deviation of 104 counts, and a mean of 427 or 597. */
static uint16_t draw(uint8_t h1) { return (uint16_t)(byte() + byte() + (h1 ? 342 : 172)); }
"""


@pytest.fixture(autouse=True)
def tools():
    need_board("uno")


@cache
def pair(bits, feedback="estimates"):
    keys = {"arithmetic": {"word_bits": bits}, "training": {"feedback": feedback}}
    return run({"name": "net", "nodes": PAIR, **keys})


def on_chip_and_pc(name, exported, text):
    """The numbers that a program shows, which must be the same on both."""
    chip, path = load_chip(name), exported.folder / "main.c"
    path.write_text(PRELUDE + text)
    image = build_program(chip, [path, *exported.sources], include=[exported.include])
    assert image.flash_bytes <= chip.memory.flash_bytes
    on_pc = list(map(int, run_on_pc([path], [exported], exported.folder).split()))
    nibbles, mark = [], image.contents.address("ns_mark")
    with Avr(chip, image.elf) as avr:
        for _ in range(4 * len(on_pc)):
            assert avr.run(10**7, until=mark) is Stop.REACHED
            nibbles.append(sum(avr.pin(f"PB{pin}") << pin for pin in range(4)))
        used = image.contents.static_bytes + avr.deepest_stack
    print(f"{name}: {image.flash_bytes} bytes of flash, {used} of RAM with the stack")
    assert used <= chip.memory.ram_bytes
    numbers = (np.reshape(nibbles, (-1, 4)) @ 16 ** np.arange(4)).tolist()
    assert numbers == on_pc
    return numbers


def test_narrow_words_make_a_smaller_node(tmp_path):
    wide, narrow = (
        footprints(export(pair(bits), tmp_path / f"{bits}", learn=True).network, "uno")["B"].size
        for bits in (16, 8)
    )
    print(wide, narrow)
    assert narrow.flash_bytes < wide.flash_bytes <= 6 * 1024 and wide.ram_bytes <= 200
    assert narrow.ram_bytes <= 0.7 * wide.ram_bytes


@pytest.mark.parametrize(("chip", "exchanges"), [("attiny85", 0), ("uno", 1)])
def test_a_node_learns_on_a_chip_as_on_the_pc(chip, exchanges, tmp_path):
    program = """#include "net_b.h"
        static net_b_state node;
        int main(void) {
            uint16_t alarms = 0;
            net_b_init(&node);
            for (uint16_t trial = 1; trial <= 1000; trial++) {
                const bool h1 = byte() & 1;
                const uint16_t reading = draw(h1);
                alarms = (uint16_t)(alarms + net_b_decide(&node, reading, trial));
                if (EXCHANGES) net_b_count(&node, h1, reading);
                net_b_learn(&node, h1, reading, 0, true);
                if (trial % 50 != 0) continue;
                show(alarms);
                show((uint16_t)node.state.members.intervals[0].edges[0].mean.value);
                for (uint8_t operation = 0; EXCHANGES && operation <= NS_FORGET; operation++) {
                    ns_pair pair = {{8192, 24576}};
                    if (net_b_operate(&node, operation, 0, &pair)) show((uint16_t)pair.word[0]);
                }
            }
        }"""
    exported = export(pair(16), tmp_path, learn=True)
    numbers = on_chip_and_pc(chip, exported, program.replace("EXCHANGES", f"{exchanges}"))
    assert len(numbers) == 40 + 120 * exchanges and len(set(numbers)) > 20


def test_an_unoptimised_node_fits_an_uno(tmp_path):
    exported = export(pair(16), tmp_path, learn=True)
    (tmp_path / "main.c").write_text(
        """#include "net_b.h"
        static net_b_state node;
        int main(void) {
            ns_pair pair;
            net_b_init(&node); net_b_count(&node, 0, 1); net_b_learn(&node, 0, 1, 0, 1);
            return net_b_operate(&node, NS_COUPLE, 0, &pair) + net_b_decide(&node, 1, 0);
        }"""
    )
    flags = "-mmcu=atmega328p -O0 -g -ffunction-sections -fdata-sections -Wl,--gc-sections -Isrc"
    command = [need_tool("avr-gcc"), *flags.split(), "main.c", *exported.sources, "-o", "main.elf"]
    subprocess.run(command, cwd=tmp_path, check=True)
    built = Elf(tmp_path / "main.elf")
    print(built.flash_bytes)
    assert built.flash_bytes <= 32_256 and built.static_bytes <= 1024


def test_a_tracking_node_follows_a_drift_on_an_attiny25(tmp_path):
    keys = {"arithmetic": {"word_bits": 8}, "training": {"memory": 2000}}
    exported = export(run({"name": "net", "nodes": {"A": PAIR["A"]}, **keys}), tmp_path, track=True)
    size = footprints(exported.network, "attiny25")["A"].size
    print(size)
    assert size.flash_bytes <= 600 and size.ram_bytes <= 24
    edges = on_chip_and_pc(
        "attiny25",
        exported,
        """#include "net_a.h"
        static net_a_state node;
        int main(void) {
            net_a_init(&node);
            for (uint16_t trial = 0; trial < 32768u; trial++) {
                const bool h1 = byte() & 1;
                net_a_learn(&node, h1, (uint16_t)(draw(h1) + trial / 128), 0, true);
                uint16_t edge = 0;
                while (trial % 1024 == 0 && !net_a_decide(&node, edge, 0)) edge++;
                if (edge) show(edge);
            }
        }""",
    )
    best = 512 + 8 * np.arange(32)  # halfway between the means, which drift by 2.4 deviations
    assert np.abs(edges - best).max() < 52


@pytest.mark.parametrize("scenario", ["window", "narrow", "interval", "pivots", "bayes"])
def test_a_tracking_export_matches_the_mirror(scenario, tmp_path):
    shape = {"training.window.shape": "triangle"} if scenario == "narrow" else {}
    result = run({"name": "net", **SCENARIOS[scenario]}, {"training.memory": 1100, **shape})
    exported = export(result, tmp_path, track=True)
    assert self_test_on_pc(exported, tmp_path, "g++") == "self-test passed: 0 wrong\n"
    assert load_export(tmp_path).network.tracks and verify_export(tmp_path)


@pytest.mark.parametrize(
    ("scenario", "form", "node", "chip"),
    [
        ("learned", {}, "C", "attiny25"),
        ("narrow", {"track": True}, "A", "attiny25"),
        ("chain", {"learn": True}, "B", "attiny85"),
    ],
)
def test_an_export_is_verified_on_an_attiny(scenario, form, node, chip, tmp_path):
    result = run({"name": "net", **SCENARIOS[scenario]}, {"training.memory": 1100})
    evidence = verify_export(export(result, tmp_path, **form), wiring=Wiring(emulate={node: chip}))
    assert evidence and evidence.nodes[node].build["board"] == chip
    assert evidence.nodes[node].calls > 2000 + 128 * bool(form)


def test_a_fault_that_only_an_attiny_has_is_found(tmp_path):
    exported = export(pair(16), tmp_path, learn=True)
    source = exported.include / "net_b.c"
    call = "signals(label, reading"
    source.write_text(source.read_text().replace(call, "signals(label && sizeof(int) > 2, reading"))
    nodes = verify_export(exported, wiring=Wiring(emulate={"B": "attiny85"})).nodes
    assert nodes["A"].passed and nodes["B"].self_test_mismatches
    assert [wrong.call for wrong in nodes["B"].first_mismatches] == ["learn"]
    with pytest.raises(NodeSimError, match=r"need \d+ bytes of flash, and attiny25 has 2048"):
        verify_export(exported, wiring=Wiring(emulate={"B": "attiny25"}))


def test_a_chip_may_have_a_file_of_its_own(tmp_path):
    text = (load_chip("attiny25").folder / "attiny25.toml").read_text()
    (tmp_path / "mine.toml").write_text(text.replace("y25", "y45").replace("2048", "4096"))
    wiring = Wiring(emulate={"B": f"{tmp_path}/mine.toml"})
    assert verify_export(export(pair(16), tmp_path / "net"), wiring=wiring)


def test_tracking_needs_a_memory_that_the_training_used(tmp_path):
    papers = ({"name": "net", **SCENARIOS[name]} for name in ("paper", "sigmoid"))
    for result in (pair(16), *(run(each, {"training.memory": 500}) for each in papers)):
        with pytest.raises(InputError, match=r"training\.memory"):
            export(result, tmp_path, track=True)


def test_optimize_gives_the_exports_sizes_and_says_what_does_not_fit(tmp_path):
    nodes = {"A": PAIR["A"], "B": sensor(), "C": sensor(inputs=["A", "B"])}
    keys, board = {"arithmetic.rounding": "carry"}, BoardSizer("attiny25")
    found = optimize({"nodes": nodes}, 0.02, keys, sizes=[8], board=board, lasting=False, seeds=16)
    built = footprints(export(run(found.optimized), tmp_path, learn=True).network, "attiny25")
    assert built["A"].size != built["B"].size
    for name, size in found.answer.sizes.items():
        assert (size.flash_bytes, size.fits) == (built[name].size.flash_bytes, False)
    assert "too small for 'A', 'B', 'C'" in found.recommendation.headline


@pytest.mark.parametrize(
    ("board", "fits"), [("uno", True), ("attiny25", False), ("microbit", True)]
)
def test_the_command_reports_sizes(board, fits, tmp_path, capsys):
    (tmp_path / "result.json").write_bytes(b"".join(encode(pair(16), stored_nodes(pair(16)))))
    command = ["export", f"{tmp_path}", "--out", f"{tmp_path}/net", "--learn", "--board", board]
    assert main([*command, "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    size = told["sizes"]["B"]
    assert size["fits"] == fits == bool(told["speeds"]["B"])
    assert told["sizes"]["A"]["ram_bytes"] < size["ram_bytes"] < 200 < size["flash_bytes"]
    assert main([*command, "--overwrite"]) == 0
    printed = capsys.readouterr().out
    assert f"{size['flash_bytes']:,}" in printed and ("--track" in printed) != fits
