"""The SQL scripts, with the warehouse in each store."""

from functools import partial
from urllib.parse import urlsplit
from uuid import uuid4

import pytest
from servers import create_container
from test_scripts import SCRIPTS, run_script, start_session


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_script_in_store(script, store):
    if store.url.startswith("abfs:"):
        # Azurite goes through the whole container for each listing.
        container = uuid4().hex
        assert create_container(urlsplit(store.endpoint).port, container)
        store.url = f"abfs://{container}/warehouse"
    session = partial(start_session, store.url, store.home, store.environment)
    run_script(script, "remote", "", session)
