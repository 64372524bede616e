"""read_kafka against a real broker: what librdkafka's mock cannot show."""

import json
import random
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import confluent_kafka
import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import NewPartitions
from kafka_broker import PASSWORD, SCRAM_PASSWORD, USER, Broker
from warehouse import SILT, Warehouse

pytestmark = pytest.mark.slow

REFRESH = "REFRESH STREAMING TABLE raw"
LOST = "STREAM_SOURCE_DATA_LOST"
KILLS = 200


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    broker = Broker(tmp_path_factory.mktemp("kafka"))
    yield broker
    broker.kill()


@pytest.fixture
def silt(tmp_path):
    return Warehouse(tmp_path)


def define(servers, topic, options="startingOffsets => 'earliest'"):
    return f"""CREATE OR REFRESH STREAMING TABLE raw AS SELECT * FROM STREAM read_kafka(
        bootstrapServers => '{servers}', subscribe => '{topic}', {options})"""


def values(silt, first=REFRESH):
    return "".join(
        row[0] for row in silt.rows(f"{first}; SELECT string(value) FROM raw ORDER BY 1")
    )


def state(silt):
    return json.loads(max(silt.folder.rglob("_silt_state/main/*.json")).read_text())


def test_transactions(broker, silt):
    broker.create("deals")
    producer = broker.producer(transactional_id="deals")
    producer.init_transactions(120)

    def begin(letters):
        producer.begin_transaction()
        for letter in letters:
            producer.produce("deals", letter)
        assert producer.flush(60) == 0

    def wait_for_offset(offset):
        """The broker writes a transaction's marker after it has answered the producer."""
        broker.wait_until(
            lambda: values(silt) and state(silt)["sources"][0]["partitions"][0]["next"] == offset
        )

    broker.send("deals", "a")
    silt.run(
        define(broker.servers, "deals", "startingOffsets => 'earliest', maxOffsetsPerTrigger => 2")
    )
    begin("XXXXX")
    broker.send("deals", "b")
    assert values(silt) == "a"
    producer.abort_transaction(60)
    wait_for_offset(8)
    assert values(silt) == "ab"
    begin("cde")
    producer.commit_transaction(60)
    begin("YYY")
    producer.abort_transaction(60)
    wait_for_offset(16)
    assert state(silt)["backlog"] == 0
    assert silt.rows(REFRESH)[0][3] == 0
    assert values(silt, f"{REFRESH} FULL") == "abcde"
    assert silt.rows(
        f"""SELECT count(*) FROM read_kafka(bootstrapServers => '{broker.servers}',
            subscribe => 'deals', `kafka.isolation.level` => 'read_uncommitted')"""
    ) == [(13,)]


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_compression(broker, silt, codec):
    broker.create(codec)
    producer = broker.producer(compression_type=codec)
    for _ in range(100):
        producer.produce(codec, "abc" * 50)
    assert producer.flush(60) == 0
    options = "startingOffsets => 'earliest', maxOffsetsPerTrigger => 40"
    assert values(silt, define(broker.servers, codec, options)) == "abc" * 5000


def test_a_starting_time_and_a_new_partition(broker, silt):
    broker.create("timed", 2)
    for letter, millis in zip("abc", (1000, 2000, 3000), strict=True):
        broker.send("timed", letter, timestamp=millis)
    broker.send("timed", "d", 1, timestamp=1000)
    options = "startingTimestamp => '1500'"
    assert silt.error(define(broker.servers, "timed", options)) == "INVALID_OPTIONS"
    options += ", startingOffsetsByTimestampStrategy => 'latest'"
    assert values(silt, define(broker.servers, "timed", options)) == "bc"
    broker.admin.create_partitions([NewPartitions("timed", 3)])["timed"].result()
    broker.wait_until(lambda: broker.partition_count("timed") == 3)
    broker.send("timed", "ef", 2, timestamp=1)
    assert values(silt) == "bcef"


def test_records_that_were_deleted_after_they_were_read(broker, silt):
    broker.create("short")
    broker.send("short", "ab")
    silt.run(define(broker.servers, "short"))
    for future in broker.admin.delete_records([TopicPartition("short", 0, 2)]).values():
        future.result()
    broker.send("short", "c")
    assert values(silt) == "abc"
    assert silt.error(f"{REFRESH} FULL") == LOST


@pytest.mark.parametrize("later", ["x", "wxyz"])
def test_a_topic_that_was_created_anew(broker, silt, later):
    topic = f"again-{later}"
    assert silt.error(define(broker.servers, topic)) == "STREAM_SOURCE_UNAVAILABLE"
    broker.create(topic)
    broker.send(topic, "ab")
    silt.run(define(broker.servers, topic))
    broker.delete(topic)
    assert silt.error(REFRESH) == LOST
    broker.create(topic)
    broker.send(topic, later)
    assert silt.error(REFRESH) == LOST
    assert silt.error(f"{REFRESH} FULL") == LOST
    options = "startingOffsets => 'earliest', failOnDataLoss => false"
    assert values(silt, define(broker.servers, topic, options)) == "ab" + later
    assert silt.error(f"{REFRESH} FULL") == LOST


