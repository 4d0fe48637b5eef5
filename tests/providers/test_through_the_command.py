"""What users met with each service, from the command line."""

import json

from tests.model_server import Completion, ModelServer, Raw
from tests.providers.calls import refusal
from tests.providers.test_windows import Ollama, by_digits
from tests.support import LOG, rlm, served

ASK_EACH = 'let n = ctx_count("ERROR"); final_answer([1, 2, 3].map(|i| llm(`item ${i}`)).join(" "));'


def query(*options, **env):
    return rlm("query", "How many errors?", *options, stdin=LOG, env=env)


def test_the_small_model_reasons_little_and_gets_more_room_when_it_runs_out():
    def sub_call(_):
        room = server.requests[-1].body["max_completion_tokens"]
        return (
            "ok" if room > 5000 else Completion("", "length", {"prompt_tokens": 3, "completion_tokens": room})
        )

    with ModelServer(served(ASK_EACH, llm=sub_call)) as server:
        done = query("--concurrency", 1, OPENAI_BASE_URL=server.url, OPENAI_API_KEY="key")
    assert (done.returncode, done.stdout) == (0, "ok ok ok\n"), done.stderr
    sent = [(each.body["model"], each.body.get("reasoning_effort")) for each in server.requests]
    assert sent == [("gpt-6.2-sol", None)] + [("gpt-6-luna", "low")] * 4


def test_two_providers_in_one_run_keep_their_keys_and_headers_apart(tmp_path):
    with ModelServer(served(ASK_EACH)) as anthropic, ModelServer(lambda _: "ok") as groq:
        done = query(
            *("--model", "anthropic:claude-sonnet-5-6", "--sub-model", "groq:openai/gpt-oss-20b"),
            *(
                "--effort",
                "high",
                "--option",
                "metadata.user_id=private-option",
                "--header",
                "X-A: private-header",
            ),
            ANTHROPIC_BASE_URL=anthropic.origin,
            ANTHROPIC_API_KEY="private-anthropic",
            GROQ_BASE_URL=groq.origin,
            GROQ_API_KEY="key-of-groq",
            RLM_HOME=str(tmp_path),
        )
    assert (done.returncode, done.stdout) == (0, "ok ok ok\n"), done.stderr
    [turn] = anthropic.requests
    assert (turn.body["output_config"], turn.body["metadata"]) == (
        {"effort": "high"},
        {"user_id": "private-option"},
    )
    assert turn.headers["x-a"] == "private-header"
    [trace] = tmp_path.rglob("*.jsonl")
    assert "private-" not in f"{groq.requests} {trace.read_text(encoding='utf-8')} {done.stderr}"


def test_a_refusal_is_asked_for_once_and_its_reason_is_printed():
    refused = {"content": [], "stop_reason": "refusal", "stop_details": {"category": "cyber"}}
    with ModelServer(lambda _: Raw(200, refused)) as server:
        done = query("--provider", "anthropic", "--base-url", server.url)
    assert done.returncode and "cyber" in done.stderr and len(server.requests) == 1


def test_geminis_thinking_counts_against_the_cost_limit():
    def think(_):
        room = server.requests[-1].body["max_tokens"]
        bill.append(room * 10 / 1e6)
        return Completion("ok", usage={"prompt_tokens": 3, "completion_tokens": 1, "total_tokens": room + 3})

    bill, script = [], 'for i in 0..100 { llm(`item ${i}`); } final_answer(ctx_count("ERROR"));'
    with ModelServer(served(script, llm=think)) as server:
        done = query(
            "--base-url", server.url, "--price", "1,10", "--max-cost", 0.5, "--concurrency", 1, "--json"
        )
    assert 0.2 < sum(bill) <= 0.5 and json.loads(done.stdout)["status"] != "answered"


def test_one_moderated_input_does_not_end_the_run():
    script = 'ctx_count("ERROR"); for i in 0..3 { try { print(llm(`item ${i}`)); } catch { print("no"); } }'
    flagged = refusal(403, "Your input was flagged", metadata={"flagged_input": "item 1"})
    reply = served(script, "final_answer(10);", llm=lambda prompt: flagged if "1" in prompt else "ok")
    with ModelServer(reply) as server:
        done = query(OPENROUTER_BASE_URL=server.origin, OPENROUTER_API_KEY="key")
    assert (done.returncode, done.stdout) == (0, "10\n"), done.stderr
    assert "ok\nno\nok" in server.requests[-1].messages[-1]["content"]


class TwelveTurns(Ollama):
    """It makes progress only when it has been shown the question."""

    turns = 0

    def answer(self, messages):
        self.has_dropped = False
        reply = super().answer(messages)
        self.turns += not self.has_dropped
        script = f"print(ctx_slice({self.turns * 100}, {self.turns * 100 + 3000}));"
        reply.text = 'final_answer(ctx_count("ERROR"));' if self.turns >= 12 else script
        if self.has_dropped:
            reply.text = 'final_answer("a guess");'
        return reply


def test_no_answer_comes_from_a_prompt_that_ollama_cut():
    with TwelveTurns(by_digits, 8192, tells_window=True) as server:
        done = query("--model", "ollama:m", "--max-iterations", 20, OLLAMA_HOST=server.origin)
    assert (done.returncode, done.stdout) == (0, "10\n"), done.stderr
