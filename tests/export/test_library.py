"""The exported C, through compilers and on chips."""

import re
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from cross_tools import console, each_board, need_board, need_tool
from exports import (
    LANGUAGES,
    SCENARIOS,
    WARNINGS,
    adc,
    run_on_pc,
    self_test_on_pc,
    sensor,
    trained,
)
from node_host import export
from node_host.boards.build import build_program
from node_host.exporting.requests import Request
from node_host.exporting.selftest import self_test_vectors
from node_host.tools import installed
from node_sim import Scenario, run
from node_sim.nodes.state import fields_of
from node_sim.recording import decide
from node_sim.training.plan import plan_training
from node_sim.training.readout import final_rule

PASSED = "self-test passed: 0 wrong\n"
each_form = pytest.mark.parametrize("learn", [False, True], ids=["decide", "learn"])


def source(folder, text, name="main.c"):
    (folder / name).write_text(text)
    return folder / name


@each_form
@pytest.mark.parametrize("scenario", sorted(SCENARIOS.keys() - {"chain"}))
def test_self_test_passes_as_c_and_as_cpp(scenario, learn, tmp_path):
    exported = export(trained(scenario), tmp_path / "net", learn=learn)
    for compiler in LANGUAGES:
        assert self_test_on_pc(exported, tmp_path, compiler) == PASSED


@each_board
def test_self_tests_pass_on_each_chip(name, tmp_path):
    """Several exports link into each program. One node at a time learns, as on a real board."""
    board = need_board(name)
    chip = [*board.toolchain.flags, "-ffreestanding", "-fsyntax-only", *WARNINGS]
    programs = [
        [("window", None), ("narrow", None), ("wide", None), ("learned", None), ("sigmoid", None)],
        [("window", "C")] if name == "uno" else [("narrow", "C")],
        [("learned", "A"), ("learned", "C")],
        [("sigmoid", "B")],
    ]
    for number, parts in enumerate(programs):
        folder, files, includes, calls = tmp_path / str(number), [], [], []
        for part, (scenario, learner) in enumerate(parts):
            each = export(trained(scenario), folder / f"{part}", learn=bool(learner), name=scenario)
            only = each.network.nodes[learner].number if learner else None
            text = f"#define {scenario.upper()}_ONLY {only}\n" if learner else ""
            text += f'#include "{scenario}_check.h"\n'
            text += f"uint32_t part{part}(void) {{ return {scenario}_selftest(); }}\n"
            files.append(source(each.include, text, "part.c"))
            files += [path for path in each.sources if path.stem.endswith(f"_{learner}".lower())]
            includes.append(each.include)
            calls.append(f"{{ uint32_t part{part}(void); ns_port_send(48 + !part{part}()); }}")
        for compiler, language in LANGUAGES.items():
            tool = need_tool(board.toolchain.prefix + compiler)
            subprocess.run([tool, *language, *chip, *files], check=True)
        main = f"int main(void) {{ ns_port_init(); {''.join(calls)} return ns_port_receive(); }}"
        files.append(source(folder, f'#include "ns_port.h"\n{main}\n'))
        with console(board, build_program(board, files, include=includes).elf) as uart:
            assert uart.read(len(parts)) == b"1" * len(parts)


@pytest.mark.parametrize("scenario", ["window", "narrow", "wide", "interval", "sigmoid"])
def test_vectors_straddle_every_threshold(scenario, tmp_path):
    network = export(trained(scenario), tmp_path).network
    for name in network.scenario.sensors:
        node = network.nodes[name]
        vectors = self_test_vectors(network, node)
        _, words, patterns, bits = vectors[vectors[:, 0] == Request.DECIDE].T
        readings = words.astype(np.int64 if node.scale.is_counts else np.int32).tolist()
        answers = dict(zip(zip(patterns.tolist(), readings, strict=True), bits, strict=True))
        rule = trained(scenario).rule_of().intervals[name]
        straddled = 0
        for pattern, inside in enumerate(rule.inside):
            for value, low in ((rule.low[pattern], not inside), (rule.high[pattern], inside)):
                edge = round((value - node.scale.origin) / node.scale.unit)
                is_empty = rule.low[pattern] >= rule.high[pattern]
                if not is_empty and node.scale.least + 2 <= edge < node.scale.most:
                    around = [answers[pattern, edge + step] for step in (-2, -1, 0, 1)]
                    assert around == [low, low, 1 - low, 1 - low]
                    straddled += 1
        assert straddled >= len(rule.inside) - 2 * (name == "C")  # where answers may be fixed


