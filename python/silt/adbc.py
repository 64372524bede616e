"""The ADBC driver that the package carries."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from silt import _native
from silt._names import Table

__all__ = ["connect", "driver_path"]


def driver_path() -> str:
    """The library to give a driver manager, in any language."""
    return str(Path(_native.__file__).with_name("libsilt.so"))


def connect(
    warehouse: Table, *, settings: Mapping[str, str] | None = None, autocommit: bool = False
) -> Any:
    """A connection of `adbc_driver_manager.dbapi`."""
    from adbc_driver_manager import dbapi

    options = {"uri": os.fspath(warehouse), **(settings or {})}
    return dbapi.connect(driver=driver_path(), db_kwargs=options, autocommit=autocommit)
