"""Each way to sign in to AWS, and Spark's settings for S3, against mocks."""

import json
from datetime import timedelta

import pytest
from aws_mock import AGENT_TOKEN, WEB_TOKEN, AwsMock
from responder import responding
from stores import Store

READ = "SELECT * FROM csv.`s3a://data/a.csv`"
ROLE = "arn:aws:iam::123456789012:role/admin"
PROVIDER = "aws.credentials.provider"
HADOOP = "org.apache.hadoop.fs.s3a."
ALICE = {"AWS_ACCESS_KEY_ID": "alice", "AWS_SECRET_ACCESS_KEY": "hush-alice"}


def keys_of(name):
    return f"aws_access_key_id = {name}\naws_secret_access_key = hush-{name}\n"


class Aws(AwsMock):
    def write(self, name, text):
        (self.home / ".aws").mkdir(exist_ok=True)
        (self.home / ".aws" / name).write_text(text)
        return str(self.home / ".aws" / name)

    def attempt(self, settings=None, *options, sql=READ, **variables):
        places = {"AWS_ENDPOINT_URL": self.url, "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url}
        script = "".join(f"SET `fs.s3a.{k}` = {v};\n" for k, v in (settings or {}).items())
        store = Store(str(self.home / "warehouse"), self.home, self.url, places | variables)
        self.requests.clear()
        result = store.attempt(script + sql, *options or ("--format", "csv"))
        assert "hush" not in result.stderr
        return result

    def signer(self, settings=None, **variables):
        result = self.attempt(settings, **variables)
        assert result.stdout.endswith("\n7\n"), result.stderr
        (name,) = {request[0] for request in self.requests}
        return name

    def complaint(self, settings=None, **variables):
        result = self.attempt(settings, **variables)
        assert result.returncode == 1 and not self.requests
        return result.stderr

    def agent(self):
        return {
            "AWS_CONTAINER_CREDENTIALS_FULL_URI": f"{self.url}/agent",
            "AWS_CONTAINER_AUTHORIZATION_TOKEN": AGENT_TOKEN,
        }

    def web_identity(self, token=WEB_TOKEN):
        path = self.write("token", token + "\n")
        return {"AWS_WEB_IDENTITY_TOKEN_FILE": path, "AWS_ROLE_ARN": ROLE}


@pytest.fixture
def aws(tmp_path):
    mock = Aws()
    mock.home = tmp_path
    with responding(mock.respond) as mock.url:
        yield mock


def test_each_source_comes_before_the_next(aws):
    variables = aws.agent()
    assert aws.signer(**variables) == "container()"
    aws.write("config", "[default]\n" + keys_of("config"))
    assert aws.signer(**variables) == "config"
    aws.write("credentials", "# A note\r\n[default] ; another\r\n" + keys_of("credentials"))
    assert aws.signer(**variables) == "credentials"
    variables |= aws.web_identity()
    assert aws.signer(**variables) == "role(admin,web)"
    variables |= ALICE
    assert aws.signer(**variables) == "alice"
    settings = {"access.key": "bob", "secret.key": "hush-bob"}
    assert aws.signer(settings, **variables) == "bob"
    settings |= {"bucket.other.access.key": "nobody"}
    settings |= {"bucket.data.access.key": "carol", "bucket.data.secret.key": "hush-carol"}
    assert aws.signer(settings, **variables) == "carol"


def test_session_tokens(aws):
    name, secret, token, _ = aws.grant("session()").values()
    settings = {"access.key": name, "secret.key": secret, "session.token": token}
    assert aws.signer(settings) == name
    keys = {"AWS_ACCESS_KEY_ID": name, "AWS_SECRET_ACCESS_KEY": secret}
    assert aws.signer(**keys, AWS_SESSION_TOKEN=token) == name
    aws.write("credentials", f"[default]\n{keys_of(name)}aws_session_token = {token}")
    assert aws.signer() == name


def test_a_failure_lists_the_sources_and_no_instance_is_asked(aws):
    errors = aws.complaint()
    for part in ["fs.s3a.access.key", "$AWS_ACCESS_KEY_ID", "WEB_IDENTITY", "profile", "CONTAINER"]:
        assert part in errors
    assert "CREDENTIALS_NOT_FOUND" in errors and not aws.grants


def test_a_source_that_fails_is_not_passed_over(aws):
    aws.write("credentials", "[default]\n" + keys_of("bob"))
    assert "$AWS_SECRET_ACCESS_KEY are needed" in aws.complaint(AWS_ACCESS_KEY_ID="alice")
    assert "InvalidIdentityToken" in aws.complaint(**aws.web_identity("hush-wrong"))
    assert "[typo]: there is no such profile" in aws.complaint(AWS_PROFILE="typo", **aws.agent())


def test_a_wrong_key_names_its_source(aws):
    errors = aws.complaint(**ALICE | {"AWS_SECRET_ACCESS_KEY": "hush-wrong"})
    assert "STORE_ACCESS_DENIED" in errors and "signed in by $AWS_ACCESS_KEY_ID" in errors


def test_providers(aws):
    simple, instance = "SimpleAWSCredentialsProvider", "auth.IAMInstanceCredentialsProvider"
    chain = {PROVIDER: f"{HADOOP}{simple}, {HADOOP}{instance}"}
    assert aws.signer(chain, **ALICE) == "instance()"
    assert aws.signer(chain, **aws.agent()) == "container()"
    assert "METADATA_DISABLED" in aws.complaint(chain, AWS_EC2_METADATA_DISABLED="true")
    anonymous = {PROVIDER: HADOOP + "AnonymousAWSCredentialsProvider"}
    assert aws.signer(anonymous, **ALICE) == aws.signer(AWS_SKIP_SIGNATURE="true") == "anonymous"
    assert "com.example.Own is not supported" in aws.complaint({PROVIDER: "com.example.Own"})


def test_a_role_by_settings(aws):
    settings = {
        PROVIDER: HADOOP + "auth.AssumedRoleCredentialProvider",
        "assumed.role.arn": ROLE,
        "assumed.role.external.id": "x+1",
    }
    assert aws.signer(settings, **ALICE) == "role(admin,alice)"
    assert aws.forms[0]["ExternalId"] == "x+1"
    settings["assumed.role.credentials.provider"] = settings[PROVIDER]
    assert "by itself" in aws.complaint(settings, **ALICE)


def test_roles_by_profiles(aws):
    config = f"""
[profile own]
role_arn = {ROLE}
source_profile = own
{keys_of("bob")}
[profile chained]
role_arn = {ROLE}2
source_profile = web
duration_seconds = 900
[profile web]
role_arn = {ROLE}
web_identity_token_file = {aws.write("token", WEB_TOKEN)}
[profile machine]
role_arn = {ROLE}
credential_source = Ec2InstanceMetadata
"""
    path = aws.write("elsewhere", config)
    assert aws.signer(AWS_CONFIG_FILE=path, AWS_PROFILE="own") == "role(admin,bob)"
    assert aws.signer(AWS_CONFIG_FILE=path, AWS_PROFILE="chained") == "role(admin2,role(admin,web))"
    assert aws.forms[-1]["DurationSeconds"] == "900"
    assert aws.signer(AWS_CONFIG_FILE=path, AWS_PROFILE="machine") == "role(admin,instance())"


@pytest.mark.parametrize(
    "profile, complaint",
    [
        ("sso_session = work", "aws configure export-credentials"),
        (f"role_arn = {ROLE}\nsource_profile = a\nmfa_serial = 1", "mfa_serial is not supported"),
        (f"role_arn = {ROLE}\nsource_profile = default", "circle"),
        (f"role_arn = {ROLE}", "needs one of source_profile"),
        ("hush", "config, line 2"),
        ("credential_process = echo hush; echo hush >&2; exit 3", "status 3"),
        ("credential_process = echo hush", '"Version": 1'),
        ("credential_process = yes hush", "printed more than"),
        ("""credential_process = echo '{"Version": 1, "AccessKeyId": "hush"}'""", "no keys"),
    ],
)
def test_a_bad_profile(aws, profile, complaint):
    aws.write("config", "[default]\n" + profile)
    assert complaint in aws.complaint()


def test_a_process_is_run_again_for_new_keys(aws):
    for name in ["first keys", "next keys"]:
        aws.write(name, json.dumps({"Version": 1} | aws.grant("process()")))
    command = 'cd .aws && cat "first keys" && cp "next keys" "first keys"'
    aws.write("config", f"[default]\ncredential_process = {command}")
    aws.expired_grants = 1
    assert aws.signer() == "process()"


@pytest.mark.parametrize("source", ["agent", "web_identity"])
def test_keys_are_kept_until_they_expire(aws, source):
    aws.expired_grants = 1
    aws.signer(**getattr(aws, source)())
    assert len(aws.grants) == 2
    aws.life = timedelta(hours=-1)
    assert "have expired" in aws.complaint(**getattr(aws, source)())


def test_the_agents_token_may_be_in_a_file(aws):
    variables = aws.agent() | {"AWS_CONTAINER_AUTHORIZATION_TOKEN": "hush-old"}
    assert "answered 401" in aws.complaint(**variables)
    variables["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"] = aws.write("token", AGENT_TOKEN)
    assert aws.signer(**variables) == "container()"


def test_an_agent_that_is_not_plainly_near_needs_tls(aws):
    url = f"{aws.url}/agent".replace("127.0.0.1", "127.1")
    variables = aws.agent() | {"AWS_CONTAINER_CREDENTIALS_FULL_URI": url}
    assert "must use https" in aws.complaint(**variables)


def test_a_profile_gives_region_and_endpoint(aws):
    aws.region, aws.names_region_in_header = "eu-north-1", False
    config = f"""
[default]
region = eu-north-1
endpoint_url = {aws.url}/all
services = local
{keys_of("bob")}
[services local]
s3 =
  endpoint_url = {aws.url}/s3
"""
    aws.write("config", config)
    assert aws.signer(AWS_ENDPOINT_URL="") == "bob"
    assert aws.requests[-1][2] == "/s3/data/a.csv"


def test_settings_give_the_endpoint_and_its_style(aws):
    host = aws.url.replace("http://127.0.0.1", "localhost")
    settings = {"endpoint": host, "connection.ssl.enabled": "false", "path.style.access": "false"}
    aws.signer(settings, **ALICE)
    _, _, path, headers = aws.requests[-1]
    assert (headers["Host"], path) == (f"data.{host}", "/a.csv")


def test_a_bucket_is_followed_to_its_region(aws):
    aws.region = "ap-south-2"
    assert aws.signer(**ALICE) == "alice"
    aws.names_region_in_header = False
    assert aws.attempt({}, "-o", "s3://data/b.csv", sql="SELECT 1", **ALICE).returncode == 0


def test_settings_for_new_objects(aws):
    settings = {
        "encryption.algorithm": "SSE-KMS",
        "encryption.key": "alias/tables",
        "acl.default": "BucketOwnerFullControl",
        "create.storage.class": "intelligent_tiering",
        "requester.pays.enabled": "true",
    }
    assert aws.attempt(settings, "-o", "s3://data/b.csv", **ALICE).returncode == 0
    for _, method, _, headers in aws.requests:
        assert headers["x-amz-request-payer"] == "requester"
        assert ("x-amz-server-side-encryption" in headers) == (method == "PUT")
    (headers,) = [request[3] for request in aws.requests if request[1] == "PUT"]
    assert headers["x-amz-server-side-encryption"] == "aws:kms"
    assert headers["x-amz-server-side-encryption-aws-kms-key-id"] == "alias/tables"
    assert headers["x-amz-acl"] == "bucket-owner-full-control"
    assert headers["x-amz-storage-class"] == "INTELLIGENT_TIERING"


@pytest.mark.parametrize(
    "settings, complaint",
    [
        ({"encryption.algorithm": "SSE-C", "encryption.key": "hush"}, "SSE-C is not supported"),
        ({"server-side-encryption-algorithm": "CSE-KMS"}, "CSE-KMS is not supported"),
        ({"encryption.key": "hush"}, "needs fs.s3a.encryption.algorithm"),
        ({"bucket.data.accesspoint.arn": "x"}, "accesspoint.arn is not supported"),
        ({"endpoint.region": "a/b"}, "not the name of a region"),
        ({"path.style.access": "maybe"}, "must be true or false"),
    ],
)
def test_a_setting_that_cannot_be_followed(aws, settings, complaint):
    assert complaint in aws.complaint(settings, **ALICE)


def test_a_directory_bucket_is_refused(aws):
    sql = "SELECT * FROM delta.`s3://data--use1-az4--x-s3/t`"
    assert "directory bucket" in aws.complaint(sql=sql, **ALICE)
