"""A tag goes to the end that its photo is aimed at, and never to a neighbour."""

import io
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from sqlalchemy import select

from endgrain.basics.domain import Stage
from endgrain.custody.answers.photo_list import needs_retake
from endgrain.custody.linking.sightings import sightings_of
from endgrain.db.tables import photos
from endgrain.simulate.chain import log_photos
from endgrain.vision.aim import aim_of
from endgrain.vision.faces import find_faces
from endgrain.vision.outline import Outline
from endgrain.vision_worker.successors import with_former_subject


def end(number, side):
    [(_, photo)] = log_photos(3101, number, [Stage.FOREST])
    edge = np.array(find_faces(photo)[0].polygon)
    return Image.open(io.BytesIO(photo)).crop((*edge.min(0) - 10, *edge.max(0) + 10)).resize((side, side))


def beside_a_larger_neighbour(blur):
    """With no `blur`, there is nothing in the middle, as if the end there could not be found."""
    picture = Image.new("RGB", (1400, 900), (50, 45, 35))
    picture.paste(end(1, 480), (10, 210))
    if blur is not None:
        picture.paste(end(2, 400).filter(ImageFilter.GaussianBlur(blur)), (500, 250))
    picture.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def tags_of(bench, face):
    with bench.backend.database.snapshot() as connection:
        return sightings_of(connection, [face["face"]])[0].tags


@pytest.mark.parametrize("blur", [0, 4, None])
def test_a_neighbour_never_takes_the_tag(bench, blur):
    bench.send(beside_a_larger_neighbour(blur), tag="T-1")
    *aimed_at, neighbour = bench.finish()[0]["faces"]
    assert np.mean(neighbour["polygon"], axis=0)[0] < 400
    assert [tags_of(bench, face) for face in aimed_at] == {0: [{"T-1"}], 4: [{"T-1"}], None: []}[blur]
    assert tags_of(bench, neighbour) == set()
    assert any("not aimed at it" in each for each in neighbour["advice"]) == (blur is None)


def test_a_fixed_camera_need_not_be_aimed(bench):
    bench.send(beside_a_larger_neighbour(None), tag="T-1", camera="infeed")
    [face] = bench.finish()[0]["faces"]
    assert (tags_of(bench, face), face["advice"]) == ({"T-1"}, [])


def test_a_tagged_photo_that_is_aimed_beside_its_face_needs_a_retake(bench):
    tagged = bench.send(beside_a_larger_neighbour(None), tag="T-1")
    bench.send(beside_a_larger_neighbour(None) + b"\0", site="Ridge")
    bench.finish()
    assert bench.rows(select(photos.c.id).where(needs_retake())) == [(tagged,)]


def disc(x, width):
    turns = np.exp(2j * np.pi * np.arange(40) / 40) * width / 2
    return Outline(np.c_[turns.real + 2000 + x, turns.imag + 1500])


@pytest.mark.parametrize(
    ("faces", "place", "is_doubtful"),
    [
        ([disc(1100, 1400), disc(0, 800)], 1, False),
        ([disc(1000, 1300)], 0, True),
        ([disc(900, 850)], 0, True),
        ([disc(500, 300)], 0, False),
        ([disc(900, 1700), disc(0, 90)], 0, False),
        ([disc(x, 300) for x in range(-1500, 1500, 300)], 0, False),
    ],
)
def test_the_aim_is_the_face_in_the_middle(faces, place, is_doubtful):
    found, problems = aim_of(faces, (4000, 3000))
    assert (found, bool(problems)) == (place, is_doubtful)


def test_a_photo_that_is_read_again_keeps_its_tag_on_the_same_face():
    middle, neighbour = find_faces(beside_a_larger_neighbour(0))
    stored = SimpleNamespace(polygon=neighbour.polygon, problems=[])
    assert with_former_subject([middle, neighbour], stored) == [neighbour, middle]
