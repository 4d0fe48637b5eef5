"""Walking a folder, and what is left out of one by its name."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter

from rlm_store.sources.credentials import has_secret_name
from rlm_store.sources.databases import in_use, is_store, is_store_index
from rlm_store.sources.formats import by_suffix, suffix_of
from rlm_store.sources.ignoring import IgnoreFile, inherited_files, is_ignored
from rlm_store.sources.options import ReadOptions


def walk(root: str, options: ReadOptions) -> Iterator[tuple[str, str, str]]:
    """Each entry's path relative to `root`, its suffix, and why it is left out, or "" for a file to read.

    A folder that is left out is one entry. Files come in order of name, before the folders beside them.
    """
    include, exclude = options.include, options.exclude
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
                reason = "ignored"
            elif is_folder and is_store_index(entry.path):
                reason = "store"
            elif is_folder and exclude and (excluded(relative) or excluded(relative[:-1])):
                reason = "excluded"
            elif is_folder:
                below.append((entry.path, rules))
                continue
            elif include and not (included(relative) or included(name)):
                reason = "not included"
            elif exclude and (excluded(relative) or excluded(name)):
                reason = "excluded"
            elif name in databases:
                reason = "binary" if name.endswith(("-wal", "-shm")) else "store" if is_store(path) else ""
            elif not entry.is_file(follow_symlinks=False):
                reason = "link" if entry.is_symlink() else "special"
            elif not options.allow_secrets and has_secret_name(relative):
                reason = "secret"
            else:
                role = by_suffix(suffix).role
                reason = role if role in ("picture", "binary") else ""
            yield relative, suffix, reason
        folders.extend(reversed(below))


def _matcher(patterns: Sequence[str]) -> Callable[[str], object]:
    """fnmatch, except that a plain name such as `vendor` also stands for all that is in such a folder."""
    globs = [pattern.removeprefix("./").rstrip("/") for pattern in patterns]
    plain = [glob for glob in globs if not re.search(r"[*?\[]", glob)]
    globs += [f"{above}{name}/*" for name in plain for above in ("", "*/")]
    return re.compile("|".join(map(fnmatch.translate, globs))).match
