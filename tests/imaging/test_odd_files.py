"""Files as real cameras, phones and editors write them."""

import io
import struct
import zlib
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from endgrain.basics.clocks import best_time, is_believable
from endgrain.imaging import decode as decoding
from endgrain.imaging import tiff_pages
from endgrain.imaging.cost import check, is_light
from endgrain.imaging.decode import UnreadablePhoto, decode
from endgrain.imaging.metadata import Capture, read_capture
from endgrain.imaging.video import video_frames

ROWS, COLUMNS = np.mgrid[:96, :128]
UPRIGHT = np.dstack([2 * COLUMNS, 2 * ROWS + 60, 255 - ROWS - COLUMNS]).astype(np.uint8)
GRAINY = Image.fromarray(np.random.default_rng(1).integers(0, 256, (40, 48, 3), np.uint8))
DEEP = UPRIGHT.astype(np.uint16) * 16
OPAQUE = np.dstack([DEEP, np.full_like(ROWS, 65535, np.uint16)])
NOW, FIX = datetime(2026, 6, 1, tzinfo=UTC), datetime(2026, 3, 24, 8, 15, tzinfo=UTC)


def encode(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **{"photometric": "rgb"} | options)
    return file.getvalue()


def assert_upright(picture):
    assert picture.size == (128, 96)
    assert np.abs(picture.pixels.astype(int) - UPRIGHT).mean() < 4


DEEP_FILES = {
    "ppm": cv2.imencode(".ppm", DEEP[..., ::-1])[1].tobytes(),
    "ppm of 4095 levels": b"P6 128 96 4095\n" + DEEP.astype(">u2").tobytes(),
    "png with alpha": cv2.imencode(".png", OPAQUE[..., [2, 1, 0, 3]])[1].tobytes(),
    "planar": tiff(np.moveaxis(DEEP, 2, 0), planarconfig="separate"),
    "planar, packed and tiled": tiff(
        np.moveaxis(DEEP, 2, 0), planarconfig="separate", compression="lzw", tile=(32, 32)
    ),
    "big-endian with alpha": tiff(OPAQUE, byteorder=">", extrasamples=["unassalpha"]),
    "cmyk": tiff(np.dstack([65535 - DEEP, 0 * DEEP[..., 0]]), photometric="separated"),
    "turned": tiff(np.rot90(DEEP), extratags=[(Base.Orientation, "H", 1, 6, True)]),
}


@pytest.mark.parametrize("layout", DEEP_FILES)
def test_twelve_bits_keep_their_tones_in_any_layout(layout):
    assert_upright(decode(DEEP_FILES[layout]))


@pytest.mark.parametrize(
    "data", [DEEP_FILES["planar"], encode(Image.fromarray(UPRIGHT), "PNG")], ids=["deep", "plain"]
)
def test_a_large_picture_is_reduced_in_any_format(monkeypatch, data):
    monkeypatch.setattr(decoding, "LARGE_PIXELS", 1000)
    picture = decode(data, 60)
    assert (picture.size, picture.pixels.shape) == ((128, 96), (48, 64, 3))
    assert np.abs(picture.pixels.astype(int) - UPRIGHT[::2, ::2]).mean() < 4


@pytest.mark.parametrize(("options", "light"), [({}, True), ({"progressive": True}, False)])
def test_a_huge_jpeg_is_light_unless_it_must_be_held_whole(options, light):
    size = struct.pack(">HH", 40, 48)
    assert is_light(encode(GRAINY, **options).replace(size, struct.pack(">HH", 12000, 16000), 1)) == light


@pytest.mark.parametrize("layout", ["dng", "other raw", "pages"])
def test_a_photo_is_never_judged_by_its_thumbnail(layout):
    file, tags = io.BytesIO(), [(Base.DNGVersion, "B", 4, b"\1\4\0\0", True)] if layout == "dng" else []
    with tifffile.TiffWriter(file) as writer:
        writer.write(
            UPRIGHT[::4, ::4], subfiletype=1, subifds=int(layout != "pages"), extratags=tags, metadata=None
        )
        writer.write(UPRIGHT, metadata=None)
    if layout == "pages":
        assert_upright(decode(file.getvalue()))
    else:
        with pytest.raises(UnreadablePhoto, match="raw file"):
            check(file.getvalue())


JPEG_KINDS = [{}, {"progressive": True}, {"restart_marker_blocks": 1}]


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
@pytest.mark.parametrize(
    "trailer", [b"", bytes(5000), b"clip\xff\xd8\xff\x02", bytes(8) + b"\xff\xff\x47clip"], ids=len
)
def test_a_jpeg_needs_no_end_marker(options, trailer):
    whole = encode(GRAINY, **options)
    check(whole[:-2] + trailer)
    assert np.array_equal(decode(whole[:-2] + trailer).pixels, decode(whole).pixels)


