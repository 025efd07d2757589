import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from endgrain.simulate.backdrops import forest_floor
from endgrain.simulate.camera import Pose, Scene, to_jpeg
from endgrain.simulate.chain import empty_scene
from endgrain.simulate.cut import saw
from endgrain.simulate.tree import Tree
from endgrain.training.sources import rasterise
from endgrain.vision.faces import find_faces
from endgrain.vision.outline import warp


def scene_with(*poses, shape=(600, 800)):
    rng = np.random.default_rng(31)
    scene, cuts = Scene(forest_floor(rng, shape)), [saw(rng, Tree(rng)) for _ in poses[:4]]
    for number, pose in enumerate(poses):
        scene.place(rng, cuts[number % len(cuts)], pose)
    return scene.expose(rng), scene.labels


def iou(face, true):
    found = rasterise([np.array(face.polygon)], true.shape) > 0
    return (found & true).sum() / (found | true).sum()


@pytest.mark.parametrize(
    ("pose", "shape", "gates"),
    [(Pose((300, 300), 590), (600, 600), []), (Pose((1500, 300), 280), (900, 2000), ["off_centre"])],
    ids=["tight crop", "wide scene"],
)
def test_one_log_is_outlined(pose, shape, gates):
    pixels, labels = scene_with(pose, shape=shape)
    [face] = find_faces(to_jpeg(pixels))
    assert iou(face, labels > 0) > 0.94
    assert face.patch
    assert [problem.gate for problem in face.problems] == gates


def test_every_face_of_a_pile_is_counted_and_usable():
    small = [Pose((560 + 84 * x + 42 * (y % 2), 150 + 74 * y), 82) for x in range(6) for y in range(7)]
    pixels, _ = scene_with(Pose((260, 400), 330), *small, shape=(800, 1100))
    faces = find_faces(to_jpeg(pixels))
    assert len(faces) == 43
    assert all(face.patch for face in faces)


@pytest.mark.parametrize("seed", range(6))
def test_a_scene_without_a_log_has_no_face(seed):
    assert find_faces(empty_scene(seed)) == []


@settings(max_examples=12)
@given(st.sampled_from([1, 2, 31, 700]), st.sampled_from([1, 3, 64, 5000]), st.sampled_from([0, 255]))
def test_a_blank_picture_of_any_shape_has_no_face(height, width, level):
    assert find_faces(to_jpeg(np.full((height, width, 3), level, np.uint8))) == []


@pytest.mark.parametrize(
    ("gate", "pose", "spoil", "blocking"),
    [
        ("too_small", Pose((400, 300), 60), None, True),
        ("blurred", Pose((400, 300), 500), lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4), True),
        ("dark", Pose((400, 300), 500), lambda pixels: pixels // 8, False),
        ("oblique", Pose((400, 300), 520, tilt=58), None, False),
        ("cut_off", Pose((90, 300), 500), None, False),
    ],
)
def test_a_gate_gives_its_value_its_limit_and_advice(gate, pose, spoil, blocking):
    pixels, _ = scene_with(pose)
    face = find_faces(to_jpeg(spoil(pixels) if spoil else pixels))[0]
    [problem] = face.problems
    assert (problem.gate, problem.blocking, face.patch is None) == (gate, blocking, blocking)
    assert (problem.value > problem.limit) == (gate in ("oblique", "cut_off"))
    assert problem.advice in str(problem)


@pytest.mark.parametrize("sigma", [5, 6, 7])
def test_an_end_that_is_almost_too_blurred_to_find_is_refused_either_way(sigma):
    """Rounding decides whether the segmenter is sure enough of it. Both answers ask for a retake."""
    pixels, _ = scene_with(Pose((400, 300), 500))
    faces = find_faces(to_jpeg(cv2.GaussianBlur(pixels, (0, 0), sigma)))
    found = [(face.patch, [problem.gate for problem in face.problems]) for face in faces]
    assert found in ([], [(None, ["blurred"])])


def test_the_polygon_is_in_pixels_of_the_upright_full_photo():
    pixels, labels = scene_with(Pose((250, 300), 420))
    exif, file = Image.Exif(), io.BytesIO()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(pixels).resize((4000, 3000)).rotate(90, expand=True).save(file, "JPEG", exif=exif)
    [face] = find_faces(file.getvalue())
    assert iou(face, (labels > 0).repeat(5, axis=0).repeat(5, axis=1)) > 0.94


@given(st.floats(0.08, 1.5), st.floats(0, 6.3))
def test_a_warp_moves_the_picture_as_it_moves_points(scale, angle):
    x, y = np.meshgrid(np.arange(400) + 0.5, np.arange(300) + 0.5)
    blob = np.exp(-((x - 231) ** 2 + (y - 140) ** 2) / 200).astype(np.float32)
    linear = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    moved = cv2.moments(warp(blob, np.c_[linear, 64 - linear @ (231, 140)], (128, 128)))
    assert np.array([moved["m10"], moved["m01"]]) / moved["m00"] + 0.5 == pytest.approx([64, 64], abs=0.1)


def test_the_command_goes_on_after_a_bad_file(command, tmp_path):
    (tmp_path / "a.jpg").write_text("not a photo")
    (tmp_path / "b.jpg").write_bytes(to_jpeg(scene_with(Pose((400, 300), 500))[0]))
    bad, good = command("segment", tmp_path / "a.jpg", f"{tmp_path}/./b.jpg")
    assert bad["faces"] == [] and "not a picture" in bad["reason"]
    assert good["photo"] == f"{tmp_path}/./b.jpg" and len(good["faces"]) == 1
