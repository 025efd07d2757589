"""The phone's check is a second copy of the segmenter and the gates, so it is held to the first."""

import base64
import io

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from browsing import browsing
from endgrain.api.capture_setup import Limits
from endgrain.basics.domain import Stage
from endgrain.simulate.chain import empty_scene, log_photos
from endgrain.vision.faces import find_faces
from endgrain.vision.outline import Outline
from endgrain.vision.patch import Patch
from endgrain.vision.quality import exposure_of

CHECK = """async ([photo, isPile, limits]) => {
    const file = new Blob([Uint8Array.from(atob(photo), (char) => char.charCodeAt(0))]);
    return (await import("/capture/checking.js")).checkPhoto(file, isPile, limits);
}"""


def jpeg(picture):
    picture.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def test_the_phone_finds_the_servers_faces_and_fails_the_same_gates(stack):
    [(_, photo)] = log_photos(1802, 1, [Stage.FOREST])
    good = Image.open(io.BytesIO(photo))
    far, pile = Image.new("RGB", (400, 300), (60, 70, 40)), Image.new("RGB", (1200, 800))
    far.paste(good.resize((90, 68), Image.Resampling.LANCZOS), (150, 120))
    edge = np.array(find_faces(photo)[0].polygon)
    near = good.crop((*edge.min(0) - 15, *edge.max(0) + 15))
    for place in range(24):
        end = near.resize((200, 200), Image.Resampling.LANCZOS).rotate(90 * place)
        pile.paste(
            end.filter(ImageFilter.GaussianBlur(4 * (place == 8))), (place % 6 * 200, place // 6 * 200)
        )
    aside = Image.new("RGB", (1400, 900), (50, 45, 35))
    aside.paste(near.resize((480, 480)), (10, 210))
    between = aside.copy()
    between.paste(near.resize((400, 400)).rotate(180), (500, 250))
    cases = {
        ("off_centre",): aside,
        (): good,
        ("blurred",): good.filter(ImageFilter.GaussianBlur(5)),
        ("smeared",): Image.fromarray(cv2.filter2D(np.array(good), -1, np.eye(13) / 13)),
        ("dark",): good.point(lambda level: level // 10),
        ("cut_off",): good.crop((0, 0, good.width // 2, good.height)),
        ("oblique",): good.resize((good.width // 2, good.height)),
        ("too_small",): far,
    }
    with browsing(stack.system().connect().settings.api_url) as browser:
        browser.pages[0].goto("/capture/")

        def check(data, is_pile=False):
            given = [base64.b64encode(data).decode(), is_pile, Limits().model_dump(mode="json")]
            return browser.pages[0].evaluate(CHECK, given)

        for gates, picture in cases.items():
            found, face = check(jpeg(picture)), find_faces(jpeg(picture))[0]
            assert tuple(found["gates"]) == tuple(problem.gate for problem in face.problems) == gates
            assert found["retake"] == (face.patch is None)
            [seen], outline = found["faces"], Outline(np.array(face.polygon, float))
            assert [seen["narrow"], seen["wide"]] == pytest.approx(outline.widths, rel=0.03, abs=5)
            if face.patch:
                sharpness = exposure_of(Patch.from_bytes(face.patch)).sharpness
                assert seen["sharpness"] == pytest.approx(sharpness, rel=0.08), gates
        assert [face["x"] for face in check(jpeg(between))["faces"]] == [pytest.approx(700, abs=30)]
        assert check(empty_scene(0)) == {"faces": [], "gates": ["no_face"], "retake": True}
        found = check(jpeg(pile), is_pile=True)
        poor = [(face["x"] // 200, face["y"] // 200) for face in found["faces"] if face["failed"]]
        assert (len(found["faces"]) >= 20, poor, found["retake"]) == (True, [(2, 1)], False)
