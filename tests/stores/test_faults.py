"""Over a bad network, a statement lands exactly once or fails clearly."""

import random
import re
import signal
import threading

import pytest
from proxy import Fault, Refusal

pytestmark = pytest.mark.threads

PASSING_FAULTS = [fault for fault in Fault if fault is not Fault.STALL]
DENIAL = Refusal(403, "AccessDenied")

# It does not compress, so the file goes up in two parts.
LARGE = "SELECT id, xxhash64(id) AS noise FROM range(1100000)"


def is_put(request):
    return request.method in ("PUT", "POST")


def is_commit(request):
    return is_put(request) and re.search(r"_delta_log/\d+\.json$", request.path)


def is_entry(request):
    return is_put(request) and "/_catalog/" in request.path


def is_completion(request):
    return (request.method == "POST" and "uploadId" in request.query) or (
        "comp=blocklist" in request.query
    )


def once_each(fault, is_chosen):
    """Hits the first attempt of each chosen request."""
    seen = set()

    def choose(request):
        key = request.method, request.path, request.query, request.headers.get("range")
        if not is_chosen(request) or key in seen:
            return None
        seen.add(key)
        return fault

    return choose


def faults_met(proxy):
    return [request.fault for request in proxy.log if request.fault]


def test_statements_outlast_random_faults(store, behind_proxy):
    chance = random.Random(6)
    proxied, proxy = behind_proxy(
        store, choose_fault=lambda _: chance.choice(PASSING_FAULTS + [None] * 24)
    )
    proxied.run("""
        CREATE TABLE t (id BIGINT, n BIGINT, part BIGINT) PARTITIONED BY (part) TBLPROPERTIES
            (delta.checkpointInterval = 3, delta.enableDeletionVectors = true);
        INSERT INTO t SELECT id, 0, id % 4 FROM range(100);
        UPDATE t SET n = n + 1 WHERE id < 50;
        MERGE INTO t USING range(90, 110) s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET n = n + 1
            WHEN NOT MATCHED THEN INSERT (id, n, part) VALUES (s.id, 1, s.id % 4);
        DELETE FROM t WHERE id % 10 = 0;
        OPTIMIZE t""")
    expected = [(id, int(not 50 <= id < 90), id % 4) for id in range(110) if id % 10]
    assert proxied.rows("SELECT * FROM t ORDER BY id") == expected
    assert store.rows("SELECT count(*) FROM (DESCRIBE HISTORY t)") == [(6,)]
    assert set(faults_met(proxy)) == set(PASSING_FAULTS)


@pytest.mark.parametrize("fault", [Fault.DROP_REPLY, Fault.FAIL_REPLY], ids=lambda each: each.name)
@pytest.mark.parametrize("retries", [0, 3])
def test_commits_and_entries_whose_replies_are_lost(store, behind_proxy, fault, retries):
    lose = once_each(fault, lambda request: is_commit(request) or is_entry(request))
    proxied, proxy = behind_proxy(store, choose_fault=lose)
    proxied.run(f"""
        SET silt.store.retries = {retries};
        CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (10); UPDATE t SET n = n + 1;
        ALTER TABLE t RENAME TO u""")
    assert len(faults_met(proxy)) == 7
    assert store.rows("SELECT n FROM u ORDER BY n") == [(2,), (11,)]
    assert store.rows("SELECT count(*) FROM (DESCRIBE HISTORY u)") == [(3,)]


def test_a_large_file_whose_replies_are_lost_and_cut(store, behind_proxy):
    proxied, proxy = behind_proxy(store, choose_fault=once_each(Fault.DROP_REPLY, is_completion))
    proxied.run(f"CREATE TABLE t AS {LARGE}", "--threads", "1")
    assert faults_met(proxy) == [Fault.DROP_REPLY]

    proxy.choose_fault = once_each(Fault.CUT_REPLY, lambda request: request.method == "GET")
    summary = "SELECT count(*), sum(id), bit_xor(noise) FROM"
    assert proxied.rows(f"{summary} t") == store.rows(f"{summary} ({LARGE})")
    assert any(request.fault and request.received > 1 << 19 for request in proxy.log)


def test_a_commit_that_cannot_be_looked_into_says_so(store, behind_proxy):
    def go_dark(request):
        if faults_met(proxy):
            return Fault.CUT_REQUEST
        return Fault.DROP_REPLY if is_commit(request) else None

    store.run("CREATE TABLE t (n INT)")
    proxied, proxy = behind_proxy(store, choose_fault=go_dark)
    insert = "SET silt.store.retries = 1; INSERT INTO t VALUES (1)"
    assert proxied.error(insert) == "COMMIT_STATE_UNKNOWN"
    assert store.rows("SELECT n FROM t") == [(1,)]


def data_files(store, name):
    sql = f"SELECT count(*) FROM read_files('{store / name}', format => 'binaryFile')"
    return store.rows(sql)[0][0]


