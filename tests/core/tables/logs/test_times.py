"""Time stamps: every spelling, zones, missing years, and days that could be months."""

import random
from datetime import UTC, datetime, timedelta, timezone

import pytest

NOON = "2024-03-25 14:07:09"


@pytest.mark.parametrize(
    ("line", "time"),
    [
        ("2024-03-25T14:07:09.123456789Z x", NOON + ".123456"),
        ("2024-03-25T19:37:09+05:30 x", NOON),
        ("2024-03-25 06:07:09.5 -0800 x", NOON + ".500000"),
        ("2024-03-25 11:07:09 -03 [123] LOG:  x", NOON),
        ("2024-03-25 11:07:09 -03 LOG:  x", NOON),
        ("2024-03-25 22:07:09 +08:30.0.0.1(5432):u@d:[1]:ERROR:  x", NOON),
        ("2024-03-26 01:07:09 +11 u@d LOG:  x", NOON),
        ("Mon Mar 25 17:07:09 +03 2024 x", NOON),
        ("2024-03-25 21:07:09 WIB x", NOON),
        ("2024-03-25 17:07:09 EAT [1] LOG:  x", NOON),
        ("2024-03-25 14:07:09 CAT fed", NOON),
        ("2024-03-25 14:07:09 -10 degrees", NOON),
        ("Mar 25, 2024 2:07:09\u202fPM x", NOON),
        ("25/03/2024 2:07:09 p.m. x", NOON),
        ("25/03/2024 2:07:09 p.\xa0m. x", NOON),
        ("  2024-03-25T14:07:09Z  INFO x", NOON),
        ("2024-03-25 10:07:09 EDT x", NOON),
        ("2024-03-25 16:07:09 GMT+2 x", NOON),
        ("2024-03-25 14:07:09 -15 degrees", NOON),
        ("2024-03-25 14:07:09,12,x", NOON),
        ("2024/03/25 14:07:09 x", NOON),
        ("2024.03.25-14.07.09 x", NOON),
        ("2024年3月25日 14:07:09 x", NOON),
        ("20240325140709 x", NOON),
        ("20240325T140709Z x", NOON),
        ("240325 140709 148 INFO x", NOON),
        ("20240325-14:7:9:6|a|1|x", NOON + ".006000"),
        ('192.0.2.1 - bob [25/Mar/2024:15:07:09 +0100] "GET / HTTP/1.1" 200 5', NOON),
        ("25-MAR-24 14:07:09 x", NOON),
        ("March 25, 2024 2:07:09 PM x", NOON),
        ("3/25/2024 12:07:09 AM x", "2024-03-25 00:07:09"),
        ("3/25/2024 12:07:09 pm x", "2024-03-25 12:07:09"),
        ("25.03.24 14:07:09 x", NOON),
        ("Mon Mar 25 09:07:09 EST 2024 x", NOON),
        ("[Mon Mar 25 14:07:09.000001 2024] [core:error] x", NOON + ".000001"),
        ("Mon, 25 Mar 2024 14:07:09 GMT x", NOON),
        ("1234:M 25 Mar 2024 14:07:09 * x", NOON),
        ("<34>1 2024-03-25T14:07:09Z host su - - - x", NOON),
        ("I20240325 14:07:09.000000 12 a.cc:5] x", NOON),
        ("\x1b[32m2024-03-25 14:07:09\x1b[0m x", NOON),
        ("INFO  [main] 2024-03-25 14:07:09 x", NOON),
        ("api.log.2020-01-01_10:00:00 2024-03-25 14:07:09 x", NOON),
        ('level=info ts="2024-03-25T14:07:09Z" msg=x', NOON),
        ("1711375629 expires 2030-01-01 00:00:00", NOON),
        ("1711375629123 x", NOON + ".123000"),
        ("1711375629123456789 x", NOON + ".123456"),
        ("type=SYSCALL msg=audit(1711375629.25:45): x", NOON + ".250000"),
        ("- 1711375629 node7 Mar 25 07:07:09 node7 cron[1]: x", NOON),
        ("request 1234567890 2024-03-25 14:07:09 x", NOON),
        ("2024-03-25 14:07 x", "2024-03-25 14:07:00"),
        ("2024-03-25 x", "2024-03-25 00:00:00"),
        ('{"ts": 1711375629.5, "msg": "x"}', NOON + ".500000"),
        ('{"t": {"$date": "2024-03-25T15:07:09+01:00"}, "s": "I", "msg": "x"}', NOON),
        ('{"__REALTIME_TIMESTAMP": "1711375629000000", "MESSAGE": "x"}', NOON),
        ('{"msg": "at 2020-01-01 00:00:00", "in": {"time": 1}, "@timestamp": "2024-03-25T14:07:09Z"}', NOON),
    ],
)
def test_a_stamp_is_read_as_utc(read_log, line, time):
    log = read_log(line)
    assert (log.column("time"), log.notes) == ([time], "")


DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%y%m%d",
    "%d.%m.%Y",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%m-%d-%y",
    "%d/%b/%Y",
]
DAYS += ["%a %b %e %Y", "%d %B %Y", "%y/%m/%d"]
CLOCKS = ["%H:%M:%S", "%H:%M:%S.%f", "%I:%M:%S %p", "%H%M%S", "%H:%M:%S %z", "%H:%M:%S%z"]
PLACES = ["{} INFO job {}", "[{}] job {}", "web-1 | {} job {}", "WARN [pool 3] {} - job {}"]


