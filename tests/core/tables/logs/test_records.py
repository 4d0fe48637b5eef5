"""Where records begin and end, and that the bulk reader agrees with reading line by line."""

import json
import random

import pytest

from rlm_core import run_script
from rlm_core.tables.logs import is_json_log, is_log, kinds, table
from rlm_core.tables.logs.scanning import scan
from rlm_core.tables.logs.shapes import shape_of

TRACE = [
    "Traceback (most recent call last):",
    '  File "pay.py", line 3',
    "    charge()",
    "TimeoutError: gateway",
]


def test_continuation_lines_belong_to_the_record_above(read_log):
    query = ["SELECT *", "", "WHERE at > '2020-01-01 00:00:00'"]
    log = read_log(
        "banner", "2024-03-25 10:00:00 ERROR a", *TRACE, "", "2024-03-25 10:00:01 INFO b", *query, ""
    )
    assert log.column("line") == [1, 2, 8]
    assert log.column("text")[1:] == [
        "\n".join(["2024-03-25 10:00:00 ERROR a", *TRACE]),
        "\n".join(["2024-03-25 10:00:01 INFO b", *query]),
    ]


def test_text_without_stamps_has_a_record_for_each_line(read_log):
    log = read_log(
        "Notes", "", "Written on 2024-03-25 10:00:00.", "  indented", "failed", *TRACE, *["more"] * 9
    )
    assert log.column("line")[:5] == [1, 3, 4, 5, 10]
    assert set(log.column("time")) == {None}


def test_levels_begin_records_where_there_are_no_stamps(read_log):
    log = read_log("ERROR:root:failed", "on two lines", "WARNING:root:slow")
    assert [(record.line, record.level) for record in log] == [(1, "ERROR"), (3, "WARN")]


@pytest.mark.parametrize("opening", ["{}:root:", "{} ", "[{}] ", "{}:    "])
@pytest.mark.parametrize("message", ["valid until 2030-01-01 10:00:00", "order 1700000000 shipped"])
def test_a_date_in_a_message_is_no_stamp(read_log, opening, message):
    log = read_log(*[opening.format("INFO") + message, opening.format("ERROR") + "failed"] * 30)
    assert [record[2:4] for record in log] == [(None, "INFO"), (None, "ERROR")] * 30


@pytest.mark.parametrize(
    "usual",
    [
        "2024-03-25 10:00:00 INFO ok",
        "ts=2024-03-25T10:00:00Z level=info msg=ok",
        'INFO:werkzeug:127.0.0.1 - - [25/Mar/2024 10:00:00] "GET / HTTP/1.1" 200 -',
    ],
)
@pytest.mark.parametrize(
    ("stray", "time"),
    [
        ('{"level":50,"time":1711360801000,"msg":"boom"}', "2024-03-25 10:00:01"),
        ('time="2024-03-25T10:00:01Z" level=error msg="boom"', "2024-03-25 10:00:01"),
        ("myhost 2024-03-25 10:00:01 ERROR boom", "2024-03-25 10:00:01"),
        ("ERROR:app:expired at 2020-01-01 00:00:00", None),
        ("[ERROR] KeyError", None),
        ("web-1  | ERROR:    boom", None),
    ],
)
def test_a_line_in_a_rare_format_is_a_record(read_log, monkeypatch, usual, stray, time):
    lines = [*[usual] * 200, stray, "Error: boom", "DEBUG=1", '{"id": 7}', usual]
    log = read_log(*lines)
    assert log.column("level") == ["INFO"] * 200 + ["ERROR", "INFO"]
    assert (log[200].time, log[200].text) == (time, "\n".join(lines[200:-1]))
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    assert read_log(*lines) == log


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("db-1   | ready\nweb-1  | 2024-03-25 10:00:00 ERROR failed\n", False),
        ("db   | ready\nweb  | up\ndb   | stopped\n", False),
        ("INFO | server started\nERROR | payment failed\n", False),
        ("INFO\tserver started\nERROR\tpayment failed\n", False),
        ("level | message\nINFO | started\nERROR | failed\n", True),
        ("time,level\n2024-03-25 10:00:00,INFO\n2024-03-25 10:00:01,WARN\n", True),
        ("ERROR,COUNT\ntimeout,3\nrefused,4\n", True),
    ],
)
def test_a_log_with_columns_is_a_table_only_under_a_header(text, is_table):
    names = run_script("print(to_json(tables().map(|t| t.name)));", text).output[0]
    assert (json.loads(names) != ["log"]) == is_table


def test_one_file_may_have_several_layouts(read_log):
    access = '192.0.2.1 - - [25/Mar/2024:10:00:00 +0000] "GET / HTTP/1.1" 200 5'
    lines = ["2024-03-25 10:00:00 a", access, "Mar 25 10:00:00 h p: b"] * 50 + ["1711360800 c"] * 25
    assert read_log(*lines).column("time") == ["2024-03-25 10:00:00"] * len(lines)


