"""Levels, headers and patterns."""

import json
import random
import time

import pytest

from benchmarks.logs import DEVELOPED_ON, grouping_accuracy

STAMP = "2024-03-25 14:07:09"


@pytest.mark.parametrize(
    ("line", "level", "pattern"),
    [
        (f"{STAMP},123 - shop - WARNING - low on disk", "WARN", "low on disk"),
        (f"{STAMP} SEVERE [pool 3] a.b.Pool: no route", "ERROR", "no route"),
        (f"{STAMP}  INFO 12 --- [   main] o.s.Web  : on port 80", "INFO", "on port <*>"),
        (f"{STAMP} | ERROR    | app.db:connect:12 - no route", "ERROR", "no route"),
        (f"{STAMP}|Fatal|My.Logger|it broke", "FATAL", "it broke"),
        (f"{STAMP}\tinfo\tserved", "INFO", "served"),
        (f"{STAMP}, Info     loaded", "INFO", "loaded"),
        (f"[{STAMP}] [core:crit] [pid 1] no memory", "CRITICAL", "no memory"),
        (f"[{STAMP}] production.ERROR: no index", "ERROR", "no index"),
        (f"[{STAMP}] my-app.ERROR: no index", "ERROR", "no index"),
        (f"{STAMP},123 - Order Service - main - ERROR - failed", "ERROR", "failed"),
        (f"{STAMP} | app | main | pool | ERROR   | failed", "ERROR", "failed"),
        (f"{STAMP},123:app:ERROR:failed", "ERROR", "failed"),
        (f"{STAMP} myhost myapp ERROR failed", "ERROR", "failed"),
        (f"{STAMP} switched to DEBUG mode", None, "switched to DEBUG mode"),
        (f"{STAMP} [ERROR] KeyError: x", "ERROR", "KeyError: x"),
        (f'::1 - - [{STAMP}] "GET /x?level=error HTTP/1.1" 200 5', None, '"GET <*>" <*>'),
        (f'time="{STAMP}" msg="set level=debug" log_level=warn level=info', "INFO", "set level=<*>"),
        (f"[DBG] {STAMP} tick", "DEBUG", "tick"),
        (f"{STAMP} R1-M2 RAS KERNEL FATAL parity error", "FATAL", "parity error"),
        (f"{STAMP} ERROR java.io.IOException: Broken pipe", "ERROR", "java.io.IOException: Broken pipe"),
        (f"{STAMP} INFO [FAILED] backup", "INFO", "[FAILED] backup"),
        (f"{STAMP} user set the level to DEBUG", None, "user set the level to DEBUG"),
        (f"{STAMP} Errors seen: 0", None, "Errors seen: <*>"),
        (f"{STAMP} Error reading 3", "ERROR", "Error reading <*>"),
        (f"{STAMP} 17 failed: timeout", None, "<*> failed: timeout"),
        (f'time="{STAMP}" level=warning msg="miss for 12" key=a', "WARN", "miss for <*>"),
        ("Mar 25 14:07:09 web sshd[12]: error: bad key", "ERROR", "error: bad key"),
        ("<12>Mar 25 14:07:09 web kernel: link down", "WARN", "link down"),
        ("E0325 14:07:09.000001   12 pod.go:55] cannot sync", "ERROR", "cannot sync"),
        ("03-25 14:07:09.811  1702  2395 W Power: woke", "WARN", "woke"),
        ('{"MESSAGE": "unit failed", "PRIORITY": "3"}', "ERROR", "unit failed"),
        (f'::1 - - [{STAMP}] "GET /a?b=c HTTP/1.1" 200 5 "-" "Agent (X; Y)"', None, '"GET <*>" <*>'),
        (f"{STAMP} sent 1.5 KB to ann@example.com at https://a.example/b", None, "sent <*> to <*> at <*>"),
        (f"{STAMP} read /etc/hosts from db.example.org:53", None, "read <*> from <*>"),
        (f"{STAMP} drop blk_-1 blk_2, blk_3 on 0a:ff:ee:1b:cd:ab", None, "drop <*> on <*>"),
        (f"{STAMP} no table 'users' for tag=\"a b\", on=yes", None, "no table '<*>' for tag=<*>, on=<*>"),
        (f'{STAMP} user=ann reason="no stock" result=bad', None, 'user=<*> reason="no stock" result=bad'),
        (f"{STAMP} seen at Fri Jun 17 07:07:00 2005", None, "seen at <*>"),
        (f"{STAMP} 用户123登录失败", None, "用户<*>登录失败"),
    ],
)
def test_level_and_pattern(read_log, line, level, pattern):
    assert read_log(line)[0][3:5] == (level, pattern)


def patterns(read_log, messages):
    return set(read_log(*(f"{STAMP} INFO {message}" for message in messages)).column("pattern"))


NAMES = ["ann", "bob", "carol", "dave", "eve", "frank", "grace", "heidi", "ivan", "judy", "ken", "lena"]


def test_words_that_vary_are_masked(read_log):
    assert patterns(read_log, (f"mail for {name}, sent" for name in NAMES[:4])) == {"mail for <*>, sent"}
    assert patterns(read_log, ["bad user ann", "bad user bob"]) == {"bad user <*>"}
    assert patterns(read_log, ["login by ann today", "login by u17 today"]) == {"login by <*> today"}
    pairs = zip(NAMES, reversed(NAMES), strict=True)
    assert patterns(read_log, (f"moved {a} to {b}" for a, b in pairs)) == {"moved <*> to <*>"}


def test_words_that_tell_what_happened_are_kept(read_log):
    messages = [f"backup job {word}" for word in ("started", "stopped", "failed", "paused", "ok", "7")]
    assert len(patterns(read_log, messages)) == 6


def test_the_order_of_lines_makes_no_difference(read_log):
    chance = random.Random(0)
    messages = [" ".join(chance.choices([*NAMES[:5], "7", "user"], k=4)) for _ in range(200)]
    assert patterns(read_log, messages) == patterns(read_log, reversed(messages))


@pytest.mark.parametrize(
    "piece", ["a", "a.", "0 ", "[", "a=", '"', "a:", "/", " ", "a@", "0,", "|", "a-", "a={"]
)
def test_no_line_makes_an_expression_backtrack(read_log, piece):
    start = time.process_time()
    line = piece * 50_000
    assert len(read_log(f"{STAMP} {line}", f"x{line} 10:00:00", json.dumps(line))) == 1
    assert time.process_time() - start < 2


@pytest.mark.parametrize("name", DEVELOPED_ON)
def test_grouping_of_public_logs(read_log, data_dir, name):
    log = read_log(*(data_dir / "logs" / f"{name}_2k.log").read_text(encoding="utf-8").splitlines())
    truth = json.loads((data_dir / "log-kinds" / f"{name}.json").read_text(encoding="utf-8"))
    assert grouping_accuracy(log.column("pattern"), truth) >= 0.8
    assert all(log.column("time"))
