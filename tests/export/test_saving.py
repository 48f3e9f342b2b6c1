"""A node's records, in a storage that loses power and wears out. The checks are in the C."""

from pathlib import Path

import pytest

from exports import SCENARIOS, run_on_pc, sensor
from node_host import export
from node_sim import run

PROGRAM = Path(__file__).parent / "programs" / "saving.c"


@pytest.mark.parametrize(
    ("scenario", "name", "settings"),
    [
        ("window", "C", {}),
        ("narrow", "A", {}),
        ("wide", "C", {"training.feedback": "pivots"}),  # too long to keep its ladder
        ("learned", "C", {}),
        ("sigmoid", "B", {}),
        ("chain", "B", {"training.memory": 500}),  # which tracks
    ],
)
def test_a_node_wakes_with_the_old_state_or_the_new(scenario, name, settings, tmp_path):
    result, tracks = run(SCENARIOS[scenario], settings), "training.memory" in settings
    exported = export(result, tmp_path, name="net", learn=not tracks, track=tracks)
    network = exported.network
    node = network.nodes[name]
    assert (len(node.saved.sizes) < len(node.kept_words)) == (scenario == "wide")
    readings = (
        f"({scale.c_type})({scale.least} + ({scale.most - scale.least} / 1000.0) * (rand() % 700))"
        for scale in (each.scale for each in network.nodes.values() if each.scale)
    )
    defines = {
        "NODE": node.word,
        "RECORD_BYTES": f"NET_{name}_RECORD_BYTES",
        "WORDS": len(node.saved.sizes),
        "READINGS": ", ".join(readings),
        "EXCHANGE": "if (net_due(&network)) net_exchange(&network)"
        * bool(network.routing.exchange),
    }
    main = tmp_path / "main.c"
    main.write_text(
        "".join(f"#define {key} {value}\n" for key, value in defines.items())
        + f'#include "{PROGRAM.as_posix()}"\n'
    )
    assert run_on_pc([main], [exported], tmp_path) == "ok"


def test_two_states_of_one_node_both_save(tmp_path):
    exported = export(run({"nodes": {"a": sensor()}}), tmp_path, name="net", learn=True)
    (tmp_path / "main.c").write_text(
        """#include <stdio.h>
        #include "net_a.h"
        static uint8_t cells[2048];
        static uint8_t get(uint16_t at) { return cells[at]; }
        static void put(uint16_t at, uint8_t byte) { cells[at] = byte; }
        static const ns_storage ranges[2] = {{get, put, 0, 1024}, {get, put, 1024, 1024}};
        static net_a_state nodes[2];
        int main(void) {
            for (int boot = 0; boot < 2; boot++) {
                for (int n = 0; n < 2; n++) {
                    net_a_init(&nodes[n]);
                    printf("%d", net_a_restore(&nodes[n], &ranges[n]));
                }
                for (int n = 0; n < 2; n++) printf("%d", net_a_save(&nodes[n], &ranges[n]));
            }
        }"""
    )
    assert run_on_pc([tmp_path / "main.c"], [exported], tmp_path) == "0011" + "1111"
