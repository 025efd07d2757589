from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.dates import DateOrder, order_shown_by, read_time


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-03-04 15:30 UTC +2", "2026-03-04T15:30:00+02:00"),
        ("15:30 2026-03-04", "2026-03-04T15:30:00"),
        ("Sat 14/03/2026", "2026-03-14T00:00:00"),
        ("04-Mar-26", "2026-03-04T00:00:00"),
        ("31.12.99", "1999-12-31T00:00:00"),
        ("3/24/26 2:05 PM", "2026-03-24T14:05:00"),
        ("03/24/26", "2026-03-24T00:00:00"),
        ("4.3.26", "2026-03-04T00:00:00"),
    ],
)
def test_a_time_with_one_reading_is_read(text, meant):
    assert read_time(text, order_shown_by(text)).isoformat() == meant


@pytest.mark.parametrize(
    "text",
    [
        "15:30 04/03/2026",
        "Wed 04/03/2026",
        "04 03 2026",
        "040326",
        "2026-03-04 15:30 CET+1",
        "2026-03-04 15-10",
    ],
)
def test_a_time_with_two_readings_is_refused(text):
    with pytest.raises(ValueError, match="Write it as"):
        read_time(text, order_shown_by(text))


@pytest.mark.parametrize(
    "text",
    ["26/03/04", "26.03.04", "26-03-04 15:30", "14/03/26", "03/03/26", "26/3/4", "15:30 26/03/04", "260304"],
)
def test_a_short_year_that_may_stand_at_either_end_is_refused(text):
    with pytest.raises(ValueError, match="year first or last"):
        read_time(text, order_shown_by(text))


@given(
    st.dates(date(2000, 1, 1), date(2060, 1, 1)),
    st.sampled_from(["%y_%m_%d", "%d_%m_%y"]),
    st.sampled_from(["/", ".", "-", " ", ""]),
    st.sampled_from(["{}", "{} 15:30", "15:30 {}", "%a {}"]),
)
def test_a_date_with_a_short_year_is_never_read_as_another(day, layout, separator, frame):
    text = day.strftime(frame.format(layout.replace("_", separator)))
    try:
        read = read_time(text, order_shown_by(text))
    except ValueError:
        return
    assert read.date() == day


def test_a_stated_order_puts_a_short_year_last():
    assert read_time("14/03/26", DateOrder.DAY_FIRST).date() == date(2026, 3, 14)
