"""After a pruning ingest the store has what the inputs give, and whatever could not be looked at."""

import gzip
import io
import os
import zipfile

import pytest

from rlm_store import InputError, ReadOptions
from tests.store.support import mailbox, write_files

KEY = f"-----BEGIN RSA PRIVATE KEY-----\n{('MIIEow' * 11)[:64]}\n-----END RSA PRIVATE KEY-----\n"


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, f"text of {name}")
    return file.getvalue()


FILES = {
    "a.txt": "apple",
    "sub/b.md": "banana",
    "pack.zip": zipped("x.txt", "y.txt"),
    "Inbox": mailbox("one", "two"),
    "page.html": "<p>cherry</p>",
}


@pytest.fixture(params=["alone", "beside another"])
def refresh(request, store, tmp_path):
    """Changes the files and ingests them again. Gives the paths of the documents that were removed."""
    folder = write_files(tmp_path / "in", FILES)
    inputs = [folder] if request.param == "alone" else [write_files(tmp_path / "more", {"m": "m"}), folder]
    before = set(store.ingest(inputs, embed=False).doc_ids)

    def refresh(changes, **options):
        write_files(folder, changes)
        missing = store.ingest(inputs, ReadOptions(**options), embed=False).missing
        assert store.count() == len(before)
        assert store.ingest(inputs, ReadOptions(**options), embed=False, prune=True).removed == len(missing)
        assert before - {document.id for document in store.documents()} == set(missing)
        return [doc_id.removeprefix(f"{folder}/") for doc_id in missing]

    return refresh


@pytest.mark.parametrize(
    ("changes", "options", "removed"),
    [
        ({}, {}, []),
        ({".gitignore": "a.txt\nsub/\n*.zip"}, {}, ["a.txt", "pack.zip/x.txt", "pack.zip/y.txt", "sub/b.md"]),
        ({"a.txt": KEY}, {}, ["a.txt"]),
        ({}, {"exclude": "sub"}, ["sub/b.md"]),
        ({"pack.zip": zipped("y.txt")}, {}, ["pack.zip/x.txt"]),
        ({"Inbox": mailbox("one")}, {}, ["Inbox/message-2.eml"]),
        (
            {"pack.zip": FILES["pack.zip"][:60], "page.html": b"%PDF-1.4 torn", "a.txt": bytes(range(256))},
            {},
            [],
        ),
        ({}, {"include": ["m", "*.md"]}, []),
        ({".gitignore": "a.txt"}, {"include": ["m", "y.txt"]}, ["a.txt"]),
    ],
)
def test_what_is_pruned(refresh, changes, options, removed):
    assert refresh(changes, **options) == removed


def test_a_folder_that_cannot_be_listed_keeps_its_documents(refresh, monkeypatch):
    scandir = os.scandir

    def refusing(folder):
        if str(folder).endswith("/sub/"):
            raise PermissionError
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    assert refresh({}) == []


def test_names_that_are_not_utf8(store, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    try:
        folder = write_files(tmp_path / name, {f"{name}.txt": "one", "b.txt": "two"})
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    store.ingest([folder], embed=False)
    assert store.ingest([folder], embed=False, prune=True).removed == 0
    assert store.ingest([folder], ReadOptions(include="b.txt"), embed=False, prune=True).removed == 0
    (folder / f"{name}.txt").unlink()
    assert store.ingest([folder], embed=False, prune=True).removed == 1


def test_the_last_file_is_pruned_too(store, tmp_path):
    folder = write_files(tmp_path / "in", {"a.txt": "apple"})
    store.ingest([folder], embed=False)
    write_files(folder, {".gitignore": "*"})
    assert store.ingest([folder], prune=True).removed == 1
    with pytest.raises(InputError, match="nothing to read"):
        store.ingest([folder], prune=True)


def test_a_named_archive_loses_members_only_when_it_is_read_whole(store, tmp_path):
    path, messages = tmp_path / "all.mbox.gz", [f"subject {number**9}" for number in range(300)]
    path.write_bytes(gzip.compress(mailbox(*messages)))
    store.ingest([path], embed=False)
    path.write_bytes(path.read_bytes()[:-500])
    result = store.ingest([path], embed=False, prune=True)
    assert result.unread and len(result.doc_ids) < 300 == store.count()
    path.write_bytes(gzip.compress(mailbox(*messages[:5])))
    assert store.ingest([path], embed=False, prune=True).removed == 295


def test_a_message_that_moves_up_its_mailbox_is_not_stored_twice(store, tmp_path):
    for subjects in (("one", "two", "three"), ("two", "three")):
        result = store.ingest([write_files(tmp_path / "in", {"Inbox": mailbox(*subjects)})], embed=False)
    assert ([document.title for document in store.documents()], result.missing) == (["two", "three"], [])


def test_pruned_text_is_gone_from_the_file(store, tmp_path):
    folder = write_files(tmp_path / "in", {"a.txt": "apple", "b.txt": "swordfish\n\n" * 5000})
    store.ingest([folder], embed=False)
    store.ingest([folder], ReadOptions(exclude="b.txt"), embed=False, prune=True)
    store.close()
    assert b"swordfish" not in store.path.read_bytes()
