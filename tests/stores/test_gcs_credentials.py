"""Each way to sign in to Google, against mocks of its token service and its metadata server."""

import base64
import json
import subprocess
import time
from urllib.parse import parse_qsl
from uuid import uuid4

import pytest
from gcs_mock import GcsMock, Object
from responder import responding
from stores import Store

ACCOUNT = "silt@example.iam.gserviceaccount.com"
USER = {"client_id": "client-1", "client_secret": "hush-client", "refresh_token": "hush-refresh"}
METADATA_PATH = "/computeMetadata/v1/instance/service-accounts/default/token"


def make_key():
    command = ["openssl", "genpkey", "-algorithm", "RSA", "-pkeyopt", "rsa_keygen_bits:2048"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def decode(segment):
    assert not set(segment) & set("+/=")
    return base64.urlsafe_b64decode(segment + "==")


class Google:
    """A private bucket with one file, and those who grant tokens for it."""

    def __init__(self, storage, key, home):
        self.storage, self.key, self.home = storage, key, home
        self.life = 3600
        self.grants = []
        storage.create_bucket("data", is_private=True).store("a.csv", Object(b"7\n", {}, 1, '"a"'))

    def verifies(self, assertion):
        header, claims, signature = assertion.split(".")
        (self.home / "key.pem").write_text(self.key)
        (self.home / "signature").write_bytes(decode(signature))
        command = ["openssl", "dgst", "-sha256", "-prverify", "key.pem", "-signature", "signature"]
        signed = f"{header}.{claims}".encode()
        check = subprocess.run(command, input=signed, cwd=self.home, capture_output=True)
        claims = json.loads(decode(claims))
        return (
            check.returncode == 0
            and json.loads(decode(header)) == {"alg": "RS256", "typ": "JWT", "kid": "key-1"}
            and claims["iss"] == ACCOUNT
            and claims["aud"] == "https://oauth2.googleapis.com/token"
            and claims["scope"] == "https://www.googleapis.com/auth/devstorage.read_write"
            and claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
        )

    def respond(self, request):
        form = dict(parse_qsl(request.body.decode()))
        kind = form.pop("grant_type", None)
        if request.path == METADATA_PATH and request.headers["Metadata-Flavor"] == "Google":
            self.grants.append("machine")
        elif kind == "refresh_token" and form == USER:
            self.grants.append("user")
        elif kind == "urn:ietf:params:oauth:grant-type:jwt-bearer" and self.verifies(**form):
            self.grants.append("account")
        else:
            refusal = {"error": "invalid_grant", "error_description": request.body.decode()}
            return 400, {}, json.dumps(refusal)
        token = f"hush-{uuid4()}"
        self.storage.tokens[token] = time.time() + 3600
        return 200, {}, json.dumps({"access_token": token, "expires_in": self.life})

    def write(self, name, **members):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(members))
        return str(path)

    def account_file(self, **changes):
        members = {"client_email": ACCOUNT, "private_key": self.key, "private_key_id": "key-1"}
        return self.write("account.json", type="service_account", **members | changes)

    def attempt(self, settings=None, **variables):
        places = {"storage.root.url": f"{self.storage.url}/", "token.server.url": self.url}
        script = "".join(f"SET fs.gs.{k} = {v};\n" for k, v in (places | (settings or {})).items())
        store = Store(str(self.home / "warehouse"), self.home, self.url, variables)
        result = store.attempt(script + "SELECT * FROM csv.`gs://data/a.csv`", "--format", "csv")
        assert "hush" not in result.stderr and self.key[40:60] not in result.stderr
        return result

    def signs_in(self, settings=None, **variables):
        result = self.attempt(settings, **variables)
        assert result.stdout.endswith("\n7\n"), result.stderr
        return self.grants


@pytest.fixture(scope="module")
def key():
    return make_key()


@pytest.fixture
def google(key, tmp_path):
    with GcsMock() as storage:
        mock = Google(storage, key, tmp_path)
        with responding(mock.respond) as mock.url:
            yield mock


def test_service_account_by_environment(google):
    path = google.account_file(token_uri=google.url)
    no_url = {"token.server.url": ""}
    assert google.signs_in(no_url, GOOGLE_APPLICATION_CREDENTIALS=path) == ["account"]