@each_form
@pytest.mark.parametrize("change", [-1, 1])
def test_self_test_notices_a_threshold_one_count_out(learn, change, tmp_path):
    exported = export(trained("window"), tmp_path / "net", learn=learn)
    node, path = exported.network.nodes["B"], exported.include / f"net_b.{'c' if learn else 'h'}"
    word = node.state["intervals"]["edges"]["mean"]["value"][0, 0] if learn else node.spans[0].first
    old = f"{{{word}, " if learn else f">= {word};"
    path.write_text(path.read_text().replace(old, old.replace(str(word), str(word + change))))
    assert self_test_on_pc(exported, tmp_path).startswith("self-test FAILED")


def with_ties(result):
    """Its centre ties, with an even chance, when its first input fires alone."""
    words, options = result.states["C"].copy(), result.setups["C"].config.options
    centre = fields_of(options, words[0])
    weight = centre["voters"]["weight"][1]
    centre["threshold"]["value"] = (2 * weight - 1) << options.threshold.frac - 1
    states = result.states | {"C": words}
    rule = final_rule(result.scenario, result.setups, states)
    return replace(result, states=states, runs=replace(result.runs, rule=rule))


@each_form
@pytest.mark.parametrize("scenario", ["window", "narrow", "wide", "interval", "bayes", "sigmoid"])
def test_values_in_the_stated_units_decide_as_the_result_does(scenario, learn, tmp_path):
    result = with_ties(trained(scenario)) if scenario == "sigmoid" else trained(scenario)
    exported = export(result, tmp_path / "net", learn=learn)
    sensors = [name for name in "ABC" if name in result.scenario.sensors]
    values = np.random.default_rng(0).normal(0.5, 3, (3000, len(sensors)))
    reads = "".join(
        f"""if (scanf("%lf", &x) != 1) return 0;
        r.{name.lower()}_reading = net_{name.lower()}_reading(x);"""
        for name in sensors
    )
    state = "static net_network n; net_init(&n);" if learn else ""
    if result.scenario.centre and not learn:
        state = "uint32_t n = NET_C_RANDOM;"
    call = "&n, &r" if learn else "&r, &n" if result.scenario.centre else "&r"
    main = source(
        tmp_path,
        f"""#include <stdio.h>\n#include "net_network.h"
        int main(void) {{ {state} net_readings r; double x;
            for (;;) {{ {reads} printf("%d", net_decide({call})); }} }}""",
    )
    given = " ".join(map(repr, values.ravel().tolist()))
    bits = [int(bit) for bit in run_on_pc([main], [exported], tmp_path, given=given)]
    assert bits == result.decide(values).tolist() == exported.decide(values).tolist()
    assert 0.1 < np.mean(bits) < 0.9
    rule = result.rule_of()
    in_order = dict(zip(sensors, values.T, strict=True))
    assert bits == decide(result.scenario, rule, in_order).tolist()


def test_ties_alarm_at_the_trained_rate(tmp_path):
    exported = export(with_ties(trained("sigmoid")), tmp_path / "net")
    fusion = exported.network.rule.fusion
    sums = [0, fusion.weights["B"], fusion.weights["A"], sum(fusion.weights.values())]
    main = source(
        tmp_path,
        """#include <stdio.h>\n#include "net_c.h"
        int main(void) {
            uint32_t random = NET_C_RANDOM;
            for (uint32_t inputs = 0; inputs < 4; inputs++) {
                long alarms = 0;
                for (int n = 0; n < 100000; n++) alarms += net_c_decide(inputs, &random);
                printf("%ld ", alarms);
            }
        }""",
    )
    rates = np.array(run_on_pc([main], [exported], tmp_path).split(), float) / 100_000
    expected = [fusion.r if s == fusion.threshold else s > fusion.threshold for s in sums]
    assert fusion.threshold in sums and 0.02 < fusion.r < 0.98
    assert rates == pytest.approx(np.array(expected, float), abs=0.01)


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        *((name, {}) for name in ("chain", "pivots", "bayes", "learned")),
        ("learned", {"training.feedback": "pivots"}),
        ("chain", {"training.memory": 3000, "arithmetic.word_bits": 8}),
        ("pivots", {"training.window.shape": "triangle", "arithmetic.rounding": "stochastic"}),
    ],
)
def test_a_network_learns_on_as_a_longer_training_would(scenario, settings, tmp_path):
    short, long = (
        run(trained(scenario).scenario, settings | {"training.trials": trials})
        for trials in (300, 5000)
    )
    exported, plan, seeds = (
        export(short, tmp_path, learn=True),
        plan_training(long.scenario),
        range(1),
    )
    nodes = exported.network.nodes
    counts = [(plan.source.codes(seeds, 0, 5000, n)[0] >> 22) + 512 for n in plan.tree.sensors]
    rows = np.column_stack([plan.source.labels(seeds, 0, 5000)[0], *counts])[300:]
    reads = "".join(f'scanf("%hu", &r.{name.lower()}_reading);' for name in long.scenario.sensors)
    prints = "".join(
        f"print(words, {node.prefix}_words(&n.{node.word}_node, 0, 999, words));"
        for node in nodes.values()
    )
    main = source(
        tmp_path,
        f"""#include <stdio.h>\n#include "net_network.h"
        static int32_t words[999];
        static void print(const int32_t *word, int count) {{
            while (count-- > 0) printf("%ld ", (long)*word++);
        }}
        int main(void) {{
            static net_network first, n; net_readings r; int label;
            net_init(&first);
            n = first;
            while (scanf("%d", &label) == 1) {{
                {reads}
                net_learn(&n, label, &r);
                if (net_due(&n)) net_exchange(&n);
            }}
            {prints}
        }}""",
    )
    printed = run_on_pc([main], [exported], tmp_path, given=" ".join(map(str, rows.ravel())))
    expected = {name: words.copy() for name, words in long.state_of().items()}
    for name, node in nodes.items():
        fields_of(node.options, expected[name])["common"]["faults"] = 0
    assert list(map(int, printed.split())) == np.concatenate(list(expected.values())).tolist()


