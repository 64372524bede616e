"""Runs a job on silt or on a peer, in a fresh process, and measures it."""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from peer import Job

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build" / "bench"

Rows = list[list[object]]


@dataclass(frozen=True)
class Run:
    work_seconds: float  # For a peer, without Python's start and the imports.
    process_seconds: float
    peak_bytes: int
    rows: Rows


def environment(requirements: Path) -> Path:
    """The Python of a virtual environment that has `requirements` installed."""
    folder = BUILD / requirements.stem
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    wanted = requirements.read_text()
    if not installed.exists() or installed.read_text() != wanted:
        print(f"Installing {requirements.name} into {folder}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True, symlinks=True)
        pip = [str(python), "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "-r", requirements], check=True)
        installed.write_text(wanted)
    return python


def versions(python: Path, *packages: str) -> str:
    script = "import importlib.metadata as m, sys; print(*map(m.version, sys.argv[1:]))"
    found = subprocess.check_output([python, "-c", script, *packages], text=True).split()
    return ", ".join(map(" ".join, zip(packages, found, strict=True)))


def backquote(path: str) -> str:
    return "`" + path.replace("`", "``") + "`"


def silt_arguments(job: Job) -> list[str]:
    table = f"delta.{backquote(job['table'])}"
    if job["kind"] == "load":
        schema = ", ".join(map(" ".join, job["columns"].items()))
        rows = f"read_files(:source, format => 'csv', header => true, schema => '{schema}')"
        sql = f"CREATE TABLE {table} AS SELECT * FROM {rows}"
        return ["--param", f"source={job['source']}", "-c", sql]
    if job["kind"] == "merge":
        return [
            "-c",
            f"MERGE INTO {table} t USING parquet.{backquote(job['source'])} s "
            f"ON {job['condition']} "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        ]
    if job["kind"] == "optimize":
        order = f"ZORDER BY ({', '.join(job['keys'])})" if job["keys"] else ""
        return ["-c", f"SET optimize.maxFileSize = {job['target_size']}; OPTIMIZE {table} {order}"]
    version = "" if job["version"] is None else f" VERSION AS OF {job['version']}"
    return ["-c", job["sql"].format(table=table + version)]


class Engines:
    def __init__(self, silt: Path, threads: int, scratch: Path) -> None:
        self.silt, self.threads, self.scratch = silt, threads, scratch
        self.python = environment(BENCH / "requirements.txt")
        self.extension_python = environment(BENCH / "requirements-delta-extension.txt")
        self.launcher = scratch / "measure"
        subprocess.run(["cc", "-O2", "-o", self.launcher, BENCH / "measure.c"], check=True)
        self.run("duckdb-delta", {"kind": "install"})

    def describe(self) -> str:
        silt = subprocess.check_output([self.silt, "--version"], text=True).strip()
        peers = versions(self.python, "duckdb", "deltalake", "polars", "pyarrow")
        return f"{silt}, {peers}, {versions(self.extension_python, 'duckdb-extension-delta')}"

    def run(self, engine: str, job: Job) -> Run:
        if engine == "silt":
            options = ["--threads", str(self.threads), "--format", "jsonl"]
            output, seconds, peak = self.launch(engine, [self.silt, *options, *silt_arguments(job)])
            rows = [list(json.loads(line).values()) for line in output.splitlines()]
            return Run(seconds, seconds, peak, rows)
        python = self.extension_python if engine == "duckdb-delta" else self.python
        extensions = str(BUILD / "extensions")
        request = {**job, "engine": engine, "threads": self.threads, "extensions": extensions}
        output, seconds, peak = self.launch(engine, [python, BENCH / "peer.py"], request)
        reply = json.loads(output)
        return Run(reply["seconds"], seconds, peak, reply["rows"])

    def launch(
        self, engine: str, command: list[str | Path], request: Job | None = None
    ) -> tuple[str, float, int]:
        """The command's output, its seconds and its peak resident bytes."""
        report = self.scratch / "report"
        pools = ("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS")
        process = subprocess.run(
            [self.launcher, report, *command],
            input=json.dumps(request) if request else "",
            env=os.environ | dict.fromkeys(pools, str(self.threads)),
            capture_output=True,
            text=True,
        )
        if process.returncode != 0:
            sys.exit(f"{engine} ended with status {process.returncode}:\n{process.stderr}")
        seconds, kilobytes = report.read_text().split()
        return process.stdout, float(seconds), int(kilobytes) * 1024