@pytest.mark.parametrize("seed", range(100))
def test_generated_logs_give_back_their_times(read_log, seed):
    chance = random.Random(seed)
    form, place = f"{chance.choice(DAYS)} {chance.choice(CLOCKS)}", chance.choice(PLACES)
    zone = timezone(timedelta(minutes=chance.choice([-480, 0, 345]) * ("%z" in form)))
    start = datetime(chance.randrange(2001, 2030), chance.randrange(1, 13), 9, tzinfo=UTC)
    steps = [
        timedelta(hours=7 * n, seconds=chance.randrange(3600), microseconds=n * ("%f" in form))
        for n in range(40)
    ]
    lines = [place.format((start + step).astimezone(zone).strftime(form), n) for n, step in enumerate(steps)]
    assert read_log(*lines).column("time") == [str(start.replace(tzinfo=None) + step) for step in steps]


def days_of(log):
    return [time and time[:10] for time in log.column("time")]


def stamped(*days):
    return [f"{day} 10:00:00 host app: x" for day in days]


def test_a_missing_year_advances_at_new_year_despite_a_straggler(read_log):
    log = read_log(*stamped("Dec 31", "Jan  1", "Dec 31", "Jan  1", "Jun  5", "Dec 31", "Jan  1"))
    assert days_of(log) == [
        *("1999-12-31", "2000-01-01", "1999-12-31", "2000-01-01", "2000-06-05", "2000-12-31", "2001-01-01")
    ]
    assert "placeholder" in log.notes


def test_a_log_with_the_newest_line_first_goes_back_over_new_year(read_log):
    times = read_log(*stamped("Feb  1", "Jan  2", "Dec 30", "Nov 30")).column("time")
    assert times == sorted(times, reverse=True)


def test_rotated_files_keep_their_order_across_new_year(read_log):
    log = read_log(new=stamped("Jan  2", "Feb 29"), old=stamped("Dec 20", "Dec 31"))
    assert days_of(log) == ["2000-01-02", "2000-02-29", "1999-12-20", "1999-12-31"]


def test_a_missing_year_comes_from_the_other_logs(read_log):
    log = read_log(syslog=stamped("Dec 31", "Jan  1"), app=stamped("2026-01-01"))
    assert days_of(log) == ["2025-12-31", "2026-01-01", "2026-01-01"]
    assert log.notes == "In syslog, stamps have no year, so it was taken from the other logs."


def test_a_file_s_own_word_on_its_year_comes_first(read_log):
    files = {
        "messages-20240107": stamped("Dec 31"),
        "ftp": [
            "Jun 17 07:07:00 h ftpd[1]: expires Fri Jan 1 00:00:00 2030",
            "Jun 17 07:07:00 h ftpd[1]: at Fri Jun 17 07:07:00 2005",
        ],
        "app": stamped("2026-01-01"),
    }
    assert days_of(read_log(**files)) == ["2023-12-31", "2005-06-17", "2005-06-17", "2026-01-01"]


def test_one_late_line_settles_the_order_of_day_and_month(read_log):
    log = read_log(*stamped("01/02/2024") * 300, *stamped("13/02/2024"))
    assert (days_of(log)[0], log.notes) == ("2024-02-01", "")


@pytest.mark.parametrize(
    ("files", "first", "order"),
    [
        ({"a": stamped("01/02/2024", "02/02/2024", "03/02/2024")}, "2024-02-01", "day first"),
        ({"a": stamped("01/02/2024", "01/03/2024")}, "2024-01-02", "month first"),
        ({"a": stamped("01/02/2024"), "b": stamped("25/12/2020")}, "2024-02-01", "day first"),
        ({"a": stamped("01/02/2024"), "b": stamped("2024-01-03")}, "2024-01-02", "month first"),
        ({"a": stamped("17/06/09")}, "2017-06-09", "year first"),
    ],
)
def test_a_choice_between_readings_is_stated(read_log, files, first, order):
    log = read_log(**files)
    assert days_of(log)[0] == first
    assert f"were read {order}" in log.notes


@pytest.mark.parametrize(
    ("line", "note"),
    [
        ("01/02/2024 10:00:00 x", "day or month first"),
        ("2023-02-30 10:00:00 x", "does not exist"),
        ("14:07:09.123 [main] INFO x", "no date"),
    ],
)
def test_a_time_that_cannot_be_known_is_null_and_explained(read_log, line, note):
    log = read_log(line)
    assert log.column("time") == [None]
    assert note in log.notes


def test_a_zone_with_several_meanings_is_named(read_log):
    log = read_log("2024-03-25 14:07:09 IST x")
    assert log.column("time") == [NOON]
    assert "IST names several zones" in log.notes


def test_an_unknown_zone_is_named(read_log):
    log = read_log("Mon Mar 25 14:07:09 XYZT 2024 x")
    assert log.column("time") == [NOON]
    assert "XYZT is unknown" in log.notes


def test_ids_are_not_epoch_times(read_log):
    chance = random.Random(0)
    log = read_log(*(f"{chance.randrange(10**9, 2 * 10**9)} shipped" for _ in range(30)))
    assert log.column("time") == [None] * 30
