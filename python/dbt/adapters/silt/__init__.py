"""The dbt adapter. dbt finds it by this package's name."""

from dbt.adapters.base import AdapterPlugin
from dbt.adapters.silt.adapter import SiltAdapter
from dbt.adapters.silt.connections import SiltCredentials
from dbt.include.silt import PACKAGE_PATH

Plugin = AdapterPlugin(adapter=SiltAdapter, credentials=SiltCredentials, include_path=PACKAGE_PATH)
