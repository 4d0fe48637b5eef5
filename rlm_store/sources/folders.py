"""Walking a folder, and what is left out of one by its name."""

import os
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from typing import Literal

from rlm_store.sources.credentials import may_name_secrets
from rlm_store.sources.databases import in_use, is_store, is_store_index
from rlm_store.sources.formats import by_suffix, suffix_of
from rlm_store.sources.ignoring import IgnoreRules
from rlm_store.sources.omissions import Rule
from rlm_store.sources.selection import Selection

IN_USE = "sqlite"
"""The suffix given to a database that is open, which only SQLite may look into."""
_MAILDIR = {"cur/", "new/", "tmp/"}

Verdict = Rule | Literal["unreadable"] | None


def walk(root: str, selection: Selection) -> Iterator[tuple[str, str, Verdict]]:
    """Each entry's path relative to `root`, its suffix, and why it is not read, if it is not.

    A folder that is left out is one entry. Files come in order of name, before the folders beside them.
    No link is followed: a target inside is read, or left out, under its own name.
    """
    has_globs = bool(selection.options.include or selection.options.exclude)
    skip = len(os.path.join(root, ""))
    folders = [(os.path.join(root, ""), IgnoreRules.above(root))]
    while folders:
        folder, rules = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError:
            yield folder[skip:], "", "unreadable"
            continue
        names = [entry.name + "/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in entries]
        paths = list(map(folder.__add__, names))
        rules = rules.within(folder, names)
        ignored, databases = rules.fitting(paths, names), in_use(names)
        may_be_secret = may_name_secrets("/".join([folder[skip:], *names]))
        is_maildir = "cur/" in names and _MAILDIR.issubset(names)
        holds_mail = folder.endswith(("/cur/", "/new/")) and _is_maildir(folder[:-4])
        below = []
        for entry, path, name in zip(entries, paths, names, strict=True):
            relative, suffix = path[skip:], "eml" if holds_mail else suffix_of(name)
            verdict: Verdict
            # A Maildir's other mailboxes, such as .Sent, have hidden names.
            if name[0] == "." and not (is_maildir and _is_maildir(path)):
                verdict = "hidden"
            elif path in ignored and not rules.is_tracked(path):
                verdict = "ignored"
            elif has_globs and selection.excludes(relative):
                verdict = "excluded"
            elif name[-1] == "/":
                if not is_store_index(entry.path):
                    below.append((path, replace(rules, is_ignored=True) if path in ignored else rules))
                    continue
                verdict = "store"
            elif not entry.is_file(follow_symlinks=False):
                verdict = "link" if entry.is_symlink() else "special"
            elif has_globs and not selection.includes(relative) and by_suffix(suffix).role != "container":
                verdict = "not included"
            elif is_maildir and name.startswith("dovecot"):
                verdict = "binary"
            elif name in databases:
                suffix = IN_USE
                verdict = "binary" if name.endswith(("-wal", "-shm")) else "store" if is_store(path) else None
            else:
                verdict = selection.rule_against(relative, suffix, may_be_secret)
            yield relative, suffix, verdict
        folders.extend(reversed(below))


def _is_maildir(folder: str) -> bool:
    return all(os.path.isdir(folder + name) for name in _MAILDIR)
