import io
from datetime import datetime, timedelta, timezone

import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from endgrain.imaging.metadata import Capture, read_capture


def capture_of(block, tags):
    exif, file = Image.Exif(), io.BytesIO()
    exif[block] = tags
    Image.new("RGB", (8, 8)).save(file, "JPEG", exif=exif)
    return read_capture(file.getvalue())


@pytest.mark.parametrize(
    ("clock", "offset", "expected"),
    [
        ("2026:01:02 03:04:05", "+02:00", datetime(2026, 1, 2, 3, 4, 5, tzinfo=timezone(timedelta(hours=2)))),
        ("2026:01:02 03:04:05", "   :  ", datetime(2026, 1, 2, 3, 4, 5)),
        ("0000:00:00 00:00:00", "+02:00", None),
    ],
)
def test_a_time_has_a_zone_only_if_the_camera_gave_one(clock, offset, expected):
    assert (
        capture_of(IFD.Exif, {Base.DateTimeOriginal: clock, Base.OffsetTimeOriginal: offset}).time == expected
    )


@pytest.mark.parametrize(
    ("latitude", "longitude", "expected"),
    [((1, 30, 0), (2, 0, 900), (-1.5, -2.25)), ((0, 0, 0), (0, 0, 0), ()), ((91, 0, 0), (2, 0, 0), ())],
)
def test_a_position_is_signed_and_must_be_a_real_fix(latitude, longitude, expected):
    tags = {
        GPS.GPSLatitudeRef: "S",
        GPS.GPSLatitude: latitude,
        GPS.GPSLongitudeRef: "W",
        GPS.GPSLongitude: longitude,
    }
    assert capture_of(IFD.GPSInfo, tags) == Capture(None, *expected)


def test_a_real_camera_file(shared_data):
    capture = read_capture((shared_data / "formats/photos/gps/DSCN0010.jpg").read_bytes())
    assert capture.time == datetime(2008, 10, 22, 16, 28, 39)
    assert (capture.latitude, capture.longitude) == pytest.approx((43.4674, 11.8851), abs=1e-4)
