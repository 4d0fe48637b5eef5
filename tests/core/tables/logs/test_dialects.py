"""Formats whose time, level or message is not where most logs have it."""

import time

import pytest

from rlm_core.tables.logs import table

AT = "2024-03-25 14:07:09"
ISO = "2024-03-25T14:07:09Z"
JAVA = "Mar 25, 2024 2:07:09 PM com.shop.Pool borrow\nSEVERE: no route 7\n\tat a.B.c(B.java:1)"
JOURNAL = "__CURSOR=s=1\n__REALTIME_TIMESTAMP=1711375629000000\nMESSAGE=no route 7\nPRIORITY=3\n_PID=1"
SLOW = "# User@Host: a[a] @ h []\n# Query_time: 2.0\nuse shop;\nSET timestamp=1711375629;\nno route 7\nmore;"
GLOG = "E0325 14:07:09.000001   1 a.go:5] no route 7"


@pytest.mark.parametrize(
    ("entry", "level"),
    [
        (JAVA, "ERROR"),
        (JOURNAL, "ERROR"),
        ("Mon 2024-03-25 15:07:09.0 CET [s=7;i=4]\n    MESSAGE=no route 7\n    PRIORITY=4", "WARN"),
        (SLOW, None),
        (f"# Time: {ISO}\n{SLOW}", None),
        ("2024-03-25T15:07:09.000000+01:00\nno route 7", None),
        (f"{AT} fail: Shop.Cart[0]\n      no route 7", "ERROR"),
        (f"{ISO} stdout F no route 7", None),
        (f"{ISO} stderr F {GLOG}", "ERROR"),
        (f'{ISO} stdout F {{"level":"warn","msg":"no route 7"}}', "WARN"),
        (f'{{"log":"{GLOG}\\n","stream":"stderr","time":"{ISO}"}}', "ERROR"),
        (f'{ISO} stdout F {{"levelname":"ERROR","message":"no route 7"}}', "ERROR"),
        (f'{ISO} host app[1]: {{"level":50,"msg":"no route 7"}}', "ERROR"),
        (rf'{{"log":"{{\"level\":40,\"msg\":\"no route 7\"}}","time":"{ISO}"}}', "WARN"),
        (f'web-1  | {{"level":50,"time":"{ISO}","msg":"no route 7"}}', "ERROR"),
        (f'{{"name":"a","hostname":"h","pid":1,"level":40,"msg":"no route 7","time":"{ISO}"}}', "WARN"),
        (f"  {ISO} ERROR no route 7\n    at src/main.rs:5\n    {ISO} quoted", "ERROR"),
        (f'<165>1 {ISO} host app 12 ID47 [a@1 b="c"] no route 7', "NOTICE"),
        (f"[{AT},000: WARNING/ForkPoolWorker-1] no route 7", "WARN"),
        (f"{AT} UTC:10.0.0.1(5432):ann@shop:[123]:ERROR:  no route 7", "ERROR"),
        (f"{AT} UTC [12] DEBUG1:  no route 7", "DEBUG"),
        ("1:M 25 Mar 2024 14:07:09.000 # no route 7", "WARN"),
        ("F, [2024-03-25T14:07:09.000000 #12] FATAL -- : no route 7", "FATAL"),
        (f"{AT}.000000: W tensorflow/core/a.cc:12] no route 7", "WARN"),
        (f"{ISO} E  NETWORK  [conn1] no route 7", "ERROR"),
        (f"{AT}.000  root  1702  8671 A libc    : no route 7", "FATAL"),
        ("[25-Mar-2024 15:07:09 Europe/Berlin] PHP Fatal error:  no route 7", "ERROR"),
        (f't={ISO} {"key=value " * 12}lvl=eror msg="no route 7"', "ERROR"),
    ],
)
def test_time_level_and_record(read_log, entry, level):
    log = read_log(*[entry] * 3)
    assert [record[2:] for record in log] == [(AT, level, "no route <*>", entry)] * 3
    assert log[1].line == entry.count("\n") + 2


@pytest.mark.parametrize(
    ("message", "level", "pattern"),
    [
        ("I/O error: disk gone", None, "I/O error: disk gone"),
        ("INFO job 12 said ERROR:  no", "INFO", "job <*> said ERROR: no"),
        ('got {"severity":"high","msg":"x"}', None, 'got {"severity":"high","msg":"x"}'),
        ("failed badly\nINFO: output of a child", None, "failed badly"),
    ],
)
def test_messages_that_only_resemble_a_format(read_log, message, level, pattern):
    assert read_log(f"{AT} {message}")[0][3:5] == (level, pattern)


def test_a_numbered_level_of_no_clear_scale_is_null_and_explained(read_log):
    log = read_log(f'{{"time":"{ISO}","level":40,"name":"root","message":"failed"}}')
    assert log[0][2:5] == (AT, None, "failed")
    assert "no clear scale" in log.notes


def test_days_without_padding_are_read_only_if_clear(read_log):
    log = read_log(*(f"{day}-1:2:3:45|Step|x" for day in ("20171231", "201812", "2018110", "2018111")))
    days = [time and time[:10] for time in log.column("time")]
    assert days == ["2017-12-31", "2018-01-02", "2018-01-10", None]
    assert "unclear" in log.notes


def test_levels_without_stamps(read_log):
    log = read_log(a=["E/Runtime(  585): crash", "W/vm(  12): slow"], b=["fail: A.B[1]", "      crash"] * 2)
    assert log.column("level") == ["ERROR", "WARN", "ERROR", "ERROR"]


@pytest.mark.parametrize("entry", [JAVA, JOURNAL, SLOW])
def test_entries_are_whole_across_blocks(read_log, monkeypatch, entry):
    lines = "\n".join([entry] * 6).split("\n")
    whole = read_log(*lines)
    for cut in range(7, 14):
        blocks = ["".join(f"{line}\n" for line in part).encode() for part in (lines[:cut], lines[cut:])]
        monkeypatch.setattr(table.Context, "text_blocks", lambda *_, blocks=blocks: iter(blocks))
        assert read_log(*lines) == whole


def test_a_place_has_its_summer_time_and_doubts_are_noted(read_log):
    days = ["01-Jul-2024 12:00:00 Europe/Berlin", "31-Mar-2024 12:00:00 Europe/Berlin"]
    log = read_log(*(f"[{day}] x" for day in [*days, "01-Jul-2024 12:00:00 Asia/Nowhere"]))
    assert log.column("time") == ["2024-07-01 10:00:00", "2024-03-31 10:00:00", "2024-07-01 12:00:00"]
    assert "clocks changed on 2024-03-31" in log.notes
    assert "Asia/Nowhere is unknown" in log.notes


@pytest.mark.parametrize("entry", [JAVA, JOURNAL, SLOW, f"<1>1 {ISO} a b c d [e]", "info: A[1]\n      x"])
def test_broken_entries_lose_no_line_and_take_no_long(read_log, entry):
    start = time.process_time()
    lines = [entry, *[entry[:cut] for cut in range(1, len(entry))] * 20, entry + entry[-3:] * 30_000]
    log = read_log(*lines)
    assert "".join(log.column("text")).replace("\n", "") == "".join(lines).replace("\n", "")
    assert time.process_time() - start < 2
