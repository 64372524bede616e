"""A mock of Google Cloud Storage, written from the reference of its XML API and of JSON batches.

It keeps objects in memory. Like the service, it takes preconditions on puts and copies, and refuses
them on multipart uploads. A bucket is open to all, unless it is private: then a request needs one
of `tokens`.
"""

import bisect
import email.parser
import email.utils
import hashlib
import itertools
import subprocess
import sys
import threading
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import parse_qsl, quote, unquote, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from responder import LoopbackServer, Responder

PRECONDITION = "x-goog-if-generation-match"
LEAST_PART_SIZE = 5 << 20
MOST_CALLS_IN_BATCH = 100


class Refusal(Exception):
    """Its arguments are a status and a code."""


@dataclass
class Object:
    content: bytes
    metadata: dict
    generation: int
    etag: str
    modified: float = field(default_factory=time.time)


@dataclass
class Bucket:
    is_private: bool
    objects: dict = field(default_factory=dict)
    keys: list = field(default_factory=list)  # Sorted.
    uploads: dict = field(default_factory=dict)

    def find(self, key):
        if key not in self.objects:
            raise Refusal(404, "NoSuchKey")
        return self.objects[key]

    def store(self, key, stored):
        if key not in self.objects:
            bisect.insort(self.keys, key)
        self.objects[key] = stored

    def remove(self, key):
        self.find(key)
        del self.objects[key], self.keys[bisect.bisect_left(self.keys, key)]


def elements(**children):
    return "".join(f"<{name}>{escape(str(text))}</{name}>" for name, text in children.items())


def document(name, content):
    return f'<?xml version="1.0" encoding="UTF-8"?><{name}>{content}</{name}>'.encode()


def tag_of(content):
    return f'"{hashlib.md5(content).hexdigest()}"'


