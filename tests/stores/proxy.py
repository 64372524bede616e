"""A loopback proxy that delays, throttles and cuts requests, and keeps a log of them."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from urllib.parse import unquote, urlsplit


class Fault(Enum):
    THROTTLE = auto()  # 429; the server sees nothing.
    BUSY = auto()  # 503; the server sees nothing.
    CUT_REQUEST = auto()  # The connection closes; the server sees nothing.
    STALL = auto()  # The connection stays silent; the server sees nothing.
    DROP_REPLY = auto()  # The server acts, and then the connection closes.
    CUT_REPLY = auto()  # The server acts, and the connection closes half way through the body.
    FAIL_REPLY = auto()  # The server acts, but the reply is 500.


STATUSES = {Fault.THROTTLE: 429, Fault.BUSY: 503, Fault.FAIL_REPLY: 500}


@dataclass(frozen=True)
class Refusal:
    """A fault with a reply of the test's choice; the server sees nothing."""

    status: int
    code: str

    def spell(self, method):
        body = b"" if method == "HEAD" else f"<Error><Code>{self.code}</Code></Error>".encode()
        return b"HTTP/1.1 %d No\r\nContent-Length: %d\r\n\r\n%s" % (self.status, len(body), body)


@dataclass
class Request:
    method: str
    path: str
    query: str
    headers: dict[str, str]  # By names in lower case.
    sent: int  # Bytes of the body, as is `received`.
    start: float
    end: float | None = None
    status: int | None = None  # The server's.
    received: int = 0
    fault: Fault | Refusal | None = None


def read_head(stream):
    """The bytes, the words of the first line, and the headers."""
    lines = []
    while not lines or lines[-1] != b"\r\n":
        lines.append(stream.readline())
        if not lines[-1]:
            raise ConnectionError
    pairs = (line.decode("latin-1").partition(":") for line in lines[1:-1])
    headers = {name.lower(): value.strip() for name, _, value in pairs}
    return b"".join(lines), lines[0].decode("latin-1").split(), headers


def read_body(stream, headers):
    """As it is on the wire."""
    if headers.get("transfer-encoding") != "chunked":
        length = int(headers.get("content-length", 0))
        body = stream.read(length)
        if len(body) < length:
            raise ConnectionError
        return body
    pieces, size = [], None
    while size != 0:
        line = stream.readline()
        size = int(line, 16)
        pieces += [line, stream.read(size + 2)]
    return b"".join(pieces)


def round_trips(requests):
    """The length of the longest chain in which each request began after the one before ended."""
    count, last_end = 0, 0
    for request in sorted((each for each in requests if each.end), key=lambda each: each.end):
        if request.start >= last_end:
            count, last_end = count + 1, request.end
    return count


class Proxy:
    """Stands before the server at the URL `target`, and has the URL `endpoint`.

    Each request waits `delay` seconds, and meets the Fault that `choose_fault` gives it, if any.
    Both may change at any time. `choose_fault` is called by one thread at a time.
    `edit_body` may change the body of each reply, but not its length.
    """

    def __init__(self, target, delay=0, choose_fault=lambda request: None):
        self.target = urlsplit(target)
        assert self.target.hostname == "127.0.0.1"
        self.delay = delay
        self.choose_fault = choose_fault
        self.edit_body = lambda body: body
        self.log = []
        self.lock = threading.Lock()
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.endpoint = f"http://127.0.0.1:{self.listener.getsockname()[1]}{self.target.path}"
        threading.Thread(target=self.accept, daemon=True).start()

    def close(self):
        with suppress(OSError):
            self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()

    def accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self.serve, args=[client], daemon=True).start()

    def serve(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection((self.target.hostname, self.target.port)) as server,
            client.makefile("rb") as from_client,
            server.makefile("rb") as from_server,
        ):
            for connection in client, server:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self.pass_one(client, from_client, server, from_server):
                pass

    def pass_one(self, client, from_client, server, from_server):
        """Whether the connection stays open."""
        head, (method, target, _), headers = read_head(from_client)
        body = read_body(from_client, headers)
        path, _, query = target.partition("?")
        request = Request(method, unquote(path), query, headers, len(body), time.monotonic())
        with self.lock:
            fault = request.fault = self.choose_fault(request)
            self.log.append(request)
        time.sleep(self.delay)
        if fault is Fault.STALL:
            from_client.read()
        if fault in (Fault.STALL, Fault.CUT_REQUEST):
            return False
        if isinstance(fault, Refusal):
            client.sendall(fault.spell(method))
            return True

        if fault not in (Fault.THROTTLE, Fault.BUSY):
            server.sendall(head + body)
            head, words, headers = read_head(from_server)
            body = b"" if method == "HEAD" else self.edit_body(read_body(from_server, headers))
            request.status, request.received = int(words[1]), len(body)
        request.end = time.monotonic()

        if fault in STATUSES:
            client.sendall(b"HTTP/1.1 %d Fault\r\nContent-Length: 0\r\n\r\n" % STATUSES[fault])
            return True
        if fault is Fault.CUT_REPLY and body:
            client.sendall(head + body[: len(body) // 2])
        if fault:
            return False
        client.sendall(head + body)
        return headers.get("connection", "").lower() != "close"
