"""Two runners of one pipeline are killed again and again while input arrives.

PIPELINE_KILLS and PIPELINE_SEED choose a longer run or another one."""

import json
import os
import random
import signal
import subprocess
import time

import delta_rs
import duckdb
from deltalake import DeltaTable
from warehouse import SILT, Warehouse

KILLS = int(os.environ.get("PIPELINE_KILLS", "20"))
SEED = int(os.environ.get("PIPELINE_SEED", "0"))
EVENTS_PER_FILE = 200
DELAY_SECONDS = 30

PIPELINE = f"""
SET spark.databricks.delta.autoCompact.enabled = true;
SET spark.databricks.delta.autoCompact.minNumFiles = 4;

CREATE OR REFRESH MATERIALIZED VIEW gold AS
SELECT sensor, count(*) AS readings, sum(value) AS total FROM silver GROUP BY sensor;

CREATE OR REFRESH STREAMING TABLE minutes AS
SELECT unix_seconds(window.end) AS end_seconds, sensor, count(*) AS readings, sum(value) AS total
FROM STREAM silver WATERMARK time DELAY OF INTERVAL {DELAY_SECONDS} SECONDS
GROUP BY window(time, '1 minute'), sensor;

CREATE OR REFRESH STREAMING TABLE silver (
  CONSTRAINT valid EXPECT (value >= 0) ON VIOLATION DROP ROW
) AS SELECT id, sensor, timestamp_seconds(seconds) AS time, value FROM STREAM bronze;

CREATE OR REPLACE STREAMING TABLE bronze AS
SELECT * FROM STREAM read_files('landing', format => 'json', maxFilesPerTrigger => 2);
"""

# Each table's columns, and the batch query that it must equal.
EXPECTED = {
    "bronze": ("id, sensor, seconds, value", "SELECT id, sensor, seconds, value FROM events"),
    "silver": ("id, sensor, value", "SELECT id, sensor, value FROM valid"),
    "gold": (
        "sensor, readings, total",
        "SELECT sensor, count(*), sum(value) FROM valid GROUP BY 1",
    ),
    "minutes": (
        "end_seconds, sensor, readings, total",
        f"""SELECT (seconds // 60 + 1) * 60 AS end_seconds, sensor, count(*), sum(value) FROM valid
            GROUP BY 1, 2
            HAVING end_seconds <= (SELECT max(seconds) FROM valid) - {DELAY_SECONDS}""",
    ),
}


class Gateway:
    """Delivers events out of order, but never behind the watermark."""

    def __init__(self, folder, chance):
        self.folder, self.chance, self.count = folder, chance, 0
        folder.mkdir()

    def deliver(self):
        events = (
            {
                "id": self.count * EVENTS_PER_FILE + i,
                "sensor": f"s{self.chance.randrange(7)}",
                "seconds": 1_700_000_000 + self.count * 10 + self.chance.randrange(20),
                "value": self.chance.randrange(-50, 1000),
            }
            for i in range(EVENTS_PER_FILE)
        )
        draft = self.folder.parent / "draft"
        draft.write_text("".join(json.dumps(event) + "\n" for event in events))
        draft.rename(self.folder / f"{self.count:06}.json")
        self.count += 1


def start(folder, *options):
    command = [SILT, "run", "pipeline.sql", "-w", "warehouse", "--threads", "2", *options]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def versions(house):
    return sum(1 for _ in house.folder.glob("*/_delta_log/*.json"))


def open_files(process):
    """What a stopped process has open."""
    links = (entry.path for entry in os.scandir(f"/proc/{process.pid}/fd"))
    return [os.readlink(link) for link in links]


def kill_at_work(process, house, gateway, chance):
    """Kills it at a random moment at which it has a file of the warehouse open, or just after."""
    deadline = time.monotonic() + 60
    while True:
        assert time.monotonic() < deadline, "the runner does no work"
        if chance.random() < 0.2:
            gateway.deliver()
        time.sleep(chance.uniform(0, 0.02))
        assert process.poll() is None, process.communicate()[1]
        process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        inside = [path for path in open_files(process) if path.startswith(str(house.folder))]
        if any(not os.path.isdir(path) for path in inside):
            break
        process.send_signal(signal.SIGCONT)
    if chance.random() < 0.5:
        process.send_signal(signal.SIGCONT)
        time.sleep(chance.uniform(0, 0.005))
    process.kill()
    assert process.communicate()[1] == b""
    return inside[-1]


def test_kills_neither_lose_nor_double_a_row(tmp_path):
    chance = random.Random(SEED)
    house = Warehouse(tmp_path)
    gateway = Gateway(tmp_path / "landing", chance)
    (tmp_path / "pipeline.sql").write_text(PIPELINE)
    runners = [start(tmp_path, "--interval", "5ms") for _ in range(2)]
    try:
        for _ in range(KILLS):
            gateway.deliver()
            victim = chance.randrange(2)
            print("killed at", kill_at_work(runners[victim], house, gateway, chance))
            runners[victim] = start(tmp_path, "--interval", "5ms")
        print(versions(house), "commits under fire")
        gateway.deliver()
        last = start(tmp_path, "--once")
        assert last.communicate(timeout=120)[1] == b"" and last.returncode == 0
    finally:
        for runner in runners:
            runner.kill()
    assert [runner.communicate()[1] for runner in runners] == [b"", b""]
    print(gateway.count, "files,", versions(house), "commits")

    judge = duckdb.connect()
    judge.read_json(f"{gateway.folder}/*.json").create_view("events")
    judge.execute("CREATE VIEW valid AS SELECT * FROM events WHERE value >= 0")
    for name, (columns, query) in EXPECTED.items():
        expected = sorted(judge.execute(query).fetchall())
        assert expected, name
        assert sorted(house.rows(f"SELECT {columns} FROM {name}")) == expected, name
        assert delta_rs.sorted_rows(DeltaTable(house / name), columns) == expected, name

    assert ("OPTIMIZE",) in house.rows("SELECT operation FROM (DESCRIBE HISTORY bronze)")
    methods = house.rows(
        "SELECT operationParameters.method FROM (DESCRIBE HISTORY gold) WHERE operation = 'REFRESH'"
    )
    assert methods.count(("full",)) == 1
