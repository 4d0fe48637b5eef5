"""Which files are read, and under which names."""

import gzip
import io
import os
import random
import sqlite3
import struct
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from rlm_core.context import Context
from rlm_store import Store
from rlm_store.sources import InputError, ReadOptions, find_sources
from rlm_store.sources.secrets import is_secret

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
    assert found.summary() == "left out 11: 2 hidden, 3 link, 3 secret, 1 ignored, 1 special, 1 binary"
    with Context.open([root]) as context:
        assert ([file.path for file in context.files], context.found.skipped) == (list(kept), found.skipped)
    named = find_sources([root, root / "deploy", root / ".env"])
    assert [source.read().text for source in named.sources if source.named] == ["x", KEY]


def test_a_store_is_not_an_input(tmp_path):
    make(tmp_path, {"search": "a script", "search-index/notes.txt": "x"})
    with Store.open(tmp_path / "kb.db"):
        make(tmp_path, {"kb.db-index/keywords/meta.json": "{}"})
        assert names(tmp_path) == ["search", "search-index/notes.txt"]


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
        ({"include": "**/*.md"}, ["README.md"]),
        ({"include": ["app/**/*.py"]}, ["app/a.py", "app/migrations/1.py"]),
        ({"include": "*.{md,txt}"}, ["README.md"]),
        ({"exclude": ["**/tests/**", "**/migrations"]}, ["README.md", "app/a.py"]),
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
    with pytest.raises(InputError, match="1 not included"):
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


SECRETS = """
credentials.json credentials aws/credentials terraform.tfvars prod.auto.tfvars.json
terraform.tfstate.backup secrets.yaml secrets.prod.yml secrets-staging.toml app.secrets.json prod.env.bak
prod.env~ PROD.ENV.2024-01-05 prod.env.local env.production id_rsa.old id_ed25519_work server.key.gz
client_secret_81-x.apps.googleusercontent.com.json service-account.json gcp-service-account-key.json
me_accessKeys.csv api_key.txt db_password.txt passwords.csv token.json kubeconfig prod.kubeconfig
vault.kdbx _netrc secrets/db secrets/stripe.txt wp-config.php creds.ini.orig
""".split()  # noqa: SIM905
NOT_SECRETS = """
secrets.py credentials.go credentials.ts secrets.tf secrets.md credentials_test.py env.py env.d.ts
environment.yml config.env.js id_rsa.pub tokens.json tokenizer.json password-policy.txt
reset_password.html secret-santa.txt secrets.example.yaml terraform.tfvars.example keys.json monkey.txt
secrets/manager.py secrets.log
""".split()  # noqa: SIM905


def test_files_of_credentials_are_left_out_but_code_about_them_is_not(tmp_path):
    make(tmp_path, dict.fromkeys([*SECRETS, *NOT_SECRETS], "x"))
    assert sorted(names(tmp_path)) == sorted(NOT_SECRETS)
    assert {entry.reason for entry in find_sources([tmp_path]).skipped} == {"secret"}
    assert [name for name in SECRETS + NOT_SECRETS if is_secret(tmp_path / name)] == SECRETS
    make(tmp_path, {"deploy": KEY})
    assert {*SECRETS, "deploy"} < set(names(tmp_path, allow_secrets=True))


@pytest.mark.parametrize("name", ["credentials (1).json", "secrets copy.yaml", "credentials_old.csv"])
def test_a_copy_of_such_a_file_is_one_too(tmp_path, name):
    make(tmp_path, {name: "x", "a.txt": "x"})
    assert names(tmp_path) == ["a.txt"]


def test_what_should_have_been_read_is_told_apart_and_exclude_settles_it(tmp_path):
    noise = random.Random(1).randbytes(3000)
    bad = {"old[1].doc": noise, "logs.7z": noise, "app.log": noise, "cut.gz": b"\x1f\x8b\x08", "x.zip": b"PK"}
    make(
        tmp_path,
        {f"in/{name}": data for name, data in {**bad, "a.txt": "x", "b.png": noise, "c.bin": noise}.items()},
    )
    make(tmp_path, {"other.txt": "x"})
    inputs = [tmp_path / "in", tmp_path / "other.txt"]
    found = find_sources(inputs)
    assert sorted(entry.name for entry in found.unread) == sorted(f"in/{name}" for name in bad)
    assert all(entry.name in entry.message for entry in found.unread)
    assert [(entry.name, entry.reason) for entry in found.skipped] == [
        ("in/b.png", "picture"),
        ("in/c.bin", "binary"),
    ]
    assert not find_sources(inputs, ReadOptions(exclude=[entry.name for entry in found.unread])).unread


