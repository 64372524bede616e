"""The servers last for the session. Each test gets an empty folder in them, as a Store."""

import pytest
from gcs_mock import run_gcs_mock
from proxy import Proxy
from servers import BUCKET, USER, run_azurite, run_minio
from stores import azure_store, gcs_store, s3_store


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """Its endpoint."""
    with run_minio(tmp_path_factory.mktemp("minio")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def azurite(tmp_path_factory):
    """Its endpoint."""
    with run_azurite(tmp_path_factory.mktemp("azurite")) as endpoint:
        yield endpoint


@pytest.fixture(scope="session")
def gcs_server():
    """Its endpoint."""
    with run_gcs_mock(BUCKET) as endpoint:
        yield endpoint


@pytest.fixture
def gcs(gcs_server, tmp_path):
    return gcs_store(gcs_server, tmp_path)


@pytest.fixture
def s3(minio, tmp_path):
    return s3_store(minio, tmp_path)


@pytest.fixture
def azure(azurite, tmp_path, monkeypatch):
    store = azure_store(azurite, tmp_path)
    # Azurite ignores where a listing should start. delta-rs allows for that only in its mode for
    # the emulator, in which it takes the endpoint from this variable.
    monkeypatch.setenv("AZURITE_BLOB_STORAGE_URL", azurite.removesuffix(f"/{USER}"))
    store.storage_options["azure_storage_use_emulator"] = "true"
    return store


@pytest.fixture(params=["s3", "azure", "gcs"])
def store(request):
    """Runs a test once in each store."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def behind_proxy():
    """`proxied, proxy = behind_proxy(store, delay=0.03)` takes the options of Proxy."""
    proxies = []

    def start(store, **options):
        proxies.append(Proxy(store.endpoint, **options))
        return store.at(proxies[-1].endpoint), proxies[-1]

    yield start
    for proxy in proxies:
        proxy.close()
