"""Calls of each function in the reference, with values from the edges of its parameters' types."""

import random
import re
from pathlib import Path


def cast(kind, *texts):
    return [f"CAST('{text}' AS {kind})" for text in texts]


INT = ["0", "1", "-1", "2", "39", "-400", "2147483647", "-2147483648", "-128Y", "32767S"]
BIGINT = [*INT, "9223372036854775807", "-9223372036854775808"]
DOUBLE = [*BIGINT, "0.5D", *cast("DOUBLE", "NaN", "Inf", "-Inf", "1.7e308", "5e-324", "-0.0")]
NUMERIC = [*DOUBLE, "9" * 38, "-0." + "9" * 38, "99999999999999999.9", "3.4e38F"]
DATE = cast("DATE", "2024-02-29", "+5881580-07-11", "-5877641-06-23", "1582-10-10")
ENDS_OF_TIME = ["2024-03-31 02:30:00", "+294247-01-10 04:00:54", "-290308-12-21 19:59:06"]
TIMESTAMP = cast("TIMESTAMP", *ENDS_OF_TIME)
TIMESTAMP_NTZ = cast("TIMESTAMP_NTZ", *ENDS_OF_TIME)
INTERVAL = [
    "INTERVAL '178956970-7' YEAR TO MONTH",
    "INTERVAL '-178956970-8' YEAR TO MONTH",
    "INTERVAL '106751991 04:00:54.775807' DAY TO SECOND",
    "INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND",
    "INTERVAL 0 SECONDS",
    "INTERVAL 1 DAY",
]
CALENDAR_INTERVAL = ["make_interval(0, 2147483647, 0, -2147483648)", "make_interval(0, 1, 0, 1, 1)"]
TEXTS = [
    "",
    "a",
    "é😀 ß",
    "%",
    "\\\\",
    "(a)|(b)*",
    "$9",
    "$.a[2147483648]",
    "Europe/Paris",
    "+18:00",
]
TEXTS += ["%99999d %.99f %2$s", "S999G9D99", "yyyy-MM-dd HH:mm:ss.SSSSSSSSS G z", "week", "UTF-16"]
TEXTS += ['{"a": [1e999, {}]}', "a INT, b DATE", "1,2", "9" * 40, "http://a/b?c=%", "1 second"]
STRING = [*(f"'{text}'" for text in TEXTS), "CAST(X'FFC3' AS STRING)"]
BINARY = ["X''", "X'00FF'", "X'F0'"]
ARRAY = [
    "array()",
    "array(NULL, 2147483647, 2147483647)",
    "array('', NULL)",
    "array(array(1), NULL)",
]
MAP = ["map()", "map(1, NULL)", "map('a', array(1), 'b', NULL)"]
VARIANT = [f"parse_json('{text}')" for text in ["null", "1e308", '{"a": [1, "x"]}']]
BOOLEAN = ["true", "false"]
LAMBDA = [
    "x -> x",
    "x -> NULL",
    "x -> x IS NULL",
    "(x, y) -> x",
    "(x, y) -> y > 0",
    "(x, y, z) -> y",
]
ORDERED = [*NUMERIC, *DATE, *TIMESTAMP, *TIMESTAMP_NTZ, *INTERVAL, *STRING, *BINARY, *ARRAY]
VALUES = {
    "int": INT,
    "bigint": BIGINT,
    "integral": BIGINT,
    "float": DOUBLE,
    "double": DOUBLE,
    "numeric": NUMERIC,
    "date": DATE,
    "timestamp": TIMESTAMP,
    "timestamp_ntz": TIMESTAMP_NTZ,
    "datetime": DATE + TIMESTAMP + TIMESTAMP_NTZ,
    "interval": INTERVAL,
    "calendar_interval": CALENDAR_INTERVAL,
    "string": STRING,
    "binary": BINARY,
    "bytes": STRING + BINARY,
    "array": ARRAY,
    "map": MAP,
    "variant": VARIANT,
    "boolean": BOOLEAN,
    "lambda": LAMBDA,
    "ordered": ORDERED,
    "any": [*ORDERED, *MAP, *VARIANT, *BOOLEAN, *CALENDAR_INTERVAL, "struct(1, NULL)"],
}
OPERATORS = ["+", "-", "*", "/", "%", "div", "<<", "||", "<", "<=>", "LIKE"]
TYPES = [
    "TINYINT",
    "BIGINT",
    "FLOAT",
    "DECIMAL(38,37)",
    "DECIMAL(1,0)",
    "DATE",
    "TIMESTAMP",
    "STRING",
]
TYPES += ["TIMESTAMP_NTZ", "BINARY", "INTERVAL YEAR", "INTERVAL DAY TO SECOND", "VARIANT"]


def arguments(chance, parameters):
    for parameter in filter(None, parameters.split(", ")):
        kind = re.match(r"\w+ (\w+)", parameter)[1]
        if re.search(r"[?=]", parameter) and chance.random() < 0.3:
            return
        for _ in range(chance.randrange(1, 4) if "..." in parameter else 1):
            yield chance.choice(VALUES[kind]) if chance.random() < 0.95 else "NULL"


def calls(count):
    """`count` of each function, operator and cast."""
    chance = random.Random(count)
    usages = re.findall(
        r"^\| `(\w+)\((.*?)\)`", Path("docs/functions.md").read_text(), re.MULTILINE
    )
    for _ in range(count):
        for name, parameters in usages:
            yield f"{name}({', '.join(arguments(chance, parameters))})"
        for operator in OPERATORS:
            yield f"({chance.choice(ORDERED)}) {operator} ({chance.choice(ORDERED)})"
        for kind in TYPES:
            yield f"CAST({chance.choice(VALUES['any'])} AS {kind})"
