"""Messages name options as the command's flags. A program is shown the arguments that it would pass."""

import re

_SAME_NAME = """allow-secrets base-url batch-size code-timeout concurrency doc-id effort embed-base-url
    embed-model encoding exclude filter include max-cost max-depth max-iterations max-output-chars
    max-reply-tokens max-subcalls max-tokens model price provider store sub-effort sub-price timeout"""
_ARGUMENTS = {flag: flag.replace("-", "_") for flag in _SAME_NAME.split()} | {
    "document": "documents",
    "header": "headers",
    "llm-cmd": "command",
    "mode keyword": 'mode="keyword"',
    "no-cache": "cache=False",
    "no-embed": "embed=False",
    "no-history": "trace=False",
    "option": "options",
    "sub-model": "sub_provider",
}
# A command in backticks is one to type, and a line of its own is a quotation or an example.
_FLAG = rf"`[^`\n]*`|(?m:^ .*)|(?<![\w'\"/-])--({'|'.join(_ARGUMENTS)})(?![\w-])"

_is_command = False


def name_flags() -> None:
    """The command calls this once, as it starts."""
    global _is_command
    _is_command = True


def with_option_names(message: str) -> str:
    if _is_command or "--" not in message:
        return message
    return re.sub(_FLAG, lambda found: f"`{_ARGUMENTS[found[1]]}`" if found[1] else found[0], message)
