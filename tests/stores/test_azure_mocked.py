"""An account with a hierarchical namespace, and each way to get a token for it."""

import json
import sys
import time
from dataclasses import replace

import pytest
from azure_mock import (
    CLIENT,
    CLIENT_SECRET,
    IDENTITY_HEADER,
    RESOURCE,
    TENANT,
    Authority,
    DataLake,
)
from servers import AZURE_KEY, BUCKET, USER
from stores import Store

HOST = f"{USER}.dfs.core.windows.net"
PROVIDERS = "org.apache.hadoop.fs.azurebfs.oauth2"
ROUND_TRIP = "CREATE TABLE t AS SELECT 7 AS id; SELECT * FROM t"


@pytest.fixture
def authority():
    with Authority().running() as mock:
        yield mock


@pytest.fixture
def lake(authority):
    with DataLake(authority).running() as mock:
        yield mock


@pytest.fixture
def stranger(lake, authority, tmp_path):
    """Has no credentials, and finds no program but those that a test puts in its home."""
    variables = {
        "AZURE_STORAGE_ENDPOINT": lake.url,
        "AZURE_AUTHORITY_HOST": f"{authority.url}/",
        "PATH": str(tmp_path),
    }
    return Store(f"abfss://{BUCKET}@{HOST}/w", tmp_path, lake.url, variables)


@pytest.fixture
def owner(stranger):
    return having(stranger, AZURE_STORAGE_ACCOUNT_KEY=AZURE_KEY)


def having(store, **variables):
    return replace(store, variables=store.variables | variables)


def setting(values, suffix=f".{HOST}"):
    return "".join(f"SET `fs.azure.{name}{suffix}` = `{value}`;" for name, value in values.items())


def below(lake, folder):
    return [name for name in lake.entries if f"{name}/".startswith(f"{folder}/")]


def sent(lake, parameter):
    return [request.query[parameter] for request in lake.log if parameter in request.query]


@pytest.mark.parametrize("has_batches", [True, False])
def test_vacuum_and_drop_leave_no_directories(owner, lake, has_batches):
    lake.has_batches = has_batches
    owner.run("""
        CREATE TABLE t (id INT, a STRING, b INT) PARTITIONED BY (a, b);
        CREATE TABLE t2 AS SELECT 1 AS id;
        INSERT INTO t VALUES (1, 'x', 1), (2, 'x', 2), (3, 'x.y', 1), (4, '<\uffff&', 1);
        DELETE FROM t WHERE a <> 'x.y'""")
    assert len(below(lake, "w/t/a=x")) == 5
    assert [row[1] for row in owner.rows("SHOW TABLES")] == ["t", "t2"]
    owner.run("""
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM t RETAIN 0 HOURS""")
    assert {name.split("/")[2] for name in below(lake, "w/t")[1:]} == {"_delta_log", "a=x.y"}
    assert owner.rows("SELECT * FROM t") == [(3, "x.y", 1)]
    owner.run("DROP TABLE t")
    assert below(lake, "w/t") == []
    assert owner.rows("SELECT * FROM t2") == [(1,)]
    assert sent(lake, "marker")
    assert "batch" in sent(lake, "comp")
    assert any("NotYetSupported" in code for code in lake.refusals) != has_batches


def test_a_directory_that_holds_a_new_file_stays(owner, lake):
    owner.run("""
        CREATE TABLE t (id INT, a INT) PARTITIONED BY (a);
        INSERT INTO t VALUES (1, 1);
        DELETE FROM t""")
    delete = lake.delete

    def write_meanwhile(name):
        lake.entries["w/t/a=1/late"] = lake.entries["w/t/_delta_log/00000000000000000000.json"]
        return delete(name)

    lake.delete = write_meanwhile
    owner.run("""
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM t RETAIN 0 HOURS""")
    assert below(lake, "w/t/a=1") == ["w/t/a=1", "w/t/a=1/late"]
    assert "DirectoryIsNotEmpty" in lake.refusals


def test_directories_are_not_read_as_files(owner):
    folder = f"abfss://{BUCKET}@{HOST}/plain"
    owner.run(f"""
        INSERT OVERWRITE DIRECTORY '{folder}/day=1' USING parquet SELECT 1 AS id;
        INSERT OVERWRITE DIRECTORY '{folder}/day=2' USING parquet SELECT 2 AS id""")
    assert owner.rows(f"SELECT * FROM parquet.`{folder}` ORDER BY id") == [(1, 1), (2, 2)]


