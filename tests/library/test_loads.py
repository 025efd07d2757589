"""Measuring and counting on simulated piles, with their true outlines in place of the segmenter's."""

import io
import json
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import shapely
from PIL import Image
from typer.testing import CliRunner

from endgrain.basics.errors import EndgrainError
from endgrain.cli.app import app
from endgrain.loads.counting import count_logs
from endgrain.loads.diameters import measure_faces
from endgrain.loads.marker import marker_pdf
from endgrain.loads.numbering import in_runs, reading_order
from endgrain.loads.overlap import PileView
from endgrain.loads.picture import Mark, answer_picture
from endgrain.loads.terms import ATTESTED, CLAIMED, Dimensions, KnownLength, Outcome
from endgrain.loads.volume import Piece, sizes_of
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, Viewpoint, felled_logs

SIZE = (1600, 1200)
GREY = to_jpeg(np.full((*SIZE[::-1], 3), 128, np.uint8))


def circle(x, y, radius):
    return shapely.Point(x, y).buffer(radius)


def polygon(shape):
    return np.array(shape.exterior.coords[:-1]).round().astype(int).tolist()


@pytest.fixture(scope="module")
def logs():
    rng = np.random.default_rng(3)
    return felled_logs(rng, rng.uniform(160, 360, 60), side=128)


@pytest.fixture(scope="module")
def slanted(logs):
    rng = np.random.default_rng(4)
    pile = Pile(rng, logs[:40], width=2400)
    pile.add_marker(rng, pile.centres[20] - (0, 0, 2))
    camera = pile.camera(SIZE, yaw=28, pitch=8)
    return pile, camera, to_jpeg(pile.photograph(rng, camera))


@pytest.mark.parametrize("scaled_by", ["marker", "known_length", "camera"])
def test_each_kind_of_scale_measures_a_slanted_pile(slanted, scaled_by):
    pile, camera, photo = slanted
    ends, polygons = pile.centres[[0, 30]], pile.outlines(camera)
    (x1, y1), (x2, y2) = camera.project(ends)
    known = KnownLength(x1=x1, y1=y1, x2=x2, y2=y2, millimetres=np.linalg.norm(ends[0] - ends[1]))
    given = {
        "marker": Dimensions(),
        "known_length": Dimensions(known_length=known),
        "camera": Dimensions(millimetres_per_pixel=camera.millimetres_per_pixel),
    }
    found, true = (
        measure_faces(photo, polygons, given[scaled_by]),
        np.array([log.diameter for log in pile.logs]),
    )
    assert found.scaled_by == scaled_by
    assert np.abs(found.millimetres / true - 1).mean() < 0.03
    flat = np.array([2 * np.sqrt(shapely.Polygon(each).area / np.pi) for each in polygons])
    assert np.abs(flat * camera.millimetres_per_pixel / true - 1).mean() > 0.1


@pytest.mark.parametrize(("hidden", "is_found"), [(1, True), (2, False)])
def test_a_marker_may_have_one_square_hidden(slanted, hidden, is_found):
    pile, camera, photo = slanted
    image = Image.open(io.BytesIO(photo))
    for x, y in (
        camera.project(pile.centres[20] + [(-48, -86, 0), (48, -86, 0)])[:hidden].astype(int).tolist()
    ):
        image.paste("brown", (x - 12, y - 12, x + 12, y + 12))
    assert (
        measure_faces(to_jpeg(np.array(image)), pile.outlines(camera), Dimensions()) is not None
    ) == is_found


def test_a_partly_hidden_face_is_completed_and_a_sliver_is_not_measured():
    face = circle(500, 500, 150)
    shapes = [
        face,
        face - circle(700, 500, 130),
        face & shapely.box(0, 0, 560, 999),
        face - circle(580, 500, 190),
    ]
    found = measure_faces(GREY, [polygon(each) for each in shapes], Dimensions(millimetres_per_pixel=2))
    assert found.millimetres[:3] == pytest.approx([600] * 3, rel=0.01)
    assert found.millimetres[3] is None


def test_without_a_scale_nothing_is_measured_and_a_point_beyond_the_photo_is_refused():
    faces = [polygon(circle(500, 500, 150))]
    assert measure_faces(GREY, faces, Dimensions()) is None
    with pytest.raises(EndgrainError, match="1600 x 1200"):
        measure_faces(
            GREY, faces, Dimensions(known_length=KnownLength(x1=0, y1=0, x2=9, y2=1300, millimetres=99))
        )


