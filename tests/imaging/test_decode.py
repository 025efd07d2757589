import io
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import Base

from endgrain.imaging import decode as decoding
from endgrain.imaging.decode import UnreadablePhoto, decode
from endgrain.imaging.metadata import read_capture

ROWS, COLUMNS = np.mgrid[:96, :128]
UPRIGHT = np.dstack([2 * COLUMNS, 2 * ROWS + 60, 255 - ROWS - COLUMNS]).astype(np.uint8)
FORMATS = ["JPEG", "PNG", "TIFF", "BMP", "WEBP", "HEIF"]
AS_STORED = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def encode(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


FILES = {kind: encode(Image.fromarray(UPRIGHT), kind) for kind in FORMATS}


def assert_upright(data):
    picture = decode(data)
    assert picture.size == (128, 96)
    assert np.abs(picture.pixels.astype(int) - UPRIGHT).mean() < 4


@pytest.mark.parametrize("kind", FORMATS)
def test_each_format_decodes_and_is_refused_when_truncated(kind):
    assert_upright(FILES[kind])
    with pytest.raises(UnreadablePhoto):
        decode(FILES[kind][: len(FILES[kind]) * 3 // 4], longest_side=16)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP", "HEIF"])
@pytest.mark.parametrize("orientation", AS_STORED)
def test_a_photo_is_turned_upright_exactly_once(kind, orientation):
    exif = Image.Exif()
    exif[Base.Orientation] = orientation
    assert_upright(
        encode(Image.fromarray(UPRIGHT).transpose(AS_STORED[orientation]), kind, exif=exif.tobytes())
    )


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
@pytest.mark.parametrize("bits", [12, 16])
def test_deep_pixels_keep_their_tones(suffix, bits):
    deep = UPRIGHT.astype(np.uint16) << (bits - 8)
    assert_upright(cv2.imencode(suffix, deep[..., ::-1])[1].tobytes())
    grey = decode(cv2.imencode(suffix, deep[..., 0])[1].tobytes()).pixels
    assert np.abs(grey.astype(int) - UPRIGHT[..., :1]).max() <= 2


def test_a_reduced_jpeg_reports_its_full_size():
    picture = decode(FILES["JPEG"], longest_side=32)
    assert (picture.size, picture.pixels.shape) == ((128, 96), (24, 32, 3))


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(decoding, "MAX_PIXELS", 128 * 96 - 1)
    with pytest.raises(UnreadablePhoto, match="128 x 96"):
        decode(FILES["PNG"])


@pytest.mark.filterwarnings("ignore")
@given(st.sampled_from(FORMATS), st.dictionaries(st.integers(0, 300), st.integers(0, 255), max_size=4))
def test_a_damaged_file_gives_a_picture_or_a_reason(kind, changes):
    data = bytearray(FILES[kind])
    for place, value in changes.items():
        data[place % len(data)] = value
    with suppress(UnreadablePhoto):
        picture = decode(bytes(data))
        assert (picture.pixels.dtype, picture.pixels.shape) == (np.uint8, (*picture.size[::-1], 3))
        assert read_capture(bytes(data)).latitude is None


def test_real_files_decode_with_sane_tones(shared_data):
    files = [path for path in shared_data.glob("formats/photos/*/*") if path.parent.name != "licences"]
    assert len(files) > 15
    for path in files:
        assert 10 < decode(path.read_bytes(), 256).pixels.mean() < 245, path.name


def test_real_turned_and_mirrored_files_match_the_upright_one(shared_data):
    upright, *others = (
        decode(path.read_bytes(), 256) for path in sorted(shared_data.glob("formats/photos/orientation/*"))
    )
    assert len(others) == 3
    for picture in others:
        assert picture.size == upright.size
        assert np.abs(picture.pixels.astype(int) - upright.pixels).mean() < 3
