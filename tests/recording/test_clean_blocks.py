"""NumPy reads clean blocks, and the csv module the rest. They must never disagree."""

import random
from dataclasses import replace

import pytest

from node_sim.errors import InputError
from node_sim.recording import read_columns, reader
from node_sim.recording.layout import find_layout

ODD_CELLS = [
    *["", " ", "nan", "inf", "1e400", "1.5", "1,5", "1.234", '"1,234"', " 7 ", '"7"', ' "7"', "+7"],
    *["1_0", "0x1f", "1e3", "1d3", "\u0663", "\u22123", "7\u00a0", "9" * 25, "#", "7\0", "\x1c7"],
    *['"', '"a""b"', 'a"b', '"a"b', '"a\nb"', '"7" ', "a;b", "\n", "\r", "\t", '"a"b"', 'a""'],
]


def outcome(path, skip):
    try:
        table = read_columns(path, ["a", "b"], "y", skip_bad_rows=skip)
    except InputError as error:
        return str(error)
    labels = [table.spellings[code].strip(" ") for code in table.label_codes]
    readings = [column.tolist() for column in table.readings.values()]
    return readings, labels, table.lines.tolist(), table.skipped


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", ".")])
def test_both_readers_agree_on_odd_cells(write, monkeypatch, separator, mark):
    chance = random.Random(0)
    header = separator.join(["a", "note", "b", "y"]) + "\n"
    layout = find_layout(write(header + f"{separator.join('1x20')}\n" * 9), ["a", "b", "y"])
    monkeypatch.setattr(reader, "find_layout", lambda *_: replace(layout, encoding="utf-8"))
    monkeypatch.setattr(reader, "_BLOCK_ROWS", 4)
    add_clean, taken = reader._Collector.add_clean, []

    def counting(*arguments):
        taken.append(add_clean(*arguments))
        return taken[-1]

    for _ in range(400):
        rows = [[str(at), "x", f"{at / 4}".replace(".", mark), str(at % 2)] for at in range(16)]
        for _ in range(chance.randint(1, 2)):
            chance.choice(rows)[chance.randrange(4)] = chance.choice(ODD_CELLS)
        path = write(header + "".join(separator.join(row) + "\n" for row in rows))
        skip = chance.random() < 0.5
        monkeypatch.setattr(reader._Collector, "add_clean", counting)
        quick = outcome(path, skip)
        monkeypatch.setattr(reader._Collector, "add_clean", lambda *_: False)
        assert quick == outcome(path, skip), path.read_bytes()
    assert sum(taken) > len(taken) / 3