@pytest.mark.parametrize("version", ["2026-02-06", "2025-11-05"])
def test_the_log_is_listed_from_its_checkpoint(owner, lake, version):
    lake.newest_version = version
    owner.run(
        "CREATE TABLE t (id INT) TBLPROPERTIES (delta.checkpointInterval = 4);"
        + "".join(f"INSERT INTO t VALUES ({number});" for number in range(6))
    )
    lake.log.clear()
    lake.refusals.clear()
    assert owner.rows("SELECT 1 FROM t; SELECT sum(id) FROM t") == [(15,)]
    assert any(f"w/t/_delta_log/{3:020}" < start for start in sent(lake, "startFrom"))
    assert lake.refusals == ([] if version == "2026-02-06" else ["InvalidHeaderValue"])


def test_a_missing_container_is_no_missing_table(owner):
    assert owner.error(f"SELECT * FROM delta.`abfss://other@{HOST}/t`") == "INVALID_PATH"


def install_az(home, script):
    (home / "az").write_text(f"#!{sys.executable} -IS\nimport sys\n{script}")
    (home / "az").chmod(0o700)


def sign_in(source, stranger, authority):
    """Gives a store and the statements that make it use the source."""
    token_file = stranger.home / "assertion"
    token_file.write_text(f"{authority.assertion}\n")
    application = {"AZURE_TENANT_ID": TENANT, "AZURE_CLIENT_ID": CLIENT}
    variables = {
        "secret": application | {"AZURE_CLIENT_SECRET": CLIENT_SECRET},
        "workload": application | {"AZURE_FEDERATED_TOKEN_FILE": str(token_file)},
        "platform": {
            "AZURE_CLIENT_ID": CLIENT,
            "IDENTITY_ENDPOINT": f"{authority.url}/app-service",
            "IDENTITY_HEADER": IDENTITY_HEADER,
        },
    }
    if source in variables:
        return having(stranger, **variables[source]), ""
    if source == "az":
        install_az(
            stranger.home,
            f"""
import json, urllib.request
assert sys.argv[1:] == "account get-access-token --resource {RESOURCE} --output json".split()
url = "{authority.url}/app-service?api-version=2019-08-01&resource={RESOURCE}&client_id={CLIENT}"
request = urllib.request.Request(url, headers={{"X-IDENTITY-HEADER": "{IDENTITY_HEADER}"}})
reply = json.load(urllib.request.urlopen(request))
print(json.dumps({{"accessToken": reply["access_token"], "expires_on": int(reply["expires_on"])}}))
""",
        )
        return stranger, ""
    own = {
        "ClientCreds": {
            "client.endpoint": f"{authority.url}/{TENANT}/oauth2/token",
            "client.secret": CLIENT_SECRET,
        },
        "WorkloadIdentity": {"msi.tenant": TENANT, "token.file": token_file},
        "Msi": {"msi.endpoint": f"{authority.url}/instance"},
    }[source] | {"client.id": CLIENT}
    values = {f"account.oauth2.{name}": value for name, value in own.items()} | {
        "account.auth.type": "OAuth",
        "account.oauth.provider.type": f"{PROVIDERS}.{source}TokenProvider",
    }
    return stranger, setting(values)


def at_first_write(lake, action):
    put = lake.put

    def act_then_put(name, request):
        lake.put = put
        action()
        return put(name, request)

    lake.put = act_then_put


@pytest.mark.parametrize(
    "source", ["secret", "workload", "platform", "az", "ClientCreds", "WorkloadIdentity", "Msi"]
)
def test_a_token_is_kept_until_it_is_refused(stranger, lake, authority, source):
    store, settings = sign_in(source, stranger, authority)

    def revoke():
        authority.tokens.clear()
        authority.assertion = "second-assertion"
        (store.home / "assertion").write_text(authority.assertion)

    at_first_write(lake, revoke)
    assert store.rows(settings + ROUND_TRIP) == [(7,)]
    assert len(authority.log) == 2


def test_a_token_is_renewed_before_its_end(stranger, lake, authority):
    store, _ = sign_in("secret", stranger, authority)
    authority.life = 2
    at_first_write(lake, lambda: time.sleep(1.05))
    assert store.rows(ROUND_TRIP) == [(7,)]
    assert len(authority.log) >= 2


