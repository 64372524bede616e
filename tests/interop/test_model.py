"""Random statements under random table features, against a list of rows in Python.

Afterward every version must read as the model had it, the change feed must hold exactly the
changes, and VERIFY TABLE must find nothing.
"""

import random
from collections import Counter

import pytest
from warehouse import Warehouse

FEATURES = [
    {"enableDeletionVectors": "true"},
    {"enableChangeDataFeed": "true"},
    {"enableChangeDataFeed": "true"},
    {"enableRowTracking": "true"},
    {"enableInCommitTimestamps": "true"},
    {"columnMapping.mode": "name"},
    {"columnMapping.mode": "id"},
    {"checkpointPolicy": "v2"},
    {"checkpoint.writeStatsAsStruct": "true", "checkpoint.writeStatsAsJson": "false"},
]
PARTS = ["a", "b/c", None]
UPKEEP = ["REORG TABLE t APPLY (PURGE)", "OPTIMIZE t", "OPTIMIZE t ZORDER BY (amount, id)"]


def literal(value):
    return "NULL" if value is None else repr(value)


def values(rows):
    return "VALUES " + ", ".join(f"({', '.join(map(literal, row))})" for row in rows)


class Model:
    """Each statement's method gives its SQL, the rows afterward, and the feed's records."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.versions = [[]]
        self.changes = Counter()
        self.next_id = 0

    def new_rows(self, part=...):
        rows = []
        for _ in range(self.random.randint(1, 12)):
            self.next_id += 1
            amount = self.random.choice([None, *range(8)])
            rows.append((self.next_id, self.random.choice(PARTS) if part is ... else part, amount))
        return rows

    def condition(self):
        n = self.random.randrange(8)
        limit = self.random.randint(0, self.next_id)
        return self.random.choice(
            [
                (f"id % 8 = {n}", lambda row: row[0] % 8 == n),
                (f"id < {limit} AND id >= {limit - 9}", lambda row: limit - 9 <= row[0] < limit),
                (f"amount > {n}", lambda row: row[2] is not None and row[2] > n),
                ("part = 'b/c'", lambda row: row[1] == "b/c"),
                (f"part IS NULL OR amount = {n}", lambda row: row[1] is None or row[2] == n),
            ]
        )

    @staticmethod
    def replace(sql, rows, goes, new):
        records = [("delete", row) for row in rows if goes(row)] + [("insert", row) for row in new]
        return sql, [row for row in rows if not goes(row)] + new, records

    def insert(self, rows):
        new = self.new_rows()
        return self.replace(f"INSERT INTO t {values(new)}", rows, lambda row: False, new)

    def delete(self, rows):
        where, holds = self.condition()
        return self.replace(f"DELETE FROM t WHERE {where}", rows, holds, [])

    def replace_where(self, rows):
        new = self.new_rows("a")
        sql = f"INSERT INTO t REPLACE WHERE part = 'a' {values(new)}"
        return self.replace(sql, rows, lambda row: row[1] == "a", new)

    def update(self, rows):
        where, holds = self.condition()
        moves = self.random.random() < 0.3
        changed = {r: (r[0], "a" if moves else r[1], r[0] % 5) for r in rows if holds(r)}
        move = ", part = 'a'" if moves else ""
        sql = f"UPDATE t SET amount = id % 5{move} WHERE {where}"
        records = [("update_preimage", row) for row in changed]
        records += [("update_postimage", row) for row in changed.values()]
        return sql, [changed.get(row, row) for row in rows], records

    def merge(self, rows):
        matched = self.random.sample(rows, min(len(rows), 6))
        new = self.new_rows()
        source = [(row[0], self.random.choice(PARTS), self.random.randrange(8)) for row in matched]
        after, records = [row for row in rows if row not in matched] + new, []
        for old, given in zip(matched, source, strict=True):
            if given[2] < 3:
                records.append(("delete", old))
            else:
                records += [("update_preimage", old), ("update_postimage", given)]
                after.append(given)
        sql = (
            f"MERGE INTO t USING (SELECT * FROM {values(source + new)} AS v(id, part, amount)) s"
            " ON t.id = s.id WHEN MATCHED AND s.amount < 3 THEN DELETE"
            " WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
        )
        return sql, after, records + [("insert", row) for row in new]

    def step(self):
        kinds = [self.insert, self.insert, self.delete, self.update, self.merge, self.replace_where]
        sql, rows, records = self.random.choice(kinds)(self.versions[-1])
        # A statement that changes nothing commits nothing.
        if records:
            self.changes.update((len(self.versions), kind, *row) for kind, row in records)
            self.versions.append(rows)
        return sql


@pytest.mark.parametrize("seed", range(24))
def test_random_statements(tmp_path, seed):
    silt = Warehouse(tmp_path)
    model = Model(seed)
    properties = {"checkpointInterval": "4"}
    for feature in model.random.sample(FEATURES, model.random.randint(1, 6)):
        properties.update(feature)
    spelled = ", ".join(f"'delta.{key}' = '{value}'" for key, value in properties.items())
    partitioning = model.random.choice(["", "PARTITIONED BY (part)"])
    silt.run(
        f"CREATE TABLE t (id INT, part STRING, amount INT) {partitioning} TBLPROPERTIES ({spelled})"
    )

    for _ in range(3):
        silt.run(";".join(model.step() for _ in range(8)))
        upkeep = model.random.choice(UPKEEP)
        history = silt.rows(f"{upkeep}; SELECT max(version) FROM (DESCRIBE HISTORY t)")
        if history == [(len(model.versions),)]:
            model.versions.append(model.versions[-1])
    last_fed = len(model.versions) - 1
    earlier = model.random.randrange(last_fed)
    silt.run(f"RESTORE TABLE t TO VERSION AS OF {earlier}")
    model.versions.append(model.versions[earlier])

    every_version = " UNION ALL ".join(
        f"SELECT {version}, * FROM t@v{version}" for version in range(len(model.versions))
    )
    expected = Counter((n, *row) for n, rows in enumerate(model.versions) for row in rows)
    assert Counter(silt.rows(every_version)) == expected
    amounts = [row[2] for row in model.versions[-1] if row[2] is not None]
    assert silt.rows("SELECT count(*), max(amount) FROM t") == [
        (len(model.versions[-1]), max(amounts, default=None))
    ]
    if "enableChangeDataFeed" in properties:
        feed = "SELECT _commit_version, _change_type, id, part, amount FROM table_changes"
        assert Counter(silt.rows(f"{feed}('t', 0, {last_fed})")) == model.changes
    assert silt.rows("VERIFY TABLE t") == []


def test_positions_hold_across_skipped_row_groups(tmp_path):
    silt = Warehouse(tmp_path)
    silt.run(
        "CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
        " AS SELECT id FROM range(500000);"
        "DELETE FROM t WHERE id >= 400000 AND id % 2 = 0; DELETE FROM t WHERE id = 300001"
    )
    assert silt.rows("SELECT id FROM t WHERE id BETWEEN 449998 AND 450002") == [
        (449999,),
        (450001,),
    ]
    expected = [(449999, sum(range(400000)) - 300001 + sum(range(400001, 500000, 2)))]
    assert silt.rows("SELECT count(id), sum(id) FROM t") == expected
    assert silt.rows("REORG TABLE t APPLY (PURGE); SELECT count(id), sum(id) FROM t") == expected


def test_a_row_that_two_source_rows_delete_is_one_change(tmp_path):
    silt = Warehouse(tmp_path)
    silt.run(
        "CREATE TABLE t TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
        " AS SELECT id FROM range(3)"
    )
    twice = (
        "MERGE INTO t USING (SELECT * FROM VALUES (1), (1) AS v(id)) s ON t.id = s.id WHEN MATCHED"
    )
    assert "id = 1" in silt.attempt(f"{twice} THEN UPDATE SET *").stderr
    changes = silt.rows(f"{twice} THEN DELETE; SELECT id, _change_type FROM table_changes('t', 1)")
    assert changes == [(1, "delete")]


def test_no_vector_is_written_unless_the_protocol_has_the_feature(tmp_path):
    silt = Warehouse(tmp_path)
    silt.run("CREATE TABLE t TBLPROPERTIES ('x' = 'true') AS SELECT id FROM range(3)")
    commit = silt / "t" / "_delta_log" / f"{0:020}.json"
    commit.write_text(commit.read_text().replace('"x"', '"delta.enableDeletionVectors"'))
    files = "SELECT num_records, deleted_records FROM table_files('t')"
    assert silt.rows(f"DELETE FROM t WHERE id = 1; {files}") == [(2, 0)]
