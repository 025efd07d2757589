import json

import numpy as np
import pytest
from PIL import Image

from endgrain.basics.errors import EndgrainError
from endgrain.ingest.files import files_in
from endgrain.training.annotations import read_annotations

TRIANGLE = [[0.1, 0.1], [0.9, 0.1], [0.5, 0.8]]
YOLO = "0 0.1 0.1 0.9 0.1 0.5 0.8\n"


def coco(file_name="a.jpg", classes=("log",), **shape):
    shape = shape or {"segmentation": [[1, 1, 3, 1, 2, 3], [20, 10, 180, 10, 100, 80]]}
    return json.dumps(
        {
            "images": [{"id": 7, "file_name": file_name, "width": 200, "height": 100}],
            "categories": [{"id": number, "name": name} for number, name in enumerate(classes)],
            "annotations": [
                {"image_id": 7, "category_id": number, **shape} for number in range(len(classes))
            ],
        }
    )


def read(folder, labels, photo="a.jpg", label=None):
    for name, text in {photo: "", **labels}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, newline="")
    Image.new("RGB", (200, 100)).save(folder / photo, "JPEG")
    return read_annotations(folder, list(files_in(folder)), label)


@pytest.mark.parametrize(
    ("photo", "labels"),
    [
        ("a.jpg", {"a.txt": YOLO, "classes.txt": "log\n"}),
        ("a.JPG", {"a.txt": "\ufeff\r\n" + YOLO.replace(" ", "\t").replace("\n", " \r\n\r\n")}),
        ("images/train/a.jpg", {"labels/train/a.txt": YOLO}),
        ("a.jpg", {"_annotations.coco.json": coco(), "notes.json": "[]"}),
        ("images/a.jpg", {"annotations/train.json": "\ufeff" + coco("C:\\photos\\a.jpg")}),
        ("a.jpg", {"outlines.json": json.dumps({"a.jpg": TRIANGLE})}),
    ],
)
def test_every_layout_gives_the_same_outline(tmp_path, photo, labels):
    [annotation] = read(tmp_path, labels, photo)
    assert annotation.exact and np.allclose(annotation.outlines, [TRIANGLE])
    assert np.allclose(annotation.read(100).outlines, [np.multiply(TRIANGLE, (100, 50))])


@pytest.mark.parametrize("labels", [{"a.txt": "0 0.5 0.4 0.2 0.6"}, {"c.json": coco(bbox=[80, 10, 40, 60])}])
def test_a_box_becomes_the_ellipse_in_it(tmp_path, labels):
    [annotation] = read(tmp_path, labels)
    [outline] = annotation.outlines
    assert not annotation.exact
    assert np.allclose([outline.min(axis=0), outline.max(axis=0)], [[0.4, 0.1], [0.6, 0.7]])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ({}, "no photo with COCO or YOLO labels"),
        ({"a.txt": "\n0 100 50 20 20"}, "a.txt, line 2: .* fractions"),
        ({"a.txt": "0 0,5 0,5 0,2 0,2"}, "a.txt, line 1"),
        ({"a.txt": "0 nan 0.5 0.2 0.2"}, "a.txt, line 1"),
        ({"c.json": coco("b.jpg")}, "no photos are named 'b.jpg'"),
        ({"c.json": coco(segmentation={"counts": "x"})}, "run-length"),
        ({"c.json": '{"annotations": [{}]}'}, "not valid COCO"),
        ({"c.json": coco(bbox=[None, 1, 2, 3])}, "a.jpg lacks a number"),
        ({"outlines.json": '{"a.jpg": [[1, 1], [90, 1], [50, 80]]}'}, "far outside"),
        ({"c.json": "{"}, "not JSON"),
        ({"outlines.json": '{"a.jpg": 3}'}, "outlines.json"),
        ({"c.json": coco(classes=("log", "pith"))}, "classes log, pith"),
    ],
)
def test_doubtful_labels_name_their_cause(tmp_path, labels, cause):
    with pytest.raises(EndgrainError, match=cause):
        read(tmp_path, labels)


def test_one_class_of_several_can_be_chosen(tmp_path):
    [annotation] = read(tmp_path, {"a.txt": YOLO + "1 0.5 0.5 0.1 0.1"}, label="0")
    assert np.allclose(annotation.outlines, [TRIANGLE])
