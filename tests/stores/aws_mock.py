"""Mocks of STS, a container's agent and IMDSv2, written from AWS's references, with just enough of
S3 to tell who signed a request. Every signature is checked."""

import hashlib
import hmac
import json
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from uuid import uuid4

WEB_TOKEN = "hush-web-token"
AGENT_TOKEN = "hush-agent-token"
INSTANCE_TOKEN = "hush-instance-token"
ROLES = "/latest/meta-data/iam/security-credentials/"
AUTHORIZATION = r"AWS4-HMAC-SHA256 Credential=([^/]+)/(.+), ?SignedHeaders=(.+), ?Signature=(.+)"


class Refusal(Exception):
    """Its arguments are a status, a code, and maybe more elements."""


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def signature_of(request, secret, scope, names):
    url = urlsplit(request.path)
    pairs = parse_qsl(url.query, keep_blank_values=True)
    is_unsigned = request.headers["x-amz-content-sha256"] == "UNSIGNED-PAYLOAD"
    canonical = [
        request.command,
        quote(unquote(url.path)),
        "&".join(sorted(f"{quote(k, safe='')}={quote(v, safe='')}" for k, v in pairs)),
        "".join(f"{name}:{' '.join(request.headers[name].split())}\n" for name in names),
        ";".join(names),
        "UNSIGNED-PAYLOAD" if is_unsigned else sha256(request.body),
    ]
    digest = sha256("\n".join(canonical).encode())
    message = f"AWS4-HMAC-SHA256\n{request.headers['x-amz-date']}\n{scope}\n{digest}"
    key = f"AWS4{secret}".encode()
    for step in [*scope.split("/"), message]:
        key = hmac.digest(key, step.encode(), "sha256")
    return key.hex()


class AwsMock:
    """A user called `name` has the keys `name` and `hush-name`. Temporary keys are named for how
    they were got, such as `role(admin,alice)`."""

    def __init__(self):
        self.region = "us-east-1"
        self.names_region_in_header = True
        self.life = timedelta(hours=1)
        self.expired_grants = 0  # S3 calls the tokens of the first so many expired.
        self.grants = []  # Session tokens.
        self.forms = []  # Of calls to STS.
        self.requests = []  # To S3: who signed, the method, the path and the headers.

    def grant(self, name, token_name="SessionToken"):
        self.grants.append(f"hush-{uuid4()}")
        return {
            "AccessKeyId": name,
            "SecretAccessKey": f"hush-{name}",
            token_name: self.grants[-1],
            "Expiration": f"{datetime.now(UTC) + self.life:%Y-%m-%dT%H:%M:%SZ}",
        }

    def identify(self, request, service):
        if "Authorization" not in request.headers:
            return "anonymous"
        match = re.fullmatch(AUTHORIZATION, request.headers["Authorization"])
        name, scope, names, signature = match.groups()
        names = names.split(";")
        needed = {"host"} | {h.lower() for h in request.headers if h.lower().startswith("x-amz-")}
        if (
            not needed <= set(names)
            or scope.split("/")[2] != service
            or signature != signature_of(request, f"hush-{name}", scope, sorted(names))
        ):
            quoted = f"<Message>{request.headers['x-amz-security-token']}</Message>"
            raise Refusal(403, "SignatureDoesNotMatch", quoted if service == "sts" else "")
        if service == "s3" and scope.split("/")[1] != self.region:
            raise Refusal(400, "AuthorizationHeaderMalformed", f"<Region>{self.region}</Region>")
        token = request.headers["x-amz-security-token"]
        if (token or "(" in name) and token not in self.grants:
            raise Refusal(400, "InvalidToken")
        if token in self.grants[: self.expired_grants]:
            raise Refusal(400, "ExpiredToken")
        return name

    def token_service(self, request):
        form = dict(parse_qsl(request.body.decode()))
        self.forms.append(form)
        action = form["Action"]
        if form["Version"] != "2011-06-15" or len(form["RoleSessionName"]) < 2:
            raise Refusal(400, "ValidationError")
        if action == "AssumeRole":
            caller = self.identify(request, "sts")
        elif action == "AssumeRoleWithWebIdentity" and form["WebIdentityToken"] == WEB_TOKEN:
            caller = "web"
        else:
            raise Refusal(400, "InvalidIdentityToken", f"<Message>{form}</Message>")
        keys = self.grant(f"role({form['RoleArn'].split('/')[-1]},{caller})")
        keys = "".join(f"<{name}>{value}</{name}>" for name, value in keys.items())
        result = f"<{action}Result><Credentials>{keys}</Credentials></{action}Result>"
        return 200, {}, f"<{action}Response>{result}</{action}Response>"

    def instance_metadata(self, request):
        if (request.command, request.path) == ("PUT", "/latest/api/token"):
            has_life = "X-aws-ec2-metadata-token-ttl-seconds" in request.headers
            return (200, {}, INSTANCE_TOKEN) if has_life else (400, {}, "")
        if request.headers["X-aws-ec2-metadata-token"] != INSTANCE_TOKEN:
            return 401, {}, ""
        if request.path == ROLES + "worker":
            return 200, {}, json.dumps(self.grant("instance()", "Token"))
        return (200, {}, "worker") if request.path == ROLES else (404, {}, "")

    def storage(self, request):
        name = self.identify(request, "s3")
        self.requests.append((name, request.command, request.path, request.headers))
        if "list-type" in request.path:
            return 200, {}, "<ListBucketResult><IsTruncated>false</IsTruncated></ListBucketResult>"
        if request.command == "PUT":
            return 200, {}, ""
        if not request.path.endswith("/a.csv"):
            raise Refusal(404, "NoSuchKey")
        return 200, {"ETag": '"a"'}, "7\n"

    def respond(self, request):
        if request.path.startswith("/latest/"):
            return self.instance_metadata(request)
        if request.path == "/agent":
            if request.headers["Authorization"] != AGENT_TOKEN:
                return 401, {}, ""
            return 200, {}, json.dumps(self.grant("container()", "Token"))
        is_sts = (request.command, request.path) == ("POST", "/")
        try:
            return self.token_service(request) if is_sts else self.storage(request)
        except Refusal as refusal:
            status, code, *more = refusal.args
            body = f"<Error><Code>{code}</Code>{''.join(more)}</Error>"
            if is_sts:
                return status, {}, f"<ErrorResponse>{body}</ErrorResponse>"
            has_header = self.names_region_in_header and code == "AuthorizationHeaderMalformed"
            return status, {"x-amz-bucket-region": self.region} if has_header else {}, body
