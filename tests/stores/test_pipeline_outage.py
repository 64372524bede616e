"""silt run outlasts a store that is down for a while."""

import subprocess

from proxy import Fault
from warehouse import SILT


def test_a_pipeline_tries_again_until_the_store_is_back(gcs, behind_proxy):
    gcs.run("CREATE TABLE source AS SELECT 1 AS id")
    proxied, proxy = behind_proxy(gcs)
    script = gcs.home / "pipeline.sql"
    script.write_text(
        "SET silt.store.retries = 0; CREATE STREAMING TABLE t AS SELECT * FROM STREAM source"
    )
    command = [SILT, "run", script, "-w", proxied.url, "--interval", "10ms"]
    with subprocess.Popen(
        command, env=proxied.environment, stdout=subprocess.PIPE, text=True
    ) as runner:
        try:
            assert " t rows=1 " in runner.stdout.readline()
            proxy.choose_fault = lambda request: Fault.BUSY
            assert " t retrying: " in runner.stdout.readline()
            gcs.run("INSERT INTO source VALUES (2), (3)")
            # The commit lands, but the runner is told that it failed.
            proxy.choose_fault = lambda request: (
                Fault.FAIL_REPLY
                if request.method == "PUT" and "/t/_delta_log/" in request.path
                else None
            )
            while len(gcs.rows("SELECT * FROM t")) == 1:
                assert runner.poll() is None
            proxy.choose_fault = lambda request: None
            gcs.run("INSERT INTO source VALUES (4)")
            assert any(" total=4 " in line for line in runner.stdout)
        finally:
            runner.terminate()
    assert runner.returncode == 0
    assert gcs.rows("SELECT id FROM t ORDER BY id") == [(1,), (2,), (3,), (4,)]
