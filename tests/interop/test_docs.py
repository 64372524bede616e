"""Runs every SQL example of the manual, page by page. A block without a language is a grammar."""

import json
import re
import socket
import subprocess
from pathlib import Path

import pytest
from test_kafka import Cluster
from warehouse import SILT

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
READING = {"id": 1, "device": "a", "sensor": "a", "celsius": 20, "time": "2024-01-31 09:05:00"}

# What the examples of a page take for granted.
TRIPS = "CREATE TABLE trips AS SELECT 'Oslo' AS city, 12 AS fare;"
TABLES = {
    "queries.md": TRIPS,
    "sql.md": f"""{TRIPS} CREATE TABLE departments AS SELECT 1 AS id;
        CREATE TABLE staff AS SELECT 'Ada' AS name, 1 AS department;""",
    "skipping.md": "CREATE TABLE events AS SELECT now() AS at, struct(1 AS id) AS device;",
    "stores.md": "CREATE TABLE customers AS SELECT 4711 AS id;",
    "streams/changes.md": """
        CREATE TABLE original TBLPROPERTIES (delta.enableChangeDataFeed = true) AS SELECT 1 AS id;
        CREATE TABLE counts (page STRING, n BIGINT); CREATE TABLE clicks AS SELECT '/' AS page;""",
}
FILES = {
    "files.md": {
        "orders.csv": "id,price\n1,2.50\n",
        "orders.txt": "id~day\n1~31/01/2024\n",
        "events/a.jsonl.gz": '{"id": 1, "kind": "a"}\n',
        "landing/orders/a.csv": "id;day\n1;2024-01-31\n",
    }
}
LANDING = {"landing/a.json": json.dumps(READING)}


def examples(page):
    return re.findall(r"```sql\n(.*?)```", page.read_text(), re.DOTALL)


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


def attempt(folder, sql):
    variables = {"SILT_SECRET_HUBS_CONNECTION": "secret"}
    command = [SILT, "-c", sql]
    return subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)


def at_broker(example, servers, options=""):
    sql, count = re.subn(
        r"bootstrapServers => '.*?'", f"bootstrapServers => '{servers}'{options}", example
    )
    assert count == example.count("read_kafka") == 1
    return sql


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_the_examples_run(page, tmp_path):
    for name, content in FILES.get(name_of(page), LANDING).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    script, kafka = TABLES.get(name_of(page), ""), None
    for example in examples(page):
        if "SASL_SSL" in example:
            # The mock has no TLS, so this one can only get as far as to connect.
            with socket.create_server(("127.0.0.1", 0)) as deaf:
                address = f"127.0.0.1:{deaf.getsockname()[1]}"
                hasty = at_broker(example, address, ", `kafka.request.timeout.ms` => 300")
                assert "[STREAM_SOURCE_UNAVAILABLE]" in attempt(tmp_path, hasty).stderr
        elif "read_kafka" in example:
            kafka = Cluster()
            kafka.send([b"1"], topic="events")
            script += at_broker(example, kafka.servers)
        else:
            script += example
    done = attempt(tmp_path, script)
    assert (done.returncode, done.stderr) == (0, "")


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def test_the_links_lead_somewhere():
    for page in [*PAGES, *(ROOT / "src").rglob("*.md"), *(ROOT / "tests").rglob("*.md")]:
        for path, anchor in re.findall(r"\]\((?!https:)([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page}: {path}"
            assert not anchor or anchor in anchors(target), f"{page}: {path}#{anchor}"
