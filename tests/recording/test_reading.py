import gzip
import re
import subprocess
import sys

import numpy as np
import pytest

from node_sim import limits
from node_sim.errors import InputError
from node_sim.recording import load_recording, read_columns
from node_sim.recording.layout import find_layout
from node_sim.scenario import Data, Scenario

ROWS = 1200  # several blocks
X = np.random.default_rng(0).normal(0, 900, ROWS).round(2)
Y = np.arange(ROWS) // 7 % 2
HEADER = "when,Temp °C,y\n"
LINES = [f"2024-01-05 10:{i % 60:02},{X[i]},{Y[i]}\n" for i in range(ROWS)]
CLEAN = HEADER + "".join(LINES)
CONTINENTAL = CLEAN.replace(",", ";").replace(".", ",")


def labels_spelt(h0, h1):
    return CLEAN.replace(",0\n", f",{h0}\n").replace(",1\n", f",{h1}\n")


def numbered(header):
    return header + "".join(f'"{i + 1}",{line}' for i, line in enumerate(LINES))


def inserted(text, at=511):
    return HEADER + "".join(LINES[:at]) + text + "".join(LINES[at:])


FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": re.sub(r"(2024[^,]*|Temp °C)", r'"\1"', CLEAN).replace(",", "  "),
    "decimal commas": CONTINENTAL,
    "tabs and decimal commas": CONTINENTAL.replace(";", "\t"),
    "quoted decimal commas": re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', CLEAN),
    "thousands": re.sub(r";(-?\d)(\d{3},)", r";\1.\2", CONTINENTAL),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "padded and cased": CLEAN.upper().replace(",", " , "),
    "blank rows": inserted("\n  \n,,\n") + "\n\n",
    "titles": "Site 4, north\nrate,10\n\n" + CLEAN,
    "title over spaced dates": "# rate: 10 Hz\n" + CONTINENTAL.replace("2024-01-05", "5 Jan 2024"),
    "repeated header": inserted("\nSecond day\n" + HEADER, at=510),
    "joined files": inserted("\ufeff" + HEADER),
    "comment": inserted("# door opened\n"),
    "trailing separators": HEADER + "".join(LINES).replace("\n", ",\n"),
    "row numbers from R": numbered(HEADER),
    "row numbers and trailing separators": numbered(HEADER).replace("\n", ",\n"),
    "row numbers from pandas": numbered("," + HEADER),
    "note on two lines": CLEAN.replace("2024-01-05 10:07", '"two\nlines"'),
    "units": inserted("s,°C,-\n", at=0),
    "units and statistics": inserted("TS,degC,\n,Avg,Smp\n", at=0),
    "repeated header and units": inserted(HEADER).replace(HEADER, HEADER + ",[°C],\n"),
    "serial monitor": re.sub(r"(?m)^(?=.)", "09:00:01.250 -> ", "Booting...\n" + CLEAN),
    "PlatformIO": re.sub(r"(?m)^(?=.)", "09:00:01.250 > ", CLEAN),
    "Tera Term": re.sub(r"(?m)^(?=.)", "[2026-11-03 09:00:01.250] ", CLEAN),
    "ESP-IDF": re.sub(r"(?m)^([^\r\n]+)", "\x1b[0;32mI (310) adc: \\1\x1b[0m", CLEAN),
    "trailing NULs": CLEAN + "\0" * 4097,
    "NULs after the last cell": CLEAN[:-1] + "\0",
    "NULs and then more rows": inserted("2024-01-05 10:00,12" + "\0" * 300),
    "cells padded with NULs": CLEAN.replace("10:07,", "10:07\0\0,"),
    "on and off": labels_spelt("off", "on"),
    "0.0 and 1.0": labels_spelt("0.0", "1.0"),
    "true and false": labels_spelt("FALSE", "True"),
    "yes and no": labels_spelt(" no", "Yes "),
}


