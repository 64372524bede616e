"""A Kafka broker of one node on loopback, from the jars that KAFKA_JARS names."""

import os
import socket
import subprocess
import time
from pathlib import Path

from confluent_kafka import KafkaException, Producer
from confluent_kafka.admin import AdminClient, NewTopic

USER = "reader"
PASSWORD = 'open"sesame;7'
SCRAM_PASSWORD = "scrambled-sesame"


def free_ports(count):
    servers = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports


def make_certificate(folder, name):
    """One that signs itself, for 127.0.0.1. The `.store` has it together with its key."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    request = (
        "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*request.split(), "-subj", f"/CN={name}", "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    (folder / f"{name}.store").write_text(key.read_text() + certificate.read_text())


class Broker:
    def __init__(self, folder):
        self.folder = folder
        names = ["CONTROLLER", "PLAINTEXT", "SASL_PLAINTEXT", "SASL_SSL", "SSL"]
        ports = free_ports(len(names))
        self.addresses = {
            name: f"127.0.0.1:{port}" for name, port in zip(names, ports, strict=True)
        }
        self.servers = self.addresses["PLAINTEXT"]
        for name in ("broker", "client"):
            make_certificate(folder, name)
        self.settings = folder / "server.properties"
        self.settings.write_text("".join(f"{key}={value}\n" for key, value in self.configure()))
        user = f"SCRAM-SHA-512=[name={USER},password={SCRAM_PASSWORD}]"
        options = ["-t", "c2lsdC10ZXN0LWNsdXN0ZQ", "-c", self.settings, "--add-scram", user]
        assert self.java("kafka.tools.StorageTool", "format", *options).wait(300) == 0
        self.start()

    def configure(self):
        security = "org.apache.kafka.common.security"
        password = PASSWORD.replace('"', r"\\\"")
        protocols = {name: name for name in self.addresses} | {"CONTROLLER": "PLAINTEXT"}
        yield from {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "listeners": ",".join(f"{name}://{at}" for name, at in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 500,
            "log.retention.ms": -1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self.folder / "broker.store",
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.folder / "client.pem",
            "listener.name.ssl.ssl.client.auth": "required",
        }.items()
        for listener in ("listener.name.sasl_plaintext", "listener.name.sasl_ssl"):
            yield (
                f"{listener}.plain.sasl.jaas.config",
                f'{security}.plain.PlainLoginModule required user_{USER}="{password}";',
            )
            yield (
                f"{listener}.scram-sha-512.sasl.jaas.config",
                f"{security}.scram.ScramLoginModule required;",
            )

    def java(self, *arguments):
        jars = Path(os.environ["KAFKA_JARS"]).resolve() / "*"
        options = ["-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", jars]
        with (self.folder / "broker.log").open("a") as log:
            return subprocess.Popen(["java", *options, *arguments], stdout=log, stderr=log)

    def start(self):
        self.process = self.java("kafka.Kafka", self.settings)
        self.admin = AdminClient({"bootstrap.servers": self.servers, "log_level": 0})
        self.wait_until(lambda: self.admin.list_topics(timeout=1))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_until(self, condition):
        deadline = time.monotonic() + 180
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if condition():
                    return
            except KafkaException:
                pass
            time.sleep(0.1)
        self.kill()
        raise AssertionError((self.folder / "broker.log").read_text()[-4000:])

    def partition_count(self, topic):
        found = self.admin.list_topics(timeout=5).topics.get(topic)
        return len(found.partitions) if found else 0

    def create(self, topic, partitions=1):
        self.admin.create_topics([NewTopic(topic, partitions)])[topic].result()
        self.wait_until(lambda: self.partition_count(topic) == partitions)

    def delete(self, topic):
        self.admin.delete_topics([topic])[topic].result()
        self.wait_until(lambda: self.partition_count(topic) == 0)

    def producer(self, **settings):
        settings = {key.replace("_", "."): value for key, value in settings.items()}
        return Producer(
            {"bootstrap.servers": self.servers, "enable.idempotence": True, "log_level": 0}
            | settings
        )

    def send(self, topic, values, partition=0, **rest):
        producer = self.producer()
        for value in values:
            producer.produce(topic, value, partition=partition, **rest)
        assert producer.flush(60) == 0
