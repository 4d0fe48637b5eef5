"""URL inputs, from a server on loopback."""

import gzip
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rlm_store.sources import InputError, find_sources, streams


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        self.send_response({"/moved": 302, "/missing": 404}.get(path, 200))
        self.send_header("Location", "/logs/app.log.gz")
        if path == "/cut":
            self.send_header("Content-Length", "9999")
        self.end_headers()
        with suppress(ConnectionError):
            while path in ("/endless", "/slow"):
                self.wfile.write(b"x\n" * (50_000 if path == "/endless" else 1))
                time.sleep(0.01)
            self.wfile.write(gzip.compress("café\r\n".encode()))

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def host():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_url_is_read_like_a_file(host):
    direct, moved = find_sources([f"http://me:secret@{host}/logs/app.log.gz", f"http://{host}/moved"]).sources
    assert (direct.name, direct.uri) == ("app.log.gz", f"http://{host}/logs/app.log.gz")
    assert direct.read().text == moved.read().text == "café\n"


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("missing", "404 Not Found"),
        ("cut", "cannot fetch"),
        ("endless", "limit of 1 MB"),
        ("slow", "took over"),
    ],
)
def test_failures_are_explained_without_secrets(host, monkeypatch, path, message):
    monkeypatch.setattr(streams, "MAX_URL_BYTES", 1 << 20)
    monkeypatch.setattr(streams, "URL_SECONDS", 0.1 if path == "slow" else 60)
    with pytest.raises(InputError, match=message) as raised:
        find_sources([f"http://me:secret@{host}/{path}?token=secret"])
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("url", ["http://", "http://[broken"])
def test_a_malformed_url(url):
    with pytest.raises(InputError, match="URL"):
        find_sources([url])
