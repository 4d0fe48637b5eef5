"""Walking a folder, and what is left out of one by its name."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from rlm_store.sources.databases import in_use, is_store_index
from rlm_store.sources.ignoring import IgnoreFile, inherited_files, is_ignored

_KEY_NAMES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk")
_BY_SUFFIX = {
    "env": ".env files",
    **dict.fromkeys(("pem", "key", "ppk", "p8", "p12", "pfx", "jks", "keystore"), "private keys"),
    # Others are known by their content; these are common enough to save opening them.
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "webp", "ico", "woff", "woff2", "ttf"), "binary"),
    **dict.fromkeys(("pyc", "so", "o", "class", "jar", "zip", "db-wal", "db-shm"), "binary"),
}


def suffix_of(name: str) -> str:
    """The extension that tells a file's format, in lower case: "md" for "README.MD.gz"."""
    stem, _, suffix = name.lower().removesuffix(".gz").rpartition(".")
    return suffix if stem else ""


def reason_by_name(name: str, suffix: str) -> str:
    """Why a file of this name is left out, or ""."""
    return "private keys" if name in _KEY_NAMES else _BY_SUFFIX.get(suffix, "")


def walk(root: str, include: Sequence[str], exclude: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each entry's path relative to `root`, its suffix, and why it is left out, or "" for a file to read.

    A folder that is left out is one entry. Files come in order of name, before the folders beside them.
    """
    included, excluded = _matcher(include), _matcher(exclude)
    skip = len(os.path.join(root, ""))
    folders = [(root, inherited_files(root))]
    while folders:
        folder, rules = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError:
            yield folder[skip:] + "/", "", "unreadable"
            continue
        if os.path.isfile(own_rules := os.path.join(folder, ".gitignore")):
            rules = (IgnoreFile(own_rules, folder), *rules)
        names = [entry.name + "/" if entry.is_dir(follow_symlinks=False) else entry.name for entry in entries]
        paths = list(map(os.path.join(folder, "").__add__, names))
        # In most folders no rule fits anything, which is quicker to learn for all entries at once.
        fitting = tuple(file for file in rules if file.may_fit(paths, names))
        databases = in_use(names)
        below = []
        for entry, path, name in zip(entries, paths, names, strict=True):
            is_folder = name[-1] == "/"
            relative, suffix = path[skip:], suffix_of(name)
            if name[0] == ".":
                reason = "hidden"
            elif fitting and is_ignored(fitting, path, name):
                reason = "ignored by .gitignore"
            elif is_folder and is_store_index(entry.path, databases):
                reason = "store indexes"
            elif is_folder:
                below.append((entry.path, rules))
                continue
            elif include and not (included(relative) or included(name)):
                reason = "not matching --include"
            elif exclude and (excluded(relative) or excluded(name)):
                reason = "matching --exclude"
            elif name in databases:
                reason = "binary"
            elif not entry.is_file(follow_symlinks=False):
                reason = _kind_of_special(entry, root)
            else:
                reason = reason_by_name(name, suffix)
            yield relative, suffix, reason
        folders.extend(reversed(below))


def _kind_of_special(entry: os.DirEntry[str], root: str) -> str:
    """No link is followed: a target inside is read, or left out, under its own name."""
    if not entry.is_symlink():
        return "pipes, sockets or devices"
    inside = os.path.commonpath([root, os.path.realpath(entry.path)]) == root
    return "links within the folder" if inside else "links that lead outside"


def _matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """fnmatch, except that a plain name such as `vendor` also stands for all that is in such a folder."""
    globs = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    plain = [glob for glob in globs if not re.search(r"[*?\[]", glob)]
    globs += [f"{above}{name}/*" for name in plain for above in ("", "*/")]
    return re.compile("|".join(map(fnmatch.translate, globs))).match
