"""The values that random SQL works on, as literals and as the rows of a few small tables."""

import random


def texts(*values):
    return ["'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'" for value in values]


def typed(keyword, *values):
    return [f"{keyword} '{value}'" for value in values]


def words(text):
    return text.split()


TIMES = [
    "1970-01-01 00:00:00",
    "1969-12-31 23:59:59.999999",
    "2024-02-29 12:34:56.789",
    "2024-03-31 01:30:00",
    "2024-11-03 01:30:00.000001",
    "2021-01-03 23:00:00",
    "1900-02-28 06:07:08",
    "0001-01-01 00:00:00",
    "9999-12-31 23:59:59.999999",
]

# A kind of value: its type, and its literals. Several kinds share a type, so that a function gets
# arguments which it can make sense of.
KINDS = {
    "bool": ("BOOLEAN", words("true false")),
    "small": ("INT", words("-2 -1 0 1 1 2 2 3 5")),
    "tiny": ("TINYINT", words("0Y 1Y -1Y 7Y 64Y 127Y -128Y")),
    "short": ("SMALLINT", words("0S 1S -1S 255S -300S 32767S -32768S")),
    "int": ("INT", words("0 1 -1 2 15 -25 97 1000 65536 16777217 2147483647 -2147483648")),
    "long": (
        "BIGINT",
        words("""0L 1L -1L 3L 86400L -2147483649L 1709210096L 9007199254740993L
            9223372036854775807L -9223372036854775808L"""),
    ),
    "float": (
        "FLOAT",
        words("0F 1F -1.5F 0.1F 2.5F 16777216F 3.4028234E38F 1.4E-45F")
        + words("float('-0.0') float('NaN') float('Infinity') float('-Infinity')"),
    ),
    "double": (
        "DOUBLE",
        words("0D 1D -1D 0.5D -2.5D 0.1D 1234.5678D 1E7D 1E-4D 1E19D 1.7976931348623157E308D")
        + words("4.9E-324D double('-0.0') double('NaN') double('Infinity') double('-Infinity')"),
    ),
    "money": ("DECIMAL(9, 2)", words("0.00 1.00 -1.50 0.05 2.50 -0.99 123.45 9999999.99")),
    "fine": (
        "DECIMAL(38, 18)",
        words("0.0 1.0 -0.000000000000000001 3.141592653589793238 -12345678901.5")
        + ["9" * 20 + "." + "9" * 18],
    ),
    "huge": (
        "DECIMAL(38, 0)",
        words("0BD 1BD -7BD 999999999999999999BD 9223372036854775808BD") + ["-" + "9" * 38 + "BD"],
    ),
    "str": (
        "STRING",
        texts("", " ", "a", "A", "ab", "b", "a,b,,c", " two  words ", "é", "Straße", "İı", "日本語")
        + texts("a😀b", "50%_\\", "it's", "a prefix past twelve bytes", "a prefix past twelve B"),
    ),
    "digits": (
        "STRING",
        texts("0", "1", "-1", " 12 ", "+7", "1.5", "-.5", "1e3", "128", "2147483648", "007", "")
        + texts("NaN", "-inf", "1,234.50", "ff", "true", "no", "1d", "79927398713"),
    ),
    "when": (
        "STRING",
        texts(
            "2024-02-29", "2023-02-29", "2024-1-5", "2024", " 2024-03 ", "29/02/2024", "", "12:30"
        )
        + texts("2024-02-29 12:34:56", "2024-02-29T12:34:56.5Z", "1999-12-31 23:59:59+05:30"),
    ),
    "json": (
        "STRING",
        texts('{"a":1,"b":"x"}', '{"a":[1,2,null],"b":{"c":1.50}}', '{"b":null,"a":"7"}', "{}")
        + texts("[1,2,3]", '[{"a":1},{"a":-2}]', "[]", "null", '"é\\n"', "12", "true", '{"a":', ""),
    ),
    "url": (
        "STRING",
        texts(
            "https://me@example.org:80/a/b?x=1&y=%20#top", "file:///a", "a/b?x", "a b", "%C3%A9+%"
        ),
    ),
    "bin": (
        "BINARY",
        words("X'' X'00' X'61' X'6162' X'C3A9' X'FF80' X'000102030405060708090A0B0C'"),
    ),
    "date": (
        "DATE",
        typed("DATE", "1970-01-01", "1969-12-31", "2024-02-29", "2023-02-28", "2024-01-31")
        + typed("DATE", "2000-02-29", "2021-01-03", "1582-10-10", "0001-01-01", "9999-12-31"),
    ),
    "ts": ("TIMESTAMP", typed("TIMESTAMP", *TIMES)),
    "ntz": ("TIMESTAMP_NTZ", typed("TIMESTAMP_NTZ", *TIMES)),
    "months": (
        "INTERVAL YEAR TO MONTH",
        ["INTERVAL '0' MONTH", "INTERVAL '-13' MONTH", "INTERVAL '4' YEAR"]
        + ["INTERVAL '1-1' YEAR TO MONTH"],
    ),
    "span": (
        "INTERVAL DAY TO SECOND",
        ["INTERVAL '1' DAY", "INTERVAL '-25' HOUR", "INTERVAL '0' SECOND", "INTERVAL '90' MINUTE"]
        + ["INTERVAL '-0.000001' SECOND", "INTERVAL '3 04:05:06.7' DAY TO SECOND"],
    ),
    "int[]": (
        "ARRAY<INT>",
        words("array(1) array(1,2,3) array(3,NULL,1,3) array(2147483647,-2147483648,0) array(2,2)")
        + ["CAST(array() AS ARRAY<INT>)", "array(int(NULL))"],
    ),
    "str[]": (
        "ARRAY<STRING>",
        words("array('a') array('b','a','') array('é',NULL,'A','é') array(string(NULL))")
        + ["CAST(array() AS ARRAY<STRING>)", "array('a prefix past twelve bytes', 'ab')"],
    ),
    "double[]": (
        "ARRAY<DOUBLE>",
        words("array(1D,0.5D) array(double('NaN'),1D,double('NaN')) array(0D,NULL,-1D)")
        + words("array(double('-0.0')) array(double('Infinity'),double('-Infinity'))"),
    ),
    "map": (
        "MAP<STRING, INT>",
        words("map('a',1) map('b',2,'a',NULL) map('',0,'é',-1,'ab',2147483647)")
        + ["CAST(map() AS MAP<STRING, INT>)"],
    ),
    "pair": (
        "STRUCT<a: INT, b: STRING>",
        [
            f"named_struct('a', {a}, 'b', {b})"
            for a, b in [(1, "'a'"), (1, "string(NULL)"), ("int(NULL)", "''"), (-1, "'é'")]
        ],
    ),
}

# A column is named after its kind: `int_1`, `ints_2`.
STORED = [kind for kind in KINDS if kind not in ("months", "span")]
WIDE = {f"{kind.replace('[]', 's')}_{number}": kind for kind in STORED for number in (1, 2)}
NARROW = {"k": "small", "n": "small"} | {
    f"{kind.replace('[]', 's')}_1": kind
    for kind in words("bool int long double money str date ts int[] map pair")
}

# Each table has these columns after `id`, which numbers its rows, and so many rows.
TABLES = {
    "wide": (WIDE, 60),
    "t1": (NARROW, 14),
    "t2": (NARROW, 9),
    "t3": (NARROW, 5),
    "t0": (NARROW, 0),
}


def rows_query(table):
    columns, count = TABLES[table]
    draw = random.Random(table)

    def cell(kind):
        type_name, literals = KINDS[kind]
        return f"CAST({'NULL' if draw.random() < 0.15 else draw.choice(literals)} AS {type_name})"

    rows = [f"({row}, {', '.join(map(cell, columns.values()))})" for row in range(count + 1)]
    names = ", ".join(["id", *columns])
    return f"SELECT * FROM VALUES {', '.join(rows)} AS v({names}) WHERE id < {count}"
