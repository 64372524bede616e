"""read_kafka against librdkafka's mock cluster, whose topics have four partitions.

The mock knows neither aborted transactions, lookups by time, SASL nor TLS; tests/judge has those.
"""

import json
import signal
import socket
import subprocess
from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer
from warehouse import SILT, Warehouse

EARLIEST = "subscribe => 't', startingOffsets => 'earliest'"
REFRESH = "REFRESH STREAMING TABLE raw"
SASL = "`kafka.security.protocol` => 'SASL_PLAINTEXT', `kafka.sasl.mechanism` => 'PLAIN'"
MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule required"


class Cluster:
    def __init__(self):
        self.producer = Producer({"test.mock.num.brokers": 2, "log_level": 0, "linger.ms": 0})
        brokers = self.producer.list_topics(timeout=30).brokers.values()
        self.servers = ",".join(f"{broker.host}:{broker.port}" for broker in brokers)

    def send(self, values, topic="t", partition=0, **rest):
        self.producer.list_topics(topic, timeout=30)
        for value in values:
            self.producer.produce(topic, value, partition=partition, **rest)
        assert self.producer.flush(30) == 0

    def call(self, options):
        return f"read_kafka(bootstrapServers => '{self.servers}', {options})"

    def define(self, options=EARLIEST):
        return f"CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM {self.call(options)}"


@pytest.fixture
def kafka():
    return Cluster()


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


