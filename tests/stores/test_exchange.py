"""delta-rs reads what silt wrote in each store, and the other way round."""

from dataclasses import replace

import pyarrow as pa

# Each must survive a path, a URL and a signature.
PARTS = ["plain", "a b", "50%", "x=y+z", "é/ü", "q?#&"]
ROWS = [(number, PARTS[number % len(PARTS)]) for number in range(60)]


def test_delta_rs_reads_what_silt_wrote(store):
    values = ", ".join(map(str, ROWS))
    store.run(f"""
        CREATE TABLE t (id BIGINT, part STRING) PARTITIONED BY (part)
            TBLPROPERTIES (delta.checkpointInterval = 2, delta.enableDeletionVectors = true);
        INSERT INTO t VALUES {values};
        DELETE FROM t WHERE id < 7;
        UPDATE t SET id = 100 WHERE id = 59""")
    assert store.delta_rows("t") == [*ROWS[7:59], (100, ROWS[59][1])]


def test_silt_reads_what_delta_rs_wrote(store):
    table = pa.table(list(zip(*ROWS, strict=True)), names=["id", "part"])
    store.delta_write("t", table[:30], partition_by=["part"])
    store.delta_table("t").create_checkpoint()
    store.delta_write("t", table[30:], mode="append")
    store.delta_table("t").delete("id < 7")
    assert store.rows(f"SELECT * FROM delta.`{store / 't'}` ORDER BY id") == ROWS[7:]


def test_plain_files_never_replace_a_table(store):
    store.run(f"CREATE TABLE delta.`{store / 'outer/t'}` AS SELECT 1 AS id")
    elsewhere = replace(store, url=store / "warehouse")
    for folder in "outer", "outer/t/inner":
        overwrite = f"INSERT OVERWRITE DIRECTORY '{store / folder}' USING parquet SELECT 2"
        assert elsewhere.error(overwrite) == "UNSUPPORTED_OVERWRITE"
    elsewhere.run(f"INSERT OVERWRITE DIRECTORY '{store / 'beside'}' USING parquet SELECT 2")
    assert store.rows(f"SELECT * FROM delta.`{store / 'outer/t'}`") == [(1,)]