@pytest.mark.parametrize("first", ["2024-03-25 10:00:00 INFO a", "INFO 2024-03-25 10:00:00 a", "10:00:00 a"])
@pytest.mark.parametrize(
    "body",
    [
        ["a.ExpiredException: JWT expired at 2020-01-01T10:00:00Z. Log in again", "\tat a.B(B.java:1)"],
        ["a.SQLException: ERROR: cannot read the date [2020-01-01 10:00:00] as text"],
        ["HTTP/1.1 200 OK", "Date: Fri, 01 Mar 2024 10:00:00 GMT", "Expires: Fri, 01 Mar 2024 10:00:00 GMT"],
        ["<created>2020-01-01T10:00:00Z</created>"],
        ["job 7 last ran 2019-01-01 10:00:00"] * 3,
        [*TRACE, 'FATAL:  password authentication failed for user "x"'],
        ["======", "ERROR: test_x (a.T)", "ERROR [42S02] [Microsoft] Invalid object"],
        ["DEBUG = False", "[alert]", "level=info", "DEBUG: false"],
    ],
)
def test_dates_and_levels_within_a_record_begin_none(read_log, monkeypatch, first, body):
    lines = [first, *body] * 100
    log = read_log(*lines)
    assert log.column("text") == ["\n".join([first, *body])] * 100
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    assert read_log(*lines) == log


@pytest.mark.parametrize(
    "lines",
    [
        ["Backup finished at 2024-03-25 10:00:00", "Job 2024-03-25 10:00:00 failed"],
        ["INFO pool-1 2024-03-25 10:00:00 a", "INFO main app 2024-03-25 10:00:00 b"],
        ["INFO 2024-03-25 10:00:00 a", "ERROR 2024-03-25 10:00:00"],
        ["2024-03-25 10:00:00 INFO a", "host app 2024-03-25 10:00:00 b"],
        ["2024-03-25 10:00:00 INFO a", "prod host app 2024-03-25 10:00:00 WARN b"],
    ],
)
def test_words_may_come_before_a_stamp(read_log, lines):
    assert read_log(*lines * 30).column("time") == ["2024-03-25 10:00:00"] * 60


@pytest.mark.parametrize("stray", ["ERROR:    Exception in ASGI", "[ERROR] KeyError", "ERROR:app:failed"])
def test_a_level_as_loggers_write_it_begins_a_record_anywhere(read_log, stray):
    log = read_log("2024-03-25 10:00:00 INFO a", *TRACE, stray, *TRACE, stray)
    assert log.column("level") == ["INFO", "ERROR", "ERROR"]


def test_a_bare_level_is_judged_by_the_lines_above_even_across_blocks(read_log, monkeypatch):
    stamp = "2024-03-25 10:00:00 INFO"
    lines = [f"{stamp} a", f"{stamp} settings:", "DEBUG: false", f"{stamp} b", "ERROR: c", *TRACE, "WARN d"]
    log = read_log(*lines)
    assert log.column("line") == [1, 2, 4, 5, 10]
    assert "2 lines with a level but no stamp began a record" in log.notes
    assert "1 line with a level but no stamp stayed" in log.notes
    for cut in range(1, len(lines)):
        blocks = ["".join(f"{line}\n" for line in part).encode() for part in (lines[:cut], lines[cut:])]
        monkeypatch.setattr(table.Context, "text_blocks", lambda *_, blocks=blocks: iter(blocks))
        assert read_log(*lines) == log


@pytest.mark.parametrize(
    "body",
    [
        ['{"severity":"critical","timestamp":"2023-01-01T10:00:00Z","message":"disk"}'],
        ["1 | 2020-01-01 10:00:00 | ERROR", "2 | 2020-01-02 10:00:00 | ERROR"],
    ],
)
def test_data_that_a_colon_announces_begins_no_record(read_log, body):
    usual = ["2024-03-25 10:00:00 INFO ok"] * 40
    log = read_log(*usual, "2024-03-25 10:00:00 INFO Received:", *body, *usual)
    assert log.column("level") == ["INFO"] * 81


def test_a_padded_level_is_no_indent(read_log):
    log = read_log(
        *[" INFO 2024-03-25 10:00:00 a", "ERROR 2024-03-25 10:00:01 b", "  at 2024-03-25 10:00:02"] * 2
    )
    assert log.column("line") == [1, 2, 4, 5]


