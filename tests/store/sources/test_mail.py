"""Messages, their attachments, and mailboxes."""

import base64
import gzip
import io
import mailbox
import random
import tarfile
import zipfile
from email.message import EmailMessage

import pytest

from rlm_store import Store
from rlm_store.sources import InputError, ReadOptions, compression, list_sources


def letter(subject="Kündigung für März", body="Notice of termination: 5 € – café.\n", **options):
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "José <j@example.com>", "a@example.com", subject
    message.set_content(body, **options)
    return message


def attach(message, name, data):
    message.add_attachment(data, maintype="application", subtype="octet-stream", filename=name)


def read(path, data=None, **options):
    if data is not None:
        path.write_bytes(bytes(data))
    texts, found = {}, list_sources([path], ReadOptions(**options))
    found.sift(lambda source: texts.update({source.name: source.read().text}))
    return texts, found


@pytest.mark.parametrize("transfer", ["base64", "quoted-printable", "8bit"])
@pytest.mark.parametrize("charset", ["utf-8", "windows-1252"])
@pytest.mark.parametrize("name", ["a.eml", "17"])
def test_headers_and_body_are_decoded(tmp_path, transfer, charset, name):
    data = bytes(letter(cte=transfer, charset=charset)).replace(b"\n", b"\r\n")
    texts, found = read(tmp_path / name, b"Received: by mx\r\n\tat noon\r\nDKIM-Signature: b=abc\r\n" + data)
    assert texts[name] == (
        "From: José <j@example.com>\nTo: a@example.com\nSubject: Kündigung für März\n\n"
        "Notice of termination: 5 € – café.\n\nReceived: by mx at noon\n"
    )
    assert found.summary() == "" and read(tmp_path)[0] == texts


@pytest.mark.parametrize("charset", [b"us-ascii", b"utf-8", b"iso-8859-1", b"klingon"])
def test_a_wrong_charset_and_raw_headers(tmp_path, charset):
    data = b"Subject: Caf\xe9\nContent-Type: text/plain; charset=%b\n\nIl a co\xfbt\xe9 5 \x80\n" % charset
    assert read(tmp_path / "a.eml", data)[0]["a.eml"] == "Subject: Café\n\nIl a coûté 5 €\n"


def test_alternatives_give_one_body(tmp_path):
    for plain in ("the termination\n", "\n"):
        message = letter(body=plain)
        message.add_alternative("<p>the termination</p>", subtype="html", cte="base64")
        assert read(tmp_path / "a.eml", message)[0]["a.eml"].count("termination") == 1


def test_attachments_are_read_as_what_they_are(tmp_path):
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as file:
        file.writestr("logs/a.log", "zipped line")
        file.writestr("credentials.json", "hunter2")
    message = letter()
    attach(message, "Größe.csv", "a,b\r\n1,é\r\n".encode("utf-16"))
    attach(message, "old.log.gz", gzip.compress(b"packed line"))
    attach(message, "all.zip", archive.getvalue())
    attach(message, "logo.png", b"\x89PNG\0\1\2\3")
    attach(message, "terms.doc", random.Random(1).randbytes(900))
    message.add_attachment(letter("Inner", "forwarded wörds\n", cte="base64"))
    texts, found = read(tmp_path / "a.eml", message)
    [text] = texts.values()
    for part in ("[Attachment: Größe.csv]\n\na,b\n1,é", "packed line", "all.zip/logs/a.log]\n\nzipped line"):
        assert part in text
    assert "Subject: Inner\n\nforwarded wörds" in text and "hunter2" not in text
    assert found.summary() == (
        "left out 2: 1 secret, 1 picture; could not read 1: 1 in an unsupported format (a.eml/terms.doc)"
    )
    assert not read(tmp_path / "a.eml", exclude="*.doc")[1].unread


def test_a_message_attached_in_base64(tmp_path):
    head = b"Subject: Fwd\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
    assert "termination" in read(tmp_path / "a.eml", head + base64.encodebytes(bytes(letter())))[0]["a.eml"]