def test_the_sheet_is_an_a4_page():
    width, height = map(float, re.search(rb"/MediaBox \[ 0 0 ([\d.]+) ([\d.]+)", marker_pdf()).groups())
    assert (width / 72 * 25.4, height / 72 * 25.4) == pytest.approx((210, 297), abs=0.01)


def test_classes_and_hubers_volume():
    sizes = sizes_of([Piece(200, 5), Piece(249, 4), Piece(250, 4, taper_mm_per_m=25)])
    assert [(each.from_cm, each.logs, each.volume_m3) for each in sizes.classes] == [
        (20, 2, 0.352),
        (25, 1, 0.283),
    ]
    assert sizes.volume_m3 == 0.635
    assert sizes_of([Piece(200, 5), Piece(200, None)]).volume_m3 is None


def view_of(pile, x, yaw, known=()):
    """A photo's layout, with faces cut by its frame, and which log each face is."""
    camera = Viewpoint(SIZE, np.array([x, -pile.height / 2, 0]), distance=1900, yaw=yaw)
    shapes = [shapely.Polygon(each).buffer(0) for each in pile.outlines(camera)]
    cut = {n: shape & shapely.box(0, 0, *SIZE) for n, shape in enumerate(shapes)}
    shown = [n for n, shape in cut.items() if shape.area > 0.3 * shapes[n].area]
    return PileView(
        [polygon(cut[n].convex_hull) for n in shown], [f"L{n}" if n in known else None for n in shown]
    ), shown


@pytest.mark.parametrize("known", [(), range(0, 60, 2)], ids=["all too small", "half identified"])
def test_overlapping_photos_count_each_log_once(logs, known):
    pile = Pile(np.random.default_rng(1), logs, width=4200, stagger=30)
    layouts, shown = zip(
        *(view_of(pile, *each, known) for each in ((1000, 8), (3200, 5), (2100, -8))), strict=True
    )
    count = count_logs(layouts)
    assert sum(map(len, shown)) > 90
    assert sorted(tuple({shown[photo][face] for photo, face in log}) for log in count.logs) == [
        (n,) for n in range(60)
    ]
    assert count.at_least == 60


def test_two_stacks_are_never_lined_up_even_when_their_logs_pack_alike(logs):
    rng = np.random.default_rng(2)
    for stacks in (
        (logs, logs[::-1]),
        [[replace(log, diameter=250) for log in each] for each in (logs, logs[::-1])],
    ):
        layouts = [view_of(Pile(rng, each, width=4200), 2100, 0)[0] for each in stacks]
        sizes, count = [len(each.polygons) for each in layouts], count_logs(layouts)
        assert (len(count.logs), count.at_least) == (sum(sizes), max(sizes))


def test_faces_are_numbered_row_by_row():
    centres = [(300, 205), (100, 195), (300, 95), (100, 104), (200, 100)]
    assert reading_order([polygon(circle(x, y, 45)) for x, y in centres]) == [5, 4, 3, 1, 2]
    assert in_runs([9, 1, 2, 3, 7, 6]) == "1-3, 6, 7, 9"


def test_outcomes_can_be_told_apart_in_grey():
    shapes = []
    for outcome in (*Outcome, ATTESTED, CLAIMED):
        jpeg = answer_picture(GREY, [Mark(polygon(circle(800, 600, 300)), "", outcome)], "Ålö\n<b>", [], 1600)
        shapes.append(np.array(Image.open(io.BytesIO(jpeg)).convert("L"), int)[540:660, 740:860])
    assert min((np.abs(one - other) > 50).sum() for one, other in combinations(shapes, 2)) > 400


def test_the_measure_command_needs_no_server_and_reports_what_it_cannot_read(slanted, tmp_path, monkeypatch):
    monkeypatch.setenv("ENDGRAIN_HOME", str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pile.jpg").write_bytes(slanted[2])
    (tmp_path / "notes.jpg").write_text("no picture")
    arguments = ["measure", "pile.jpg", "notes.jpg", "--length", "4", "--pictures", ".", "--json"]
    pile, notes = map(
        json.loads, CliRunner().invoke(app, arguments, catch_exceptions=False).stdout.splitlines()
    )
    true = sum(np.pi / 4 * (log.diameter / 1000) ** 2 * 4 for log in slanted[0].logs)
    assert (pile["scaled_by"], pile["sizes"]["volume_m3"]) == ("marker", pytest.approx(true, rel=0.15))
    assert "not a picture" in notes["reason"]
    assert Image.open(tmp_path / "pile.answer.jpg").width == 2048
