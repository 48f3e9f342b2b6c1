import csv
import errno
from pathlib import Path

import pytest

from node_sim import files
from node_sim.errors import NodeSimError


def test_writing_makes_folders_and_leaves_no_scratch_file(tmp_path):
    path = tmp_path / "new" / "result.json"
    files.write_text(path, "old")
    files.write_text(path, "é\n")
    assert path.read_bytes() == b"\xc3\xa9\n"
    assert list(path.parent.iterdir()) == [path]


def test_ctrl_c_leaves_the_earlier_file(tmp_path):
    path = tmp_path / "result.json"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), files.replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_a_disk_that_fills_on_the_second_file_leaves_both(tmp_path, monkeypatch):
    first, second = tmp_path / "a.json", tmp_path / "b.html"
    files.write_files({first: "old", second: "old"})
    write = Path.write_bytes

    def fill_up(path, data):
        write(path, data[:1])
        if path.suffix == ".html":
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(NodeSimError, match=r"b\.html: No space left"):
        files.write_files({first: "new", second: "new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old", "old"]


@pytest.mark.parametrize("target", ["file/result.json", "folder"])
def test_an_impossible_place_is_named(tmp_path, target):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    with pytest.raises(NodeSimError, match="Cannot write"):
        files.write_bytes(tmp_path / target, b"")


def test_names_stay_text_in_a_spreadsheet_and_numbers_stay_numbers(tmp_path):
    text = files.csv_text([["=1+1", "\t@x", "-a", 'é,"b"', -1.5]])
    files.write_bytes(tmp_path / "t.csv", files.for_excel(text))
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file)) == [["'=1+1", "'\t@x", "'-a", 'é,"b"', "-1.5"]]