def assert_clean(scenario):
    recording = load_recording(scenario)
    parts = [recording.train, *recording.tests]
    for label in (0, 1):
        read = np.concatenate([part.readings["Temp °C"][part.labels == label] for part in parts])
        assert read.tolist() == X[label == Y].tolist()
    return recording


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_result(write, on_file, form):
    assert assert_clean(on_file(write(FORMS[form]), ["Temp °C"])).skipped == 0


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_each_encoding_gives_the_clean_result(write, on_file, encoding):
    assert_clean(on_file(write(CLEAN, encoding=encoding), ["Temp °C"]))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("t,1.5", "line 513: the row has 2 fields where 3"),
        ("t,1,5,0", "line 513: the row has 4 fields where 3"),
        ("restarted", "line 513: the row has 1 field where 3"),
        ("t,1e999,0", "line 513, column 'Temp °C': '1e999' is not"),
        ('t,"12,5",0', "line 513, column 'Temp °C': '12,5' does not have the decimal mark"),
        ("t,1.5,2", "line 513, column 'y': the label '2' is neither"),
    ],
)
def test_a_bad_row_is_located_or_counted(write, on_file, row, message):
    path = write(inserted(row + "\n"))
    with pytest.raises(InputError, match=re.escape(f"log.csv, {message}")):
        load_recording(on_file(path, ["Temp °C"]))
    assert assert_clean(on_file(path, ["Temp °C"], skip_bad_rows=True)).skipped == 1


@pytest.mark.parametrize(
    ("row", "skipped"),
    [("t,,0", (1, 0, 0)), ("t,NaN,1", (0, 1, 0)), ("t, -nan,1", (0, 1, 0)), ("t,1.5,", (0, 0, 1))],
)
def test_a_missing_cell_leaves_its_row_out_and_is_counted_by_label(write, on_file, row, skipped):
    recording = assert_clean(on_file(write(inserted(row + "\n")), ["Temp °C"]))
    assert (recording.train.skipped, recording.cautions) == (skipped, ())


@pytest.mark.parametrize("nuls", [0, 64])
@pytest.mark.parametrize("torn", ["2024-0", "t,12", "t,-", "t,12.5,", "t,12.5,fi"])
def test_a_last_row_that_a_power_loss_cut_short_is_left_out(write, on_file, torn, nuls):
    path = write(labels_spelt("quiet", "fire") + torn + "\0" * nuls)
    assert assert_clean(on_file(path, ["Temp °C"], h1="fire")).skipped == 1


@pytest.mark.parametrize("last", ["t,12\n", "t,12.5,fi\n", "t,1,5,fire", "t,12\nt,13"])
def test_a_bad_last_row_that_no_cut_explains_still_stops(write, on_file, last):
    path = write(labels_spelt("quiet", "fire") + last)
    with pytest.raises(InputError, match="line 1202"):
        load_recording(on_file(path, ["Temp °C"], h1="fire"))


def test_a_bad_row_before_a_repeated_header_is_no_title(write, on_file):
    with pytest.raises(InputError, match="line 513"):
        load_recording(on_file(write(inserted("9:00,oops,1\n" + HEADER)), ["Temp °C"]))


def test_gzip_is_read_and_so_is_what_there_is_of_a_cut_one(tmp_path, on_file):
    path, packed = tmp_path / "log.csv.gz", gzip.compress(CLEAN.encode("utf-16"))
    path.write_bytes(packed)
    assert_clean(on_file(path, ["Temp °C"]))
    path.write_bytes(packed[: len(packed) // 2])
    read = read_columns(path, ["Temp °C"]).readings["Temp °C"]
    assert len(read) > ROWS / 3 and read.tolist() == X[: len(read)].tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"% made by Weka\n\n@RELATION log\n@attribute x real\n@data\n1\n", "ARFF.*below @data"),
        (b"PK\3\4" + bytes(26) + b"[Content_Types].xml", "workbook.*as CSV"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "workbook.*as CSV"),
        (b"PK\3\4" + bytes(26) + b"log.csv", "archive.*unpack"),
        (b'{"x": 1, "y": 0}\n' * 9, "JSON.*read_json"),
        (b"\x1f\x8b" + bytes(99), "cannot read"),
    ],
    ids=range(6),
)
def test_a_form_that_is_not_read_is_named(tmp_path, content, message):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_columns(tmp_path / "log", ["x"])


