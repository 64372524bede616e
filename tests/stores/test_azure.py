"""Azure's own ways, against Azurite: spellings, keys, signatures, blocks and batches."""

import base64
import hmac
from dataclasses import replace
from urllib.parse import parse_qs, urlencode

import pytest
from proxy import Fault
from servers import AZURE_KEY, BUCKET, PASSWORD, USER

HOST = f"{USER}.dfs.core.windows.net"
BLOB_HOST = f"{USER}.blob.core.windows.net"

# Hashes do not compress, so this makes a file of several blocks.
LARGE = "SELECT id, unhex(sha2(CAST(id AS STRING), 512)) AS hash FROM range(160000)"
PARTITIONED = "CREATE TABLE t PARTITIONED BY (a) AS SELECT id, id AS a FROM range(5)"


def container_signature(permissions):
    """A service SAS, as "Create a service SAS" describes it for version 2020-12-06."""
    version, end = "2020-12-06", "2099-01-01T00:00:00Z"
    fields = [permissions, "", end, f"/blob/{USER}/{BUCKET}", "", "", "", version, "c", *[""] * 7]
    digest = hmac.digest(PASSWORD.encode(), "\n".join(fields).encode(), "sha256")
    signature = base64.b64encode(digest)
    return urlencode({"sv": version, "sr": "c", "sp": permissions, "se": end, "sig": signature})


def with_only(store, **variables):
    """Finds no `az` either."""
    located = {"AZURE_STORAGE_ENDPOINT": store.endpoint, "PATH": str(store.home)}
    return replace(store, variables=located | variables)


def test_all_spellings_name_one_table(azure):
    folder = azure.url.rpartition("/")[2]
    roots = [
        f"abfss://{BUCKET}@{HOST}",
        f"abfs://{BUCKET}@{HOST.upper()}",
        f"az://{BUCKET}",
        f"wasbs://{BUCKET}@{BLOB_HOST}",
        f"wasb://{BUCKET}@{BLOB_HOST}",
    ]
    tables = [f"delta.`{root}/{folder}/t`" for root in roots]
    with_only(azure, AZURE_STORAGE_ACCOUNT_KEY=AZURE_KEY).run(
        "CREATE TABLE t (id INT);"
        "SET spark.databricks.delta.retentionDurationCheck.enabled = false;"
        + "".join(
            f"INSERT INTO {table} VALUES (1); VACUUM {table} RETAIN 0 HOURS;" for table in tables
        )
    )
    assert azure.delta_rows("t") == [(1,)] * len(roots)


@pytest.mark.parametrize("source", ["variable", "connection string", "abfs", "wasb"])
def test_shared_access_signature(azure, source):
    signature = container_signature("racwdl")
    variables = {
        "variable": {"AZURE_STORAGE_SAS_TOKEN": f"?{signature}"},
        "connection string": {
            "AZURE_STORAGE_CONNECTION_STRING": f"BlobEndpoint={azure.endpoint}/;"
            f"SharedAccessSignature={signature}"
        },
    }
    settings = {
        "abfs": f"SET fs.azure.account.auth.type = SAS;"
        f"SET spark.hadoop.fs.azure.sas.fixed.token.{HOST} = {signature};",
        "wasb": f"SET fs.azure.sas.{BUCKET}.{BLOB_HOST} = {signature};",
    }
    store, first = with_only(azure, **variables.get(source, {})), settings.get(source, "")
    assert store.rows(f"{first} {PARTITIONED}; SELECT sum(id) FROM t") == [(10,)]
    store.run(f"{first} DROP TABLE t")
    assert azure.error(f"SELECT * FROM parquet.`{azure / 't'}`") == "PATH_NOT_FOUND"


@pytest.mark.parametrize(
    ("name", "secret", "error_class"),
    [
        ("AZURE_STORAGE_SAS_TOKEN", container_signature("rl"), "STORE_ACCESS_DENIED"),
        ("AZURE_STORAGE_SAS_TOKEN", "no signature at all", "INVALID_CONF_VALUE"),
        ("AZURE_STORAGE_ACCOUNT_KEY", "d3Jvbmcga2V5IGhlcmU=", "STORE_ACCESS_DENIED"),
        ("AZURE_STORAGE_ACCOUNT_KEY", "not*base64*at*all", "INVALID_CONF_VALUE"),
        ("AZURE_STORAGE_CONNECTION_STRING", "a-key-on-its-own", "INVALID_CONF_VALUE"),
    ],
)
def test_bad_credentials_are_not_shown(azure, name, secret, error_class):
    errors = with_only(azure, **{name: secret}).attempt("CREATE TABLE t (id INT)").stderr
    assert error_class in errors
    assert secret[-16:] not in errors


