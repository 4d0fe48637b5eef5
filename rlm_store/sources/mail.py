"""E-mail: a message as text, with its attachments read as what they are, and the messages of an mbox."""

import base64
import email
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from email import errors
from email.headerregistry import HeaderRegistry
from email.message import Message
from functools import partial
from mimetypes import guess_extension
from typing import Any

from rlm_store.sources.compression import Allowance
from rlm_store.sources.containers import MAX_DEPTH, Member, Unpacker
from rlm_store.sources.copies import Copies
from rlm_store.sources.document import Document
from rlm_store.sources.encoding import WESTERN, is_utf8
from rlm_store.sources.omissions import Skipped, Unread, Unreadable
from rlm_store.sources.selection import Selection
from rlm_store.sources.source import Source
from rlm_store.sources.text import clean_text, whole_lines

_MAIN_HEADERS = ("from", "to", "cc", "bcc", "reply-to", "date", "subject")
# Those that describe an encoding that is now undone, or hold only signatures and a filter's state.
_NOISE = re.compile(
    r"content-|mime-version|arc-|.*(dkim|domainkey)-signature|x-gm-message|.*antispam|autocrypt"
)
_SUPERSETS = {"iso-8859-1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "ks_c_5601-1987": "cp949"}
_ENCRYPTED = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
_POSTMARK = re.compile(rb"^From \S*+ [^\n]{0,100}?\d:\d\d[^\n]{0,100}\d{4}[^\n]{0,100}\n", re.MULTILINE)
_QUOTED_FROM = re.compile(rb"\n>(>*From )")
_CUT_SHORT = (
    errors.StartBoundaryNotFoundDefect,
    errors.CloseBoundaryNotFoundDefect,
    errors.InvalidBase64PaddingDefect,
)
_Unstructured: Any = HeaderRegistry(use_default_map=False)["subject"]


def mbox_members(source: Source) -> Iterator[Member]:
    for number, message in enumerate(filter(bytes.strip, _split(source)), 1):
        yield Member(f"message-{number}.eml", partial(iter, [_QUOTED_FROM.sub(rb"\n\1", message)]))


def _split(source: Source) -> Iterator[bytes]:
    held = []
    for lines in whole_lines(source.chunks(), source.name):
        first, *starts = _POSTMARK.split(lines)
        held.append(first)
        for start in starts:
            yield b"".join(held)
            held = [start]
    yield b"".join(held)


def read_message(source: Source) -> Document:
    data = source.data().removeprefix(b"\xef\xbb\xbf").lstrip()
    message = email.message_from_bytes(data)
    source.skipped = source.repaired = ()  # it may be read a second time
    text = "\n\n".join(filter(None, _Reader(source).message(message))) + "\n"
    if _has(message, *_CUT_SHORT) or any(
        _has(part, errors.InvalidBase64LengthDefect) for part in message.walk()
    ):
        source.note_unread(
            f"{source.name} is damaged or cut short, and part of it may be missing; get a whole copy"
        )
    subjects = (value for name, value in _headers(message) if name.lower() == "subject")
    return Document(clean_text(text), next(subjects, "") or source.name.rpartition("/")[2])


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._unpacker: Unpacker | None = None
        self._parts = 0

    def message(self, message: Message) -> Iterator[str]:
        """The sections of a message's text. The headers that few people look for come last."""
        main, others = list[str](), list[str]()
        for name, value in _headers(message):
            (main if name.lower() in _MAIN_HEADERS else others).append(f"{name}: {value}")
        yield "\n".join(main)
        yield from self._part(message, with_body=True)
        yield "\n".join(others)

    def _part(self, part: Message, with_body: bool) -> Iterator[str]:
        kind, content = part.get_content_type(), part.get_payload()
        file_name = _decoded(part.get_filename() or "")
        self._parts += 1
        if kind in _ENCRYPTED:
            self._source.note_unread(
                f"{self._source.name} is encrypted or sealed; save it again from a mail program"
            )
            yield "[Encrypted content, not read]"
        elif isinstance(content, list):
            children = [child for child in content if isinstance(child, Message)]
            yield from self._children(part, children, with_body)
        elif not part.get_payload(decode=True):
            return
        elif file_name or part.get_content_maintype() not in ("text", "multipart"):
            yield from self._file(part, file_name or f"part-{self._parts}{guess_extension(kind) or ''}", True)
        elif with_body or kind not in ("text/plain", "text/html"):
            data = _content(part)
            if kind != "text/html" and is_utf8(data) and 0 not in data:
                yield clean_text(data.decode()).strip("\n")
            else:
                yield from self._file(
                    part, f"body-{self._parts}.{'html' if kind == 'text/html' else 'txt'}", False
                )

    def _children(self, part: Message, children: list[Message], with_body: bool) -> Iterator[str]:
        if part.get_content_maintype() == "message":
            for child in children:
                yield "[Attached message]"
                yield from self.message(_unwrapped(part, child))
            return
        # Alternatives say the same, so one gives the body. Attachments may be under any of them.
        bodies = children
        if part.get_content_subtype() == "alternative":
            plain = [c for c in children if c.get_content_type() == "text/plain" and _content(c).strip()]
            bodies = plain[:1] or [c for c in children if c.get_content_type() != "text/calendar"][-1:]
        for child in children:
            yield from self._part(child, with_body and child in bodies)

    def _file(self, part: Message, name: str, is_attachment: bool) -> Iterator[str]:
        source = self._source
        if source.depth > MAX_DEPTH:
            raise Unreadable(f"{source.name} is nested too deeply; save it by itself", "nested too deeply")
        if self._unpacker is None:
            selection = Selection(replace(source.options, include=()))
            allowance = source.allowance or Allowance(source.name, source.size())
            self._unpacker = Unpacker(selection, Copies(), allowance)
        # Each part says its own charset, which --encoding must not overrule.
        holder = replace(source, options=replace(source.options, encoding=None))
        prefix, member = f"{source.name}/", Member(name, partial(iter, [_content(part)]))
        if is_attachment:
            entries = self._unpacker.admit([member], holder, prefix, True)
        else:
            entries = [self._unpacker.copied(member, holder, prefix + name, name, name.rpartition(".")[2])]
        for entry in entries:
            label = entry.name.removeprefix(prefix)
            result = self._text_of(entry) if isinstance(entry, Source) else entry
            if isinstance(result, str):
                yield f"[Attachment: {label}]\n\n{result}\n\n[End of {label}]" if is_attachment else result
            elif result.reason == "with no text" and not is_attachment:
                continue  # the body is only a picture
            elif isinstance(result, Skipped):
                source.skipped += (result,)
                yield f"[Attachment: {label}, left out: {result.reason}]"
            else:
                source.unread = tuple(dict.fromkeys((*source.unread, result)))
                yield f"[Attachment: {label}, not read: {result.reason}]"

    def _text_of(self, file: Source) -> str | Skipped | Unread:
        try:
            if file.format.is_data:
                raise Unreadable(
                    f"{file.name} is a data file; save it and name it", "in an unsupported format"
                )
            text = file.read().text
        except Unreadable as error:
            return error.entry(file.name)
        self._source.skipped += file.skipped
        self._source.unread += file.unread
        self._source.repaired += file.repaired
        return text.strip("\n")


def _headers(message: Message) -> Iterator[tuple[str, str]]:
    return ((name, _decoded(value)) for name, value in message.raw_items() if not _NOISE.match(name.lower()))


def _decoded(header: str) -> str:
    header = " ".join(header.split())
    if not header.isascii():
        raw = header.encode(errors="surrogateescape")
        header = raw.decode("utf-8" if is_utf8(raw) else WESTERN, "replace")
    return " ".join(str(_Unstructured("header", header)).split()) if "=?" in header else header


def _content(part: Message) -> bytes:
    """A part's bytes: in UTF-8, if it is text and the charset that it names is right."""
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes):
        return b""
    if _has(part, errors.InvalidBase64LengthDefect):  # `email` then leaves all of it encoded
        digits = re.sub(rb"[^A-Za-z0-9+/]", b"", data)
        data = base64.b64decode(digits[: len(digits) // 4 * 4])
    charset = part.get_content_charset()
    if charset and part.get_content_maintype() == "text":
        with suppress(LookupError, ValueError):
            data = data.decode(_SUPERSETS.get(charset, charset)).encode()
    if part.get_content_type() == "text/plain" and str(part.get_param("format")).lower() == "flowed":
        return b"".join(_unflowed(data, str(part.get_param("delsp")).lower() == "yes"))[1:]
    return data


def _unflowed(text: bytes, deletes_space: bool) -> Iterator[bytes]:
    """RFC 3676: a line that ends in a space goes on in the next, if that is quoted as deeply."""
    open_depth = None
    for line in text.splitlines():
        depth = len(line) - len(line.lstrip(b">"))
        words = line[depth:].removeprefix(b" ")
        if depth != open_depth or words == b"-- ":
            yield b"\n" + line[:depth] + b" " * bool(depth and words)
        open_depth = depth if words.endswith(b" ") and words != b"-- " else None
        yield words[:-1] if deletes_space and open_depth is not None else words


def _has(part: Message, *defects: type[errors.MessageDefect]) -> bool:
    return any(isinstance(defect, defects) for defect in part.defects)


def _unwrapped(part: Message, attached: Message) -> Message:
    """Some programs attach a message in base64, which the standard forbids and `email` does not undo."""
    if str(part.get("content-transfer-encoding", "")).strip().lower() != "base64" or attached.keys():
        return attached
    attached["content-transfer-encoding"] = "base64"
    return email.message_from_bytes(_content(attached))