@pytest.mark.parametrize("start", ["", "Logger v2\n\n"])
@pytest.mark.parametrize("labels", [("0", "1"), ("quiet", "fire")])
def test_a_file_with_no_header_takes_the_scenarios_names(write, on_file, start, labels):
    path = write(start + labels_spelt(*labels).removeprefix(HEADER))
    names = ["when", "Temp °C", "y"]
    assert_clean(on_file(path, ["Temp °C"], names=names, h1=labels[1]))
    with pytest.raises(InputError, match=r"3 columns, but data\.columns names 4"):
        load_recording(on_file(path, ["Temp °C"], names=[*names, "more"], h1=labels[1]))


@pytest.mark.parametrize(
    ("first", "is_header"),
    [("410,435,kind", True), ("a,7,y", True), ("n/a,20.5,dry", False), ("206.5,20.5,Dry.", False)],
)
def test_a_header_is_told_from_an_odd_first_row(write, first, is_header):
    rows = "".join(f"{x},{-x},{'wet' if y else 'dry'}\n" for x, y in zip(X, Y, strict=True))
    assert bool(find_layout(write(f"{first}\n{rows}")).header) == is_header


@pytest.mark.parametrize("form", ["x:{} y:{}", "x: {}, y: {}", "12:00:00.123 -> x={}\ty={}"])
def test_the_serial_plotters_names_are_the_header(write, form):
    path = write("Ready\n" + "".join(form.format(x, y) + "\n" for x, y in zip(X, Y, strict=True)))
    assert read_columns(path, ["x"], "y").readings["x"].tolist() == X.tolist()


LONG = Data(long={"index": "at", "name": "entity", "value": "state"})


def test_a_state_holds_until_it_changes(write):
    gas = [f"gas,{x},2024-05-01T09:00:{10 * x:02}Z\n" for x in range(5)]
    gas[3] = gas[3].replace(",3,", ",unavailable,")
    fire = ["fire,off,2024-05-01T09:00:00.020Z\n", "fire,on,2024-05-01T11:00:20.010+02:00\n"]
    table = read_columns(write("".join(["entity,state,at\n", *fire, *gas])), ["gas"], "fire", LONG)
    np.testing.assert_array_equal(table.readings["gas"], [0, 1, 2, np.nan, 4])
    assert [table.spellings[code] for code in table.label_codes] == list("00111")


def test_motes_may_each_write_several_values_and_a_label(write):
    rows = [
        f"{t},{m},{10 * m + t},{-t},{int(t == 2 and m == 1)}\n" for m in (1, 2) for t in range(4)
    ]
    data = Data(long={"index": "n", "name": "mote", "value": ["t", "h"]}, label="y")
    table = read_columns(write("".join(["n,mote,t,h,y\n", *rows])), ["2 t", "1 h"], "y", data)
    assert [each.tolist() for each in table.readings.values()] == [
        [20, 21, 22, 23],
        [0, -1, -2, -3],
    ]
    assert [table.spellings[code] for code in table.label_codes] == list("0010")


def test_a_long_log_with_a_time_that_cannot_be_sorted_is_refused(write):
    with pytest.raises(InputError, match="line 2: '1/5/24 9:00' is no number"):
        read_columns(write("entity,state,at\n" + "a,1,1/5/24 9:00\n" * 3), ["a"], data=LONG)


def long_log(moments):
    return "entity,state,at\n" + "".join(f"a,{X[row]},{at}\n" for row, at in moments)


