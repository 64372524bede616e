"""Single files on a web server."""

import io
import re
import ssl
import subprocess
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stores import Store

ROWS = 60000
QUERY = "?sv=1&sig=hunter/a.b%3D"


def parquet_bytes():
    content = io.BytesIO()
    pq.write_table(pa.table({"a": range(ROWS)}), content, compression="none")
    return content.getvalue()


FILES = {
    "a%20b.csv": ("a\n" + "".join(f"{i}\n" for i in range(ROWS))).encode(),
    "a%20b.parquet": parquet_bytes(),
}


class Handler(BaseHTTPRequestHandler):
    """Serves /MANNER/FILE, to GET alone and with the exact query, as a signed link is."""

    def do_GET(self):
        _, manner, name = self.path.removesuffix(QUERY).split("/", 2)
        self.server.paths.append(self.path)
        body, status, headers = FILES.get(name, b""), 200, {"ETag": '"1"'}
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if not body or not self.path.endswith(QUERY):
            status = 404
        elif manner == "moved":
            body, status, headers = b"", 302, {"Location": f"/ranges/{name}{QUERY}"}
        elif wanted and manner != "whole":
            first, last = int(wanted[1]), min(int(wanted[2]), len(body) - 1)
            if manner == "shifted":
                first, last = 0, last - first
            headers["Content-Range"] = f"bytes {first}-{last}/{len(body)}"
            body, status = body[first : last + 1], 206
        if manner == "untagged":
            del headers["ETag"]
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.paths = []
        server.start = threading.Thread(target=server.serve_forever, args=[0.01]).start
        yield server
        server.shutdown()


@pytest.fixture
def local(tmp_path):
    return Store(str(tmp_path / "warehouse"), tmp_path, "", {})


@pytest.mark.parametrize("manner", ["ranges", "whole", "moved", "untagged"])
@pytest.mark.parametrize("name", FILES)
def test_a_signed_link_is_read(local, server, manner, name):
    server.start()
    url = f"http://127.0.0.1:{server.server_port}/{manner}/{name}"
    sql = f"SELECT sum(a), max(_metadata.file_path) FROM read_files('{url}{QUERY}')"
    assert local.rows(sql) == [(sum(range(ROWS)), url)]
    assert all(path.endswith(name + QUERY) for path in server.paths)
    assert "hunter" not in str(local.rows(f"EXPLAIN {sql}"))
    described = str(local.rows(f"DESCRIBE EXTENDED {name.split('.')[1]}.`{url}{QUERY}`"))
    assert url in described and "hunter" not in described


def test_another_range_of_the_same_length_is_refused(local, server):
    server.start()
    url = f"http://127.0.0.1:{server.server_port}/shifted/a%20b.csv{QUERY}"
    assert "another range" in local.attempt(f"SELECT sum(a) FROM read_files('{url}')").stderr


def test_a_missing_file_is_named_without_its_query(local, server):
    server.start()
    process = local.attempt(f"FROM csv.`http://127.0.0.1:{server.server_port}/ranges/b.csv{QUERY}`")
    assert "PATH_NOT_FOUND" in process.stderr
    assert "/ranges/b.csv" in process.stderr
    assert "hunter" not in process.stderr


def test_a_certificate_is_verified(local, server, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=a -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(
        [*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.start()
    sql = f"SELECT count(*) FROM csv.`https://127.0.0.1:{server.server_port}/ranges/a b.csv{QUERY}`"
    assert "certificate" in local.attempt(sql).stderr.splitlines()[0]
    trusting = replace(local, variables={"SSL_CERT_FILE": str(certificate)})
    assert trusting.attempt(sql.replace("127.0.0.1", "localhost")).returncode == 1
    assert not server.paths
    assert trusting.rows(sql) == [(ROWS,)]
