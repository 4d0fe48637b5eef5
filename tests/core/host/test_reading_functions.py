"""The built-ins that read and search the context, as a script meets them."""

import pytest

from rlm_core import run_script
from rlm_core.host import context, delivery
from tests.support import rlm


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "a.log").write_text("one\nhit 2\nthree\nhit 4\nfive\nsix\nseven\nhit 8", encoding="utf-8")
    (tmp_path / "src" / "b.py").write_text("hit 1\ntwo\n", encoding="utf-8")
    return tmp_path


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ('ctx_count("hit", #{path: "*.log"})', "3"),
        ('ctx_count("", #{path: ["*.log", "src"]})', "10"),
        ('ctx_extract("hit (\\d)", #{path: "src/*.py"})', '["1"]'),
        ('ctx_grep("hit", #{path: "b.py"})', "src/b.py:1:hit 1"),
        ('ctx_find("hit", #{path: "a.log"}).map(|h| h.line)', "[2, 4, 8]"),
        ('ctx_find("hit", 0)', "[]"),
        ('ctx_find("hit [18]", 9, #{around: 1}).map(|h| h.around)', '["seven\\nhit 8", "hit 1\\ntwo"]'),
        (
            'ctx_grep("hit [18]", #{around: 1})',
            "a.log-7-seven\na.log:8:hit 8\n--\nsrc/b.py:1:hit 1\nsrc/b.py-2-two",
        ),
        ('ctx_grep("absent", #{around: 1}).len()', "0"),
        ('ctx_numbered("a.log", 7, 99)', "7:seven\n8:hit 8"),
        ('ctx_numbered("src/b.py", 0, 1)', "1:hit 1"),
        ('ctx_lines("src/b.py")', '["hit 1", "two"]'),
        ('ctx_lines("a.log", 8, 9)', '["hit 8"]'),
        ('let n = 0; for line in ctx_grep("hit") { n += 1; } n', "4"),
        ("ctx_lines().len()", "10"),
        ('ctx_files("*.py")', '[#{"bytes": 10, "lines": 2, "path": "src/b.py"}]'),
    ],
)
def test_reading(folder, script, expected):
    cell = run_script(script, folder)
    assert (cell.error, cell.value) == (None, expected)


def test_passages_that_touch_are_joined(folder):
    expected = "1-one\n2:hit 2\n3-three\n4:hit 4\n5-five\n--\n7-seven\n8:hit 8"
    assert run_script('ctx_grep("hit", #{around: 1})', folder / "a.log").value == expected


@pytest.mark.parametrize(
    ("script", "error"),
    [
        ('ctx_count("hit", #{path: "*.txt"})', "no file of the context matches `*.txt`"),
        ('ctx_count("hit", #{path: "a.lgo"})', "did you mean `a.log`"),
        ('ctx_count("hit", #{path: ()})', "`path` is a path"),
        ('ctx_count("hit", #{path: []})', "`path` is empty"),
        ('ctx_count("hit", #{path: ""})', "no file of the context matches"),
        ('ctx_count("hit", #{around: 1})', "no option `around`; it takes path"),
        ('ctx_grep("hit", #{file: "a.log"})', "no option `file`; it takes path and around"),
        ('ctx_grep("hit", #{around: -1})', "`around` is how many lines"),
        ('ctx_find("hit", -1)', "from 0 up"),
        ('ctx_lines("c.log")', "no file `c.log`"),
        ("ctx_lines(1)", "ctx_lines(1, 20)"),
        ("ctx_lines(1, 2)", "ctx_read(path, 1, 2)"),
    ],
)
def test_mistakes_are_explained(folder, script, error):
    assert error in run_script(script, folder).error


def test_the_files_that_are_not_in_the_context_can_be_listed(folder):
    (folder / ".hidden").write_text("x", encoding="utf-8")
    (folder / "old.log.gz").write_bytes(b"\x1f\x8b\x08")
    assert run_script("ctx_left_out().map(|f| [f.path, f.reason, f.unread])", folder).value == (
        '[["old.log.gz", "damaged", true], [".hidden", "hidden", false]]'
    )


@pytest.fixture
def rows(monkeypatch):
    """More than a script may hold at once."""
    for module in (context, delivery):
        monkeypatch.setattr(module, "bytes_left", lambda: 2_000_000)
    monkeypatch.setattr("rlm_core.context.building.BLOCK_BYTES", 20_000)
    return "".join(f"{number},{'x' * 70}\n" for number in range(30_000))


@pytest.mark.parametrize(
    "numbers",
    [
        'ctx_extract("(\\d+),(x+)").map(|row| parse_int(row[0]))',
        'ctx_find(",").map(|hit| hit.line - 1)',
        'ctx_lines(1, 30000).map(|line| parse_int(line.split(",")[0]))',
    ],
)
def test_a_result_that_is_too_large_to_hold_is_streamed(rows, numbers):
    assert run_script(f"{numbers}.sum()", rows).value == str(sum(range(30_000)))


@pytest.mark.parametrize(
    "call", ['ctx_grep(",")', 'ctx_read("context")', 'ctx_numbered("context")', "ctx_slice(0, ctx_len())"]
)
def test_too_much_text_advises_another_call(rows, call):
    advice = run_script(call, rows).error.partition("may hold; ")[2].partition("\n")[0]
    assert "ctx_" in advice
    assert call.partition("(")[0] not in advice


def test_a_million_rows_are_extracted_through_the_command(tmp_path):
    (table := tmp_path / "rows.txt").write_text("1,a,b,c\n" * 1_000_000, encoding="utf-8")
    script = 'let n = 0; for row in ctx_extract("(1),(a),(b),(c)") { n += row.len(); } print(n);'
    assert rlm("run", "-", "-f", table, stdin=script).stdout == "4000000\n"
