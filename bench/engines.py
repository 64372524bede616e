"""Runs a job on silt or on a peer, in a fresh process, and measures it."""

import json
import os
import re
import signal
import subprocess
import sys
import threading
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from peer import Job, quote

BENCH = Path(__file__).resolve().parent
BUILD = BENCH.parent / "build" / "bench"
JUDGE = BUILD.parent / "judge"

Rows = list[list[object]]


@dataclass(frozen=True)
class Run:
    work_seconds: float  # For a peer, without Python's start and the imports.
    process_seconds: float
    peak_bytes: int
    rows: Rows


class EngineError(Exception):
    """The engine has failed, or has taken too long."""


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


def silt_query(job: Job) -> str:
    views = ""
    for name, table in job["tables"].items():
        version = "" if table["version"] is None else f" VERSION AS OF {table['version']}"
        rows = f"SELECT * FROM delta.{backquote(table['path'])}{version}"
        views += f"CREATE TEMPORARY VIEW {name} AS {rows};"
    return views + re.sub(r'"([^"]*)"', r"`\1`", job["sql"])


def silt_files(job: Job) -> str:
    options = ", header => true" if job["format"] == "csv" else ""
    if job["format"] in ("csv", "json"):
        options += f", schema => '{', '.join(map(' '.join, job['columns'].items()))}'"
    return f"read_files(:source, format => '{job['format']}'{options})"


def create_table(job: Job, table: str, rows: str) -> str:
    layout = f"PARTITIONED BY ({', '.join(job['partitions'])})" if job["partitions"] else ""
    return f"CREATE TABLE {table} USING DELTA {layout} AS SELECT * FROM {rows}"


def silt_sql(job: Job) -> str:
    kind = job["kind"]
    if kind == "query":
        return silt_query(job)
    if kind == "file-query":
        return f"WITH facts AS (FROM {silt_files(job)}) {job['sql']}"
    table = f"delta.{backquote(job['table'])}"
    if kind == "load":
        return create_table(job, table, silt_files(job))
    if kind == "merge":
        return (
            f"MERGE INTO {table} t USING parquet.{backquote(job['source'])} s "
            f"ON {job['condition']} "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
    if kind == "change":
        values = ", ".join(map(" = ".join, job["assignments"].items()))
        verb = f"UPDATE {table} SET {values}" if values else f"DELETE FROM {table}"
        return f"{verb} WHERE {job['condition']}"
    if kind == "optimize":
        order = f"ZORDER BY ({', '.join(job['keys'])})" if job["keys"] else ""
        return f"SET optimize.maxFileSize = {job['target_size']}; OPTIMIZE {table} {order}"
    if kind == "open":
        return f"SELECT numFiles FROM (DESCRIBE DETAIL {table})"
    if kind == "append":
        numbers = range(job["count"])
        return "".join(f"INSERT INTO {table} VALUES ({each}, 'note {each}');" for each in numbers)
    return str(job["sql"].replace("{table}", table))


def spark_statements(job: Job) -> list[str]:
    """They are silt's, but for the way to read files and the name of one setting."""
    if job["kind"] != "load":
        sql = silt_sql(job).replace("SET optimize.", "SET spark.databricks.delta.optimize.")
        return [statement for statement in sql.split(";") if statement.strip()]
    columns = ", ".join(map(" ".join, job["columns"].items()))
    options = f"USING {job['format']} OPTIONS (path {quote(job['source'])}, header true)"
    table = f"delta.{backquote(job['table'])}"
    return [
        f"CREATE TEMPORARY VIEW source ({columns}) {options}",
        create_table(job, table, "source"),
    ]


class Engines:
    def __init__(self, silt: Path, threads: int, scratch: Path) -> None:
        self.silt, self.threads, self.scratch = silt, threads, scratch
        self.profiler: list[str] = []  # A command that silt runs under.
        self.python = environment(BENCH / "requirements.txt")
        self.extension_python = environment(BENCH / "requirements-delta-extension.txt")
        self.launcher = BUILD.parent / "measure"
        build = ["cmake", "--build", str(BUILD.parent), "--target", "measure", "floor"]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        self.run("duckdb-delta", {"kind": "script", "needs": ["delta"], "sql": "SELECT 1"})

    def describe(self) -> str:
        silt = subprocess.check_output([self.silt, "--version"], text=True).strip()
        peers = versions(self.python, "duckdb", "datafusion", "deltalake", "polars", "pyarrow")
        return f"{silt}, {peers}, {versions(self.extension_python, 'duckdb-extension-delta')}"

    def floor(self, columns: list[str], files: list[str]) -> Run:
        """Merely decompresses the columns."""
        command = [str(BUILD.parent / "floor"), str(self.threads), ",".join(columns), *files]
        _, seconds, peak = self.launch(command, "", None)
        return Run(seconds, seconds, peak, [])

    def run(self, engine: str, job: Job, limit: float | None = None) -> Run:
        if engine == "silt":
            command = [*self.profiler, str(self.silt), "--threads", str(self.threads)]
            command += ["--format", "jsonl", "--param", f"source={job.get('source')}"]
            output, seconds, peak = self.launch(command, silt_sql(job), limit)
            # Two columns may have one name.
            lines = (json.loads(line, object_pairs_hook=list) for line in output.splitlines())
            return Run(seconds, seconds, peak, [[value for _, value in line] for line in lines])
        pythons = {"duckdb-delta": self.extension_python, "spark": JUDGE / "bin" / "python"}
        python = pythons.get(engine, self.python)
        if engine == "spark":
            job = {**job, "statements": spark_statements(job)}
        extensions = str(BUILD / "extensions")
        request = {**job, "engine": engine, "threads": self.threads, "extensions": extensions}
        request["scratch"] = str(self.scratch)
        output, seconds, peak = self.launch([python, BENCH / "peer.py"], json.dumps(request), limit)
        reply = json.loads(output)
        return Run(reply["seconds"], seconds, peak, reply["rows"])

    def launch(
        self, command: Sequence[str | Path], request: str, limit: float | None
    ) -> tuple[str, float, int]:
        """The command's output, its seconds and its peak resident bytes."""
        report = self.scratch / f"report-{threading.get_ident()}"
        pools = ("POLARS_MAX_THREADS", "RAYON_NUM_THREADS", "TOKIO_WORKER_THREADS")
        with subprocess.Popen(
            [self.launcher, report, *command],
            env={"DELTA_JARS": str(JUDGE / "jars")}
            | os.environ
            | dict.fromkeys(pools, str(self.threads)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            process_group=0,
        ) as process:
            try:
                output, errors = process.communicate(request, limit)
            except subprocess.TimeoutExpired:
                raise EngineError(f"takes over {limit:.0f} s") from None
            finally:
                if process.returncode is None:
                    os.killpg(process.pid, signal.SIGKILL)
        if process.returncode != 0:
            raise EngineError(f"ends with status {process.returncode}:\n{errors}")
        seconds, kilobytes = report.read_text().split()
        return output, float(seconds), int(kilobytes) * 1024
