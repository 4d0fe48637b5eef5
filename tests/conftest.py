import os
import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
SERVICES = (
    "ANTHROPIC",
    "AWS",
    "AZURE_OPENAI",
    "DEEPSEEK",
    "GEMINI",
    "GROQ",
    "OLLAMA",
    "OPENAI",
    "OPENROUTER",
)
SETTING_PREFIXES = tuple(f"{name}_" for name in (*SERVICES, "RLM", "RSLM"))


# A shell's background job ignores Ctrl-C, and the commands that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data, which is not part of the project."""
    folder = Path(os.environ.get("RLM_DATA", ROOT.parent / "shared" / "data")).resolve()
    if not folder.is_dir():
        pytest.skip("public data is absent; point RLM_DATA at it")
    return folder


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    """Keep the developer's keys, settings and run history out of every test."""
    for name in list(os.environ):
        if name.startswith(SETTING_PREFIXES) and name not in (
            "RLM_DATA",
            "RLM_LIVE_URL",
        ):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("RLM_HOME", str(home))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "config"))
