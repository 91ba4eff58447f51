from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from memsync.errors import MemsyncError
from memsync.history.when import Revision, parse_when

ZONE = ZoneInfo("Europe/Prague")
NOW = datetime(2026, 3, 31, 12, 0, tzinfo=ZONE).timestamp()  # a Tuesday; clocks changed on the 29th


def ends(text):
    return [f"{datetime.fromtimestamp(end, ZONE):%F %T}" for end in parse_when(text, NOW, ZONE)]


@pytest.mark.parametrize(
    ("day", "texts"),
    [
        ("2026-03-04", ["2026-03-04", "2026/3/4", "20260304", "4 Mar", "March 4th, 2026"]),
        ("2026-03-29", ["sunday", "last Sun", "29.3.2026", "3/29/2026"]),
        ("2026-03-30", ["yesterday", " Yesterday "]),
        ("2026-03-31", ["today", "31 Mar"]),
        ("2025-12-12", ["12 Dec", "12 Dec 2025"]),
    ],
)
def test_a_day_runs_from_its_start_to_its_end_in_the_users_zone(day, texts):
    for text in texts:
        assert ends(text) == [f"{day} 00:00:00", f"{day} 23:59:59"], text


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("now", "2026-03-31 12:00:00"),
        ("5 min ago", "2026-03-31 11:55:00"),
        ("an hour ago", "2026-03-31 11:00:00"),
        ("1d", "2026-03-30 12:00:00"),
        ("2.weeks.ago", "2026-03-17 11:00:00"),
        ("1 month ago", "2026-02-28 12:00:00"),
        ("last year", "2025-03-31 12:00:00"),
        ("9:05", "2026-03-31 09:05:00"),
        ("yesterday at 2pm", "2026-03-30 14:00:00"),
        ("12 Dec 12:30am", "2025-12-12 00:30:00"),
        ("2026-03-04 14:30", "2026-03-04 14:30:00"),
        ("2026-03-04T14:30:10Z", "2026-03-04 15:30:10"),
        ("2026-03-04 14:30:10 -0500", "2026-03-04 20:30:10"),
        ("2026-02", "2026-02-01 00:00:00"),
    ],
)
def test_times(text, start):
    assert ends(text)[0] == start


def test_commits():
    assert parse_when("3F9C2AB", NOW) == Revision("3f9c2ab")
    assert parse_when("3f9c2ab^^", NOW) == parse_when("3f9c2ab~2", NOW) == Revision("3f9c2ab", 2)
    for like_a_time in ("123456d", "1234567", "20261399"):
        assert parse_when(like_a_time, NOW) == Revision(like_a_time)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("03/04/2026", "2026-03-04 for 4 March or 2026-04-03 for 3 April"),
        ("03/04/26", "ambiguous"),
        ("03/04", "ambiguous"),
        ("2026-02-30", "not a possible date"),
        ("25:00", "not a possible date"),
        ("9999 years ago", "not a possible date"),
        ("yesterdy", "Did you mean 'yesterday'"),
        ("2 weks ago", "Did you mean '2 weeks ago'"),
        ("", "Try 2026-03-04"),
    ],
)
def test_what_is_not_clear_is_refused_with_advice(text, advice):
    with pytest.raises(MemsyncError, match=advice):
        parse_when(text, NOW, ZONE)
