"""What sets Google Cloud Storage apart, on its mock."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from gcs_mock import GcsMock, Refusal
from servers import BUCKET
from stores import gcs_store

# Its commit is larger than one part of an upload.
LARGE_COMMIT = "CREATE TABLE delta.`{}` (id INT COMMENT '{}')"
LARGE = 9 << 20


@pytest.fixture
def server():
    with GcsMock() as mock:
        mock.create_bucket(BUCKET)
        yield mock


@pytest.fixture
def place(server, tmp_path):
    return gcs_store(server.url, tmp_path)


def objects(server, ending=""):
    return {k: v for k, v in server.buckets[BUCKET].objects.items() if k.endswith(ending)}


def commit_large(place):
    script = place.home / "large.sql"
    script.write_text(LARGE_COMMIT.format(place / "t", "x" * LARGE))
    return place.attempt("SELECT 1", "-f", script)


def is_copy_of_commit(request):
    return "x-goog-copy-source" in request.headers and request.path.endswith(".json")


def assert_no_litter(server):
    assert not objects(server, ".tmp") and not server.buckets[BUCKET].uploads


@pytest.mark.parametrize("lost", ["nothing", "join", "copy"])
def test_a_large_commit_lands_once(server, place, lost):
    dropped = []

    def drops_reply(request):
        is_join = request.command == "POST" and "uploadId" in request.query
        if dropped or not {"join": is_join, "copy": is_copy_of_commit(request)}.get(lost):
            return False
        dropped.append(request.path)
        return True

    server.drops_reply = drops_reply
    assert commit_large(place).returncode == 0
    assert len(dropped) == (lost != "nothing")
    (commit,) = objects(server, ".json").values()
    assert b"x" * LARGE in commit.content
    assert_no_litter(server)


def test_a_large_commit_loses_to_one_that_came_first(server, place):
    place.run(f"CREATE TABLE delta.`{place / 'other'}` (theirs INT)")
    ((key, theirs),) = objects(server, ".json").items()
    key = key.replace("/other/", "/t/")

    def commit_first(request):
        if is_copy_of_commit(request):
            server.buckets[BUCKET].store(key, theirs)

    server.before_request = commit_first
    assert commit_large(place).returncode != 0
    assert objects(server)[key] is theirs
    assert_no_litter(server)


def test_a_large_data_file_goes_up_in_parts_and_is_not_copied(server, place):
    place.run("CREATE TABLE t AS SELECT xxhash64(id) a, xxhash64(-id) b FROM range(700000)")
    assert sum("partNumber" in path for _, path in server.requests) >= 2
    assert not any(".tmp" in path for _, path in server.requests)
    (file,) = objects(server, ".parquet").values()
    assert pq.read_table(pa.BufferReader(file.content)).num_rows == 700000


def test_a_failed_upload_is_abandoned(server, place):
    def refuse(request):
        if request.query.get("partNumber") == "2":
            raise Refusal(403, "AccessDenied")

    server.before_request = refuse
    assert "403 AccessDenied" in commit_large(place).stderr
    assert not objects(server, ".json")
    assert_no_litter(server)


def test_vacuum_lists_by_pages_and_deletes_in_batches(server, place):
    def refuse_some(key):
        if "part=7 " in key or "part=7%20" in key:
            raise Refusal(503, "ServiceUnavailable")

    server.page_size = 40
    server.before_call_in_batch = refuse_some
    place.run("""
        CREATE TABLE t PARTITIONED BY (part) AS SELECT id, id || ' +é' part FROM range(130);
        DELETE FROM t WHERE id > 0;
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM t RETAIN 0 HOURS""")
    assert len(objects(server, ".parquet")) == 1
    assert server.requests.count(("POST", "/batch/storage/v1")) >= 2
    assert sum(m == "DELETE" and path.endswith(".parquet") for m, path in server.requests) == 1
    assert place.rows("SELECT * FROM t") == [(0, "0 +é")]


def test_the_emulator_may_be_named_without_a_scheme(server, place):
    place.variables["STORAGE_EMULATOR_HOST"] = server.url.removeprefix("http://")
    assert place.rows("CREATE TABLE t AS SELECT 1; SELECT * FROM t") == [(1,)]


def test_a_missing_bucket_is_named(place):
    assert "NoSuchBucket" in place.attempt("SELECT * FROM delta.`gs://absent/t`").stderr


@pytest.mark.parametrize(
    "name", ["encryption.key", "auth.impersonation.service.account", "requester.pays.mode"]
)
def test_a_setting_that_cannot_be_ignored_is_refused(place, name):
    errors = place.attempt(f"SET fs.gs.{name} = hush;\nCREATE TABLE t (id INT)").stderr
    assert f"fs.gs.{name} is not supported" in errors and "hush" not in errors