def test_learning_alone_moves_the_decisions(tmp_path):
    exported = export(trained("chain"), tmp_path, learn=True)
    edge, random = exported.network.nodes["A"].spans[0].first, np.random.default_rng(0)
    labels = random.integers(0, 2, 20_000)
    counts = (random.normal(1 - 2 * labels) + 5) * 1024 // 12  # one deviation higher than before
    main = source(
        tmp_path,
        """#include <stdio.h>\n#include "net_a.h"
        int main(void) {
            net_a_state node; int label; uint16_t count;
            net_a_init(&node);
            while (scanf("%d %hu", &label, &count) == 2) net_a_learn(&node, label, count, 0, true);
            for (count = 0; net_a_decide(&node, count, 0); count++) {}
            printf("%d", count);
        }""",
    )
    given = " ".join(f"{label} {count:.0f}" for label, count in zip(labels, counts, strict=True))
    assert int(run_on_pc([main], [exported], tmp_path, given=given)) - edge == pytest.approx(
        1024 / 12, abs=25
    )


def test_the_librarys_counts_serve_one_state_at_a_time(tmp_path):
    main = source(
        tmp_path,
        """#include <stdio.h>\n#include "net_a.h"
        int main(void) {
            net_a_state a, b, c; net_a_counts counts; ns_pair pair;
            net_a_init(&a); net_a_init(&b); net_a_init(&c); net_a_attach(&c, &counts);
            net_a_state *turns[] = {&a, &c, &a, &b, &a, &c};
            for (int n = 0; n < 6; n++)
                printf("%d", net_a_operate(turns[n], NS_GIVE_ESTIMATE, 0, &pair));
        }""",
    )
    assert run_on_pc([main], [export(trained("chain"), tmp_path, learn=True)], tmp_path) == "111101"


def test_a_states_size_does_not_depend_on_the_order_of_headers(tmp_path):
    exports = [
        export(trained(scenario), tmp_path / name, name=name, learn=name != "x")
        for name, scenario in zip("xyz", ("bayes", "narrow", "wide"), strict=True)
    ]
    files = [
        source(
            tmp_path,
            "".join(f'#include "{name}_network.h"\n' for name in order)
            + f"int {order}(void) {{ return (int)sizeof(y_c_state); }}",
            f"{order}.c",
        )
        for order in ("xyz", "zyx", "y")
    ]
    main = """#include <stdio.h>\nint xyz(void), zyx(void), y(void);
    int main(void) { printf("%d", xyz() == y() && zyx() == y()); }"""
    assert run_on_pc([*files, source(tmp_path, main)], exports, tmp_path) == "1"


