"""The ways of answering that are measured side by side."""

import json

ENGINE, ALONE, RETRIEVE = ARMS = ("engine", "alone", "retrieve")

# The rivals are scripts with one `llm` call, so they are budgeted, retried and traced as the engine is.
_GATHER = {
    ALONE: r"let parts = ctx_files().map(|file| `[${file.path}]\n${ctx_read(file.path)}`);",
    RETRIEVE: r"let parts = search(question, 20).map(|hit| `[${hit.document_id}]\n${hit.content}`);",
}
_READ = r"""final_answer(llm(
    "Answer the question from this text.\n\n" + parts.join("\n\n")
    + "\n\nQuestion: " + question + "\nReply with the answer alone."
));"""


def rival_script(arm: str, question: str) -> str:
    return f"let question = {json.dumps(question, ensure_ascii=False)};\n{_GATHER[arm]}\n{_READ}"