def test_one_runner_follows_all_that_happens_to_a_topic(broker, silt, tmp_path):
    """It keeps its connection, and so whatever librdkafka remembers."""
    broker.create("lasting")
    script = tmp_path / "pipeline.sql"
    options = "startingOffsets => 'earliest', failOnDataLoss => false"
    script.write_text(define(broker.servers, "lasting", options))
    silt.run(script.read_text())

    def send(letters, partition, expected):
        broker.send("lasting", letters, partition)
        broker.wait_until(lambda: len(values(silt, "SELECT 1")) >= len(expected))
        assert values(silt, "SELECT 1") == expected

    command = [SILT, "run", script, "-w", silt.folder, "--interval", "100ms"]
    with subprocess.Popen(command) as runner:
        try:
            send("ab", 0, "ab")
            broker.admin.create_partitions([NewPartitions("lasting", 2)])["lasting"].result()
            broker.wait_until(lambda: broker.partition_count("lasting") == 2)
            send("c", 1, "abc")
            broker.kill()
            broker.start()
            send("d", 0, "abcd")
            broker.delete("lasting")
            broker.create("lasting")
            send("efgh", 0, "abcdefgh")
        finally:
            runner.terminate()


MODULES = "kafkashaded.org.apache.kafka.common.security"
PLAIN = {
    "sasl.mechanism": "'PLAIN'",
    "sasl.username": f"'{USER}'",
    "sasl.password": "secret('kafka', 'password')",
}


@pytest.fixture
def connect(broker, tmp_path):
    """Gives a function that reads a record into a new warehouse, and gives the complaint if any."""
    topic = tmp_path.name
    broker.create(topic)
    broker.send(topic, "a")

    def connect(protocol, settings, host="127.0.0.1"):
        silt = Warehouse(Path(tempfile.mkdtemp(dir=tmp_path)))
        options = f"startingOffsets => 'earliest', `kafka.security.protocol` => '{protocol}'"
        options += "".join(f", `kafka.{key}` => {value}" for key, value in settings.items())
        servers = broker.addresses[protocol].replace("127.0.0.1", host)
        process = silt.attempt(f"{define(servers, topic, options)}; DESCRIBE HISTORY raw")
        assert "sesame" not in process.stdout + process.stderr
        assert process.stderr or values(silt) == "a"
        for path in silt.folder.rglob("*"):
            assert path.is_dir() or b"sesame" not in path.read_bytes()
        return process.stderr

    return connect


def test_plain_passwords(broker, connect, monkeypatch):
    monkeypatch.setenv("SILT_SECRET_KAFKA_PASSWORD", PASSWORD)
    assert connect("SASL_PLAINTEXT", PLAIN) == ""
    module = f"{MODULES}.plain.PlainLoginModule required"
    pasted = {
        "ssl.truststore.type": "'PEM'",
        "ssl.truststore.certificates": f"'{(broker.folder / 'broker.pem').read_text()}'",
        "sasl.mechanism": "'PLAIN'",
        "sasl.jaas.config": f"""'{module} username="{USER}" password="'
                                || secret('kafka', 'password') || '";'""",
    }
    assert connect("SASL_SSL", pasted) == ""
    monkeypatch.setenv("SILT_SECRET_KAFKA_PASSWORD", "closed-sesame")
    assert "STORE_ACCESS_DENIED" in connect("SASL_PLAINTEXT", PLAIN)


def test_scram(connect, monkeypatch, tmp_path):
    """The system's librdkafka may be too old for this broker's SCRAM, so take the client's."""
    bundled = Path(confluent_kafka.__file__).parents[1] / "confluent_kafka.libs"
    (tmp_path / "librdkafka.so.1").symlink_to(next(bundled.glob("librdkafka*")))
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{tmp_path}:{bundled}")
    monkeypatch.setenv("SILT_SECRET_KAFKA_PASSWORD", SCRAM_PASSWORD)
    scram = {"sasl.mechanism": "'SCRAM-SHA-512'"}
    assert connect("SASL_PLAINTEXT", PLAIN | scram) == ""
    module = f"{MODULES}.scram.ScramLoginModule required"
    jaas = f'{module} username="{USER}" password="{SCRAM_PASSWORD}";'
    monkeypatch.setenv("SILT_SECRET_KAFKA_JAAS", jaas)
    assert connect("SASL_PLAINTEXT", scram | {"sasl.jaas.config": "secret('kafka', 'jaas')"}) == ""


def test_certificates(broker, connect):
    trust = {"ssl.ca.location": f"'{broker.folder}/broker.pem'"}
    identity = {
        "ssl.certificate.location": f"'{broker.folder}/client.pem'",
        "ssl.key.location": f"'{broker.folder}/client.key'",
    }
    assert connect("SSL", trust | identity) == ""
    assert "certificate verify failed" in connect("SSL", identity)
    assert "certificate verify failed" in connect("SSL", trust | identity, "localhost")


