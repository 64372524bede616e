"""Mocks of what Azurite lacks, written from the REST references of Azure Storage and Entra ID."""

import base64
import email
import hmac
import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from email.utils import formatdate
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from uuid import uuid4
from xml.sax.saxutils import escape

from responder import responding
from servers import BUCKET, PASSWORD, USER

RESOURCE = "https://storage.azure.com/"
TENANT, CLIENT = "the-tenant", "the-client"
CLIENT_SECRET = "s3cr3t+with&signs=~"
IDENTITY_HEADER = "platform-secret"

SIGNED_HEADERS = [
    *("content-encoding", "content-language", "content-length", "content-md5", "content-type"),
    *("date", "if-modified-since", "if-match", "if-none-match", "if-unmodified-since", "range"),
]


@dataclass
class Request:
    method: str
    path: str  # As it was sent.
    query: dict[str, str]
    headers: dict[str, str]
    body: bytes

    @classmethod
    def of(cls, method, target, headers, body=b""):
        url = urlsplit(target)
        headers = {name.lower(): value for name, value in headers.items()}
        return cls(method, url.path, dict(parse_qsl(url.query, True)), headers, body)


class Mock:
    """Gives one request at a time to `answer`, and keeps a log of them."""

    def __init__(self):
        self.lock = threading.Lock()
        self.log = []

    def respond(self, sent):
        request = Request.of(sent.command, sent.path, sent.headers, sent.body)
        with self.lock:
            self.log.append(request)
            return self.answer(request)

    @contextmanager
    def running(self):
        with responding(self.respond) as self.url:
            yield self


class Authority(Mock):
    """Entra ID's two token endpoints, an instance's identity, and App Service's."""

    def __init__(self):
        super().__init__()
        self.life = 3600
        self.assertion = "first-assertion"
        self.tokens = {}  # Each with the time of its end.

    def issue(self):
        token = f"token-{uuid4()}"
        self.tokens[token] = time.time() + self.life
        return token

    def knows_client(self, request, audience):
        asked = {"grant_type": "client_credentials", "client_id": CLIENT, **audience}
        federated = {
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": self.assertion,
        }
        return (
            request.method == "POST"
            and request.headers["content-type"] == "application/x-www-form-urlencoded"
            and dict(parse_qsl(request.body.decode()))
            in (asked | {"client_secret": CLIENT_SECRET}, asked | federated)
        )

    def knows_identity(self, request, version, header, value):
        asked = {"api-version": version, "resource": RESOURCE, "client_id": CLIENT}
        return request.query == asked and request.headers.get(header) == value

    def expiry_for(self, request):
        """As each endpoint spells it. None if the request is refused."""
        if request.path == f"/{TENANT}/oauth2/v2.0/token":
            is_known = self.knows_client(request, {"scope": f"{RESOURCE}.default"})
            return {"expires_in": self.life} if is_known else None
        if request.path == "/app-service":
            is_known = self.knows_identity(
                request, "2019-08-01", "x-identity-header", IDENTITY_HEADER
            )
            return {"expires_on": str(int(time.time() + self.life))} if is_known else None
        if request.path == "/instance":
            is_known = self.knows_identity(request, "2018-02-01", "metadata", "true")
        else:
            is_known = request.path == f"/{TENANT}/oauth2/token" and self.knows_client(
                request, {"resource": RESOURCE}
            )
        return {"expires_in": str(self.life)} if is_known else None

    def answer(self, request):
        if expiry := self.expiry_for(request):
            return 200, {}, json.dumps({"access_token": self.issue(), **expiry}).encode()
        # The real one quotes less.
        sent = dict(parse_qsl(request.body.decode())).get("client_secret")
        reason = f"AADSTS7000215: Invalid client secret {sent}.\r\nTrace ID: 1"
        refusal = {"error": "invalid_client", "error_description": reason}
        return 401, {}, json.dumps(refusal).encode()


@dataclass
class Entry:
    content: bytes | None = None  # None for a directory.
    metadata: dict[str, str] = field(default_factory=dict)
    modified: str = field(default_factory=lambda: formatdate(time.time() - 2, usegmt=True))
    etag: str = field(default_factory=lambda: f"0x{uuid4().hex[:15].upper()}")


def failure(status, code):
    body = f"<?xml version='1.0'?><Error><Code>{code}</Code><Message>No.</Message></Error>"
    return status, {"x-ms-error-code": code}, body.encode()


def shared_key(request):
    headers = {**request.headers}
    if headers.get("content-length") == "0":
        del headers["content-length"]
    lines = [
        request.method,
        *(headers.get(name, "") for name in SIGNED_HEADERS),
        *(f"{name}:{headers[name]}" for name in sorted(headers) if name.startswith("x-ms-")),
        f"/{USER}{request.path}",
        *sorted(f"{name.lower()}:{value}" for name, value in request.query.items()),
    ]
    digest = hmac.digest(PASSWORD.encode(), "\n".join(lines).encode(), "sha256")
    return f"SharedKey {USER}:{base64.b64encode(digest).decode()}"