def test_a_long_log_whose_clock_starts_again_is_refused(write):
    with pytest.raises(InputError, match="line 102: 'at' starts again for 'a'"):
        read_columns(write(long_log((row, row % 100) for row in range(200))), ["a"], data=LONG)


@pytest.mark.parametrize(
    "order",
    [
        range(199, -1, -1),
        np.random.default_rng(0).permutation(200),
        [*range(100, 200), *range(100)],
        [*range(150), *range(50, 200)],
        [*range(20), *range(21, 200), 20],
    ],
    ids=["newest first", "shuffled", "files swapped", "downloads overlap", "one late"],
)
def test_a_long_log_may_be_in_any_order(write, order):
    table = read_columns(write(long_log(zip(order, order, strict=True))), ["a"], data=LONG)
    assert table.readings["a"].tolist() == X[:200].tolist()


def test_a_file_cannot_have_both_labels(write):
    path = write(CLEAN)
    files = {"h0_files": path.parent / "*", "h1_files": path}
    scenario = Scenario.from_dict({"data": files, "nodes": {"A": {"column": "Temp °C"}}})
    with pytest.raises(InputError, match=r"in both data\.h0_files and data\.h1_files"):
        load_recording(scenario)


def test_lines_are_counted_through_titles_and_long_cells(write):
    table = read_columns(write('Title\n\nnote,x\n"a\nb",1\n\nc,2\n'), ["x"])
    assert table.lines.tolist() == [4, 7]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (inserted("when,y,Temp °C\n"), "line 513: a second header"),
        (inserted('"t,1.5,0\n'), "line 513: a quote opens"),
        (CLEAN.replace("Temp °C", "Tmp °C"), "did you mean 'Tmp °C'"),
        (CLEAN.replace("when", "Temp °C"), "columns 1 and 2 are both named"),
        ("1.5,0\n2.5,1\n", "a first line that names its columns"),
        ("Temp °C,y\n" + "21,5,0\n21,7,1\n" * 9, "no rows of readings"),
        ("Temp °C,y\n" + "".join(f"{i * 37 % 101},5,0\n" for i in range(99)), "no rows of"),
        (numbered("when,Temp °C,y,\n"), "one place too far left"),
        (HEADER, "no rows of readings"),
        ("", "is empty"),
        ("\0\1\2" * 99, "not a text file"),
    ],
    ids=range(11),
)
def test_skipping_never_hides_a_misread_file(write, text, message):
    with pytest.raises(InputError, match=message):
        read_columns(write(text), ["Temp °C"], "y", data=Data(skip_bad_rows=True))


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("1,234", "2,5", 1.234),
        ("1,234", "2.5", 1234),
        ("1,234", "1,234,567", 1234),
        ("1.001", "0,125", 1001),
        ("1.234", "7", 1.234),
    ],
)
def test_the_rest_of_the_column_settles_a_doubtful_number(write, early, late, expected):
    path = write("x\ty\n" + f"{early}\t0\n12\t1\n" * 600 + f"{late}\t1\n")
    assert read_columns(path, ["x"]).readings["x"][:-1].tolist() == [expected, 12] * 600


def test_other_columns_settle_a_doubtful_number(write):
    path = write("x;t\n987;20,5\n1.234;20,75\n")
    assert read_columns(path, ["x"]).readings["x"].tolist() == [987, 1234]


def test_a_number_that_stays_in_doubt_is_refused(write):
    with pytest.raises(InputError, match="line 3, column 'x': 1,234 is ambiguous"):
        read_columns(write('x,y\n12,0\n"1,234",1\n'), ["x"], data=Data(skip_bad_rows=True))


@pytest.mark.parametrize("rows", [2, 5, 600])
@pytest.mark.parametrize("delimiter", [",", ", ", ";", "\t"])
@pytest.mark.parametrize("width", [1, 2, 3, 40])
def test_the_dialect_is_found_in_bare_tables(write, rows, delimiter, width):
    values = np.random.default_rng(rows).normal(5, 3, (rows, width)).round(2)
    names = [f"sensor {i}" for i in range(width)]
    text = "\n".join(delimiter.join(map(str, row)) for row in [names, *values])
    text = text.replace(".", ",") if delimiter == ";" else text
    assert read_columns(write(text), names[-1:]).readings[names[-1]].tolist() == [*values[:, -1]]


