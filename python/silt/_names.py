"""Users' text as parts of SQL."""

import os

Table = str | os.PathLike[str]


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def quote_path(path: Table) -> str:
    text = os.fspath(path)
    return "delta." + quote_name(text if "/" in text else f"./{text}")


def quote_table(table: Table) -> str:
    """A path object, or text with a slash, is a folder. Other text is `name` or `database.name`."""
    if not isinstance(table, str) or "/" in table:
        return quote_path(table)
    return ".".join(map(quote_name, table.split(".")))