def test_a_jpeg_needs_no_end_marker_whatever_its_last_byte():
    files = [encode(GRAINY.rotate(degrees), quality=100) for degrees in range(200)]
    assert any(whole.endswith(b"\xff\0\xff\xd9") for whole in files)
    for whole in files:
        check(whole[:-2])


@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
def test_a_jpeg_that_lacks_pixels_is_refused_wherever_it_ends(options):
    whole = encode(GRAINY, **options)
    markers = [place for place in range(len(whole) - 2) if whole[place] == 0xFF and whole[place + 1]]
    for length in {*range(1, len(whole) - 12, 23), *markers}:
        with pytest.raises(UnreadablePhoto):
            check(whole[:length])
        # Two zero bits end a block's colour, so a zero there may be the file's own.
        with suppress(UnreadablePhoto):
            check(unfilled := whole[:length].ljust(len(whole), b"\0"))
            rows, columns, _ = np.nonzero(decode(unfilled).pixels != decode(whole).pixels)
            assert min(*rows, *columns, 31) == 31, "only the last block may differ"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", JPEG_KINDS, ids=str)
def test_a_damaged_jpeg_that_passes_the_check_can_be_decoded(options):
    whole, chance, refused = encode(GRAINY, quality=100, **options), np.random.default_rng(0), 0
    for _ in range(400):
        damaged = bytearray(whole)
        damaged[chance.integers(len(whole))] = chance.choice([0, 0xFF, chance.integers(256)])
        try:
            check(bytes(damaged))
        except UnreadablePhoto:
            refused += 1
        else:
            decode(bytes(damaged))
    assert 10 < refused < 200


@pytest.mark.parametrize("marker", [0xC0, 0xC4, 0xDA, 0xDB, 0xDD])
def test_a_false_marker_in_a_long_scan_is_refused_on_receipt(marker):
    whole = encode(GRAINY.resize((640, 480), Image.Resampling.NEAREST), quality=100)
    assert len(whole) > 100_000
    with pytest.raises(UnreadablePhoto):
        check(whole[:5000] + bytes([0, 0xFF, marker, 1, 1]) + whole[5005:])


@pytest.mark.filterwarnings("ignore")
def test_faulty_metadata_never_costs_a_photo():
    exif = Image.Exif()
    exif[Base.Orientation], exif[IFD.GPSInfo] = 6, {GPS.GPSAltitudeRef: b"0"}
    turned = Image.fromarray(np.rot90(UPRIGHT))
    jpeg, png = (encode(turned, kind, exif=exif) for kind in ("JPEG", "PNG"))
    as_byte, as_text = (struct.pack(">HH", GPS.GPSAltitudeRef, kind) for kind in (1, 2))
    assert as_byte in jpeg
    assert_upright(decode(jpeg.replace(as_byte, as_text)))
    for marker, body in (
        (0xE0, b"JFIF\0"),
        (0xE2, b"ICC_PROFILE\0"),
        (0xE2, b"MPF\0II*\0"),
        (0xED, b"Photoshop 3.0\x008BIM\4\4"),
    ):
        assert_upright(decode(jpeg[:2] + struct.pack(">BBH", 0xFF, marker, len(body) + 2) + body + jpeg[2:]))
    text = b"zTXtnote\0\0" + zlib.compress(bytes(2_000_000))
    for chunk in (
        b"\0\0\0\3tEXta\0b1234",
        struct.pack(">I", len(text) - 4) + text + struct.pack(">I", zlib.crc32(text)),
    ):
        for place in (33, -12):
            assert_upright(decode(png[:place] + chunk + png[place:]))


@pytest.mark.parametrize(
    ("clock", "expected"),
    [
        ("1970-01-01T00:03:12", "2026-03-24T08:15:00+00:00"),
        ("2046-03-20T09:00:00+01:00", "2026-03-24T08:15:00+00:00"),
        ("2025-03-24T09:15:00", "2026-03-24T08:15:00+00:00"),
        ("2026-03-24T09:15:40", "2026-03-24T09:15:40+01:00"),
        ("2026-03-24T13:45:00", "2026-03-24T13:45:00+05:30"),
        ("2026-03-24T09:40:00", "2026-03-24T09:40:00"),
        ("2026-03-28T09:15:00", "2026-03-28T09:15:00"),
    ],
)
def test_a_fix_corrects_an_impossible_clock_and_gives_a_zone_unless_it_is_stale(clock, expected):
    assert best_time(datetime.fromisoformat(clock), FIX, NOW).isoformat() == expected


