"""Data as a model's reply or a chat holds it: inside a Markdown code fence."""

import re

from rlm_core.lang.errors import Fault

_OPENING = re.compile(r"```\w*+")


def unfenced(text: str) -> str:
    """What the text's one code fence holds; the text itself if it has none."""
    opening = _OPENING.search(text)
    if not opening:
        return text
    body, _, rest = text[opening.end() :].partition("\n```")
    if "```" in rest:
        raise Fault("the text has several code fences; cut out the one that holds the data")
    return body.rstrip().removesuffix("```")