def test_a_refused_secret_is_not_shown_or_replaced(stranger, lake, authority):
    store, _ = sign_in("secret", stranger, authority)
    sign_in("az", stranger, authority)
    errors = having(store, AZURE_CLIENT_SECRET="wrong&secret").attempt(ROUND_TRIP).stderr
    assert "STORE_ACCESS_DENIED" in errors and "AADSTS7000215" in errors
    assert "AZURE_CLIENT_SECRET" in errors and "wrong" not in errors
    assert lake.log == []


@pytest.mark.parametrize("script", [None, "sys.exit('Please run az login')"])
def test_a_failure_lists_the_sources(stranger, lake, script):
    if script:
        install_az(stranger.home, script)
    errors = stranger.attempt(ROUND_TRIP).stderr
    assert "CREDENTIALS_NOT_FOUND" in errors
    for source in "fs.azure", "CONNECTION_STRING", "SAS_TOKEN", "FEDERATED_TOKEN", "az login":
        assert source in errors
    assert lake.log == []


def test_what_az_prints_is_not_shown(stranger):
    install_az(stranger.home, f"print({json.dumps({'refreshToken': 'hush-hush'})!r})")
    errors = stranger.attempt(ROUND_TRIP).stderr
    assert "CREDENTIALS_NOT_FOUND" in errors and "hush" not in errors


def test_anonymous_reads(owner, stranger, lake):
    owner.run(ROUND_TRIP)
    anonymous = setting({"account.auth.type": "Anonymous"})
    assert stranger.error(f"{anonymous} SELECT * FROM t") == "STORE_ACCESS_DENIED"
    lake.is_public = True
    assert stranger.rows(f"{anonymous} SELECT * FROM t") == [(7,)]


@pytest.mark.parametrize(
    "values",
    [
        {"account.auth.type": "Custom"},
        {"account.keyprovider": "org.apache.hadoop.fs.azure.ShellDecryptionKeyProvider"},
        {"account.auth.type": "SAS", "sas.token.provider.type": "com.example.Signer"},
        {
            "account.auth.type": "OAuth",
            "account.oauth.provider.type": f"{PROVIDERS}.UserPasswordTokenProvider",
        },
    ],
)
def test_other_providers_are_refused_by_name(owner, values):
    errors = owner.attempt(setting(values) + ROUND_TRIP).stderr
    assert "UNSUPPORTED_FEATURE" in errors
    assert f"{[*values.values()][-1]} is not supported" in errors


def test_an_encryption_key_is_not_ignored(owner):
    key = setting({"encryption.encoded.client-provided-key": "a2V5"})
    assert owner.error(key + ROUND_TRIP) == "UNSUPPORTED_FEATURE"


def test_the_most_specific_setting_wins(stranger):
    right, wrong = {"account.key": AZURE_KEY}, {"account.key": "d3Jvbmc="}
    of_others = setting(wrong, "") + setting(wrong, f".other.{HOST}")
    assert stranger.rows(setting(right) + of_others + ROUND_TRIP) == [(7,)]
    of_container = setting(right, f".{BUCKET}.{USER}.blob.core.windows.net")
    assert stranger.rows(f"{of_container} {setting(wrong)} SELECT * FROM t") == [(7,)]


def test_a_key_for_another_account_is_not_used(owner, lake):
    store = having(owner, AZURE_STORAGE_ACCOUNT_NAME="other")
    endpoint = setting({"account.endpoint": lake.url})
    assert store.error(endpoint + ROUND_TRIP) == "CREDENTIALS_NOT_FOUND"


@pytest.mark.parametrize(
    "authority_part",
    [
        "lake",
        "lake@127.0.0.1",
        "lake@silt.dfs.localhost",
        "lake@silt.dfs.core.windows.net.localhost",
        "lake@localhost#.dfs.core.windows.net",
        f"lake:hush@{HOST}",
    ],
)
def test_a_path_cannot_name_another_host(owner, lake, authority_part):
    errors = owner.attempt(f"SELECT * FROM delta.`abfss://{authority_part}/t`").stderr
    assert "INVALID_PATH" in errors and "hush" not in errors.splitlines()[0]
    assert lake.log == []