@pytest.mark.parametrize("settings", [{}, {"auth.type": "SERVICE_ACCOUNT_JSON_KEYFILE"}])
def test_a_key_file_setting_comes_before_the_environment(google, settings):
    user = google.write("user.json", type="authorized_user", **USER)
    settings = settings | {"auth.service.account.json.keyfile": google.account_file()}
    assert google.signs_in(settings, GOOGLE_APPLICATION_CREDENTIALS=user) == ["account"]


def test_service_account_by_settings(google):
    settings = {
        "auth.service.account.email": ACCOUNT,
        "auth.service.account.private.key.id": "key-1",
        "auth.service.account.private.key": repr(json.dumps(google.key)[1:-1]),
    }
    assert google.signs_in(settings) == ["account"]


@pytest.mark.parametrize("folder", [".config/gcloud", "elsewhere"])
def test_gclouds_login(google, folder):
    google.write(f"{folder}/application_default_credentials.json", type="authorized_user", **USER)
    variables = {"CLOUDSDK_CONFIG": str(google.home / folder)} if folder == "elsewhere" else {}
    assert google.signs_in(**variables) == ["user"]


def test_user_by_settings(google):
    settings = {f"auth.{name.replace('_', '.')}": value for name, value in USER.items()}
    assert google.signs_in(settings | {"auth.type": "USER_CREDENTIALS"}) == ["user"]


@pytest.mark.parametrize("settings", [{}, {"auth.type": "COMPUTE_ENGINE"}])
def test_metadata_server(google, settings):
    host = google.url.removeprefix("http://")
    assert google.signs_in(settings, GCE_METADATA_HOST=host) == ["machine"]


def test_anonymous(google):
    settings = {"auth.type": "UNAUTHENTICATED"}
    errors = google.attempt(settings, GOOGLE_APPLICATION_CREDENTIALS=google.account_file()).stderr
    assert "STORE_ACCESS_DENIED" in errors and "anonymously" in errors
    google.storage.buckets["data"].is_private = False
    assert google.signs_in(settings) == []


def test_a_token_is_renewed_when_it_ends(google):
    google.life = 0
    grants = google.signs_in(GOOGLE_APPLICATION_CREDENTIALS=google.account_file())
    assert len(grants) == len(google.storage.requests) > 1


def test_a_token_is_renewed_when_it_is_refused(google):
    def revoke_first(request):
        if len(google.grants) == 1:
            google.storage.tokens.clear()

    google.storage.before_request = revoke_first
    assert google.signs_in(GOOGLE_APPLICATION_CREDENTIALS=google.account_file()) == ["account"] * 2


def test_a_failure_lists_the_sources(google):
    errors = google.attempt().stderr
    for part in ["CREDENTIALS_NOT_FOUND", "fs.gs.auth", "$GOOGLE_APPLICATION_CRED", "gcloud/"]:
        assert part in errors
    assert not google.storage.requests


@pytest.mark.parametrize(
    "members, complaint",
    [
        ({"type": "external_account"}, "type external_account are not supported"),
        ({"type": "authorized_user", **USER, "refresh_token": "hush-old"}, "invalid_grant"),
        ({"type": "authorized_user", "client_id": "hush"}, "client_secret is missing"),
        ({"type": "service_account", "client_email": ACCOUNT, "private_key": "hush"}, "key"),
        ({"type": "service_account", "universe_domain": "x.test"}, "universe_domain x.test"),
        ({}, "type is missing"),
    ],
)
def test_a_bad_key_file(google, members, complaint):
    errors = google.attempt(GOOGLE_APPLICATION_CREDENTIALS=google.write("k", **members)).stderr
    assert complaint in errors and "cannot sign in by $GOOGLE_APPLICATION_CREDENTIALS" in errors


def test_another_accounts_key_is_refused(google):
    path = google.account_file(private_key=make_key())
    assert "invalid_grant" in google.attempt(GOOGLE_APPLICATION_CREDENTIALS=path).stderr


@pytest.mark.parametrize("path", ["absent.json", '{"private_key": "hush"}'])
def test_a_key_file_that_is_not_there(google, path):
    assert "CREDENTIALS_NOT_FOUND" in google.attempt(GOOGLE_APPLICATION_CREDENTIALS=path).stderr
