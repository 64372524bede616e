"""Logs so long that silt looks at single files in them, where it would list a short one."""

import os
import subprocess
import time

import pytest
from warehouse import SILT, Warehouse

LAST = 299


@pytest.fixture
def silt(tmp_path):
    warehouse = Warehouse(tmp_path)
    warehouse.run("CREATE TABLE t (id INT)")
    for version in range(1, LAST + 1):
        commit(warehouse, version).write_text('{"commitInfo":{}}\n')
    return warehouse


def commit(silt, version):
    return silt / f"t/_delta_log/{version:020}.json"


def after_a_change(silt, change, sql):
    """Runs `sql` in a session that had the table open before the change."""
    gate = silt / "gate"
    command = [SILT, "-w", silt.folder, "--format", "csv"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as session:
        session.stdin.write("CREATE TABLE gate AS SELECT * FROM t;\n")
        session.stdin.flush()
        while not gate.exists() and session.poll() is None:
            time.sleep(0.01)
        change()
        return session.communicate(sql, timeout=60)


@pytest.mark.parametrize("count", [1, 100, 101])
def test_a_session_sees_every_new_commit(silt, count):
    def change():
        for version in range(LAST + 1, LAST + count):
            commit(silt, version).write_text('{"commitInfo":{}}\n')
        silt.run("INSERT INTO t VALUES (77)")

    output, _ = after_a_change(silt, change, "SELECT id FROM t;")
    assert output.split()[-1] == "77"


def test_a_session_does_not_write_into_a_gap(silt):
    def change():
        commit(silt, LAST + 2).write_text('{"commitInfo":{}}\n')

    _, errors = after_a_change(silt, change, "INSERT INTO t VALUES (1);")
    assert "DELTA_VERSIONS_NOT_CONTIGUOUS" in errors
    assert not commit(silt, LAST + 1).exists()


def test_cleanup_comes_once_a_checkpoint_has_expired(silt):
    def expire_and_write(last):
        for version in range(last + 1):
            if commit(silt, version).exists():
                os.utime(commit(silt, version), (version, version))
        silt.run("INSERT INTO t VALUES (1);" * 10)
        return min(int(path.stem) for path in (silt / "t/_delta_log").glob("*[0-9].json"))

    assert expire_and_write(0) == 0
    assert expire_and_write(305) == 300
    assert expire_and_write(309) == 300
    assert expire_and_write(310) == 310
    assert silt.rows("SELECT count(*) FROM t") == [(40,)]