def test_every_object_of_a_json_log_is_a_record(read_log):
    lines = [
        '{"time": 1711360800, "level": 50, "msg": "boom 1\\nmore"}',
        *TRACE,
        '{"level": "warning", "msg": "x"}',
    ]
    lines += ['{"time": 1711360800, "level": 30, "msg": "\\ud800"}'] * 8 + ["{broken", "{}"]
    log = read_log(*lines)
    assert log.column("line") == [1, *range(6, 17)]
    assert log[0][3:] == ("ERROR", "boom <*>", "\n".join(lines[:5]))
    assert log[1][2:5] == (None, "WARN", "x")


def test_what_counts_as_a_log():
    assert is_log(b"Mar 25 10:00:00 host app: x\n")
    assert not is_log(b"It was a dreary night.\nOn 2024-03-25 10:00:00 it rained.\nThen it stopped.\n")
    assert is_json_log(b'{"ts": 1711360800, "msg": "x"}\n')
    assert not is_json_log(b'{"id": 1, "message": "hello", "priority": 3}\n')


def test_records_span_blocks_and_a_huge_one_is_cut_without_loss(read_log):
    lines = ["2024-03-25 10:00:00 ERROR a", *["\tat " + "x" * 995] * 3500, "2024-03-25 10:00:01 INFO b"]
    log = read_log(*lines)
    assert "\n".join(log.column("text")) == "\n".join(lines)
    assert len(log[0].text) >= 1 << 20
    assert len(log) > 2
    assert log[-1].line == 3502


def test_a_line_too_long_for_a_row_is_shortened_with_a_note(read_log, monkeypatch):
    monkeypatch.setattr(table, "LONGEST_TEXT", 5)
    log = read_log("éééé", "abc")
    assert log.column("text") == ["éé", "abc"]
    assert "only the first 5 bytes" in log.notes


STAMPS = [
    "2024-03-{d} {h}:{m}:{m},{m}7",
    "2024-03-{d}T{h}:{m}:{m}+0{n}:00",
    "[Mon Mar {d} {h}:{m}:{m} 2024]",
    "Dec {d} {h}:{m}:{m} host app[{n}]:",
    "{level}03{d} {h}:{m}:{m}.{m}{m}{m} {n} a.go:{n}]",
    "10.0.{n}.{m} - - [{d}/Mar/2024:{h}:{m}:{m} -0{n}00]",
    "17113{m}{m}{n}",
    "202403{d}-{n}:{n}:{m}:{n}",
    "3/{d}/2024 1:{m}:{m} PM",
    "2024-03-{d} {h}:{m}:{m}-{word}-x",
]
WORDS = [
    "INFO",
    "ERROR",
    "user",
    "a1b2",
    "é",
    '"',
    "k=v",
    "/a/b",
    "/c9?d",
    "e//f",
    "[x y]",
    "12",
    "PM",
    "UTC",
    "2005",
    "\t",
    "\r.",
    ",",
]


def mutated(chance, line):
    for _ in range(chance.randrange(1, 4)):
        place = chance.randrange(len(line) + 1)
        line = (
            line[:place]
            + chance.choice(["", *"0169:-/.,+ TZ[é", "Feb", "99"])
            + line[place + chance.randrange(3) :]
        )
    return line


def random_lines(chance, damage):
    stamps = chance.sample(STAMPS, chance.choice([1, 1, 3]))
    for _ in range(300):
        parts = {"d": chance.randrange(13, 16), "h": chance.randrange(10, 24), "m": chance.randrange(10, 60)}
        parts |= {"n": chance.randrange(10), "level": chance.choice("IWE"), "word": chance.choice(WORDS[:2])}
        line = " ".join(
            [chance.choice(stamps).format(**parts), *chance.choices(WORDS, k=chance.randrange(3))]
        )
        yield (
            chance.choice(TRACE)
            if chance.random() < 0.1
            else mutated(chance, line)
            if chance.random() < damage
            else line
        )


@pytest.mark.parametrize("seed", range(45))
def test_damaged_logs_lose_no_line_and_read_the_same_in_bulk(read_log, monkeypatch, seed):
    lines = list(random_lines(random.Random(seed), damage=seed % 3 / 4))
    log = read_log(*lines)
    assert "\n".join(log.column("text")).split() == "\n".join(lines).split()
    assert all(record.text.startswith(lines[record.line - 1].rstrip("\r")) for record in log)
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    assert read_log(*lines) == log


def test_thousands_of_names_read_the_same_in_bulk(read_log, monkeypatch):
    chance = random.Random(0)
    messages = ["INFO mail sent to {} today", "ERROR mail sent to {} today", "{}", "WARN {}, you are out"]
    names = ["".join(chance.choices("klmnpqrstv", k=9)) for _ in range(2500)] + ["alfred"] * 9
    lines = [f"2024-03-25 10:00:00 {chance.choice(messages).format(name)}" for name in names]
    log = read_log(*lines)
    assert set(log.column("pattern")) == {"mail sent to <*> today", "<*>", "<*>, you are out"}
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    assert read_log(*lines) == log


