"""Whatever a log, a value, a name or a link says, silt keeps to the table's folder and hosts."""

import json
import os
import socketserver
import threading

import pytest
from test_vacuum import UNCHECKED, commit, old_file
from warehouse import Warehouse

SHORT_LOG = "TBLPROPERTIES (delta.logRetentionDuration = 'interval 1 day')"
STRANGER = "abfss://lake@stranger.dfs.core.windows.net"


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def make_old(folder):
    for path in folder.rglob("*"):
        os.utime(path, (0, 0))


def move_out(folder, outside):
    folder.rename(outside)
    folder.symlink_to(outside)
    return contents(outside)


@pytest.mark.parametrize("value", ["..", "../../outside", "/", "a/../../../outside", "%2E%2E%2F"])
def test_a_partition_value_or_name_is_no_path(silt, tmp_path, value):
    outside = old_file(tmp_path / "outside" / "file")
    silt.run(f"CREATE TABLE t PARTITIONED BY (`{value}`) AS SELECT 1 AS n, '{value}' AS `{value}`")
    assert all(path.is_relative_to(silt.folder) for path in contents(tmp_path) if path != outside)
    assert len(list((silt / "t").glob("*/*.parquet"))) == 1
    silt.run(f"DELETE FROM t; {UNCHECKED} VACUUM t RETAIN 0 HOURS; DROP TABLE t")
    assert outside.exists()


@pytest.mark.parametrize("name", ["..", "../outside", "/", ".", "a/b"])
def test_the_name_of_a_table_or_database_is_no_path(silt, tmp_path, name):
    silt.run("CREATE TABLE t AS SELECT 1 AS n")
    silt.run(f"CREATE TABLE delta.`{tmp_path}/outside` AS SELECT 1 AS n")
    before = contents(tmp_path)
    for sql in [
        f"CREATE TABLE `{name}` (n INT)",
        f"ALTER TABLE t RENAME TO `{name}`",
        f"DROP TABLE `{name}` PURGE",
        f"CREATE DATABASE `{name}`",
        f"DROP DATABASE `{name}` CASCADE",
    ]:
        assert silt.error(sql)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("inner", ["", "_delta_log", "p=1"])
def test_drop_follows_no_link(silt, tmp_path, inner):
    silt.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    before = move_out(silt / "t" / inner, tmp_path / "outside")
    assert silt.attempt("DROP TABLE t PURGE").returncode == 0
    assert contents(tmp_path / "outside") == before
    assert silt.rows("SHOW TABLES") == []


def test_a_warehouse_may_lie_behind_a_link(silt, tmp_path):
    silt.run(f"CREATE TABLE t {SHORT_LOG} AS SELECT 1 AS n; INSERT INTO t VALUES (2)")
    move_out(silt.folder, tmp_path / "real")
    make_old(tmp_path / "real")
    silt.run("CHECKPOINT t; GENERATE symlink_format_manifest FOR TABLE t")
    assert not (silt / "t" / "_delta_log" / f"{0:020}.json").exists()
    silt.run("DROP TABLE t")
    assert not (tmp_path / "real" / "t").exists()


@pytest.mark.parametrize("inner", ["_delta_log", "_delta_log/_sidecars"])
def test_log_cleanup_follows_no_link(silt, tmp_path, inner):
    silt.run(f"CREATE TABLE t {SHORT_LOG} AS SELECT 1 AS n; INSERT INTO t VALUES (2)")
    old_file(silt / "t" / "_delta_log" / "_sidecars" / "letter.txt")
    make_old(silt / "t")
    before = move_out(silt / "t" / inner, tmp_path / "outside")
    assert silt.error("CHECKPOINT t") == "INVALID_PATH"
    assert contents(tmp_path / "outside").items() >= before.items()


@pytest.mark.parametrize("inner", ["", "p=1"])
def test_generate_follows_no_link(silt, tmp_path, inner):
    silt.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS n, 1 AS p")
    outside = old_file(tmp_path / "outside" / "manifest")
    link = silt / "t" / "_symlink_format_manifest" / inner
    link.parent.mkdir(exist_ok=True)
    link.symlink_to(tmp_path / "outside")
    assert silt.error("GENERATE symlink_format_manifest FOR TABLE t") == "INVALID_PATH"
    assert contents(tmp_path / "outside") == {outside: b"x"}