def test_reset_and_future_clocks_are_not_believed():
    wrong = ["0001-01-01", "1980-01-06", "2000-02-10", "2016-01-01T00:10", "2026-06-04", "9999-12-31"]
    right = ["2008-10-22", "2026-01-01T10:00", "2026-06-02T10:00"]
    assert [text for text in wrong + right if is_believable(datetime.fromisoformat(text), NOW)] == right


@pytest.mark.parametrize("kind", ["JPEG", "WEBP"])
@pytest.mark.parametrize("layout", ["<d {}/>", "<d>{}</d>"])
def test_xmp_gives_what_exif_lacks(kind, layout):
    facts = {
        "DateTimeOriginal": "2026-03-24T09:15:00+01:00",
        "GPSLatitude": "59,30.0S",
        "GPSLongitude": "18,15,0E",
    }
    one = 'e:{0}="{1}" ' if "/>" in layout else "<e:{0}>{1}</e:{0}>"
    body = layout.format("".join(one.format(*fact) for fact in facts.items()))
    packet = f'<x xmlns:e="http://ns.adobe.com/exif/1.0/">{body}</x>'.encode()
    assert read_capture(encode(GRAINY, kind, xmp=packet)) == Capture(FIX, -59.5, 18.25)
    assert read_capture(encode(GRAINY, kind, xmp=packet[:-9])) == Capture()


def clip(pixels, container="mp4", rotation=0, aspect=1, **metadata):
    file = io.BytesIO()
    with av.open(
        file, "w", format=container, options={"movflags": "use_metadata_tags"} if container == "mov" else {}
    ) as video:
        video.metadata.update(metadata)
        stream = video.add_stream("libx264", rate=2, width=pixels.shape[1], height=pixels.shape[0])
        stream.codec_context.sample_aspect_ratio = Fraction(aspect)
        if rotation:
            stream.set_display_rotation(rotation)
        for _ in range(3):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")))
        video.mux(stream.encode())
    return list(video_frames(io.BytesIO(file.getvalue())))


@pytest.mark.parametrize("quarters", range(4))
def test_a_videos_frames_are_as_a_player_shows_them(quarters):
    assert_upright(
        decode(clip(np.rot90(UPRIGHT, quarters)[:, ::2], rotation=-90 * quarters, aspect=2)[0].jpeg())
    )


def test_a_videos_frames_have_its_time_and_place():
    stated = {"creation_time": "2026-03-24T08:15:00Z", "location": "-59.5000+018.2500/"}
    apple = {
        "com.apple.quicktime.creationdate": "2026-03-24T09:15:00+0100",
        "com.apple.quicktime.location.ISO6709": "-59.5000+018.2500+012.000/",
    }
    for container, metadata in (("mp4", stated), ("matroska", stated), ("mov", apple)):
        last = clip(UPRIGHT, container, **metadata)[-1].capture
        assert last == Capture(FIX + timedelta(seconds=1), -59.5, 18.25)
    kept = clip(UPRIGHT, location="-59.3292+018.0686/")[0].jpeg()
    assert read_capture(kept) == Capture(None, -59.3292, 18.0686)
    assert last.time.tzinfo == timezone(timedelta(hours=1))
    assert clip(UPRIGHT, creation_time="1970-01-01T00:10:00Z")[0].capture == Capture()


@pytest.mark.parametrize("options", [{}, {"byteorder": ">"}, {"bigtiff": True}], ids=str)
def test_later_pages_are_counted_whatever_they_hold_and_never_opened(monkeypatch, options):
    with tifffile.TiffWriter(file := io.BytesIO(), **options) as writer:
        writer.write(UPRIGHT, metadata=None)
        writer.write(np.zeros((8, 8), np.complex64), metadata=None)  # Pillow cannot open this one
        writer.write(UPRIGHT[::4, ::4], subfiletype=1, metadata=None)
        writer.write(np.zeros((30_000, 2), np.uint8), rowsperstrip=1, metadata=None)
    monkeypatch.setattr(tiff_pages, "MOST_NUMBERS", 500)
    assert_upright(decode(file.getvalue()))
    assert decoding.later_pages(file.getvalue()) == 2


def test_tags_that_would_fill_the_memory_are_not_read(monkeypatch):
    monkeypatch.setattr(tiff_pages, "MOST_NUMBERS", 500)
    with pytest.raises(UnreadablePhoto, match="too many strips"):
        check(tiff(np.zeros((300, 2, 3), np.uint8), rowsperstrip=1))
    for count, position in ((1, 60), (600, None)):
        exif = Image.Exif()
        exif[IFD.GPSInfo] = {1: "N", 2: (60.0, 0.0, 0.0), 3: "E", 4: (15.0, 0.0, 0.0), 999: (7,) * count}
        for kind in ("PNG", "WEBP"):
            assert read_capture(encode(GRAINY, kind, exif=exif)).latitude == position