PIPELINE = """
CREATE OR REFRESH STREAMING TABLE bronze AS SELECT * FROM STREAM read_kafka(
    bootstrapServers => '{servers}', subscribe => 'events', startingOffsets => 'earliest',
    maxOffsetsPerTrigger => 200, `kafka.request.timeout.ms` => 2000);
CREATE OR REFRESH STREAMING TABLE silver
    (CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW) AS
    SELECT event.* FROM (SELECT from_json(string(value), 'id BIGINT, sensor INT, amount BIGINT')
                         AS event FROM STREAM bronze);
CREATE OR REFRESH MATERIALIZED VIEW gold AS
    SELECT sensor, count(*) AS events, sum(amount) AS total FROM silver GROUP BY sensor;
"""


def produce(broker, stop, pause):
    """Gives the events that were committed, and the number of those that were aborted."""
    chance = random.Random(1)
    producer = broker.producer(transactional_id="events", reconnect_backoff_max_ms=500)
    producer.init_transactions(120)
    committed, aborted = [], 0
    while not stop.wait(0.02):
        first = len(committed) + aborted
        events = [
            {"id": first + i, "sensor": chance.randrange(20), "amount": chance.randrange(-10, 90)}
            for i in range(chance.randrange(1, 200))
        ]
        with pause:
            producer.begin_transaction()
            for event in events:
                producer.produce("events", json.dumps(event), key=str(event["sensor"]))
            assert producer.flush(120) == 0
            if chance.random() < 0.2:
                producer.abort_transaction(120)
                aborted += len(events)
            else:
                producer.commit_transaction(120)
                committed += events
    return committed, aborted


def compete(command, stop):
    """Gives how often each outcome came."""
    outcomes = Counter()
    while not stop.wait(0.1):
        process = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
        assert process.returncode == 0 or "STREAM_SOURCE_UNAVAILABLE" in process.stderr, process
        outcomes[process.returncode] += 1
    return outcomes


def kill_runners(command, count, chance):
    """A run that ends before its kill does not count. Gives the number of those."""
    finished, longest = 0, 0.2
    while count:
        start = time.monotonic()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        time.sleep(chance.uniform(0, longest))
        process.kill()
        complaint = process.communicate()[1]
        if process.returncode == -signal.SIGKILL:
            count -= 1
            longest *= 1.03
        else:
            assert process.returncode == 0 or b"STREAM_SOURCE_UNAVAILABLE" in complaint, complaint
            finished += 1
            # So the moments stay spread over the whole of a run.
            longest = max(0.9 * longest, 0.5 * (time.monotonic() - start))
    return finished


def test_kills_a_rival_a_restart_and_aborted_transactions(broker, silt, tmp_path):
    broker.create("events", 3)
    script = tmp_path / "pipeline.sql"
    script.write_text(PIPELINE.format(servers=broker.servers))
    command = [SILT, "-w", silt.folder, "--file", script]
    chance, stop, pause = random.Random(2), threading.Event(), threading.Lock()
    with ThreadPoolExecutor() as pool:
        try:
            producer = pool.submit(produce, broker, stop, pause)
            rival = pool.submit(compete, command, stop)
            finished = kill_runners(command, KILLS // 2, chance)
            # Between transactions, so that the test knows how each of them ended.
            with pause:
                broker.kill()
                broker.start()
            broker.wait_until(lambda: silt.attempt(script.read_text()).returncode == 0)
            finished += kill_runners(command, KILLS // 2, chance)
        finally:
            stop.set()
        committed, aborted = producer.result()
        outcomes = rival.result()

    def is_complete():
        return silt.rows(f"{script.read_text()} SELECT count(*) FROM bronze")[0][0] >= len(
            committed
        )

    broker.wait_until(is_complete)
    bronze = [json.loads(row[0]) for row in silt.rows("SELECT string(value) FROM bronze")]
    assert sorted(bronze, key=lambda event: event["id"]) == committed
    kept = [tuple(event.values()) for event in committed if event["amount"] > 0]
    assert silt.rows("SELECT * FROM silver ORDER BY id") == kept
    counts, totals = Counter(), Counter()
    for _, sensor, amount in kept:
        counts[sensor] += 1
        totals[sensor] += amount
    gold = [(sensor, counts[sensor], totals[sensor]) for sensor in sorted(counts)]
    assert silt.rows("SELECT * FROM gold ORDER BY sensor") == gold
    assert aborted > 0
    assert outcomes[0] > 0
    commits = silt.rows("SELECT count(*) FROM (DESCRIBE HISTORY bronze)")[0][0]
    print(
        f"{len(committed)} events committed, {aborted} aborted; {commits} commits to bronze; "
        f"{KILLS} runs killed, {finished} ended first; the rival ran {outcomes[0]} times, "
        f"and found no broker {outcomes[1]} times"
    )
