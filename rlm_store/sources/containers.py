"""Archives, mailboxes and remote folders, whose members are inputs in their own right.

A member's bytes are copied to one nameless file. Its path is only ever a name, so it cannot lead anywhere.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from rlm_common.errors import InputError
from rlm_store.sources.compression import Allowance, Bomb, Damaged, decompressed
from rlm_store.sources.copies import Copies
from rlm_store.sources.formats import by_suffix, may_hold_members, suffix_of
from rlm_store.sources.omissions import Rule, Skipped, Unread, Unreadable, printable
from rlm_store.sources.selection import Selection
from rlm_store.sources.source import Source

MAX_DEPTH = 4
# What each member counts for, besides its bytes, so that a million empty ones are a bomb too.
_MEMBER_BYTES = 2048

Entry = Source | Skipped | Unread


class Member(NamedTuple):
    path: str
    chunks: Callable[[], Iterator[bytes]]
    """Gives its bytes, until the next member is asked for. It may raise Damaged or Unreadable."""
    size: int = 0
    """What the container says, which is not trusted."""
    rule: Rule | None = None
    """Set for a member that is not a regular file."""


@dataclass
class Unpacker:
    """Unpacks one container and those inside it, all under one limit on what may come out."""

    selection: Selection
    copies: Copies
    allowance: Allowance

    @classmethod
    def unpack(cls, source: Source, prefix: str, selection: Selection, copies: Copies) -> list[Entry]:
        """What a container holds, with `prefix` before each name. A bomb leaves nothing behind."""
        unpacker, mark = cls(selection, copies, Allowance(source.name, source.size())), copies.size
        is_included = not source.named and selection.includes(source.name.removeprefix(selection.prefix))
        try:
            return unpacker._inside(source, prefix, is_included)
        except Unreadable:
            copies.truncate(mark)
            raise

    def admit(self, members: Iterable[Member], holder: Source, prefix: str, is_included: bool) -> list[Entry]:
        """Apply the rules for folders to `members`, and copy those that pass."""
        entries: dict[str, list[Entry]] = {}
        paths: dict[str, str] = {}
        for member in members:
            self.allowance.take(_MEMBER_BYTES)
            path, given = _safe_path(member.path), member.path.removeprefix("./")
            # As on unpacking, a later member replaces one of the same name.
            if paths.setdefault(path, given) != given:
                path += f" ({len(paths)})"
                paths[path] = given
            entries[path] = self._entries(member, path, holder, prefix, is_included)
        return list(dict.fromkeys(entry for group in entries.values() for entry in group))

    def _inside(self, source: Source, prefix: str, is_included: bool) -> list[Entry]:
        entries = self.admit(_members(source), source, prefix, is_included)
        return [*entries, *source.unread]

    def _entries(
        self, member: Member, path: str, holder: Source, prefix: str, is_included: bool
    ) -> list[Entry]:
        selection, name = self.selection, prefix + path
        suffix = "eml" if _IN_MAILDIR.search(path) else suffix_of(path.rpartition("/")[2])
        spellings = name.removeprefix(selection.prefix), path
        is_included = is_included or selection.includes(*spellings)
        if hidden := _HIDDEN.search(path):
            return [Skipped(prefix + path[: hidden.end()], "hidden")]
        if selection.excludes(*spellings):
            return [Skipped(name, "excluded")]
        if not (is_included or by_suffix(suffix).role == "container"):
            return [Skipped(name, "not included")]
        if rule := member.rule or selection.rule_against(path, suffix):
            return [Skipped(name, rule)]
        self.allowance.check(member.size)
        try:
            source = self.copied(member, holder, name, path, suffix)
            if not (may_hold_members(suffix) and source.is_container()):
                return [source]
            if source.depth >= MAX_DEPTH:
                message = f"{name} is an archive inside {MAX_DEPTH} others; unpack the outer ones first"
                raise Unreadable(message, "nested too deeply")
            return self._inside(source, f"{name}/", is_included)
        except Bomb:
            raise
        except Unreadable as error:
            return [error.entry(name)]

    def copied(self, member: Member, holder: Source, name: str, path: str, suffix: str) -> Source:
        damage = ""

        def chunks() -> Iterator[bytes]:
            nonlocal damage
            try:
                for chunk in decompressed(member.chunks(), name):
                    self.allowance.take(len(chunk))
                    yield chunk
            except Damaged as error:
                damage = f"{name} {error}"

        copy = self.copies.add(chunks())
        if damage and not copy.size:
            raise Unreadable(f"{damage}; get a whole copy", "damaged")
        uri, depth = f"{holder.uri}/{path}", holder.depth + 1
        source = Source(
            name, uri, False, copy, suffix, holder.options, holder.real_path, depth, self.allowance
        )
        if damage:
            source.note_unread(f"{damage}, and only the text before that was read")
        return source


# A Maildir's other mailboxes, such as .Sent, have hidden names.
_HIDDEN = re.compile(r"(?<![^/])\.[^/]*+(?!/(?:cur|new)/\d{9})/?")
_IN_MAILDIR = re.compile(r"(?<![^/])(?:cur|new)/\d{9,}\.[^/]+\.[^/]+\Z")


def _members(source: Source) -> Iterator[Member]:
    """The members before any damage, which is then noted on the source."""
    is_empty = True
    try:
        for member in source.format.load_reader()(source):
            is_empty = False
            yield member
    except InputError:
        raise
    except Exception as error:  # each format's parser has errors of its own
        problem = f"{source.name} is damaged or cut short ({printable(str(error))[:200]})"
        if is_empty:
            raise Unreadable(f"{problem}; get a whole copy", "damaged") from None
        if not source.unread:
            source.note_unread(f"{problem}, and only the files before that were read")


def _safe_path(path: str) -> str:
    parts = [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..")]
    return printable("/".join(parts))[-1000:] or "unnamed"
