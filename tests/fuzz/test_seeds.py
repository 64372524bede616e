"""Each fuzz target takes its seeds, under the sanitizers."""

import subprocess
from pathlib import Path

import pytest
from seeds import TARGETS, write_seeds
from warehouse import Warehouse

PROGRAM = Path("build/sanitize/tests/fuzz/fuzz")


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_a_target_survives_its_seeds(target, tmp_path):
    write_seeds(tmp_path / "seeds", TARGETS[target](Warehouse(tmp_path)))
    paths = list((tmp_path / "seeds").iterdir())
    done = subprocess.run([PROGRAM, f"--target={target}", *paths], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-200:] + done.stderr
    assert len(done.stdout.splitlines()) == len(paths) > 0