def test_patterns_outlive_the_bound_on_templates(read_log, monkeypatch):
    monkeypatch.setattr(kinds, "_MOST_TEMPLATES", 100)
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    chance = random.Random(0)
    names = ["".join(chance.choices("klmnpqrstv", k=9)) for _ in range(400)]
    lines = [f"2024-03-25 10:00:00 INFO mail sent to {name} today" for name in names]
    log = read_log(a=lines[:200], b=lines[100:399], c=lines[399:])
    assert set(log.column("pattern")) == {"mail sent to <*> today"}


def test_words_of_any_length_have_the_same_shape_in_bulk():
    chance = random.Random(0)
    words = ["a" * 200, "a" * 63, "b", "7", "/", "-", " ", ".", "é", "\n"]
    block = "".join(chance.choices(words, k=5000)).encode() + b"\n"
    found = scan(block)
    assert found.shapes.rstrip(b"\0").replace(b"\xfe", b"0") == shape_of(block)
    shapes = found.shapes.split(b"\n")[:-1]
    short = {(shape, place) for shape, place in zip(shapes, found.places, strict=True) if len(shape) < 1000}
    assert len(short) == len(dict(short)) == len({place for _, place in short}) > 100


@pytest.mark.parametrize(
    ("name", "has_patterns"),
    [("a.py", False), ("v1.2/NOTES", False), ("a.txt", False), ("a.log.1.gz", True), ("a.stderr", True)],
)
def test_prose_and_code_have_rows_but_no_patterns(read_log, name, has_patterns):
    lines = [f"{first}{second} was here" for first in "abcdef" for second in "ghijkl"]
    log = read_log(**{name: lines})
    assert log.column("text") == lines
    assert {bool(pattern) for pattern in log.column("pattern")} == {has_patterns}
    assert ("pattern is NULL" not in log.notes) == has_patterns


def test_a_log_has_patterns_whatever_its_name(read_log):
    files = {"a.md": ["2024-03-25 10:00:00 job 1 ran"], "b.txt": [f"job {n} ran" for n in range(50)]}
    assert set(read_log(**files).column("pattern")) == {"job <*> ran"}


def test_text_is_loaded_when_a_query_first_needs_it(monkeypatch):
    monkeypatch.setattr(table, "WHOLE_BYTES", 0)
    monkeypatch.setattr(table, "BULK_BYTES", 0)
    lines = [f'2024-03-25 10:00:{n % 60:02}.{n} WARN "a job" {n} ran 100%\n\tat a' for n in range(300)]
    script = """
        let kinds = "SELECT pattern, level, max(time) t, sum(line) n FROM log GROUP BY ALL";
        let last = "SELECT text FROM log WHERE line > 590";
        print(to_json([sql(kinds), tables(), sql(last).map(|r| r.text), sql(kinds)]));
    """
    before, [described], texts, after = json.loads(run_script(script, "\n".join(lines)).output[0])
    expected = {"pattern": '"a job" <*> ran <*>', "level": "WARN", "t": "2024-03-25T10:00:59.59", "n": 90_000}
    assert before == after == [expected]
    assert (described["rows"], described["columns"][-1]) == (300, "text")
    assert texts == lines[-5:]


def test_sql_sees_the_same_rows(read_log):
    lines = [
        "",
        "no stamp",
        '3/25/2024 12:00:00.25 AM ERROR "a",\r\\ 1',
        *TRACE,
        "3/25/2024 1:00:00 PM ",
        "\\.",
    ]
    cell = run_script('print(to_json(sql("SELECT * FROM log")));', "\n".join(lines))
    rows = [row | {"time": row["time"] and row["time"][11:21]} for row in json.loads(cell.output[0])]
    expected = [
        record._replace(time=record.time and record.time[11:21]) for record in read_log(context=lines)
    ]
    assert rows == [record._asdict() for record in expected]


def test_patterns_are_the_same_with_and_without_text(monkeypatch):
    monkeypatch.setattr(kinds, "_MOST_TEMPLATES", 2)
    monkeypatch.setattr(table, "WHOLE_BYTES", 0)
    blocks = [[f"10:00:00 mail for {name} sent\n" for name in names] for names in ("ab", "cd", "ef")]
    monkeypatch.setattr(table.Context, "text_blocks", lambda *_: ("".join(each).encode() for each in blocks))
    logs = (
        table.LogTable(table.Context.from_text("x"), ["context"], needs_text=each) for each in (True, False)
    )
    with_text, without = ([b"".join(part.csv) for part in log.parts()][1:] for log in logs)
    assert with_text == without
