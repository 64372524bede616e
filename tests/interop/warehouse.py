"""Runs the program on a warehouse of its own."""

import os
import re
import subprocess
from pathlib import Path

import pyarrow.parquet as pq

SILT = Path(os.environ.get("SILT", "build/silt")).resolve()


class Warehouse:
    def __init__(self, folder):
        self.folder = folder / "warehouse"
        self.result = folder / "result.parquet"

    def __truediv__(self, name):
        return self.folder / name

    def attempt(self, sql, *options):
        command = [SILT, "-w", self.folder, *options, "-c", sql]
        return subprocess.run(
            command, capture_output=True, errors="replace", check=False, timeout=120
        )

    def table(self, sql):
        """The result of the last statement."""
        process = self.attempt(sql, "-o", self.result)
        assert process.returncode == 0, process.stderr
        return pq.ParquetFile(self.result).read()

    def rows(self, sql):
        return list(zip(*(column.to_pylist() for column in self.table(sql).columns), strict=True))

    def run(self, sql, *options):
        process = self.attempt(sql, *options)
        assert process.returncode == 0, process.stderr
        assert "Warning" not in process.stderr

    def error(self, sql):
        """The class of the error that the statements end in."""
        process = self.attempt(sql)
        assert process.returncode == 1, process.stderr
        return re.search(r"Error \[(\w+)", process.stderr)[1]

    def files_read(self, sql):
        return self.rows(f"{sql}; SELECT files_read FROM last_query_metrics()")[0][0]