@pytest.fixture
def deaf():
    """A port that takes connections, and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(30)
        yield server


def values(silt, first=REFRESH):
    return [row[0] for row in silt.rows(f"{first}; SELECT string(value) FROM raw ORDER BY 1")]


def test_columns(kafka, silt):
    headers = [("a", b"1"), ("a", None), ("é", b"")]
    kafka.send([b"\xff\x00"], partition=2, key=b"k", timestamp=1500, headers=headers)
    kafka.send([None], partition=2, key=b"", timestamp=2000)
    kafka.send([b""], partition=2, timestamp=2**62)
    call = kafka.call("subscribe => 't', includeHeaders => true")
    table = silt.table(f"SELECT * FROM {call} ORDER BY offset")
    assert table.to_pydict() == {
        "key": [b"k", b"", None],
        "value": [b"\xff\x00", None, b""],
        "topic": ["t"] * 3,
        "partition": [2] * 3,
        "offset": [0, 1, 2],
        "timestamp": [datetime.fromtimestamp(1.5, UTC), datetime.fromtimestamp(2, UTC), None],
        "timestampType": [0] * 3,
        "headers": [[{"key": key, "value": value} for key, value in headers], None, None],
    }
    assert "headers" not in silt.table(f"{kafka.define()}; SELECT * FROM raw").column_names


def test_each_record_comes_once_and_an_idle_refresh_commits_nothing(kafka, silt):
    kafka.send("ab")
    assert values(silt, kafka.define()) == list("ab")
    kafka.send("c")
    kafka.send("d", partition=3)
    assert values(silt) == list("abcd")
    assert silt.rows(REFRESH)[0][3:5] == (0, 0)
    assert values(silt, f"{REFRESH} FULL") == list("abcd")


def test_a_stream_starts_at_the_end_and_then_cannot_be_replayed(kafka, silt):
    kafka.send("a")
    assert values(silt, kafka.define("subscribe => 't'")) == []
    kafka.send("b")
    assert values(silt) == ["b"]
    assert silt.error(f"{REFRESH} FULL") == "STREAM_SOURCE_DATA_LOST"
    assert values(silt) == ["b"]


def test_assigned_partitions_and_given_offsets(kafka, silt):
    for partition, letters in enumerate(["abc", "de", "fg", "h"]):
        kafka.send(letters, partition=partition)
    assign = """assign => '{"t": [0, 1, 2]}', startingOffsets => """
    assert silt.error(kafka.define(assign + """'{"t": {"0": 2}}'""")) == "INVALID_OPTIONS"
    offsets = json.dumps({"t": {"0": 2, "1": -2, "2": -1}})
    assert values(silt, kafka.define(f"{assign}'{offsets}'")) == list("cde")
    missing = kafka.define("""assign => '{"t": [0, 4]}'""")
    assert silt.error(missing) == "STREAM_SOURCE_UNAVAILABLE"


def test_a_pattern_takes_new_topics_from_their_start(kafka, silt):
    kafka.send("a", "t1")
    silt.run(kafka.define("subscribePattern => 't[0-9]|u'"))
    kafka.send("b", "t2")
    kafka.send("c", "t22")
    assert values(silt) == ["b"]


def test_batches_are_bounded_by_offsets_and_by_memory(kafka, silt):
    kafka.send("abcdef")
    kafka.send("ghi", partition=1)
    assert silt.rows(kafka.define(f"{EARLIEST}, maxOffsetsPerTrigger => 3"))[0][3:5] == (3, 9)
    for partition in range(4):
        kafka.send([b"x" * 100_000] * 40, partition=partition)
    report = silt.rows(f"SET silt.memoryLimit = 64MB; {kafka.define()}")[0]
    assert report[3] > 1
    assert silt.rows("SELECT count(*), count(DISTINCT partition, offset) FROM raw") == [(169, 169)]


def test_offsets_lost_to_retention(kafka, silt):
    kafka.send("a")
    silt.run(kafka.define())
    kafka.send([b"x" * 500_000] * 14)  # The mock keeps 5 MB.
    failure = silt.attempt(REFRESH).stderr
    assert "STREAM_SOURCE_DATA_LOST" in failure
    assert "failOnDataLoss => false" in failure
    tolerant = silt.attempt(kafka.define(f"{EARLIEST}, failOnDataLoss => false"))
    assert "has dropped the offsets 1 to" in tolerant.stderr
    assert silt.rows("SELECT min(offset), max(offset), count(*) < 15 FROM raw") == [(0, 14, True)]
    assert silt.error(f"{REFRESH} FULL") == "STREAM_SOURCE_DATA_LOST"


def test_another_cluster_is_refused(kafka, silt):
    other = Cluster()
    kafka.send("a")
    other.send("bc")
    silt.run(kafka.define())
    assert silt.error(other.define()) == "STREAM_SOURCE_CHANGED"


def read_from(server, options=""):
    address = f"127.0.0.1:{server.getsockname()[1]}"
    return f"SELECT * FROM read_kafka(bootstrapServers => '{address}', subscribe => 't'{options})"


def test_a_silent_broker_gives_one_message(silt, deaf):
    process = silt.attempt(read_from(deaf, ", `kafka.request.timeout.ms` => 100"))
    assert process.stderr.startswith("Error [STREAM_SOURCE_UNAVAILABLE")
    assert "rdkafka" not in process.stderr


def test_a_wait_can_be_canceled(silt, deaf):
    sql = read_from(deaf, ", `kafka.request.timeout.ms` => 600000")
    command = [SILT, "-w", silt.folder, "-c", sql]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process, deaf.accept()[0]:
        process.send_signal(signal.SIGINT)
        assert b"cancel" in process.communicate(timeout=60)[1].lower()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ("minPartitions => 2", "minPartitions"),
        ("`kafka.group.id` => 'g'", "kafka.group.id"),
        ("`kafka.plugin.library.paths` => 'x'", "kafka.plugin.library.paths"),
        ("`kafka.ssl.endpoint.identification.algorithm` => ''", "identification"),
        ("`kafka.isolation.level` => 'dirty'", "isolation.level"),
        ("`kafka.ssl.ca.location` => 'ca.pem'", "PLAINTEXT"),
        ("`kafka.security.protocol` => 'SASL_SSL', `kafka.sasl.mechanism` => 'GSSAPI'", "GSSAPI"),
        ("subscribePattern => 'u'", "exactly one"),
        ("maxOffsetsPerTrigger => 0", "maxOffsetsPerTrigger"),
        ("startingOffsets => '{\"t\": 1}'", "startingOffsets"),
        ("startingTimestamp => 'noon'", "startingTimestamp"),
        ("`kafka.client.id` => secret('a', 'b')", "takes no secret"),
        (f"{SASL}, `kafka.sasl.password` => 'hunter2'", "secret("),
        (f"{SASL}, `kafka.sasl.password` => upper(secret('a', 'b'))", "secret("),
        (f"{SASL}, `kafka.sasl.password` => secret('my-scope', 'x')", "SILT_SECRET_MY_SCOPE_X"),
        (f"{SASL}, `kafka.sasl.jaas.config` => secret('a', 'b')", "PlainLoginModule"),
        (f"{SASL}, `kafka.sasl.jaas.config` => '{MODULE} password=\"hunter2'", "the form"),
        (
            f"{SASL}, `kafka.sasl.jaas.config` => "
            f"'{MODULE} username=\"' || secret('a', 'b') || '\" password=\"hunter2\";'",
            "secret(",
        ),
    ],
)
def test_refusals(silt, deaf, monkeypatch, options, named):
    monkeypatch.setenv("SILT_SECRET_A_B", "hunter2")
    query = read_from(deaf, f", {options}").replace("FROM", "FROM STREAM")
    process = silt.attempt(f"CREATE STREAMING TABLE raw AS {query}")
    assert process.returncode == 1
    assert named in process.stderr
    assert "hunter2" not in process.stderr
    assert not list(silt.folder.rglob("*.json"))


def test_a_secret_is_no_value(silt):
    assert silt.error("SELECT secret('a', 'b')") == "UNSUPPORTED_FEATURE"