def test_a_refused_commit_leaves_no_files(store, behind_proxy):
    store.run("CREATE TABLE t PARTITIONED BY (part) AS SELECT 0 AS n, id AS part FROM range(3)")
    proxied, _ = behind_proxy(store, choose_fault=lambda each: DENIAL if is_commit(each) else None)
    assert proxied.error("UPDATE t SET n = 1") == "STORE_ACCESS_DENIED"
    assert data_files(store, "t") == 3


@pytest.mark.parametrize("fault", [Fault.CUT_REQUEST, Fault.BUSY], ids=lambda each: each.name)
def test_a_refusal_says_nothing_of_the_attempt_before(s3, behind_proxy, fault):
    """That one may still arrive, so the files that it names must stay."""

    def choose(request):
        return (DENIAL if faults_met(proxy) else fault) if is_commit(request) else None

    s3.run("CREATE TABLE t AS SELECT 0 AS n")
    proxied, proxy = behind_proxy(s3, choose_fault=choose)
    assert proxied.error("INSERT INTO t VALUES (1)") == "COMMIT_STATE_UNKNOWN"
    assert data_files(s3, "t") == 2


def test_an_entry_that_cannot_be_looked_into_keeps_its_files(s3, behind_proxy):
    def choose(request):
        if is_entry(request):
            return Fault.FAIL_REPLY
        return Fault.BUSY if faults_met(proxy) and request.method == "HEAD" else None

    proxied, proxy = behind_proxy(s3, choose_fault=choose)
    create = "SET silt.store.retries = 0; CREATE TABLE t USING parquet AS SELECT 1 AS n"
    error = proxied.error(create)
    assert s3.rows("SELECT n FROM t") == [(1,)]
    assert error == "COMMIT_STATE_UNKNOWN"


@pytest.mark.parametrize("retries", [0, 3])
def test_a_conditional_put_that_meets_another_is_repeated(s3, behind_proxy, retries):
    conflict = Refusal(409, "ConditionalRequestConflict")
    proxied, proxy = behind_proxy(s3, choose_fault=once_each(conflict, is_commit))
    proxied.run(
        f"SET silt.store.retries = {retries}; CREATE TABLE t AS SELECT 1; INSERT INTO t FROM t"
    )
    assert faults_met(proxy) == [conflict] * 2
    assert s3.rows("FROM t") == [(1,), (1,)]


@pytest.mark.parametrize(
    ("refusal", "error"),
    [(Refusal(404, "NotFound"), "INVALID_PATH"), (Refusal(301, "PermanentRedirect"), "IO_ERROR")],
)
def test_a_listing_that_is_refused_is_not_empty(s3, behind_proxy, refusal, error):
    s3.run("CREATE TABLE t USING parquet AS SELECT 1 AS n")
    proxied, _ = behind_proxy(
        s3,
        choose_fault=lambda each: (
            refusal if re.search("prefix=[^&_]*%2Ft%2F(&|$)", each.query) else None
        ),
    )
    assert proxied.error("SELECT count(*) FROM t") == error


@pytest.mark.parametrize("fault", [Fault.THROTTLE, Fault.CUT_REQUEST], ids=lambda each: each.name)
@pytest.mark.parametrize("statement", ["INSERT INTO t VALUES (1, 1)", "UPDATE t SET n = 1"])
def test_lasting_faults_fail_and_change_nothing(store, behind_proxy, fault, statement):
    store.run("CREATE TABLE t PARTITIONED BY (part) AS SELECT 0 AS n, id AS part FROM range(5)")
    proxied, _ = behind_proxy(store, choose_fault=lambda each: fault if is_put(each) else None)
    assert proxied.error(f"SET silt.store.retries = 1; {statement}") == "STORE_UNAVAILABLE"
    assert store.rows("SELECT count(*), sum(n) FROM t") == [(5, 0)]


def test_a_stalled_request_is_given_up_and_repeated(s3, behind_proxy):
    s3.run("CREATE TABLE t (n INT)")
    proxied, proxy = behind_proxy(s3, choose_fault=once_each(Fault.STALL, is_commit))
    proxied.run("SET silt.store.timeout = 1; INSERT INTO t VALUES (1)")
    assert faults_met(proxy) == [Fault.STALL]
    assert s3.rows("SELECT n FROM t") == [(1,)]


@pytest.mark.parametrize("method", ["GET", "PUT"])
def test_ctrl_c_ends_a_stalled_statement(s3, behind_proxy, method):
    stalled = threading.Event()

    def stall(request):
        if request.method == method and request.path.endswith(".parquet"):
            stalled.set()
            return Fault.STALL

    s3.run("CREATE TABLE t AS SELECT id FROM range(10)")
    proxied, _ = behind_proxy(s3, choose_fault=stall)
    process = proxied.start("SET silt.store.timeout = 600; UPDATE t SET id = id + 1")
    try:
        assert stalled.wait(60)
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=60)
    finally:
        process.kill()
    assert "CANCEL" in errors and "Sanitizer" not in errors, errors
    assert s3.rows("SELECT sum(id) FROM t") == [(45,)]