def test_an_encrypted_message_is_unread(tmp_path):
    data = b"Subject: x\nContent-Type: application/pkcs7-mime; smime-type=enveloped-data\n\nMIAGCSqG\n"
    assert "encrypted" in read(tmp_path / "a.eml", data)[1].unread[0].message


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir])
def test_a_mailbox_gives_a_document_for_each_message(tmp_path, kind):
    (folder := tmp_path / "mail").mkdir()
    box = kind(folder / "Inbox")
    for number in range(3):
        box.add(letter(f"Nr {number}", f"wörd{number}\n\nFrom here on\n", cte=["8bit", "base64"][number % 2]))
    box.close()
    with tarfile.open(tmp_path / "mail.tgz", "w:gz") as archive:
        archive.add(folder, "mail")
    for given in (folder, folder / "Inbox", tmp_path / "mail.tgz"):
        bodies = sorted(text.partition("\n\n")[2] for text in read(given)[0].values())
        assert bodies == [f"wörd{number}\n\nFrom here on\n" for number in range(3)]
    with Store.open(tmp_path / "kb.db") as store:
        store.ingest([folder], embed=False)
        assert sorted(document.title for document in store.documents()) == ["Nr 0", "Nr 1", "Nr 2"]


def test_a_maildirs_other_mailboxes_are_not_hidden(tmp_path):
    mailbox.Maildir(tmp_path / "box").add_folder("Sent").add(letter())
    texts = read(tmp_path / "box")[0]
    assert [name[:10] for name in texts if "termination" in texts[name]] == [".Sent/new/"]


def test_text_that_only_looks_like_mail_stays_as_it_is(tmp_path):
    files = {
        "0001": "From " + "a" * 40 + " Mon Sep 17 00:00:00 2001\nFrom: me\nMIME-Version: 1.0\n\n-a\n",
        "memo": "From: me\nTo: you\n\nHello\n",
        "raw.txt": bytes(letter(cte="base64")).decode(),
    }
    for name, text in files.items():
        (tmp_path / name).write_bytes(text.encode())
    assert read(tmp_path)[0] == files


def test_no_damage_is_a_crash(tmp_path):
    rng, message = random.Random(4), letter(cte="base64")
    attach(message, "é.txt", b"attached")
    message.add_attachment(letter())
    for _ in range(200):
        data = bytearray(bytes(message))
        for _ in range(4):
            data[rng.randrange(len(data))] = rng.choice(b'\0\n:;="?*\xff ')
        assert read(tmp_path / "a.eml", data)[0]["a.eml"].encode()
    with pytest.raises(InputError, match=r"a\.eml"):
        read(tmp_path / "a.eml", b"Content-Type: message/rfc822\n\n" * 3000)


def test_the_attachments_of_a_mailbox_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(compression, "FREE_EXPANSION_BYTES", 3 << 20)
    monkeypatch.setattr(compression, "MAX_EXPANSION", 2)
    attach(message := letter(), "a.log.gz", gzip.compress(b"line\n" * 200_000))
    texts, found = read(tmp_path / "a.mbox", (b"From me Mon Mar  2 09:00:00 2026\n" + bytes(message)) * 9)
    assert len(texts) == 3 and {entry.reason for entry in found.unread} == {"expanding too far"}


@pytest.mark.parametrize("is_attached", [True, False])
def test_a_message_that_is_cut_short_gives_what_it_holds(tmp_path, is_attached):
    log = "ERROR disk full\n" * 20
    message = letter() if is_attached else letter(body=log, cte="base64")
    if is_attached:
        attach(message, "a.log", log.encode())
    start = bytes(message).index(b"RVJS")
    for length in range(41, 44 + is_attached):
        texts, found = read(tmp_path / "a.eml", bytes(message)[: start + length])
        assert "ERROR disk full\nERROR" in texts["a.eml"]
        assert [(entry.name, entry.reason) for entry in found.unread] == [("a.eml", "partly read")]
    assert not read(tmp_path / "a.eml", message)[1].unread


@pytest.mark.parametrize(
    ("parameters", "body", "expected"),
    [
        ("format=flowed; delsp=yes", "the indemni \nfication  \nclause", "the indemnification clause"),
        ("format=Flowed", "one \ntwo\n From me \n-- \nname", "one two\nFrom me \n-- \nname"),
        ("format=flowed", "> one \n> two \n>> three\n>\nfour", "> one two \n>> three\n>\nfour"),
        ("format=fixed", "one \ntwo", "one \ntwo"),
    ],
)
def test_flowed_lines_are_joined(tmp_path, parameters, body, expected):
    data = f"Content-Type: text/plain; {parameters}\n\n{body}\n".replace("\n", "\r\n")
    assert read(tmp_path / "a.eml", data.encode())[0]["a.eml"] == expected + "\n"
