"""A scripted model on loopback that speaks Chat Completions and Messages.

with ModelServer(lambda messages: "yes", latency=0.25) as server:
    provider = OpenAIProvider("any", base_url=server.url)
"""

import contextlib
import json
import socket
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Completion:
    """A reply in the caller's protocol. `finish` is stop, length or refusal; `usage` is sent as given."""

    text: str | None
    finish: str = "stop"
    usage: dict | None = None


@dataclass
class Raw:
    """Any response. A body that is not text is sent as JSON."""

    status: int
    body: object = ""
    headers: dict = field(default_factory=dict)


class Drop:
    """Close the connection without a response."""


@dataclass
class Received:
    path: str
    headers: dict  # Names are in lower case.
    body: dict

    @property
    def messages(self):
        """The conversation as `{"role", "content"}` with plain text, alike for both protocols."""
        system = [{"role": "system", "content": self.body["system"]}] if "system" in self.body else []
        return [{"role": m["role"], "content": _text(m["content"])} for m in system + self.body["messages"]]


class ModelServer:
    """Answers each request with `reply(messages)`: text, a `Completion`, a `Raw` or a `Drop`.

    `reply` runs on the connection's own thread, so it may block. `url` ends in /v1 and suits every provider;
    `origin` is the same without it. `requests` holds each `Received`, and `peak` the most in flight at once.
    `pages` maps a path to the JSON that a GET of it gives.
    """

    def __init__(self, reply, *, latency=0.0, pages=None):
        self.pages = pages or {}
        self.reply = reply
        self.latency = latency
        self.requests = []
        self.peak = 0
        self.connections = []
        self._in_flight = 0
        self._lock = threading.Lock()
        self._closing = threading.Event()

    def __enter__(self):
        self._http = _Listener(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.url = f"{self.origin}/v1"
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closing.set()
        self._http.shutdown()
        self._http.server_close()
        for connection in self.connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def respond(self, request):
        with self._lock:
            self.requests.append(request)
            self._in_flight += 1
            self.peak = max(self.peak, self._in_flight)
        try:
            self._closing.wait(self.latency)
            reply = self.reply(request.messages)
        except Exception as error:
            # A 400 is not retried, so a fault in a test's script shows at once.
            reply = Raw(400, {"error": {"message": f"the scripted model raised {error!r}"}})
        finally:
            with self._lock:
                self._in_flight -= 1
        if isinstance(reply, str):
            reply = Completion(reply)
        if isinstance(reply, Completion):
            render = _message if "/messages" in request.path else _chat_completion
            sent = sum(_tokens(message["content"]) for message in request.messages)
            return Raw(200, {"model": request.body["model"], **render(reply, sent, _tokens(reply.text))})
        return reply


class _Listener(ThreadingHTTPServer):
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        self.server.model.connections.append(self.connection)
        # Tests cancel and kill their clients on purpose.
        with contextlib.suppress(OSError, json.JSONDecodeError):
            super().handle()

    def finish(self):
        with contextlib.suppress(OSError):
            super().finish()

    def do_GET(self):
        page = self.server.model.pages.get(self.path)
        self.send(Raw(404) if page is None else Raw(200, page))

    def do_POST(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = json.loads(self.rfile.read(int(headers["content-length"])))
        response = self.server.model.respond(Received(self.path, headers, body))
        if not isinstance(response, Raw):
            self.close_connection = True
            return
        self.send(response)

    def send(self, response):
        content = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response_only(response.status)
        defaults = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (defaults | response.headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)


def _text(content):
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def _tokens(text):
    return len(text or "") // 4 + 1


def _chat_completion(reply, sent, written):
    usage = {"prompt_tokens": sent, "completion_tokens": written, "total_tokens": sent + written}
    finish = "content_filter" if reply.finish == "refusal" else reply.finish
    message = {"role": "assistant", "content": reply.text}
    return {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        "usage": usage if reply.usage is None else reply.usage,
    }


def _message(reply, sent, written):
    return {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "content": [] if reply.text is None else [{"type": "text", "text": reply.text}],
        "stop_reason": {"stop": "end_turn", "length": "max_tokens"}.get(reply.finish, reply.finish),
        "usage": {"input_tokens": sent, "output_tokens": written} if reply.usage is None else reply.usage,
    }
