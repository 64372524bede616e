"""Starts MinIO and Azurite on free loopback ports, from where `make test-stores` installs them."""

import base64
import hmac
import http.client
import os
import socket
import subprocess
import time
from contextlib import contextmanager
from email.utils import formatdate
from pathlib import Path

PROGRAMS = Path(os.environ.get("SILT_STORES", Path(__file__).parents[2] / "build/stores")).resolve()

# The bucket and the container have the same name, and so have the user and the account.
BUCKET = "lake"
USER = "silt"
PASSWORD = "siltsecret"
AZURE_KEY = base64.b64encode(PASSWORD.encode()).decode()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def status_of(port, method, path, headers):
    """None while nothing listens."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        connection.request(method, path, headers=headers)
        return connection.getresponse().status
    except ConnectionError:
        return None
    finally:
        connection.close()


@contextmanager
def running(command, environment, folder, is_ready):
    assert command[0].exists(), f"{command[0]} is missing; `make test-stores` installs it"
    log = folder / "server.log"
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            env={"PATH": os.environ["PATH"], "HOME": folder, **environment},
            cwd=folder,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + 90
        while not is_ready():
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


@contextmanager
def run_minio(folder):
    """Gives the endpoint. Each folder in `folder / "data"` is a bucket."""
    port = free_port()
    (folder / "data" / BUCKET).mkdir(parents=True)
    command = [PROGRAMS / "minio/bin/minio", "server", "data", "--address", f"127.0.0.1:{port}"]
    environment = {
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": PASSWORD,
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_CALLHOME_ENABLE": "off",
    }

    def is_ready():
        return status_of(port, "GET", "/minio/health/cluster", {}) == 200

    with running(command, environment, folder, is_ready):
        yield f"http://127.0.0.1:{port}"


def create_container(port, name):
    """Whether Azurite made it."""
    headers = {"x-ms-date": formatdate(usegmt=True), "x-ms-version": "2021-08-06"}
    lines = ["PUT", *[""] * 11, *(f"{key}:{value}" for key, value in headers.items())]
    signed = "\n".join([*lines, f"/{USER}/{USER}/{name}", "restype:container"])
    signature = base64.b64encode(hmac.digest(PASSWORD.encode(), signed.encode(), "sha256"))
    headers["Authorization"] = f"SharedKey {USER}:{signature.decode()}"
    return status_of(port, "PUT", f"/{USER}/{name}?restype=container", headers) == 201


@contextmanager
def run_azurite(folder):
    """Gives the endpoint, which ends in the name of the account."""
    port = free_port()
    command = [
        PROGRAMS / "azurite/node_modules/.bin/azurite-blob",
        *("--blobHost", "127.0.0.1", "--blobPort", str(port)),
        *("--inMemoryPersistence", "--disableTelemetry", "--skipApiVersionCheck", "--silent"),
    ]
    environment = {"AZURITE_ACCOUNTS": f"{USER}:{AZURE_KEY}"}
    with running(command, environment, folder, lambda: create_container(port, BUCKET)):
        yield f"http://127.0.0.1:{port}/{USER}"
