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


@pytest.mark.parametrize("hemisphere", ["", "W", "?"])
def test_a_hemisphere_is_never_guessed(hemisphere):
    tags = {
        GPS.GPSLatitudeRef: hemisphere,
        GPS.GPSLatitude: (1, 30, 0),
        GPS.GPSLongitudeRef: "W",
        GPS.GPSLongitude: (2, 0, 0),
    }
    assert capture_of(IFD.GPSInfo, tags) == Capture()


REAL_FILES = {
    "Canon_40D.jpg": ("2008-05-30T15:56:01", None, None),
    "Reconyx_HC500_Hyperfire.jpg": ("2020-03-16T10:00:00", None, None),
    "DSCN0010.jpg": ("2008-10-22T16:28:39", 43.467, 11.885),
    "DSCN0042.jpg": ("2008-10-22T17:00:07", 43.464, 11.881),
    "Kodak_CX7530.jpg": ("2005-08-13T09:47:23", -0.371, 36.056),
    "HMD_Nokia_8.3_5G_hdr.heif": ("2022-01-12T07:30:14+00:00", 40.663, -3.764),
    "IMG_5195.HEIC": ("2021-04-11T15:47:53-05:00", 39.051, -94.289),
    "flower.webp": ("2003-12-14T12:01:44", None, None),
    "frozenpond.mpo": ("2014-03-02T13:30:00", None, None),
    "sugarshack.mpo": ("2014-03-02T14:17:39", None, None),
}


def test_real_files_give_their_time_and_position_and_never_an_editors_clock(shared_data):
    for path in set(shared_data.glob("formats/photos/*/*")) - set(
        shared_data.glob("formats/photos/licences/*")
    ):
        time, *position = vars(read_capture(path.read_bytes())).values()
        found = (time and time.isoformat(), *(angle and round(angle, 3) for angle in position))
        assert found == REAL_FILES.get(path.name, (None, None, None)), path.name