def test_the_public_recordings_load_as_they_are(public_data, on_file):
    table = read_columns(public_data / "occupancy/datatraining.txt", ["Light"], "Occupancy")
    assert (len(table.lines), table.readings["Light"][1]) == (8143, 429.5)

    (path,) = (public_data / "algerian-fires").glob("*.csv")
    scenario = on_file(path, ["RH", "Rain"], label="Classes", h1="fire")
    with pytest.raises(InputError, match="line 171: the row has 13 fields"):
        load_recording(scenario)
    fires = load_recording(scenario.with_settings({"data.skip_bad_rows": True}))
    labels = np.concatenate([fires.train.labels, fires.tests[0].labels])
    assert (np.bincount(labels).tolist(), fires.skipped) == ([106, 137], 1)


CAPPED = """
import resource, sys
from node_sim.errors import InputError
from node_sim.recording import read_columns
resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))
resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
try:
    read_columns(sys.argv[1], ["x"], "y")
except InputError as error:
    print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux resource limits")
@pytest.mark.parametrize("excess", ["bytes", "rows", "line"])
def test_a_file_past_a_limit_is_refused_under_memory_and_time_caps(tmp_path, excess):
    path = tmp_path / "huge.csv"
    with path.open("wb") as file:
        file.write(b"x,y\n" + b"1,0\n" * (limits.MAX_RECORDING_ROWS + 1 if excess == "rows" else 9))
        if excess == "bytes":
            file.truncate(limits.MAX_RECORDING_BYTES + 1)
        if excess == "line":
            file.writelines([b"7" * 2**20] * 2**8)
    command = [sys.executable, "-c", CAPPED, path]
    done = subprocess.run(command, capture_output=True, text=True, env={"OMP_NUM_THREADS": "1"})
    path.unlink()
    expected = {
        "bytes": "limit is 2 GiB",
        "rows": "over 20,000,000 rows",
        "line": "huge.csv is not",
    }
    assert expected[excess] in done.stdout, done.stderr


@pytest.mark.parametrize("late", ["", "\n", "# note\n", '"two\nlines",1.5,0\n', "t,,1\n"])
def test_a_long_log_keeps_its_lines_whatever_stands_near_its_end(write, late):
    path = write("Title\n" + HEADER + "".join(LINES * 4) + late + "t,7.25,1\n")
    table = read_columns(path, ["Temp °C"], "y")
    assert table.readings["Temp °C"][: 4 * ROWS].tolist() == [*X] * 4
    assert table.readings["Temp °C"][-1] == 7.25 and len(table.lines) == 4 * ROWS + 1 + (
        "," in late
    )
    assert table.lines[[0, -1]].tolist() == [3, 4 * ROWS + 3 + late.count("\n")]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("# gas y\n", "{} {}\n"),
        ("# gas,y\n", "{},{}\n"),
        ("", "09:00:01.250 -> Gas: {} ppm, Y: {}\r\n"),
        ("", "Gas = {:e}°C  Hum = 40%  Y = {}\n"),
    ],
)
def test_names_in_a_comment_and_units_in_the_cells(write, header, row):
    table = read_columns(write(header + "".join(map(row.format, X, Y))), ["gas"], "y")
    assert table.readings["gas"].tolist() == X.tolist()
    assert [int(table.spellings[code]) for code in table.label_codes] == Y.tolist()


def test_a_switch_word_among_numbers_is_no_reading(write):
    with pytest.raises(InputError, match=r"line 513.*'off' is not a finite number"):
        read_columns(write(inserted("t,off,1\n")), ["Temp °C"], "y")
