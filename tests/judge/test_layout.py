"""Each engine reads and goes on with what the other's OPTIMIZE leaves, under all features."""

import pytest
from warehouse import Warehouse

pytestmark = pytest.mark.slow

FEATURES = """'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name',
    'delta.enableRowTracking' = 'true', 'delta.enableChangeDataFeed' = 'true'"""
# How each engine asks for its layout: at creation, and in OPTIMIZE.
LAYOUTS = {
    "compaction": ("", ""),
    "zorder": ("", "ZORDER BY (id, n)"),
    "clustering": ("CLUSTER BY (id, n)", ""),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("engines", [("silt", "spark"), ("spark", "silt")], ids="-then-".join)
def test_optimize_in_turn(spark, tmp_path, engines, layout):
    silt, table = Warehouse(tmp_path), f"delta.`{tmp_path / 't'}`"
    ask = {"silt": silt.rows, "spark": lambda sql: list(map(tuple, spark.sql(sql).collect()))}
    rows = f"SELECT id, n, _metadata.row_id, _metadata.row_commit_version FROM {table} ORDER BY id"
    clause, rest = LAYOUTS[layout]
    columns = "(id BIGINT, n BIGINT)"
    ask[engines[0]](
        f"CREATE TABLE {table} {columns} USING delta {clause} TBLPROPERTIES ({FEATURES})"
    )
    live = []
    for turn, (engine, other) in enumerate([engines, engines[::-1]], 1):
        # The other engine makes the deletion vectors that this one has to apply.
        new = f"SELECT /*+ REPARTITION(3) */ id, id % 7 FROM range({turn}00, {turn + 1}00)"
        silt.run(f"INSERT INTO {table} {new}")
        ask[other](f"DELETE FROM {table} WHERE id % 10 = {turn}")
        live = [n for n in [*live, *range(100 * turn, 100 * turn + 100)] if n % 10 != turn]
        before = ask["spark"](rows)
        assert [row[:2] for row in before] == [(n, n % 7) for n in live]

        ask[engine](f"OPTIMIZE {table} {rest}")
        assert ask["spark"](rows) == before
        assert silt.rows(f"SELECT * FROM {table} ORDER BY id") == [(n, n % 7) for n in live]
        files = f"SELECT num_records, deleted_records FROM table_files('{table}')"
        assert silt.rows(files) == [(len(live), 0)]
        feed = f"SELECT id FROM table_changes('{table}', {3 * turn})"
        assert ask["spark"](feed) == silt.rows(feed) == []
        if layout == "clustering":
            # It knows the other's files as clustered, and so commits nothing.
            ask[other](f"OPTIMIZE {table}")
            assert silt.rows(f"DESCRIBE HISTORY {table}")[0][0] == 3 * turn
    assert silt.rows(f"VERIFY TABLE {table}") == []
