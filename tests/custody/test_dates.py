import pytest

from endgrain.dates import order_shown_by, read_time


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("2026-03-04 15:30 UTC +2", "2026-03-04T15:30:00+02:00"),
        ("15:30 2026-03-04", "2026-03-04T15:30:00"),
        ("Sat 14/03/2026", "2026-03-14T00:00:00"),
        ("04-Mar-26", "2026-03-04T00:00:00"),
        ("31.12.99", "1999-12-31T00:00:00"),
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
