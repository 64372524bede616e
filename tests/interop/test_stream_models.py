"""Events that are cut into batches at random, against plain models in Python.

STREAM_ROUNDS sets the number of seeds.
"""

import os
import random
from collections import Counter, defaultdict

import pytest
from deltalake import DeltaTable
from warehouse import Warehouse

SEEDS = range(int(os.environ.get("STREAM_ROUNDS", "2")))
SESSIONS = ["", "SET silt.batchRows = 3; SET silt.threads = 4;", "SET silt.optimizer = false;"]


def cut(chance, events):
    ends = sorted(chance.sample(range(1, len(events)), 5))
    return [events[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]


def feed(house, seed, batches, tables):
    script = [SESSIONS[seed % len(SESSIONS)]]
    for batch in batches:
        rows = ", ".join(repr(event).replace("None", "NULL") for event in batch)
        script.append(f"INSERT INTO events VALUES {rows};")
        script += [f"REFRESH STREAMING TABLE {table};" for table in tables]
    house.run(" ".join(script))


def read(house, table):
    """As delta-rs sees it."""
    columns = DeltaTable(house / table).to_pyarrow_table().columns
    return Counter(zip(*(column.to_pylist() for column in columns), strict=True))


def fill(values, old, ignores_nulls):
    if not (ignores_nulls and old):
        return values
    return [before if value is None else value for value, before in zip(values, old, strict=True)]


def latest_rows(events, ignores_nulls=False, truncates=False):
    rows = {}
    for key, *values, operation, _ in sorted(
        events, key=lambda e: (e[4], truncates and e[3] == "T")
    ):
        if operation == "T" and truncates:
            rows.clear()
        elif operation == "D":
            rows.pop(key, None)
        else:
            rows[key] = fill(values, rows.get(key), ignores_nulls)
    return Counter((key, *values) for key, values in rows.items())


def versions(events, ignores_nulls=False, tracked=2):
    rows, current = [], {}
    last_to_arrive = {(event[0], event[4]): event for event in events}
    for key, *values, operation, sequence in sorted(last_to_arrive.values(), key=lambda e: e[4]):
        old = current.pop(key, None)
        values = fill(values, old and old[1:3], ignores_nulls)
        if old and operation != "D" and old[1 : 1 + tracked] == values[:tracked]:
            old[1:3] = values
            current[key] = old
            continue
        if old:
            old[4] = sequence
        if operation != "D":
            current[key] = [key, *values, sequence, None]
            rows.append(current[key])
    return Counter(map(tuple, rows))


NULLS, TRUNCATE = "IGNORE NULL UPDATES", "APPLY AS TRUNCATE WHEN op = 'T'"
TYPE_2 = "STORED AS SCD TYPE 2"
CAPTURES = {
    "latest": ("", "", "", latest_rows, {}),
    "filled": (NULLS, "", "", latest_rows, {"ignores_nulls": True}),
    "emptied": ("", TRUNCATE, "", latest_rows, {"truncates": True}),
    "both": (NULLS, TRUNCATE, "", latest_rows, {"ignores_nulls": True, "truncates": True}),
    "history": ("", "", TYPE_2, versions, {}),
    "filled_history": (NULLS, "", TYPE_2, versions, {"ignores_nulls": True}),
    "tracked": ("", "", f"{TYPE_2} TRACK HISTORY ON a", versions, {"tracked": 1}),
}


@pytest.mark.parametrize("seed", SEEDS)
def test_applied_changes_equal_the_events_in_order(tmp_path, seed):
    house, chance = Warehouse(tmp_path), random.Random(seed)
    pick = chance.choice
    events = [
        (
            pick([None, *range(5)]),
            pick([None, 1, 2]),
            pick([None, "x", "y"]),
            chance.choices("UDT", [30, 8, 1])[0],
            chance.randrange(25),
        )
        for _ in range(50)
    ]
    events += chance.sample(events, 8)
    script = ["CREATE TABLE events (id INT, a INT, b STRING, op STRING, seq INT)"]
    for table, (nulls, truncate, storage, _, _) in CAPTURES.items():
        script.append(
            f"CREATE STREAMING TABLE {table}; APPLY CHANGES INTO {table} FROM STREAM events "
            f"KEYS (id) {nulls} APPLY AS DELETE WHEN op = 'D' {truncate} SEQUENCE BY seq "
            f"COLUMNS * EXCEPT (op, seq) {storage}"
        )
    house.run("; ".join(script))
    feed(house, seed, cut(chance, events), CAPTURES)
    for table, (*_, model, options) in CAPTURES.items():
        assert read(house, table) == model(events, **options), table


DELAY = 15
TIMED = f"STREAM events WATERMARK timestamp_seconds(at) AS t DELAY OF INTERVAL {DELAY} SECONDS"


def with_watermarks(batches):
    """Each batch, with the watermark at its start and at its end."""
    before = -1000
    for batch in batches:
        after = max([before, *(at - DELAY for _, at in batch if at is not None)])
        yield batch, before, after
        before = after


def closed_windows(batches, length, slide):
    windows = defaultdict(list)
    for batch, before, _ in with_watermarks(batches):
        for key, at in batch:
            for start in [] if at is None else range(at // slide * slide, at - length, -slide):
                if start + length > before:
                    windows[start, key].append(at)
    *_, (_, _, last) = with_watermarks(batches)
    return Counter(
        (start, key, len(times), max(times))
        for (start, key), times in windows.items()
        if start + length <= last
    )


def first_rows(batches):
    rows, expiries = [], {}
    for batch, before, _ in with_watermarks(batches):
        expiries = {key: expiry for key, expiry in expiries.items() if expiry >= before}
        for key, at in batch:
            if key not in expiries and (at is None or at >= before):
                expiries[key] = float("inf") if at is None else at + DELAY
                rows.append((key, at))
    return Counter(rows)


@pytest.mark.parametrize("seed", SEEDS)
def test_windows_and_duplicates_follow_the_watermark(tmp_path, seed):
    house, chance = Warehouse(tmp_path), random.Random(seed)
    events = [
        (chance.choice([None, *range(6)]), chance.choices([None, at], [1, 30])[0])
        for at in (2 * i - chance.randrange(40) for i in range(80))
    ]
    windows = (
        f"SELECT unix_seconds(window.start) AS s, id, count(*) AS n, max(at) AS m FROM {TIMED}"
    )
    tables = {
        "tumbling": f"{windows} GROUP BY window(t, '10 seconds'), id",
        "sliding": f"{windows} GROUP BY window(t, '20 seconds', '5 seconds'), id",
        "firsts": f"SELECT id, at FROM {TIMED} DROP DUPLICATES ON (id)",
        "distinct_rows": "SELECT DISTINCT id, at % 3 AS rest FROM STREAM events WHERE at > 0",
    }
    house.run(
        "CREATE TABLE events (id INT, at INT)"
        + "".join(f"; CREATE STREAMING TABLE {name} AS {query}" for name, query in tables.items())
    )
    batches = cut(chance, events)
    feed(house, seed, batches, tables)
    assert read(house, "tumbling") == closed_windows(batches, 10, 10)
    assert read(house, "sliding") == closed_windows(batches, 20, 5)
    assert read(house, "firsts") == first_rows(batches)
    wanted = {(key, at % 3) for key, at in events if at is not None and at > 0}
    assert read(house, "distinct_rows") == Counter(wanted)
