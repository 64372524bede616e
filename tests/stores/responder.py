"""Servers on loopback that answer by one function, for the mocks."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Responder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def respond(self):
        """A status, headers and a body, or None to hang up. The request's own is `self.body`."""
        raise NotImplementedError

    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.respond()
        if reply is None:
            self.close_connection = True
            return
        status, headers, body = reply
        body = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = answer


class LoopbackServer(ThreadingHTTPServer):
    """Serves on a free port while its `with` block lasts."""

    request_queue_size = 256

    def __init__(self, responder):
        super().__init__(("127.0.0.1", 0), responder)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *problem):
        self.shutdown()
        self.server_close()


@contextmanager
def responding(respond):
    """Gives the URL of a server that has this function for `Responder.respond`."""

    class Handler(Responder):
        def respond(self):
            return respond(self)

    with LoopbackServer(Handler) as server:
        yield server.url
