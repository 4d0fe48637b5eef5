"""Every example in the README and the docs runs, and every link leads somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rlm_core import run_script
from tests.support import RLM, ROOT, model, rlm

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page, *languages):
    return [block for block in FENCED.findall(page.read_text(encoding="utf-8")) if block[0] in languages]


def check_session(session, folder):
    """Run each `$` line. What follows it must be its stdout, where `...` stands for anything."""
    environment = os.environ | {"PATH": f"{Path(RLM).parent}{os.pathsep}{os.environ['PATH']}"}
    for step in re.split(r"^\$ ", session.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        done = subprocess.run(
            command, shell=True, cwd=folder, env=environment, input="", capture_output=True, encoding="utf-8"
        )
        assert done.returncode == 0, f"{command}\n{done.stderr}"
        pattern = ".*".join(map(re.escape, re.split(r"\n?\.\.\.\n?", shown.strip())))
        assert re.fullmatch(pattern, done.stdout.strip(), re.DOTALL), f"{command}\n{done.stdout}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if examples(page, "console", "python", "rhai")],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for language, code in examples(page, "console", "python", "rhai"):
        if language == "console":
            check_session(code, tmp_path)
        elif language == "python":
            done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stderr}"
        else:
            assert run_script(code, ROOT / "examples" / "shop.log", provider=model()).error is None, code


def test_the_settings_example_is_accepted(tmp_path):
    ((_, settings),) = examples(ROOT / "docs" / "cli.md", "yaml")
    (tmp_path / "my.yaml").write_text(settings, encoding="utf-8")
    done = rlm(
        "run", "-", "--config", tmp_path / "my.yaml", stdin="budget().turns", env={"ANTHROPIC_API_KEY": "k"}
    )
    assert done.stdout == "9\n"


def test_commands_that_need_a_key_use_options_that_exist():
    from typer.main import get_command

    from rlm_cli.main import build_app

    commands = get_command(build_app()).commands
    lines = [line for page in PAGES for _, code in examples(page, "sh") for line in code.splitlines()]
    bare = [re.sub(r"\"[^\"]*\"|'[^']*'|#.*", "", line) for line in lines]
    used = [found for line in bare for found in re.finditer(r"(?<![\w/])rlm (\w+)([^&|]*)", line)]
    assert len(used) > 10
    for found in used:
        command = commands[found[1]]
        owners = [command, *getattr(command, "commands", {}).values()]
        known = {
            name for each in owners for option in each.params for name in option.opts + option.secondary_opts
        }
        assert set(re.findall(r"(?<!\S)--?[a-z][\w-]*", found[2])) <= known | {"--help"}, found[0]


@each_page
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`\n]*`", "", FENCED.sub("", page.read_text(encoding="utf-8")))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]