def iso_time(seconds):
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Handler(Responder):
    """Each operation gives a status, headers and a body."""

    def respond(self):
        url = urlsplit(self.path)
        self.query = dict(parse_qsl(url.query, keep_blank_values=True))
        try:
            with self.server.lock:
                self.server.requests.append((self.command, self.path))
                self.server.before_request(self)
                status, headers, body = self.route(url.path)
        except Refusal as refusal:
            status, code = refusal.args
            headers, body = {}, document("Error", elements(Code=code))
        return None if self.server.drops_reply(self) else (status, headers, body)

    def open_bucket(self, name):
        if name not in self.server.buckets:
            raise Refusal(404, "NoSuchBucket")
        token = self.headers.get("Authorization", "").removeprefix("Bearer").strip()
        if token and self.server.tokens.get(token, 0) < time.time():
            raise Refusal(401, "AuthenticationRequired")
        if not token and self.server.buckets[name].is_private:
            raise Refusal(403, "AccessDenied")
        return self.server.buckets[name]

    def route(self, path):
        if (self.command, path) == ("POST", "/batch/storage/v1"):
            return self.batch()
        name, _, key = path[1:].partition("/")
        bucket, key = self.open_bucket(unquote(name)), unquote(key)
        if not key and self.command == "GET" and self.query.get("list-type") == "2":
            return self.list_objects(bucket)
        if not key:
            raise Refusal(400, "InvalidArgument")
        if "uploads" in self.query or "uploadId" in self.query:
            return self.multipart(bucket, key)
        if self.command == "PUT":
            return self.put(bucket, key)
        if self.command == "DELETE":
            bucket.remove(key)
            return 204, {}, b""
        if self.command == "POST":
            raise Refusal(405, "MethodNotAllowed")
        return self.get(bucket.find(key))

    def metadata(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        return {name: value for name, value in headers.items() if name.startswith("x-goog-meta-")}

    def publish(self, bucket, key, content, metadata, etag):
        stored = Object(content, metadata, next(self.server.generations), etag)
        bucket.store(key, stored)
        return {"ETag": etag, "x-goog-generation": stored.generation}

    def get(self, stored):
        headers = stored.metadata | {
            "ETag": stored.etag,
            "Last-Modified": email.utils.formatdate(stored.modified, usegmt=True),
            "x-goog-generation": stored.generation,
        }
        if self.headers.get("If-Match", stored.etag) != stored.etag:
            raise Refusal(412, "PreconditionFailed")
        if "Range" not in self.headers:
            return 200, headers, stored.content
        size = len(stored.content)
        first, last = self.headers["Range"].removeprefix("bytes=").split("-")
        start = int(first) if first else max(size - int(last), 0)
        end = min(int(last) + 1, size) if first and last else size
        if start >= size:
            raise Refusal(416, "InvalidRange")
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        return 206, headers, stored.content[start:end]

    def put(self, bucket, key):
        if "Content-Length" not in self.headers:
            raise Refusal(411, "MissingContentLength")
        if "If-None-Match" in self.headers:
            raise Refusal(400, "NotImplemented")
        generation = bucket.objects[key].generation if key in bucket.objects else 0
        if int(self.headers.get(PRECONDITION, generation)) != generation:
            raise Refusal(412, "PreconditionFailed")
        if "x-goog-copy-source" not in self.headers:
            headers = self.publish(bucket, key, self.body, self.metadata(), tag_of(self.body))
            return 200, headers, b""
        name, _, source_key = unquote(self.headers["x-goog-copy-source"]).lstrip("/").partition("/")
        source = self.open_bucket(name).find(source_key)
        replaces = self.headers.get("x-goog-metadata-directive") == "REPLACE"
        metadata = self.metadata() if replaces else source.metadata
        headers = self.publish(bucket, key, source.content, metadata, source.etag)
        result = elements(LastModified=iso_time(time.time()), ETag=source.etag)
        return 200, headers, document("CopyObjectResult", result)

    def multipart(self, bucket, key):
        if PRECONDITION in self.headers or "If-None-Match" in self.headers:
            raise Refusal(400, "NotImplemented")
        if "uploads" in self.query:
            upload = uuid.uuid4().hex
            bucket.uploads[key, upload] = self.metadata(), {}
            result = elements(Key=key, UploadId=upload)
            return 200, {}, document("InitiateMultipartUploadResult", result)
        upload = key, self.query["uploadId"]
        if upload not in bucket.uploads:
            raise Refusal(404, "NoSuchUpload")
        metadata, parts = bucket.uploads[upload]
        if self.command == "PUT":
            etag = tag_of(self.body)
            parts[self.query["partNumber"], etag] = self.body
            return 200, {"ETag": etag}, b""
        if self.command == "DELETE":
            del bucket.uploads[upload]
            return 204, {}, b""
        named = [
            (part.findtext("{*}PartNumber"), part.findtext("{*}ETag"))
            for part in ElementTree.fromstring(self.body)
        ]
        if any(name not in parts for name in named):
            raise Refusal(400, "InvalidPart")
        if named != sorted(named, key=lambda name: int(name[0])):
            raise Refusal(400, "InvalidPartOrder")
        if any(len(parts[name]) < LEAST_PART_SIZE for name in named[:-1]):
            raise Refusal(400, "EntityTooSmall")
        del bucket.uploads[upload]
        etag = f'"{uuid.uuid4().hex}-{len(named)}"'
        headers = self.publish(bucket, key, b"".join(map(parts.get, named)), metadata, etag)
        return 200, headers, document("CompleteMultipartUploadResult", elements(Key=key, ETag=etag))

    def list_objects(self, bucket):
        prefix, delimiter = self.query.get("prefix", ""), self.query.get("delimiter")
        room = min(int(self.query.get("max-keys", 1000)), self.server.page_size)
        is_escaped = self.query.get("encoding-type") == "url"
        spell = quote if is_escaped else str
        after = bytes.fromhex(self.query.get("continuation-token", "")).decode()
        index = max(
            bisect.bisect_left(bucket.keys, prefix),
            bisect.bisect_right(bucket.keys, after or self.query.get("start-after", "")),
        )
        files, folders = [], []
        while index < len(bucket.keys) and bucket.keys[index].startswith(prefix):
            if len(files) + len(folders) == room:
                ending = elements(IsTruncated="true", NextContinuationToken=after.encode().hex())
                break
            after = key = bucket.keys[index]
            if delimiter and delimiter in key[len(prefix) :]:
                folder = key[: key.index(delimiter, len(prefix)) + len(delimiter)]
                folders.append(f"<CommonPrefixes>{elements(Prefix=spell(folder))}</CommonPrefixes>")
                after = folder + chr(0x10FFFF)
            else:
                stored = bucket.objects[key]
                facts = elements(
                    Key=spell(key),
                    Generation=stored.generation,
                    LastModified=iso_time(stored.modified),
                    ETag=stored.etag,
                    Size=len(stored.content),
                )
                files.append(f"<Contents>{facts}</Contents>")
            index = bisect.bisect_right(bucket.keys, after)
        else:
            ending = elements(IsTruncated="false")
        if is_escaped:
            ending += elements(EncodingType="url")
        return 200, {}, document("ListBucketResult", ending + "".join(files + folders))

    def batch(self):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        calls = email.parser.BytesParser().parsebytes(head + self.body).get_payload()
        if not isinstance(calls, list) or len(calls) > MOST_CALLS_IN_BATCH:
            raise Refusal(400, "InvalidArgument")
        boundary, body = f"batch_{uuid.uuid4().hex}", ""
        for call in calls:
            status = HTTPStatus(self.call_in_batch(call))
            body += f"--{boundary}\r\nContent-Type: application/http\r\n"
            if "Content-ID" in call:
                body += f"Content-ID: <response-{call['Content-ID'].strip('<>')}>\r\n"
            body += f"\r\nHTTP/1.1 {status.value} {status.phrase}\r\nContent-Length: 0\r\n\r\n\r\n"
        headers = {"Content-Type": f"multipart/mixed; boundary={boundary}"}
        return 200, headers, f"{body}--{boundary}--\r\n".encode()

    def call_in_batch(self, call):
        method, path = call.get_payload().split()[:2]
        name, _, key = path.removeprefix("/storage/v1/b/").partition("/o/")
        if call.get_content_type() != "application/http" or method != "DELETE" or "/" in key:
            return 400
        try:
            self.server.before_call_in_batch(unquote(key))
            self.open_bucket(name).remove(unquote(key))
        except Refusal as refusal:
            return refusal.args[0]
        return 204


class GcsMock(LoopbackServer):
    def __init__(self):
        super().__init__(Handler)
        self.lock = threading.Lock()
        self.buckets = {}
        self.tokens = {}  # When each expires.
        self.requests = []
        self.page_size = 1000
        self.generations = itertools.count(time.time_ns() // 1000)
        # A test may replace these. The first two may raise a Refusal.
        self.before_request = lambda request: None
        self.before_call_in_batch = lambda key: None
        self.drops_reply = lambda request: False

    def create_bucket(self, name, is_private=False):
        return self.buckets.setdefault(name, Bucket(is_private))


@contextmanager
def run_gcs_mock(bucket):
    """Gives the URL of a mock in its own process, since delta-rs may hold this one's GIL."""
    command = [sys.executable, __file__, bucket]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process.stdout.readline().decode().strip()


if __name__ == "__main__":
    with GcsMock() as mock:
        mock.create_bucket(sys.argv[1])
        print(mock.url, flush=True)
        sys.stdin.read()