@each_form
def test_physical_values_keep_their_digits_and_cannot_pass_for_readings(learn, tmp_path, capfd):
    h0, h1 = ({"dist": "norm", "loc": 101325 + shift, "scale": 0.01} for shift in (0.05, 0.1))
    result = run({"name": "net", "nodes": {"A": {"h0": h0, "h1": h1}}})
    exported = export(result, tmp_path, learn=learn)
    told = re.search(r"value >= (\S+)", (exported.include / "net_a.h").read_text())
    assert float(told[1]) == pytest.approx(result.rule_of().intervals["A"].low[0], abs=1e-9)

    def bits(call):
        state = "net_a_state node; net_a_init(&node);" * learn
        main = f"""#include <stdio.h>\n#include "net_a.h"
        int main(void) {{ {state} double x;
            while (scanf("%lf", &x) == 1)
                printf("%d", net_a_decide({"&node, " * learn}{call}, 0)); }}"""
        given = "101325.06 101325.09 -1e300 1e300 nan"
        return run_on_pc([source(tmp_path, main)], [exported], tmp_path, given=given)

    assert bits("net_a_reading(x)") == "01010"
    with pytest.raises(subprocess.CalledProcessError):
        bits("x")
    assert "invalid operands" in capfd.readouterr().err


@pytest.mark.parametrize("converter", [adc(10), adc(16), {}], ids=["10", "16", "inferred"])
def test_deciding_adds_at_most_300_bytes_on_an_uno(converter, tmp_path):
    board = need_board("uno")
    nodes = {name: sensor() for name in "ABCD"}
    nodes["E"] = sensor(-1, inputs=list(nodes), adc=converter)
    exported = export(run(Scenario.from_dict({"name": "net", "nodes": nodes})), tmp_path / "net")
    kind = exported.network.nodes["E"].scale.c_type

    def flash(expression):
        text = f"""#include "net_e.h"
        volatile {kind} reading; volatile uint8_t inputs, bit;
        int main(void) {{ for (;;) bit = {expression}; }}"""
        return build_program(
            board, [source(tmp_path, text)], include=[exported.include]
        ).flash_bytes

    assert 32 < flash("net_e_decide(reading, inputs)") - flash("(uint8_t)reading & inputs") <= 300


@each_form
def test_cmake_builds_it_alone_and_inside_a_project(learn, tmp_path):
    cmake = need_tool("cmake")
    export(trained("window"), tmp_path / "net", learn=learn)
    source(tmp_path, '#include "net_check.h"\nint main(void) { return 7 + (int)net_selftest(); }')
    source(
        tmp_path,
        "cmake_minimum_required(VERSION 3.13)\nproject(mine C)\nadd_subdirectory(net)\n"
        "add_executable(mine main.c)\ntarget_link_libraries(mine PRIVATE net::network)\n",
        "CMakeLists.txt",
    )
    for project, program, status in ((tmp_path, "mine", 7), (tmp_path / "net", "selftest", 0)):
        subprocess.run([cmake, "-S", project, "-B", project / "build"], check=True)
        subprocess.run([cmake, "--build", project / "build"], check=True)
        assert subprocess.run([project / "build" / program]).returncode == status


@each_form
def test_the_core_is_copied_unchanged(learn, tmp_path):
    copies = list(export(trained("window"), tmp_path, learn=learn).include.glob("ns_*"))
    assert (tmp_path / "src" / "ns_window.h" in copies) == learn
    for copy in copies:
        (original,) = installed("csrc").glob(f"*/{copy.name}".replace("_code.h", ".c"))
        assert copy.read_bytes() == original.read_bytes()


HOSTILE = [
    *("int", "INT", "errno", "linux", "network", "check", "readings", "a", "A", "a_", "a_2", "9"),
    *("*/ #error x /*", "end\\", "??/", "x\n#error y", "../../up", "温度", "湿度", "CO₂ °C", "_"),
    *("{{ 7 * 7 }}", '"; `rm` $(x) ${y}', "\u202eevil", "n" * 300, "n" * 301, "a_decide", "a_node"),
    "ns",
]


@each_form
@pytest.mark.parametrize("title", ["ns", "*/ 1\n#error ", "stdint"])
def test_any_name_gives_valid_c(title, learn, tmp_path):
    names = HOSTILE if title == "ns" else ["node", "types", "check"]
    nodes = {name: sensor() for name in names} | {"class": {"inputs": names}}
    scenario = Scenario.from_dict({"name": title, "nodes": nodes, "training": {"trials": 100}})
    exported = export(run(scenario), tmp_path / "out" / "net", learn=learn)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["net"]
    assert len({name.lower() for name in exported.files if name.endswith(".ino")}) == len(nodes) + 2
    assert all((exported.folder / name).read_bytes().isascii() for name in exported.files)
    assert self_test_on_pc(exported, tmp_path, "g++" if learn else "gcc") == PASSED