def test_blocks_are_joined_once_though_the_reply_is_lost(azure, behind_proxy):
    faults = [Fault.DROP_REPLY]

    def drop_first_join(request):
        return faults.pop() if "blocklist" in request.query and faults else None

    store, proxy = behind_proxy(azure, choose_fault=drop_first_join)
    store.run(f"CREATE TABLE t AS {LARGE}")
    ids = [name for request in proxy.log for name in parse_qs(request.query).get("blockid", [])]
    assert not faults
    assert len(set(ids)) == len(ids) >= 2
    assert len({len(name) for name in ids}) == 1
    assert azure.rows("""
        SELECT count(*), count_if(hash = unhex(sha2(CAST(id AS STRING), 512))) FROM t
        """) == [(160000, 160000)]


def test_the_loser_of_a_race_commits_next(azure, behind_proxy):
    azure.run("CREATE TABLE t (id INT)")

    def overtake(request):
        if request.method == "PUT" and request.path.endswith("01.json"):
            azure.run("INSERT INTO t VALUES (1)")

    store, proxy = behind_proxy(azure, choose_fault=overtake)
    store.run("INSERT INTO t VALUES (2)")
    commits = [each for each in proxy.log if each.method == "PUT" and each.path.endswith(".json")]
    assert [commit.status for commit in commits] == [409, 201]
    assert azure.delta_rows("t") == [(1,), (2,)]


def test_racing_uploads_do_not_mix_their_blocks(azure, behind_proxy):
    """Both commits are too large for one request, and the rival's comes just before the join."""
    azure.run("CREATE TABLE t (id INT)")

    def commit(store, digit):
        script = azure.home / f"{digit}.sql"
        note = f"SET spark.databricks.delta.commitInfo.userMetadata = '{digit * (9 << 20)}'"
        script.write_text(f"{note}; INSERT INTO t VALUES ({digit})")
        process = store.attempt("SELECT 1", "-f", script)
        assert process.returncode == 0, process.stderr

    def overtake(request):
        if "blocklist" in request.query and request.path.endswith("01.json"):
            commit(azure, "1")

    commit(behind_proxy(azure, choose_fault=overtake)[0], "2")
    notes = azure.table("DESCRIBE HISTORY t")["userMetadata"].to_pylist()
    assert [set(note) for note in notes[:2]] == [{"2"}, {"1"}]
    assert azure.rows("SELECT * FROM t ORDER BY id") == [(1,), (2,)]


def test_files_are_removed_in_batches(azure, behind_proxy):
    azure.run("CREATE TABLE t PARTITIONED BY (a) AS SELECT id, concat('é %', id) a FROM range(260)")
    store, proxy = behind_proxy(azure)
    store.run("DROP TABLE t")
    # One for the log, and two for the data.
    assert [each.status for each in proxy.log if "comp=batch" in each.query] == [202] * 3
    assert not [each for each in proxy.log if each.method == "DELETE" and ".parquet" in each.path]
    assert azure.error(f"SELECT * FROM parquet.`{azure / 't'}`") == "PATH_NOT_FOUND"


def test_no_name_ends_in_a_dot(azure, behind_proxy):
    proxied, proxy = behind_proxy(azure)
    query = "PARTITIONED BY (p) AS SELECT 1 AS n, 'Acme Inc.' AS p"
    proxied.run(
        f"CREATE TABLE t {query}; CREATE TABLE plain USING parquet {query};"
        "CREATE TABLE copy DEEP CLONE t; GENERATE symlink_format_manifest FOR TABLE t"
    )
    assert not any("./" in request.path for request in proxy.log)
    assert azure.rows("FROM t UNION ALL FROM plain UNION ALL FROM copy") == [(1, "Acme Inc.")] * 3
    assert azure.delta_rows("t") == [(1, "Acme Inc.")]
    assert azure.error(f"CREATE TABLE delta.`{azure / 'u.'}` (n INT)") == "INVALID_PATH"
