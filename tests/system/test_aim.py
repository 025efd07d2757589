"""A tag goes to the end that its photo is aimed at, and never to a neighbour."""

import io

import numpy as np
import pytest
from PIL import Image, ImageFilter

from endgrain.basics.domain import Stage
from endgrain.custody.linking.sightings import sightings_of
from endgrain.simulate.chain import log_photos
from endgrain.vision.faces import find_faces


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