class DataLake(Mock):
    """The Blob endpoint of an account with a hierarchical namespace, and one container in it."""

    def __init__(self, authority):
        super().__init__()
        self.authority = authority
        self.entries = {}
        self.page_size = 3
        self.newest_version = "2026-02-06"
        self.has_batches = True
        self.is_public = False
        self.refusals = []  # The codes of all but 404.

    def answer(self, request):
        if not "2020-10-02" <= request.headers.get("x-ms-version", "") <= self.newest_version:
            reply = failure(400, "InvalidHeaderValue")
        else:
            reply = self.refuse_stranger(request) or self.route(request)
        if reply[0] >= 400 and reply[0] != 404:
            self.refusals.append(reply[1]["x-ms-error-code"])
        return reply

    def refuse_stranger(self, request):
        given = request.headers.get("authorization")
        if given is None:
            is_allowed = self.is_public and request.method in ("GET", "HEAD")
            return None if is_allowed else failure(401, "NoAuthenticationInformation")
        if given.startswith("Bearer "):
            is_alive = self.authority.tokens.get(given.removeprefix("Bearer "), 0) > time.time()
            return None if is_alive else failure(401, "InvalidAuthenticationInfo")
        return None if given == shared_key(request) else failure(403, "AuthenticationFailed")

    def route(self, request):
        container, _, name = unquote(request.path[1:]).partition("/")
        if container != BUCKET:
            return failure(404, "ContainerNotFound")
        if not name:
            assert request.query["restype"] == "container"
            return {"list": self.list, "batch": self.batch}[request.query["comp"]](request)
        if request.method == "PUT":
            return self.put(name, request)
        if name not in self.entries:
            return failure(404, "BlobNotFound")
        return self.delete(name) if request.method == "DELETE" else self.get(name, request)

    def put(self, name, request):
        assert request.headers["x-ms-blob-type"] == "BlockBlob"
        if name in self.entries and request.headers.get("if-none-match") == "*":
            return failure(409, "BlobAlreadyExists")
        for index, letter in enumerate(name):
            if letter == "/":
                self.entries.setdefault(name[:index], Entry())
        metadata = {key: value for key, value in request.headers.items() if "x-ms-meta-" in key}
        if not all(key.removeprefix("x-ms-meta-").isidentifier() for key in metadata):
            return failure(400, "InvalidMetadata")
        self.entries[name] = Entry(request.body, metadata)
        return 201, {}, b""

    def get(self, name, request):
        entry = self.entries[name]
        headers = {"ETag": f'"{entry.etag}"', "Last-Modified": entry.modified, **entry.metadata}
        if entry.content is None:
            headers |= {"x-ms-meta-hdi_isfolder": "true", "x-ms-resource-type": "directory"}
        content = entry.content or b""
        if "range" not in request.headers:
            return 200, headers, content
        first, last = map(int, request.headers["range"].removeprefix("bytes=").split("-"))
        if first >= len(content):
            return failure(416, "InvalidRange")
        part = content[first : last + 1]
        headers["Content-Range"] = f"bytes {first}-{first + len(part) - 1}/{len(content)}"
        return 206, headers, part

    def delete(self, name):
        if any(other.startswith(f"{name}/") for other in self.entries):
            return failure(409, "DirectoryIsNotEmpty")
        del self.entries[name]
        return 202, {}, b""

    def describe(self, name, has_delimiter):
        entry = self.entries[name]
        is_directory = entry.content is None
        tag = "BlobPrefix" if is_directory and has_delimiter else "Blob"
        name += "/" * (tag == "BlobPrefix")
        spelled = (
            f'<Name Encoded="true">{quote(name)}' if "\uffff" in name else f"<Name>{escape(name)}"
        )
        return (
            f"<{tag}>{spelled}</Name><Properties>"
            f"<Last-Modified>{entry.modified}</Last-Modified><Etag>{entry.etag}</Etag>"
            f"<ResourceType>{'directory' if is_directory else 'file'}</ResourceType>"
            f"<Content-Length>{len(entry.content or b'')}</Content-Length></Properties></{tag}>"
        )

    def list(self, request):
        query = request.query
        if "startFrom" in query and request.headers["x-ms-version"] < "2026-02-06":
            return failure(400, "UnsupportedQueryParameter")
        prefix, has_delimiter = query.get("prefix", ""), "delimiter" in query
        start = query.get("startFrom", "")
        if "marker" in query:
            start = base64.b64decode(query["marker"].removeprefix("2!")).decode()
        # `/` sorts before all else.
        names = sorted(
            (
                name
                for name in self.entries
                if name.startswith(prefix)
                and not (has_delimiter and "/" in name[len(prefix) :])
                and name.split("/") >= start.split("/")
            ),
            key=lambda name: name.split("/"),
        )
        size = min(int(query.get("maxresults", 5000)), self.page_size)
        blobs = "".join(self.describe(name, has_delimiter) for name in names[:size])
        marker = f"2!{base64.b64encode(names[size].encode()).decode()}" if names[size:] else ""
        body = (
            '\ufeff<?xml version="1.0" encoding="utf-8"?><EnumerationResults>'
            f"<Blobs>{blobs}</Blobs><NextMarker>{marker}</NextMarker></EnumerationResults>"
        )
        return 200, {}, body.encode()

    def batch(self, request):
        if not self.has_batches:
            return failure(400, "FeatureNotYetSupportedForHierarchicalNamespaceAccounts")
        head = f"Content-Type: {request.headers['content-type']}\r\n\r\n"
        parts = email.message_from_bytes(head.encode() + request.body).get_payload()
        if not 0 < len(parts) <= 256:
            return failure(400, "ExceedsMaxBatchRequestCount")
        boundary, body = f"batchresponse_{uuid4()}", ""
        # No order is promised.
        for part in reversed(parts):
            line, _, headers = part.get_payload().partition("\r\n")
            inner = Request.of(*line.split()[:2], email.message_from_string(headers))
            assert inner.method == "DELETE" and "x-ms-version" not in inner.headers
            status, _, content = self.refuse_stranger(inner) or self.route(inner)
            body += (
                f"--{boundary}\r\nContent-Type: application/http\r\n"
                f"Content-ID: {part['Content-ID']}\r\n\r\n"
                f"HTTP/1.1 {status} Done\r\n\r\n{content.decode()}\r\n"
            )
        headers = {"Content-Type": f"multipart/mixed; boundary={boundary}"}
        return 202, headers, f"{body}--{boundary}--".encode()
