"""A small web service. One `Rlm` answers two questions at once, and one of them is cancelled."""

import asyncio
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from rlm_core import Limits, Rlm, RlmError, Run, Workspace
from rlm_providers import Request, ScriptedProvider


async def stand_in(request: Request) -> str:
    """Plays a model that is slow on hard questions, so that the example needs no key."""
    await asyncio.sleep(60 if request.turn and "Why" in request.turn.question else 0.1)
    return 'final_answer(ctx_count(" ERROR "));'


rlm = Rlm(ScriptedProvider(stand_in), limits=Limits(max_tokens=200_000))  # Each run has this budget.
logs = Workspace.open(Path(__file__).with_name("shop.log"))
runs: dict[str, Run] = {}


class Questions(BaseHTTPRequestHandler):
    """PUT /ID asks the question in the body, GET /ID waits for its result, and DELETE /ID cancels it."""

    def do_PUT(self) -> None:
        question = self.rfile.read(int(self.headers["Content-Length"])).decode()
        runs[self.path] = rlm.start(question, logs)
        self.reply({})

    def do_GET(self) -> None:
        try:
            result = runs.pop(self.path).result()
        except RlmError as error:
            result = error.partial
        self.reply({"answer": result.answer, "stop_reason": result.stop_reason})

    def do_DELETE(self) -> None:
        runs[self.path].cancel()
        self.reply({})

    def reply(self, body: dict[str, str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


server = ThreadingHTTPServer(("127.0.0.1", 0), Questions)
threading.Thread(target=server.serve_forever, daemon=True).start()

with logs, httpx2.Client(base_url=f"http://127.0.0.1:{server.server_port}", trust_env=False) as client:
    client.put("/hard", content="Why do payments fail?")
    client.put("/easy", content="How many errors are there?")
    print("easy:", client.get("/easy").json())
    client.delete("/hard")
    print("hard:", client.get("/hard").json())