def test_rows_behind_a_link_are_not_left_out_silently(silt, tmp_path):
    silt.run("CREATE TABLE t USING parquet PARTITIONED BY (p) AS SELECT id, id AS p FROM range(2)")
    move_out(silt / "t" / "p=1", tmp_path / "outside")
    assert "p=1 is a link to a folder, and is not followed" in silt.attempt("TABLE t").stderr


def test_a_stream_follows_no_link(silt, tmp_path):
    silt.run("CREATE TABLE t AS SELECT 1 AS n; CREATE STREAMING TABLE s AS SELECT * FROM STREAM t")
    before = move_out(silt / "s" / "_silt_state", tmp_path / "outside")
    done = silt.attempt("INSERT INTO t VALUES (2); REFRESH STREAMING TABLE s")
    assert done.returncode == 0 and "leads out of the table's folder" in done.stderr
    assert contents(tmp_path / "outside").items() >= before.items()


@pytest.fixture
def requests(monkeypatch):
    """The first lines of all requests. They end at this proxy, which refuses them."""
    lines = []

    class Refuser(socketserver.StreamRequestHandler):
        def handle(self):
            lines.append(self.rfile.readline().decode())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refuser) as server:
        for name in list(os.environ):
            if name.lower().endswith("_proxy") or name.startswith("AZURE_"):
                monkeypatch.delenv(name)
        monkeypatch.setenv("all_proxy", f"http://127.0.0.1:{server.server_address[1]}")
        monkeypatch.setenv("AZURE_STORAGE_SAS_TOKEN", "sv=2024-11-04&sig=hush")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield lines
        server.shutdown()


def lead_away(silt, root, kind):
    silt.run("CREATE TABLE t TBLPROPERTIES (delta.enableDeletionVectors = true) AS SELECT 1 AS n")
    (own,) = (silt / "t").glob("*.parquet")
    add = {"path": own.name, "size": 900, "partitionValues": {}, "modificationTime": 1}
    if kind == "file":
        add["path"] = f"{root}/file.parquet"
    else:
        place = {"storageType": "p", "pathOrInlineDv": f"{root}/vector.bin", "offset": 1}
        add["deletionVector"] = place | {"sizeInBytes": 34, "cardinality": 1}
        add["stats"] = json.dumps({"numRecords": 2})
    commit(silt / "t", {"remove": {"path": own.name}}, {"add": add})


@pytest.mark.parametrize("kind", ["file", "vector"])
@pytest.mark.parametrize("root", [STRANGER, "https://stranger.invalid"])
def test_a_log_leads_to_no_strange_host(silt, requests, root, kind):
    lead_away(silt, root, kind)
    for sql in [
        "TABLE t",
        "UPDATE t SET n = 2",
        "CREATE TABLE c DEEP CLONE t",
        "FSCK REPAIR TABLE t",
    ]:
        assert silt.error(sql) == "STORE_ACCESS_DENIED"
    silt.attempt("VERIFY TABLE t")
    silt.run("VACUUM t")
    assert requests == []


@pytest.mark.parametrize(
    "consent",
    [
        f"silt.mounts = {STRANGER}={STRANGER}",
        "fs.azure.sas.fixed.token.stranger.dfs.core.windows.net = sig=own",
    ],
)
def test_the_user_may_name_the_host(silt, requests, consent):
    lead_away(silt, STRANGER, "file")
    silt.error(f"SET silt.store.retries = 0; SET {consent}; TABLE t")
    assert requests[0].startswith("CONNECT stranger.blob.core.windows.net:443")


@pytest.mark.parametrize(("domain", "is_chosen"), [("windows.net", 1), ("chinacloudapi.cn", 0)])
def test_a_bare_name_means_the_public_cloud(silt, requests, monkeypatch, domain, is_chosen):
    monkeypatch.setenv("AZURE_STORAGE_ACCOUNT_NAME", "stranger")
    lead_away(silt, f"abfss://lake@stranger.dfs.core.{domain}", "file")
    silt.error("SET silt.store.retries = 0; TABLE t")
    assert bool(requests) == is_chosen
