import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from rlm_store import EmbeddingError, LocalEmbedder, RemoteEmbedder, Store, StoreError, choose_embedder
from tests.store.support import WordEmbedder, found, rlm, write_files


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["input"]
        self.server.requests.append((self.headers, texts))
        rows = [
            {"index": at, "embedding": row.tolist()} for at, row in enumerate(WordEmbedder().embed(texts))
        ]
        status, body = self.server.reply or (200, json.dumps({"data": rows[::-1]}))
        self.answer(status, body)

    def do_HEAD(self):
        self.server.requests.append((self.headers, []))
        self.answer(404, "")

    do_GET = do_HEAD

    def answer(self, status, body):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.reply, server.url = [], None, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def remote(tmp_path, server):
    with Store.open(tmp_path / "kb.db", embedder=RemoteEmbedder("small", base_url=server.url)) as store:
        yield store


def test_two_embedders_never_mix(store):
    with Store.open(store.path, embedder=WordEmbedder("rival")) as early:
        store.add("a", "text")
        with pytest.raises(StoreError, match="cannot be mixed"):
            early.add("b", "more")
    with pytest.raises(StoreError, match=r"'words'.*'rival'"):
        Store.open(store.path, embedder=WordEmbedder("rival"))
    with (
        Store.open(store.path, embedder=WordEmbedder(dimensions=8)) as other,
        pytest.raises(StoreError, match="8 dim"),
    ):
        other.search("text")


def test_remote_vectors_are_placed_by_index_and_cover_long_texts(remote, server):
    text = "apple\n\nbanana\n\n" + "cherry " * 1000 + "end"
    remote.add("a", text, size=10_000)
    ((_, sent),) = server.requests
    assert "".join(sent) == text.replace("\n", "") and max(map(len, sent)) <= 2000
    for word in ("apple", "banana", "cherry"):
        assert remote.search(word, 1, "vector")[0].text.startswith(word)


@pytest.mark.parametrize("key", ["", "own-key"])
def test_a_custom_server_gets_nothing_meant_for_openai(remote, server, monkeypatch, key):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: Bearer secret\nX-Gateway: secret")
    monkeypatch.setenv("RLM_API_KEY", key)
    remote.add("a", "text")
    ((headers, _),) = server.requests
    assert "secret" not in str(headers) and key in headers["Authorization"]


def test_a_store_alone_sends_nothing_anywhere(remote, server, tmp_path, monkeypatch):
    remote.add("a", "apple")
    remote.close()
    with Store.open(remote.path) as mine:
        assert found(mine, "fruit", "vector") == ["a"]
    assert server.url.encode() not in remote.path.read_bytes()

    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    server.requests.clear()
    copy = shutil.copy(remote.path, tmp_path / "from-a-stranger.db")
    with Store.open(copy) as theirs:
        assert found(theirs, "apple", "hybrid") == ["a"]
        assert "--embed-model" in theirs.vector_warning()
        with pytest.raises(EmbeddingError, match="embed_model"):
            theirs.add("b", "private")
    assert server.requests == []
    assert rlm("search", "fruit", "--store", copy, "--embed-model", "small").returncode == 0
    with Store.open(copy) as theirs:
        assert found(theirs, "fruit", "vector") == ["a"]


@pytest.mark.parametrize(
    "reply",
    [
        (401, '{"error": {"message": "bad key hush-hush"}}'),
        (200, "{}"),
        (200, "<html>"),
        (200, '{"data": [{"index": 5, "embedding": [1]}]}'),
        (200, '{"data": [{"index": 0, "embedding": [null]}]}'),
    ],
)
def test_a_bad_reply_is_a_clear_error_and_loses_nothing(remote, server, monkeypatch, reply):
    monkeypatch.setenv("RLM_API_KEY", "hush-hush")
    server.reply = reply
    with pytest.raises(EmbeddingError, match="embed=False") as raised:
        remote.add("a", "apple")
    assert "hush" not in str(raised.value)
    assert found(remote, "apple") == ["a"]


def test_the_local_model_finds_by_meaning_and_reads_a_long_text_to_its_end(tmp_path, local_model):
    with Store.open(tmp_path / "kb.db") as store:
        store.add("pets", "The kitten slept on the sofa.")
        store.add("money", "Interest rates rose sharply.")
        assert found(store, "a young cat", "vector", k=1) == ["pets"]
        assert len(found(store, "\u200b", "vector")) == 2
    opening = "filler " * 600
    first, second, again = LocalEmbedder().embed(
        [opening + "volcano", opening + "violin", opening + "volcano"]
    )
    assert np.array_equal(first, again) and not np.allclose(first, second)


def test_the_hub_is_asked_only_for_a_model_that_is_not_cached(tmp_path, server, local_model):
    folder = write_files(tmp_path / "in", {"a.txt": "apple"})
    environment = {**os.environ, "HF_ENDPOINT": server.url}
    assert rlm("ingest", folder, "--store", tmp_path / "a.db", env=environment).returncode == 0
    assert server.requests == []
    environment["HF_HUB_CACHE"] = str(tmp_path / "empty")
    done = rlm("ingest", folder, "--store", tmp_path / "b.db", env=environment)
    assert done.returncode == 2 and "--no-embed" in done.stderr


def test_gemini_by_name_and_its_missing_index(server, monkeypatch):
    monkeypatch.setenv("GEMINI_BASE_URL", server.url)
    monkeypatch.setenv("GEMINI_API_KEY", "key-of-gemini")
    server.reply = (200, json.dumps({"data": [{"index": 1, "embedding": [0, 1]}, {"embedding": [1, 0]}]}))
    assert np.array_equal(RemoteEmbedder("gemini:small").embed(["a", "b"]), [[1, 0], [0, 1]])
    assert server.requests[0][0]["Authorization"] == "Bearer key-of-gemini"


def test_a_rate_limit_of_a_whole_minute_is_waited_out(remote, server, monkeypatch):
    waits = []

    async def wait(delay):
        waits.append(delay)
        if sum(waits) > 60:
            server.reply = None

    monkeypatch.setattr(asyncio, "sleep", wait)
    server.reply = (429, '{"error": {"message": "Slow down"}}')
    remote.add("a", "apple")
    assert found(remote, "fruit", "vector") == ["a"] and len(server.requests) < 20


def test_a_remote_embedder_works_inside_an_event_loop(server):
    async def embed():
        return RemoteEmbedder("small", base_url=server.url).embed(["apple"])

    assert len(asyncio.run(embed())) == 1


@pytest.mark.parametrize("allow_secrets", [False, True])
def test_credentials_are_masked_even_across_windows(server, allow_secrets):
    token, key_line = "ghp_" + "a1B2" * 9, "MIIEvQIBADANBgkq" * 4
    embedder = choose_embedder("small", server.url, allow_secrets=allow_secrets)
    embedder.embed([" " * 1980 + token, f"{key_line}\n{key_line}", "commit " + "9f" * 32])
    sent = "".join(server.requests[0][1])
    assert (token in sent, key_line in sent, "9f" * 32 in sent) == (allow_secrets, allow_secrets, True)


def test_without_onnxruntime_the_local_embedder_says_so():
    code = "import sys, rlm_store; sys.modules['onnxruntime'] = None; rlm_store.LocalEmbedder().embed(['a'])"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "EmbeddingError: Local vectors need onnxruntime" in done.stderr and "embed=False" in done.stderr
