"""A writer is killed at a random moment, again and again. KILLS=1000 makes the run longer."""

import json
import os
import random
import signal
import subprocess
import time
from collections import Counter

import delta_rs
import pytest
from deltalake import DeltaTable
from warehouse import SILT, Warehouse

KILLS = int(os.environ.get("KILLS", "24"))
STATEMENTS_PER_RUN = 60
FORMS = {
    "plain": "TBLPROPERTIES (",
    "partitioned": "PARTITIONED BY (part) TBLPROPERTIES (delta.enableChangeDataFeed = true,",
    "vectors": "TBLPROPERTIES (delta.enableDeletionVectors = true, delta.checkpointPolicy = 'v2',",
    "mapped": "CLUSTER BY (id) TBLPROPERTIES (delta.columnMapping.mode = 'name',",
}
UPKEEP = ["OPTIMIZE t", "CHECKPOINT t", "VACUUM t RETAIN 0 HOURS", "REORG TABLE t APPLY (PURGE)"]


def choose_change(chance, rows):
    """A statement, and what it makes of a dictionary from id to amount."""
    first, amount = chance.randrange(300), chance.randrange(1000)
    ids = range(first, first + 40)
    inside = f"id >= {ids.start} AND id < {ids.stop}"
    source = f"SELECT id, id % 3 AS part, {amount} AS amount FROM range({ids.start}, {ids.stop})"
    others = {key: value for key, value in rows.items() if key not in ids}
    replaced = others | dict.fromkeys(ids, amount)
    return chance.choice(
        [
            (f"INSERT INTO t {source} ANTI JOIN t USING (id)", replaced | rows),
            (f"INSERT INTO t REPLACE WHERE {inside} {source}", replaced),
            (f"BEGIN; DELETE FROM t WHERE {inside}; INSERT INTO t {source}; COMMIT", replaced),
            (
                f"MERGE INTO t USING ({source}) s ON t.id = s.id"
                " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
                replaced,
            ),
            (
                f"UPDATE t SET amount = amount + 1 WHERE {inside}",
                {key: value + (key in ids) for key, value in rows.items()},
            ),
            (f"DELETE FROM t WHERE {inside}", others),
            (chance.choice(UPKEEP), rows),
        ]
    )


def kill_a_writer(house, chance, rows):
    """The rows after the last statement that it acknowledged, and after the next one."""
    states, script = [rows], "SET retentionDurationCheck.enabled = false; SELECT 0 AS done;"
    for number in range(1, STATEMENTS_PER_RUN + 1):
        statement, after = choose_change(chance, states[-1])
        states.append(after)
        script += f"{statement}; SELECT {number} AS done;"
    endless = "SELECT max(id % 7) FROM range(100000000000000)"
    command = [SILT, "-w", house.folder, "--format", "jsonl", "-c", script + endless]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
        answers = (json.loads(line).get("done") for line in writer.stdout)
        done = chance.randrange(3)
        assert done in answers
        time.sleep(chance.random() * 0.02)
        writer.kill()
        done = max([done, *filter(None, answers)])
    assert writer.returncode == -signal.SIGKILL
    return states[done : done + 2]


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_a_kill_leaves_each_statement_whole_or_absent(tmp_path, form):
    house, chance, rows = Warehouse(tmp_path), random.Random(form), {}
    house.run(
        f"CREATE TABLE t (id BIGINT, part BIGINT, amount INT) {FORMS[form]}"
        " delta.checkpointInterval = 3)"
    )
    tally = Counter()
    for _ in range(KILLS // len(FORMS)):
        allowed = kill_a_writer(house, chance, rows)
        found = house.rows("SELECT id, amount FROM t ORDER BY id")
        assert found in [sorted(state.items()) for state in allowed]
        assert house.rows("VERIFY TABLE t") == []
        assert delta_rs.sorted_rows(DeltaTable(house / "t"), "id, amount") == found
        rows = dict(found)
        tally["committed but not acknowledged"] += rows != allowed[0]
    tally["temporary files left"] = len(list(house.folder.rglob(".*.tmp")))
    print(form, dict(tally))
