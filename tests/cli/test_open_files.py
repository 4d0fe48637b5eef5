"""The files that the MCP server keeps open between calls."""

import asyncio
import os
from functools import partial
from pathlib import Path

import psutil

from rlm_cli.agents import open_files
from rlm_core import run_script
from rlm_store import ReadOptions
from tests.store.support import write_files

READ_ALL = "print(ctx_slice(0, ctx_len()));"


def test_open_files_are_reused_until_anything_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(open_files, "_TICK_SECONDS", 0.02)
    write_files(tmp_path, {"a.txt": "one\n"})

    def rewrite_in_secret():
        before = (tmp_path / "a.txt").stat()
        write_files(tmp_path, {"a.txt": "two\n"})
        os.utime(tmp_path / "a.txt", ns=(before.st_atime_ns, before.st_mtime_ns))

    changes = [
        (rewrite_in_secret, "two\n"),
        (partial(write_files, tmp_path, {"deep/b.txt": "three\n"}), "two\nthree\n"),
        (partial(write_files, tmp_path, {".gitignore": "a.txt"}), "three\n"),
        ((tmp_path / ".gitignore").unlink, "two\nthree\n"),
        ((tmp_path / "deep/b.txt").unlink, "two\n"),
    ]

    async def check():
        opened = partial(open_files.OpenFiles().workspace, [tmp_path], ReadOptions())
        await asyncio.sleep(0.03)
        async with opened() as under_way:
            for change, text in changes:
                change()
                await asyncio.sleep(0.03)
                async with opened() as first:
                    assert run_script(READ_ALL, first).output == [text]
                async with opened() as second:
                    assert second is first
            assert run_script(READ_ALL, under_way).output == ["one\n"]

    asyncio.run(check())


def test_a_file_is_closed_once_it_is_neither_kept_nor_in_use(tmp_path, monkeypatch):
    monkeypatch.setattr(open_files, "_TICK_SECONDS", -1)
    monkeypatch.setattr(open_files, "_KEPT", 1)
    write_files(tmp_path, {"a": "a\n", "b": "b\n", "c": "c\n"})

    def held():
        paths = (Path(file.path) for file in psutil.Process().open_files())
        return {path.name for path in paths if path.parent == tmp_path}

    async def check():
        files = open_files.OpenFiles()
        async with files.workspace([tmp_path / "a"], ReadOptions()) as in_use:
            for name in "bc":
                async with files.workspace([tmp_path / name], ReadOptions()) as workspace:
                    assert run_script(READ_ALL, workspace).output == [f"{name}\n"]
            assert held() == {"a", "c"}
            assert run_script(READ_ALL, in_use).output == ["a\n"]
        assert held() == {"c"}

    asyncio.run(check())
