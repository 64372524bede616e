"""Asks silt and Spark many queries cheaply, and gives their answers in one shape."""

import hashlib
import json
import re
import sqlite3
import subprocess
from dataclasses import dataclass, field

from tables import TABLES, rows_query, words
from warehouse import SILT

NO_CLASS = "NO_CLASS"
SPARK_SETTINGS = {
    "spark.sql.datetime.java8API.enabled": "true",  # Or the tables' oldest dates would shift.
    "spark.sql.autoBroadcastJoinThreshold": "-1",
    "spark.sql.maxSinglePartitionBytes": str(2**63 - 1),
}

# The rules of Spark's optimizer to exclude, one at a time, when its answer is not silt's.
SUSPECT_RULES = [
    f"org.apache.spark.sql.catalyst.optimizer.{rule}"
    for rule in words("""BooleanSimplification ColumnPruning ConstantFolding ConvertToLocalRelation
        EliminateOuterJoin FoldablePropagation InferFiltersFromConstraints InferWindowGroupLimit
        MergeScalarSubqueries NullPropagation OptimizeOneRowPlan PropagateEmptyRelation
        PushDownPredicates RemoveRedundantAliases SimplifyBinaryComparison""")
]


@dataclass
class Answer:
    error: str | None = None
    rows: list = field(default_factory=list)  # A cell is (type, text or None).
    message: str = field(default="", compare=False)


def spelled(sql, width):
    """The query with each column as its type and its text, both in hexadecimal digits."""
    names = [f"c{index}" for index in range(width)]
    cells = ", ".join(f"hex(typeof({c})) AS t{c}, hex(string({c})) AS {c}" for c in names)
    return f"SELECT {cells} FROM ({sql}) AS result({', '.join(names)})"


def read_row(cells):
    texts = [cell and bytes.fromhex(cell).decode(errors="backslashreplace") for cell in cells]
    return list(zip(texts[::2], texts[1::2], strict=True))


class Silt:
    def __init__(self, folder, preamble=""):
        self.folder, self.preamble = folder, preamble

    def start(self, script):
        return subprocess.run(
            [SILT, "-w", self.folder, "--format", "jsonl", "--timer"],
            input=script,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=300,
        )

    def load(self):
        """The tables that queries read are partitioned, so that there are files to skip."""
        for table, (columns, _) in TABLES.items():
            layout = "PARTITIONED BY (k)" if "k" in columns and table != "t3" else ""
            process = self.start(f"CREATE TABLE {table} {layout} AS {rows_query(table)}")
            assert process.returncode == 0, process.stdout
        return self

    def ask(self, queries):
        """Each query is (text, width). An error ends the program, and the next one goes on."""
        answers = []
        while rest := queries[len(answers) : len(answers) + 100]:
            script = "".join(f"{spelled(*query)};\n" for query in rest)
            process = self.start(f"{self.preamble} SELECT 0 AS ready; {script}")
            output = process.stdout.partition('{"ready":0}\n')[2]
            _, *results, ending = re.split(r"^Time: .*\n", output, flags=re.MULTILINE)
            for result in results:
                rows = [read_row(json.loads(line).values()) for line in result.splitlines()]
                answers.append(Answer(rows=rows))
            if len(results) < len(rest):
                error = re.search(r"^Error \[(\w+).*", ending, re.MULTILINE)
                assert process.returncode == 1 and error, f"{rest[len(results)][0]}\n{ending}"
                answers.append(Answer(error[1], message=error[0]))
        return answers


class Spark:
    """Keeps its answers in the file `cache`, and calls `start` for a session only if one lacks."""

    def __init__(self, start, cache):
        self.start, self.session = start, None
        self.tables = hashlib.sha256("".join(map(rows_query, TABLES)).encode()).hexdigest()
        self.cache = sqlite3.connect(cache, isolation_level=None, timeout=60)
        self.cache.execute("PRAGMA synchronous = OFF")
        self.cache.execute("CREATE TABLE IF NOT EXISTS answers (key PRIMARY KEY, answer)")

    def connect(self):
        spark = self.start()
        self.session = spark._jsparkSession.newSession()
        self.spell_rows = spark._jvm.scala.runtime.ScalaRunTime.stringOf
        for name, value in SPARK_SETTINGS.items():
            self.session.conf().set(name, value)
        # run() goes past the bookkeeping of a Dataset, which would hand the settings to the tasks.
        spark._jvm.org.apache.spark.sql.classic.SparkSession.setActiveSession(self.session)
        for name, value in spark.sparkContext.getConf().getAll():
            if name.startswith("spark.sql."):
                spark.sparkContext.setLocalProperty(name, value)
        for table in TABLES:
            rows = self.session.sql(rows_query(table))
            rows = self.session.createDataFrame(rows.collectAsList(), rows.schema().asNullable())
            # Spark computes expressions over local rows without a job, and joins and groups a
            # single partition without a shuffle.
            (rows if table == "wide" else rows.coalesce(1)).createOrReplaceTempView(table)

    def run(self, sql, excluded_rules):
        from py4j.protocol import Py4JJavaError
        from pyspark.errors import PySparkException

        if not self.session:
            self.connect()
        self.session.conf().set("spark.sql.optimizer.excludedRules", excluded_rules)
        try:
            plan = self.session.sql(sql).queryExecution().executedPlan()
            text = self.spell_rows(plan.executeCollectPublic())
        except (Py4JJavaError, PySparkException) as error:
            java = error.java_exception if isinstance(error, Py4JJavaError) else error._origin
            message = java.toString()[:400]
            name = re.search(r"\[([A-Z][A-Z_0-9]+)[].]", message)
            return {"error": name[1] if name else NO_CLASS, "message": message}
        rows = [row.split(",") for row in re.findall(r"\[([\w,]+)\]", text)]
        return {"rows": [[None if cell == "null" else cell for cell in row] for row in rows]}

    def key(self, query, excluded_rules=""):
        return hashlib.sha256(repr((self.tables, query, excluded_rules)).encode()).digest()

    def answer(self, query, excluded_rules=""):
        key = self.key(query, excluded_rules)
        kept = self.cache.execute("SELECT answer FROM answers WHERE key = ?", [key]).fetchone()
        text = kept[0] if kept else json.dumps(self.run(spelled(*query), excluded_rules))
        if not kept:
            self.cache.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", [key, text])
        found = json.loads(text)
        return Answer(**found | {"rows": [read_row(row) for row in found.get("rows", [])]})

    def ask(self, queries):
        return [self.answer(query) for query in queries]
