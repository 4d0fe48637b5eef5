"""Compression, archives and remote folders."""

import bz2
import gzip
import io
import lzma
import os
import random
import sys
import tarfile
import zipfile

import pytest

from rlm_core.context import Context
from rlm_store import Store
from rlm_store.sources import InputError, ReadOptions, compression, list_sources

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PACKERS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zst": zstd.compress}
LOG = "".join(f"{n} ERROR café {random.Random(n).random()}\n" for n in range(3000))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, data in files.items() if isinstance(files, dict) else files:
            info, data = tarfile.TarInfo(name), data.encode() if isinstance(data, str) else data
            if data is None:
                info.type, info.linkname = tarfile.SYMTYPE, "elsewhere"
            info.size = len(data or b"")
            archive.addfile(info, io.BytesIO(data or b""))
    return file.getvalue()


def read(given, **options):
    texts, found = {}, list_sources([given], ReadOptions(**options))
    found.sift(lambda source: texts.update({source.name: source.read().text}))
    return texts, found


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
def test_compression_is_known_by_content(save, pack):
    packed = pack(LOG.replace("\n", "\r\n").encode("cp1252"))
    assert read(save("a.log.1", packed + bytes(4) + packed + bytes(100)))[0] == {"a.log.1": LOG * 2}
    assert read(save("twice", gzip.compress(packed)))[0] == {"twice": LOG}
    assert read(save("empty", pack(b"")))[0] == {"empty": ""}


@pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)
@pytest.mark.parametrize("tail", ["cut", "noise"])
def test_a_damaged_stream_gives_what_it_holds(save, pack, tail):
    packed = pack(LOG.encode())
    texts, found = read(save("a.log", packed + (packed[:-30] if tail == "cut" else b"some other bytes")))
    assert texts["a.log"].startswith(LOG) and (LOG * 2).startswith(texts["a.log"].rstrip("\ufffd"))
    assert [(entry.name, entry.reason) for entry in found.unread] == [("a.log", "partly read")]


@pytest.mark.parametrize(
    "pack",
    [
        zipped,
        lambda files: zipped(files, zipfile.ZIP_BZIP2),
        lambda files: zipped(files, zipfile.ZIP_LZMA),
        lambda files: gzip.compress(zipped(files)),
        tarred,
        *(lambda files, pack=pack: pack(tarred(files)) for pack in PACKERS.values()),
    ],
)
def test_members_keep_their_paths_and_obey_the_rules(save, tmp_path, pack):
    key = "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n"
    files = {
        "./logs/é.log": LOG,
        "logs/a.log.1.gz": gzip.compress(b"old\n"),
        "in.zip": zipped({"d/b.txt": "b"}),
    }
    files |= {".git/a": "x", ".git/b": "x", "conf/secrets.yaml": "x", "deploy": key, "a.png": b"\x89PNG"}
    archive = save("bundle", pack(files))
    texts, found = read(archive)
    assert texts == {"logs/é.log": LOG, "logs/a.log.1.gz": "old\n", "in.zip/d/b.txt": "b"}
    assert found.summary() == "left out 4: 1 hidden, 2 secret, 1 picture"
    assert list(read(tmp_path)[0]) == [f"bundle/{name}" for name in texts]
    assert list(read(archive, include="*.txt")[0]) == ["in.zip/d/b.txt"]
    assert list(read(tmp_path, exclude="logs/*")[0]) == ["bundle/in.zip/d/b.txt"]
    assert read(archive, allow_secrets=True)[0]["deploy"] == key


def test_include_may_name_an_archive_or_its_members(save, tmp_path):
    save("a.tar.gz", gzip.compress(tarred({"x.log": "x", "y.txt": "y"})))
    assert list(read(tmp_path, include="*.log")[0]) == ["a.tar.gz/x.log"]
    assert list(read(tmp_path, include="*.tar.gz")[0]) == ["a.tar.gz/x.log", "a.tar.gz/y.txt"]


def test_a_path_is_only_a_name(save, tmp_path):
    members = [("../up", "1"), (f"{tmp_path}/abs", "2"), ("up", "3"), ("a\n\x1b", "4"), ("link", None)]
    texts, found = read(save("a.tar", tarred([*members, ("twice", "old"), ("twice", "new")])))
    assert texts == {"up": "1", f"{tmp_path}/abs"[1:]: "2", "up (2)": "3", r"a\n\x1b": "4", "twice": "new"}
    assert found.summary() == "left out 1: 1 link"
    assert os.listdir(tmp_path) == ["a.tar"] and not (tmp_path.parent / "up").exists()


def test_depth_is_limited(save):
    data = zipped({"5.txt": "x"})
    for depth in (4, 3, 2, 1):
        data = zipped({f"{depth}.txt": "x", "in.zip": data})
    texts, found = read(save("a.zip", data))
    assert [name[-5] for name in texts] == list("1234")
    assert [entry.reason for entry in found.unread] == ["nested too deeply"]


