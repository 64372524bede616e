"""`format("silt")` on a cluster of two executors, with no Delta jars, beside silt alone."""

import os
import sys
from pathlib import Path

import pyspark
import pytest
import silt
import silt.spark
from pyspark.sql import SparkSession, functions


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # The workers keep their files in Spark's home, so they get one of their own.
    home = tmp_path_factory.mktemp("home")
    for part in Path(pyspark.__file__).parent.iterdir():
        (home / part.name).symlink_to(part)
    os.environ.update(
        SPARK_LOCAL_IP="127.0.0.1",
        SPARK_HOME=str(home),
        PYSPARK_PYTHON=sys.executable,
        PYTHONPATH=str(Path(silt.__file__).parents[1]),
        JAVA_TOOL_OPTIONS="-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        TZ="UTC",
    )
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.session.timeZone": "UTC",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.python.filterPushdown.enabled": "true",
        "spark.task.maxFailures": "2",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    }
    builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings)
    session = builder.getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    silt.spark.register(session)
    yield session
    session.stop()


@pytest.fixture
def alone(tmp_path):
    with silt.connect(tmp_path) as connection:
        connection.sql("""
            CREATE TABLE t (id BIGINT, old STRING, p INT) PARTITIONED BY (p)
            TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name');
            INSERT INTO t SELECT id, 'row ' || id, id % 2 FROM range(2000);
            INSERT INTO t SELECT id, 'row ' || id, id % 2 FROM range(2000, 4000);
            ALTER TABLE t RENAME COLUMN old TO text;
            DELETE FROM t WHERE id % 7 = 0""")
        yield connection


def read(spark, path, **options):
    small = {"spark.sql.files.maxPartitionBytes": "5m"}
    return spark.read.format("silt").options(**small, **options).load(str(path))


def rows(frame):
    return sorted(map(tuple, frame.collect()))


def test_a_read_is_of_one_version_whatever_was_filtered_before(spark, alone, tmp_path):
    expected = sorted(alone.sql("TABLE t"))
    assert len(expected) == 4000 - 572
    frame = read(spark, tmp_path / "t")
    alone.sql("DELETE FROM t WHERE id > 10")
    assert rows(frame.where("p = 1")) == [row for row in expected if row[2] == 1]
    assert rows(frame) == expected
    assert frame.where("p = 0").union(frame).count() == len(expected) * 3 // 2
    assert frame.rdd.getNumPartitions() == 2


def test_options_choose_the_version_the_files_and_the_columns(spark, alone, tmp_path):
    frame = read(spark, tmp_path / "t", versionAsOf=2, where="p = 1 AND id < 9", columns="old")
    assert rows(frame) == [("row 1",), ("row 3",), ("row 5",), ("row 7",)]
    assert rows(read(spark, tmp_path / "t", where="p = 5")) == []
    with pytest.raises(Exception, match="mergeschema is not supported"):
        read(spark, tmp_path / "t", mergeSchema="true")


def test_a_task_that_fails_once_leaves_no_row(spark, alone, tmp_path):
    class FailingWriter(silt.spark.Writer):
        def write(self, iterator):
            outcome = super().write(iterator)
            task = pyspark.TaskContext.get()
            if (task.partitionId(), task.attemptNumber()) == (1, 0):
                raise RuntimeError("lost after its files were written")
            return outcome

    class FailingSource(silt.spark.Source):
        @classmethod
        def name(cls):
            return "failing"

        def writer(self, schema, overwrite):
            return FailingWriter(**vars(super().writer(schema, overwrite)))

    spark.dataSource.register(FailingSource)
    frame = spark.range(0, 3000, numPartitions=2).withColumn("p", functions.col("id") % 3)
    frame.write.format("failing").option("partitionBy", "p").mode("append").save(
        str(tmp_path / "w")
    )
    assert sorted(alone.sql("TABLE w")) == [(number, number % 3) for number in range(3000)]
    assert list(alone.sql("SELECT count(*) FROM table_files('w')")) == [(6,)]
    assert len(list(tmp_path.glob("w/p=*/*.parquet"))) == 9
    history = "SELECT operation FROM (DESCRIBE HISTORY w)"
    assert list(alone.sql(history)) == [("WRITE",), ("CREATE TABLE AS SELECT",)]


def test_every_type_goes_through_spark_and_overwrites(spark, alone, tmp_path):
    alone.sql("""
        CREATE TABLE kinds AS SELECT true AS a, 1Y AS b, 2S AS c, 1.5F AS d, 2.5D AS e, 1.25 AS f,
            X'00FF' AS g, DATE '1500-01-01' AS h, TIMESTAMP '2024-01-01 01:02:03.000004' AS i,
            TIMESTAMP_NTZ '2024-01-01 01:02:03' AS j, array(1, NULL) AS k, map('a', 1) AS l,
            struct(1 AS x, array('y') AS y) AS m, parse_json('{"v":[1]}') AS n;
        CREATE TABLE copy AS TABLE kinds; INSERT INTO copy TABLE kinds""")
    read(spark, tmp_path / "kinds").write.format("silt").mode("overwrite").save(
        str(tmp_path / "copy")
    )
    assert alone.sql("TABLE copy").to_arrow().equals(alone.sql("TABLE kinds").to_arrow())


def test_optimize_shares_out_its_bins(spark, alone, tmp_path):
    alone.sql("CREATE TABLE twin DEEP CLONE t; OPTIMIZE twin")
    metrics = silt.spark.optimize(spark, tmp_path / "t")
    assert (metrics["numFilesRemoved"], metrics["numFilesAdded"]) == (4, 2)
    files = "SELECT num_records, deleted_records FROM table_files('{}') ORDER BY 1"
    assert list(alone.sql(files.format("t"))) == list(alone.sql(files.format("twin")))
    assert sorted(alone.sql("TABLE t")) == sorted(alone.sql("TABLE twin"))
    assert list(alone.sql("SELECT max(version) FROM (DESCRIBE HISTORY t)")) == [(5,)]
    assert silt.spark.optimize(spark, tmp_path / "t")["numFilesAdded"] == 0
