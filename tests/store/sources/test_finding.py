"""Which files are read, and under which names."""

import io
import os
import random
import shutil
import subprocess
import threading
from pathlib import Path

import pytest

from rlm_core.context import Context
from rlm_store import Store
from rlm_store.sources import InputError, ReadOptions, find_sources

KEY = "-----BEGIN OPENSSH PRIVATE " + "KEY-----\nbm90IGEga2V5\n"


def make(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(*inputs, **options):
    return [source.name for source in find_sources(inputs, ReadOptions(**options)).sources]


def test_what_a_folder_leaves_out(tmp_path):
    root = tmp_path / "repo"
    kept = {
        "a.py": "x",
        "wide.txt": "wide text".encode("utf-16"),
        "src/pem.py": "'-----BEGIN PRIVATE KEY-----'",
    }
    left_out = {
        ".env": "x",
        "prod.env": "x",
        "id_rsa": "x",
        "deploy": KEY,
        "out.log": "x",
        "a.out": b"\0\1\2\xff",
    }
    make(root, {**kept, **left_out, ".gitignore": "*.log\n", "../outside.txt": "x"})
    (root / "away").symlink_to(tmp_path / "outside.txt")
    (root / "settings").symlink_to(".env")
    (root / "src/loop").symlink_to(root)
    os.mkfifo(root / "pipe")
    found = find_sources([root])
    assert [source.name for source in found.sources] == list(kept)
    assert found.summary() == (
        "left out 11: 2 hidden, 1 links that lead outside, 2 private keys, 1 ignored by .gitignore, "
        "1 pipes, sockets or devices, 1 .env files, 2 links within the folder, 1 binary"
    )
    with Context.open([root]) as context:
        assert ([file.path for file in context.files], context.skipped) == (list(kept), found.skipped)
    named = find_sources([root, root / "deploy", root / ".env"])
    assert [source.read().text for source in named.sources if source.named] == [KEY, "x"]


def test_a_store_is_not_an_input(tmp_path):
    make(tmp_path, {"search": "a script", "search-index/notes.txt": "x"})
    with Store.open(tmp_path / "kb.db"):
        make(tmp_path, {"kb.db-index/keywords/meta.json": "{}"})
        assert names(tmp_path) == ["search", "search-index/notes.txt"]


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
@pytest.mark.parametrize("seed", range(25))
def test_ignore_rules_agree_with_git(seed, tmp_path):
    rng = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/b/a/", "c.log/"]
    make(tmp_path, {folder + name: "x" for folder in folders for name in ("x.log", "y.txt", "z")})
    rules = [
        "*.log",
        "a",
        "b/",
        "/a",
        "a/b",
        "a/*",
        "a/**",
        "**/z",
        "a/**/y.txt",
        "*",
        "*/",
        "[xy].*",
        "/*",
        "**/b/",
    ]
    for folder in ("", "a/"):
        lines = [rng.choice(["", "", "!"]) + rule for rule in rng.sample(rules, 3)]
        make(tmp_path, {folder + ".gitignore": "\r\n".join(["# note", "\\", *lines, ""])})
    make(tmp_path, {"kept": "x"})
    git = ["git", "-C", tmp_path, "-c", "core.excludesFile="]
    subprocess.run([*git, "init", "-q"], check=True)
    listed = subprocess.check_output([*git, "ls-files", "-o", "--exclude-standard"], encoding="utf-8").split()
    expected = {name for name in listed if not name.endswith(".gitignore")}
    try:
        assert set(names(tmp_path)) == expected
    except InputError:
        assert not expected


def test_rules_from_above_hold_unless_the_named_folder_is_ignored(tmp_path):
    make(tmp_path, {".git/info/exclude": "*.tmp", ".gitignore": "*.log\nlogs/", "logs/a.log": "x"})
    make(tmp_path, {"src/a.log": "x", "src/b.tmp": "x", "src/c.py": "x"})
    assert names(tmp_path / "src") == ["c.py"]
    assert names(tmp_path / "logs") == ["a.log"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"include": ("*.md",)}, ["README.md"]),
        ({"include": ("test_*.py",)}, ["tests/unit/test_a.py"]),
        ({"include": ("tests/*", "*.md")}, ["README.md", "tests/unit/test_a.py"]),
        ({"include": ("*.py",), "exclude": ("*/migrations/*", "tests/*")}, ["app/a.py"]),
        ({"exclude": ("migrations", "./tests/")}, ["README.md", "app/a.py"]),
    ],
)
def test_include_and_exclude(tmp_path, options, expected):
    make(
        tmp_path, dict.fromkeys(["README.md", "app/a.py", "app/migrations/1.py", "tests/unit/test_a.py"], "x")
    )
    assert names(tmp_path, **options) == expected


def test_an_input_that_matches_nothing_is_an_error(tmp_path):
    make(tmp_path, {"code/a.py": "x", "images/a.raw": b"\0\1\2\xff"})
    (tmp_path / "empty").mkdir()
    for folder, message in [("typo", "No such file"), ("empty", "no files in"), ("images", "1 binary")]:
        with pytest.raises(InputError, match=message):
            names(tmp_path / folder)
    with pytest.raises(InputError, match="1 not matching --include"):
        names(tmp_path / "code", include=("*.rs",))
    with pytest.raises(InputError, match="no input"):
        names()


def test_names_are_short_and_no_file_comes_twice(tmp_path, monkeypatch):
    make(tmp_path, dict.fromkeys(["one/app.log", "two/app.log", "two/db.log", "odd/a\n\x1b\udcff"], "x"))
    monkeypatch.chdir(tmp_path)
    assert names("one/app.log", "two/app.log", "two/db.log") == ["one/app.log", "two/app.log", "db.log"]
    assert names("one", "two", "./two/../one") == ["one/app.log", "two/app.log", "two/db.log"]
    assert len(names("two/db.log", "two", tmp_path / "two/db.log")) == 2
    assert names("odd") == [r"a\n\x1b\udcff"]
    assert find_sources(["one"]).sources[0].uri == str(tmp_path.resolve() / "one/app.log")


def test_standard_input_and_pipes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make(tmp_path, {"-": "a file"})
    os.mkfifo("pipe")
    threading.Thread(target=Path("pipe").write_bytes, args=(b"piped\r\n",), daemon=True).start()
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("typed é\r\n".encode("utf-16")), "ascii"))
    sources = find_sources(["-", Path("-"), "pipe"]).sources
    for _ in range(2):
        assert [source.read().text for source in sources] == ["typed é\n", "a file", "piped\n"]
    assert (sources[0].name, sources[0].uri) == ("stdin", "stdin")
