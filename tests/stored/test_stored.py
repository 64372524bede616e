"""What earlier releases stored opens whole. README.md describes the folders."""

import subprocess
from functools import partial
from pathlib import Path

import pytest
from test_scripts import run_script, start_session
from warehouse import Warehouse

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/check.test"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_a_stored_warehouse_opens_and_goes_on(folder, tmp_path):
    subprocess.run(["tar", "-xzf", folder / "warehouse.tar.gz"], cwd=tmp_path, check=True)
    start = partial(start_session, "warehouse", tmp_path, None)
    run_script(folder / "check.test", "defaults", "", start)
    for log in tmp_path.rglob("_delta_log"):
        assert Warehouse(tmp_path).rows(f"VERIFY TABLE delta.`{log.parent}`") == []