@pytest.mark.parametrize(
    "bomb",
    [
        lambda big: gzip.compress(big * 9),
        lambda big: zipped({"a": big * 9}),
        lambda big: zipped({"a": big * 9}, zipfile.ZIP_BZIP2),
        lambda big: zipped({f"{n}.xz": lzma.compress(big * 2) for n in range(5)}),
        lambda big: zstd.compress(tarred({"a.png": big * 9, "b": "x"})),
        lambda big: zipped(
            {"a.zip": zipped({f"{n}.tar": tarred({}) * 50 for n in range(20)}, zipfile.ZIP_STORED)}
        ),
    ],
)
def test_a_bomb_is_refused(save, tmp_path, monkeypatch, bomb):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 4 << 20)
    monkeypatch.setattr(compression, "MAX_EXPANSION", 50)
    with pytest.raises(InputError, match="bomb expands over"):
        read(save("bomb", bomb(b"line\n" * 200_000)))
    save("fine.zip", zipped({"a": "x"}))
    texts, found = read(tmp_path)
    assert (texts, [entry.name for entry in found.unread]) == ({"fine.zip/a": "x"}, ["bomb"])


def test_a_damaged_archive_gives_what_it_holds(save):
    whole = tarred({"a": "first", "b": LOG, "c": "last"})
    for data in (whole[:50_000], gzip.compress(whole)[:20_000]):
        texts, found = read(save("cut.tar", data))
        assert list(texts) == ["a", "b"] and len(texts["b"]) > 40_000 and LOG.startswith(texts["b"][:-1])
        assert {entry.name for entry in found.unread} == {"b", "cut.tar"}
    texts, found = read(save("hurt.tar", whole[:1024] + b"noise" + whole[1029:]))
    assert texts == {"a": "first"} and [entry.name for entry in found.unread] == ["hurt.tar"]


def test_a_tar_file_that_is_cut_between_members_is_partly_read(save):
    whole = tarred({"a": "first", "b": "last"})
    texts, found = read(save("cut.tar", whole[:1024]))
    assert texts == {"a": "first"} and [entry.reason for entry in found.unread] == ["partly read"]
    assert read(save("two.tar", whole + whole[:1024]))[1].unread
    assert not read(save("short.tar", whole[:2560]))[1].unread


def test_a_locked_member_is_named(save):
    data = bytearray(zipped({"a.txt": "x", "b.txt": "y"}))
    data[data.rindex(b"PK\1\2") + 8] |= 1
    texts, found = read(save("a.zip", data))
    assert (texts, found.summary()) == ({"a.txt": "x"}, "could not read 1: 1 locked (b.txt)")


@pytest.mark.parametrize("pack", [zipped, tarred, lambda files: gzip.compress(tarred(files))])
def test_no_damage_is_a_crash_or_a_silent_loss(save, pack):
    rng, files = (
        random.Random(2),
        {"a.txt": LOG[:900], "b.txt": LOG[900:1500], "c.zip": zipped({"d.txt": "x"})},
    )
    whole = pack(files)
    for _ in range(120):
        at = rng.randrange(270 if pack is tarred else 4, min(len(whole), 4000))
        data = whole[:at] + (rng.randbytes(3) + whole[at + 3 :] if rng.random() < 0.7 else b"")
        try:
            texts, found = read(save("a.tar" if pack is not zipped else "a.zip", data))
        except InputError:
            continue
        assert len(texts) == 3 or found.unread or found.skipped


def test_many_members_take_one_descriptor(save, tmp_path):
    for number in range(30):
        save(f"{number}.zip", zipped({f"{n}.txt": "x" for n in range(50)}))
    before = len(os.listdir("/dev/fd"))
    with Context.open([tmp_path]) as context:
        assert len(context.files) == 1500 and len(os.listdir("/dev/fd")) <= before + 2


def test_large_members_are_read_where_they_were_copied(save):
    files = {"a.log": LOG * 12, "b.log": (LOG * 12).replace("\n", "\r\n")}
    with Context.open([save("a.tar", tarred(files))]) as context:
        assert dict(context.documents()) == dict.fromkeys(files, LOG * 12)


def test_a_store_keeps_each_member(save, tmp_path):
    archive = save("a.zip", zipped({"x.txt": "apples", "d/y.md": "pears"}))
    with Store.open(tmp_path / "kb.db") as store:
        store.ingest([tmp_path], embed=False)
        again = store.ingest([tmp_path], embed=False, prune=True)
    assert (again.doc_ids, again.unchanged, again.removed) == (
        [f"{archive}/x.txt", f"{archive}/d/y.md"],
        2,
        0,
    )


def test_an_fsspec_address(save, tmp_path):
    memory = pytest.importorskip("fsspec").filesystem("memory")
    root = f"memory://{tmp_path.name}"
    files = {
        "a.log.gz": gzip.compress(b"a"),
        "d/b.log": b"b",
        "d/c.zip": zipped({"c": "c"}),
        "d/prod.env": b"x",
    }
    memory.pipe({f"{root}/{name}": data for name, data in files.items()})
    assert read(f"{root}/a.log.gz")[0] == {"a.log.gz": "a"}
    assert read(f"{root}/d/c.zip")[0] == {"c": "c"}
    assert read(f"{root}/*/*.log")[0] == {"d/b.log": "b"}
    texts, found = read(f"{root}/")
    assert (texts, found.summary()) == (
        {"a.log.gz": "a", "d/b.log": "b", "d/c.zip/c": "c"},
        "left out 1: 1 secret",
    )
    assert found.sources[1].uri == f"{root}/d/b.log"
    assert read(f"file://{save('local.txt', b'x').parent}")[0] == {"local.txt": "x"}
    for address, message in [(f"{root}/typo", "no files in"), ("nosuch://me:hunter2@h/a", "nosuch://h/a")]:
        with pytest.raises(InputError, match=message) as raised:
            read(address)
        assert "hunter2" not in str(raised.value)


def test_without_fsspec_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.core", None)
    with pytest.raises(InputError, match=r"pyrslm\[remote\]"):
        read("memory://a")
