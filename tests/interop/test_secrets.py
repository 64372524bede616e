"""No secret is shown or kept. Each one here holds the word hunter."""

import pytest
from warehouse import Warehouse

KEY = "fs.azure.account.key.my-acct1.dfs.core.windows.net"


@pytest.fixture
def house(tmp_path):
    return Warehouse(tmp_path)


@pytest.mark.parametrize(
    "sql",
    [
        f"SET {KEY} hunter/+==",
        f"SET {KEY}: hunter",
        f"SETT spark.hadoop.{KEY} = hunter",
        f"SET {KEY} = 'hunter",
        f"SELECT 1 SET {KEY} = hunter",
        "SET fs.azure.acount.key hunter",
        "SET fs.s3a.secret.key = a--hunter",
        "SET 'fs.s3a.secret.key=hunter'; SELEC",
        "SET fs.s3a.secret.key = hunter; SELEC 1",
        "SET 'fs.s3a.session.token' 'hunter'",
        "SET my.Password = a hunter; SELECT 1 / 0",
        "SET fs.azure.sas.c.a.blob.core.windows.net = sv=1&sig=hunter%3D; SELECT nothing",
        "SET x = AccountName=a;AccountKey=hunter==",
        "SELEC 1 -- SET fs.s3a.secret.key = hunter",
        "EXECUTE IMMEDIATE 'SET fs.s3a.secret.key hunter'",
        "SELECT * FROM nothing(`kafka.sasl.password` => 'hunter', a => 1)",
        "SELECT * FROM f(`kafka.sasl.jaas.config` => 'a.B required x=\"hunter\";') WHERE",
        "SELECT * FROM f(password 'a', token => 'hunter')",
        "CREATE TABLE t USING nothing OPTIONS (password 'hunter', 'apiKey' = 'hunter') x",
        "SELECT * FROM csv.`https://me:hunter@127.0.0.1:1/a.csv`",
        "LIST 'ftp://me:a/hunter@127.0.0.1:1/a?sig=hunter'",
        "SELECT 1 'a' 'https://127.0.0.1:1/a?sig=hunter'",
        "SELECT CAST('https://127.0.0.1:1/a?hunter' AS INT)",
    ],
)
def test_an_error_shows_no_secret(house, sql):
    process = house.attempt(sql)
    assert process.returncode == 1
    assert "hunter" not in process.stdout + process.stderr


def test_an_error_shows_what_is_no_secret(house):
    for sql in "SELECT token = 'a' FROM t WHERE password = 'b'", "LIST 'ftp://box@account/a?/b'":
        assert sql in house.attempt(f"{sql} x y").stderr


def test_set_shows_that_a_secret_is_set(house):
    settings = f"SET spark.hadoop.{KEY} = hunter/+==; SET fs.s3a.bucket.1-a.secret.key = 'hunter';"
    hidden = "*********(redacted)"
    assert house.rows(f"{settings} SET {KEY}") == [(KEY, hidden)]
    assert house.rows(f"{settings} RESET {KEY}; SET {KEY}") == [(KEY, "<undefined>")]
    assert dict(house.rows(f"{settings} SET"))["fs.s3a.bucket.1-a.secret.key"] == hidden


@pytest.mark.parametrize("value", ["ab1/+==", "sv=2024-11-04&se=1T0:0Z&sp=r", "http://a-1.b:9/c"])
@pytest.mark.parametrize("quote", ["", "'", "`"])
def test_set_takes_a_value_as_it_is_typed(house, value, quote):
    key = "fs.s3a.bucket.3d-maps.1e.endpoint"
    assert house.rows(f"SET {key}={quote}{value}{quote}; SET {key}") == [(key, value)]


def test_the_history_and_a_plan_show_no_secret(house):
    link = "'https://127.0.0.1/a?sig=hunter'"
    house.run(
        f"CREATE TABLE t TBLPROPERTIES ('my.token' = 'hunter') AS SELECT {link} AS link;"
        f"DELETE FROM t WHERE link = {link}"
    )
    for sql in "DESCRIBE HISTORY t", f"EXPLAIN SELECT * FROM t WHERE link = {link}":
        shown = str(house.rows(sql))
        assert "https://127.0.0.1/a" in shown
        assert "hunter" not in shown


def test_describe_and_show_hide_properties_and_options(house):
    pairs = "('my.token' = 'hunter', 'link' = 'https://127.0.0.1/a?sig=hunter', 'kept' = 'plain')"
    house.run(
        f"CREATE TABLE t (a INT) TBLPROPERTIES {pairs};"
        f"CREATE TABLE p (a INT) USING csv TBLPROPERTIES {pairs};"
        f"CREATE VIEW v TBLPROPERTIES {pairs} AS SELECT 1;"
        f"CREATE DATABASE d WITH DBPROPERTIES {pairs}"
    )
    forms = "SHOW TBLPROPERTIES", "SHOW CREATE TABLE", "DESCRIBE EXTENDED"
    statements = [f"{form} {name}" for form in forms for name in "tpv"]
    for sql in *statements, "SHOW TABLE EXTENDED LIKE '*'", "DESCRIBE DATABASE EXTENDED d":
        shown = str(house.rows(sql))
        assert "hunter" not in shown and "plain" in shown, sql
    assert house.rows("SHOW TBLPROPERTIES t ('my.token')") == [("my.token", "*********(redacted)")]
    house.run("CREATE TABLE u LIKE t")
    assert "hunter" in (house / "u/_delta_log" / f"{0:020}.json").read_text()
