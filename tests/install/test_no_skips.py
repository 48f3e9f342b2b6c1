import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

SKIPPING = """
import pytest
def test_runs(): pass
def test_in_the_body(): pytest.skip("no tool")
@pytest.mark.skipif(True, reason="no data")
def test_by_a_mark(): pass
"""


@pytest.mark.parametrize(
    ("flag", "status", "tally"),
    [("", 0, "1 passed, 3 skipped"), ("1", 1, "1 failed, 1 passed, 2 errors")],
)
def test_every_kind_of_skip_fails_in_ci_alone(tmp_path, flag, status, tally):
    shutil.copy(Path(__file__).parents[1] / "conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(SKIPPING)
    (tmp_path / "test_whole.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--continue-on-collection-errors"],
        cwd=tmp_path,
        env=os.environ | {"NODE_SIM_NO_SKIPS": flag, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == status and tally in done.stdout
