"""Runs the program on a folder in an object store, with none of this machine's credentials."""

import json
import os
import re
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from uuid import uuid4

import delta_rs
import deltalake
from servers import AZURE_KEY, BUCKET, PASSWORD, USER
from warehouse import SILT, Warehouse

INHERITED = ("PATH", "TZDIR", "ASAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS")


def scrubbed_environment(folder):
    kept = {name: os.environ[name] for name in INHERITED if name in os.environ}
    return {**kept, "HOME": str(folder), "SILT_CACHE_DIRECTORY": str(folder / "cache")}


@dataclass
class Store(Warehouse):
    """A Warehouse at `url`, with its `run`, `rows`, `table` and `error`.

    `dataclasses.replace` gives the same place with other variables.
    """

    url: str
    home: Path  # A local folder: HOME, the working directory, and the parent of `cache`.
    endpoint: str
    variables: dict[str, str]  # What silt needs in its environment.
    storage_options: dict[str, str] = field(default_factory=dict)  # What delta-rs needs.

    def __truediv__(self, name):
        return f"{self.url}/{name}"

    @property
    def result(self):
        return self.home / "result.parquet"

    @property
    def environment(self):
        return scrubbed_environment(self.home) | self.variables

    def at(self, endpoint):
        """The same place by another way, such as a proxy."""

        def moved(values):
            return {name: value.replace(self.endpoint, endpoint) for name, value in values.items()}

        return replace(
            self,
            endpoint=endpoint,
            variables=moved(self.variables),
            storage_options=moved(self.storage_options),
        )

    def start(self, sql, *options):
        return subprocess.Popen(
            [SILT, "-w", self.url, *options, "-c", sql],
            env=self.environment,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            errors="replace",
        )

    def attempt(self, sql, *options):
        with self.start(sql, *options) as process:
            try:
                output, errors = process.communicate(timeout=120)
            finally:
                process.kill()
        assert not re.search("Sanitizer|runtime error:", errors), errors
        return subprocess.CompletedProcess(process.args, process.returncode, output, errors)

    def delta_table(self, name):
        assert self.storage_options, "without keys, delta-rs looks for an instance identity"
        return deltalake.DeltaTable(self / name, storage_options=self.storage_options)

    def delta_rows(self, name):
        """The rows that delta-rs reads, sorted."""
        return delta_rs.sorted_rows(self.delta_table(name))

    def delta_write(self, name, table, **options):
        assert self.storage_options, "without keys, delta-rs looks for an instance identity"
        deltalake.write_deltalake(
            self / name, table, storage_options=self.storage_options, **options
        )


def new_url(scheme):
    return f"{scheme}://{BUCKET}/{uuid4().hex[:12]}"


def s3_store(endpoint, home):
    variables = {
        "AWS_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": PASSWORD,
        "AWS_REGION": "us-east-1",
    }
    return Store(new_url("s3"), home, endpoint, variables, variables | {"AWS_ALLOW_HTTP": "true"})


def gcs_store(endpoint, home):
    unused = dict.fromkeys(["client_email", "private_key", "private_key_id"], "")
    key = json.dumps({"gcs_base_url": endpoint, "disable_oauth": True, **unused})
    options = {"google_service_account_key": key, "allow_http": "true"}
    return Store(new_url("gs"), home, endpoint, {"STORAGE_EMULATOR_HOST": endpoint}, options)


def azure_store(endpoint, home):
    connection = f"AccountName={USER};AccountKey={AZURE_KEY};BlobEndpoint={endpoint}"
    variables = {"AZURE_STORAGE_CONNECTION_STRING": connection}
    options = {
        "azure_storage_account_name": USER,
        "azure_storage_account_key": AZURE_KEY,
        "azure_storage_endpoint": endpoint,
        "allow_http": "true",
    }
    # Under az://, delta-rs drops the first folder of a path.
    return Store(new_url("abfs"), home, endpoint, variables, options)
