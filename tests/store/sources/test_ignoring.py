"""Ignore rules, against git itself."""

import os
import random
import shutil
import subprocess
import time

import pytest

from rlm_store.sources import find_sources

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")

FOLDERS = ["", "a/", "b/", "a/b/", "a/b/a/", "c.log/"]
NAMES = ["x.log", "y.txt", "z", "7", "é", "Z", "[z]", "z z", "-", "#", "!z"]
PARTS = r"""* * ** ** *** a a b b z *.log x* *.* ? ?? [xy].* [!a] [^a-z] [[:digit:]]
[[:upper:][:punct:]] []z] [a-] [z-a] [[:nope:]] [ \[z] \z \# \!z z\ z **z *[*]
c.log é [é] *o*g \ [\-] a[/]b""".split()  # noqa: SIM905


@pytest.fixture(autouse=True)
def no_settings_of_the_users(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.delenv("GIT_CONFIG_GLOBAL", raising=False)


def git(folder, *arguments):
    return subprocess.check_output(["git", "-C", folder, *arguments], encoding="utf-8")


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())


def ours(folder):
    return {source.name for source in find_sources([folder]).sources}


def gits(folder):
    listed = git(folder, "ls-files", "-z", "-co", "--exclude-standard").split("\0")
    return {name for name in listed if name and not name.endswith(".gitignore")}


def test_generated_rules_agree_with_git(tmp_path):
    rng = random.Random(1)
    write(tmp_path, {folder + name: "x" for folder in FOLDERS for name in NAMES} | {"kept": "x"})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "kept", "a/b/x.log", "c.log/z")

    def rule():
        start, end = rng.choice(["", "", "", "!", "/", "!/"]), rng.choice(["", "", "/", " ", "\r"])
        return start + "/".join(rng.choices(PARTS, k=rng.choice([1, 1, 1, 2, 2, 3]))) + end

    for _ in range(80):
        places = ".gitignore", "a/.gitignore", ".git/info/exclude"
        rules = {place: "\n".join(rule() for _ in range(4)) for place in places}
        write(tmp_path, rules)
        assert ours(tmp_path) == gits(tmp_path), rules


@pytest.mark.parametrize("rule", ["b/**/", "[[:digit:]]", "*.log", "a/", "/*\n!/a", "z", "*", "?"])
@pytest.mark.parametrize("ignore_case", ["true", "false"])
def test_known_differences(tmp_path, rule, ignore_case):
    write(tmp_path, {folder + name: "x" for folder in [*FOLDERS, "b/c/"] for name in NAMES})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "a/b/x.log")
    git(tmp_path, "config", "core.ignoreCase", ignore_case)
    write(tmp_path, {".gitignore": rule})
    assert "a/b/x.log" in ours(tmp_path) == gits(tmp_path)


def test_the_users_own_rules_and_a_nested_repository(tmp_path):
    write(
        tmp_path,
        dict.fromkeys(["a.swp", "a.log", "b", "lib/a.log", "lib/a.swp"], "x") | {".gitignore": "*.log"},
    )
    write(tmp_path.joinpath(os.environ["HOME"]), {".config/git/ignore": "*.swp"})
    git(tmp_path, "init", "-q")
    git(tmp_path / "lib", "init", "-q")
    assert ours(tmp_path) == {"b", "lib/a.log"}


def test_a_repository_cannot_have_git_start_a_program(tmp_path):
    write(tmp_path, {"a.log": "x", "b.log": "x", ".gitignore": "*.log"})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "-f", "a.log")
    git(tmp_path, "config", "core.fsmonitor", "touch started #")
    assert ours(tmp_path) == {"a.log"}
    assert not (tmp_path / "started").exists()


def test_rules_hold_without_git_and_many_stars_cost_nothing(tmp_path, monkeypatch):
    write(tmp_path, {"a" * 200: "x", "b.log": "x", ".git/HEAD": "", ".gitignore": "*a" * 30 + "*b\n*.log"})
    monkeypatch.setenv("PATH", "")
    started = time.process_time()
    assert ours(tmp_path) == {"a" * 200}
    assert time.process_time() - started < 2
