import time
from datetime import datetime

import pytest

from memsync.notes.front_matter import expires


@pytest.fixture(autouse=True)
def two_hours_east():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def note(value):
    return f"---\nname: freeze\nexpires: {value}\n---\nNo deploys.\n"


@pytest.mark.parametrize(
    ("value", "moment"),
    [
        ("2026-12-31", "2027-01-01T00:00+02:00"),
        ('"2026-03-04"', "2026-03-05T00:00+02:00"),
        ("2026-03-04 # after the launch", "2026-03-05T00:00+02:00"),
        ("2026/3/4", "2026-03-05T00:00+02:00"),
        ("2026-02", "2026-03-01T00:00+02:00"),
        ("2026-03-04 9:30", "2026-03-04T09:30+02:00"),
        ("2026-03-04T09:30:15.000Z", "2026-03-04T09:30:15+00:00"),
        ("2026-03-04 09:30 UTC", "2026-03-04T09:30+00:00"),
        ("2026-03-04T09:30:00-05:00", "2026-03-04T09:30-05:00"),
    ],
)
def test_a_date_is_valid_through_its_end_and_a_time_until_then(value, moment):
    assert expires(note(value)) == datetime.fromisoformat(moment).timestamp()


def test_the_key_is_read_where_the_client_moves_it():
    nested = "---\r\nname: a: b\r\nmetadata:\r\n  type: project\r\n  expires: 2026-03-04\r\n---\r\n"
    assert expires(nested) == expires(note("2026-03-04")) is not None


@pytest.mark.parametrize(
    "value", ["", "never", "03/04/2026", "2026-13-01", "2026-02-30", "2026-03-045", "9999-12-31"]
)
def test_what_is_no_date_never_expires(value):
    assert expires(note(value)) is None


def test_the_word_in_the_body_or_in_another_value_means_nothing():
    assert expires("expires: 2020-01-01\n") is None
    assert expires("---\ndescription: |\n  expires: 2020-01-01\n---\nexpires: 2020-01-01\n") is None