def test_a_folder_that_cannot_be_listed_is_unread(tmp_path, monkeypatch):
    make(tmp_path, {"a.txt": "x", "locked/b.txt": "x"})
    scandir = os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: scandir(f"{path}/gone" if "locked/" in path else path))
    assert [entry.name for entry in find_sources([tmp_path]).unread] == ["locked/"]
    assert not find_sources([tmp_path], ReadOptions(exclude="locked")).unread


def test_tables_of_small_numbers_are_not_taken_for_utf16(tmp_path):
    offsets = b"".join(struct.pack("<II", 20 + n % 70, 9000 + n * 45) for n in range(1200))
    files = {"de.mo": struct.pack("<5I", 0x950412DE, 0, 600, 28, 4828) + offsets}
    files |= {"shorts": struct.pack("<300H", *range(300)), "ones": struct.pack("<f", 1.0) * 300}
    make(tmp_path, {**files, "crashed.log": b"one\n" + bytes(600)})
    assert names(tmp_path) == ["crashed.log"]


def test_a_name_that_is_not_utf8_keeps_its_real_path(tmp_path):
    make(tmp_path, {"caf\udce9.txt": "x"})
    [source] = find_sources([tmp_path]).sources
    assert source.uri.isprintable() and os.fsencode(source.real_path).endswith(b"/caf\xe9.txt")


@pytest.mark.parametrize(
    "options", [{"include": 3}, {"exclude": [""]}, {"allow_secrets": "no"}, {"encoding": 8}, {"cache": None}]
)
def test_options_check_themselves(options):
    with pytest.raises(InputError, match=next(iter(options))):
        ReadOptions(**options)


def test_a_database_is_an_input_wherever_it_is(tmp_path):
    with closing(sqlite3.connect(tmp_path / "app.db")) as database:
        database.executescript("CREATE TABLE t (n); INSERT INTO t VALUES (7)")
        data = (tmp_path / "app.db").read_bytes()
        make(tmp_path, {"old.db.gz": gzip.compress(data)})
        with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
            archive.writestr("copy", data)
        database.executescript("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (8)")
        sums = {}
        for source in find_sources([tmp_path]).sources:
            assert source.format.name == "sqlite" and source.read().text.count("\n") == 1
            with closing(sqlite3.connect(source.file if source.name == "app.db" else ":memory:")) as copy:
                if source.name != "app.db":
                    copy.deserialize(source.data())
                sums[source.name] = copy.execute("SELECT sum(n) FROM t").fetchone()[0]
    assert sums == {"all.zip/copy": 7, "app.db": 15, "old.db.gz": 7}
    with Store.open(tmp_path / "kb.db"), pytest.raises(InputError, match="`store`"):
        Context.open([tmp_path / "kb.db"])
    with pytest.raises(InputError, match="`store`"):
        Context.open([tmp_path / "kb.db"])


def test_a_log_with_binary_bytes_is_unread_whatever_it_is_called(tmp_path):
    noise, lines = bytes(range(256)) * 2, b"ERROR disk full\n" * 20
    logs = {
        "app.log.1": noise,
        "app.log-20260302": noise,
        "nohup.out": noise + lines,
        "syslog": lines + noise,
    }
    make(tmp_path, {**logs, "ok.log": "x", "program": noise, "a.dat": b"header\n" + noise})
    make(tmp_path, {"de.mo": b"\xde\x12\x04\x95" + noise + lines})
    found = find_sources([tmp_path])
    assert {entry.name for entry in found.unread} == set(logs)
    assert {entry.name for entry in found.skipped} == {"program", "a.dat", "de.mo"}


@pytest.mark.parametrize("name", ["may.xml", "dump.sql", "app.py", "values.yml"])
def test_a_file_that_its_extension_calls_text_is_unread_if_it_is_not(tmp_path, name):
    (tmp_path / "notes.txt").write_text("notes", encoding="utf-8")
    (tmp_path / name).write_bytes(bytes(5000))
    found = find_sources([tmp_path])
    assert [entry.name for entry in found.unread] == [name] and not found.skipped
