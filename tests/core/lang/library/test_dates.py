import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

from rlm_core import run_script
from tests.core.lang.library.scripts import error_of, value_of

FORMS = [
    "%Y-%m-%dT%H:%M:%S%z",
    "%Y/%m/%d %H:%M:%S %z",
    "%d/%b/%Y:%H:%M:%S %z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %z %Y",
    "%A, %B %d, %Y at %I:%M:%S %p %z",
    "%Y-%m-%d %I:%M:%S %p GMT%z",
]


@pytest.mark.parametrize("form", FORMS)
def test_reads_any_moment_with_or_without_its_format(form):
    rng = random.Random(form)
    seconds = [rng.randrange(-(10**9), 4 * 10**9) for _ in range(200)]
    zones = [timezone(timedelta(minutes=30 * rng.randint(-24, 24))) for _ in seconds]
    texts = [datetime.fromtimestamp(*moment).strftime(form) for moment in zip(seconds, zones, strict=True)]
    assert value_of("texts.map(|t| parse_date(t))", texts=texts) == seconds
    assert value_of("texts.map(|t| parse_date(t, form))", texts=texts, form=form) == seconds


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[Sun Dec 04 04:47:44 2005]", "2005-12-04 04:47:44"),
        ("081109 203615", "2008-11-09 20:36:15"),
        ("Jul  1 09:00:55", "1970-07-01 09:00:55"),
        ("2017-05-16_13:53:08", "2017-05-16 13:53:08"),
        ("2024-03-01 00:30 CET", "2024-02-29 23:30:00"),
        ("3rd of Sept. 2021", "2021-09-03 00:00:00"),
        ("13.02.2024", "2024-02-13 00:00:00"),
        ("2/13/2024 12:05 am", "2024-02-13 00:05:00"),
        ("20240213", "2024-02-13 00:00:00"),
        ("2024年2月3日", "2024-02-03 00:00:00"),
        ("09:15", "1970-01-01 09:15:00"),
    ],
)
def test_reads_dates_as_they_are_typed(text, shown):
    assert value_of("format_date(parse_date(text))", text=text) == shown


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ('parse_date("01/02/2024")', "day or the month"),
        ('parse_date("01/02/03")', "which number is the year"),
        ('parse_date("2023-02-29")', "day"),
        ('parse_date("Feb 29 10:00:00")', "needs its year"),
        ('parse_date("2024-01-02 10:00 IST")', "more than a date"),
        ('parse_date("45293")', "spreadsheet"),
        ('parse_date("")', "empty"),
        ('format_date(0, "%Q")', "invalid date format"),
        ("format_date(1700000000000)", "milliseconds"),
        ('date_diff(0, 1, "months")', "unknown unit"),
    ],
)
def test_never_guesses(call, cause):
    assert cause in error_of(call)


def test_a_format_settles_the_order():
    first_of_february = datetime(2024, 2, 1, tzinfo=UTC).timestamp()
    assert value_of('parse_date("01/02/2024", "%d/%m/%Y")') == first_of_february


def test_differences():
    assert value_of('date_diff("2024-02-28", "2024-03-01", "days")') == 2
    assert value_of('date_diff("10:30", "09:00", "hours")') == -1.5
    assert value_of('date_diff("2015-07-29 17:41:44,747", "2015-07-29 17:41:45.011")') == 0.264


@pytest.mark.parametrize(
    ("log", "stamp"),
    [
        ("Apache", r"^\[.*?\]"),
        ("HDFS", "^.{13}"),
        ("Linux", "^.{15}"),
        ("OpenSSH", "^.{15}"),
        ("OpenStack", r"^\S+ (\S+ \S+)"),
        ("Zookeeper", "^.{23}"),
    ],
)
def test_reads_every_timestamp_of_real_logs(log, stamp, data_dir):
    script = f'final_answer(ctx_extract(#"{stamp}"#).map(|stamp| parse_date(stamp)).len())'
    cell = run_script(script, data_dir / "logs" / f"{log}_2k.log")
    assert (cell.error, cell.answer) == (None, "2000")


@pytest.mark.parametrize(
    ("script", "fix"),
    [
        ('let d = "2024-01-05"; parse_date(d) == d', "parse_date"),
        ('for d in ["2024-01-05"] { parse_date(d) == "2024-01-05" }', "parse_date"),
        ('let d = "Jan 5 2024 10:00"; d != parse_date(d)', "parse_date"),
        ('date_diff("23:59:58", "00:00:03")', "midnight"),
        ('date_diff(parse_date("22h", "%Hh"), parse_date("06h", "%Hh"))', "midnight"),
        ('date_diff(20240301, 20240310, "days")', "as text"),
        ("weekday(20240301)", "as text"),
    ],
)
def test_a_date_with_two_readings_is_an_error(script, fix):
    assert fix in error_of(script)


def test_dates_that_are_near_those_have_one_reading():
    assert value_of('date_diff("" + 20240301, "20240310", "days")') == 9
    assert value_of('date_diff("Jan 1 10:00", "Jan 1 09:00")') == -3600
    assert value_of('format_date(parse_date("Aug 23 06:18:21"), "%d")') == "23"  # 20240301 seconds
