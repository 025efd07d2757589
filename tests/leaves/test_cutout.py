import io
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image

from endgrain.imaging.decode import decode
from endgrain.leaves.cutout import NoLeaf
from endgrain.leaves.portrait import portray
from endgrain.leaves.relief import both_ways_up
from endgrain.leaves.retake import retaken
from endgrain.leaves.softness import softness
from endgrain.leaves.subject import cut_out
from endgrain.simulate.leaf_scenes import Props, Setting, leaf_scene
from endgrain.simulate.leaves import KNOWN, draw_leaf, photograph

LEAF = draw_leaf(KNOWN["waveleaf"], np.random.default_rng(0))
WHITE = np.array([240, 240, 240])


def encoded(pixels, kind="PNG", **options):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def on_card(colour=WHITE, seed=0):
    return photograph(*LEAF, np.random.default_rng(seed), np.array(colour))


def overlap_with_clean(photo):
    clean, found = (portray(cut_out(each)).opacity > 0.5 for each in (encoded(on_card()), photo))
    return max((clean & view).sum() / (clean | view).sum() for view in both_ways_up(found))


@settings(max_examples=15)
@given(st.tuples(st.integers(0, 255), st.integers(0, 255), st.integers(120, 255)), st.integers(0, 1000))
def test_turn_size_and_card_leave_the_portrait_alone(colour, seed):
    assert overlap_with_clean(encoded(on_card(colour, seed))) > 0.92


@pytest.mark.parametrize("colour", [(0, 0, 0), (150, 100, 60), (200, 30, 30), (20, 150, 110)])
def test_dark_brown_and_green_surfaces_work(colour):
    assert overlap_with_clean(encoded(on_card(colour))) > 0.92


@pytest.mark.parametrize("corner", [(300, 150), (-90, -80), (700, 400)])
def test_a_card_on_a_table_is_not_the_leaf(corner):
    table = Image.new("RGB", (1200, 900), (140, 95, 60))
    card = Image.fromarray(on_card()).convert("RGBA").rotate(20, expand=True)
    table.paste(card, corner, card)
    assert overlap_with_clean(encoded(np.array(table))) > 0.92


def test_a_small_leaf_beside_a_coin_in_a_large_photo_is_found():
    photo = cv2.copyMakeBorder(on_card(), 900, 600, 500, 1700, cv2.BORDER_REPLICATE)
    cv2.circle(photo, (1900, 700), 70, (90, 90, 100), -1)
    assert overlap_with_clean(encoded(photo, "JPEG")) > 0.9


def test_a_shadow_is_not_part_of_the_leaf():
    colours, opacity = LEAF
    surface = 230 * (1 - 0.3 * np.roll(cv2.blur(opacity, (9, 9)), (12, 12), (0, 1)))[..., None]
    photo = surface + opacity[..., None] * (colours - surface)
    assert overlap_with_clean(encoded(photo.astype(np.uint8))) > 0.92


def test_a_deep_shadow_that_the_leaf_tints_is_not_part_of_it_either():
    colours, opacity = LEAF
    shadow = np.roll(cv2.blur(opacity, (25, 25)), (20, 20), (0, 1))[..., None]
    surface = 230 * (1 - shadow * np.array([0.62, 0.55, 0.68]))
    photo = encoded((surface + opacity[..., None] * (colours - surface)).astype(np.uint8))
    assert overlap_with_clean(photo) > 0.92
    assert cut_out(photo, keep_shadows=True).opacity.sum() > 1.1 * cut_out(photo).opacity.sum()


@pytest.mark.parametrize("setting", [Setting.HAND, Setting.FLOOR, Setting.TWIG])
def test_the_subject_is_found_in_a_scene(setting):
    rng = np.random.default_rng(0)
    sky = cv2.resize(rng.integers(40, 220, (9, 12, 3), np.uint8), (800, 600), interpolation=cv2.INTER_CUBIC)
    props = Props([sky], [draw_leaf(species, rng) for species in KNOWN.values()])
    scenes = [leaf_scene(LEAF, setting, props, (600, 800), rng)[0] for _ in range(3)]
    assert np.median([overlap_with_clean(encoded(scene, "JPEG")) for scene in scenes]) > 0.85


def test_real_photos_of_other_things_have_no_leaf(shared_data):
    folders = ("logs/piles/test", "logs/faces/test", "logs/scenes", "not-wood")
    for path in (sorted((shared_data / folder).glob("*.jpg"))[at] for folder in folders for at in (1, -1)):
        with pytest.raises(NoLeaf, match="no leaf"):
            cut_out(path.read_bytes())


def test_exif_rotation_heic_and_16_bits_give_the_clean_result():
    pixels, exif = on_card(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    turned = encoded(np.rot90(pixels), exif=exif)
    assert np.array_equal(cut_out(turned).opacity, cut_out(encoded(pixels)).opacity)
    deep = cv2.imencode(".png", pixels[..., ::-1].astype(np.uint16) * 16)[1].tobytes()
    assert min(map(overlap_with_clean, (deep, encoded(pixels, "HEIF", quality=90)))) > 0.97


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (400, 300)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_blank_photo_has_no_leaf(shape, level):
    with pytest.raises(NoLeaf):
        cut_out(encoded(np.full((*shape, 3), level, np.uint8)))


@settings(max_examples=20)
@given(st.integers(1, 300), st.integers(1, 300), st.integers(0, 1000))
def test_any_picture_gives_finite_measures_or_no_leaf(height, width, seed):
    rng, pixels = np.random.default_rng(seed), np.full((height, width, 3), 230, np.uint8)
    for ends in rng.integers(0, (width, height), (rng.integers(1, 5), 2, 2)).tolist():
        cv2.line(pixels, *ends, rng.integers(0, 255, 3).tolist(), int(rng.integers(1, 40)))
    with suppress(NoLeaf):
        assert np.isfinite(softness(portray(cut_out(encoded(pixels))))).all()


def test_a_retake_is_repeatable_and_mirrors_the_shape():
    photo = encoded(on_card())
    assert retaken(photo) == retaken(photo)
    assert overlap_with_clean(encoded(decode(retaken(photo)).pixels[:, ::-1])) > 0.9


def test_blur_raises_both_measures_of_softness():
    sharp, soft = (softness(portray(cut_out(encoded(cv2.blur(on_card(), (n, n)))))) for n in (1, 5))
    assert (soft > sharp).all()


def test_real_scans_of_every_species_stand_upright(shared_data):
    for folder in sorted((shared_data / "leaves" / "swedish").iterdir()):
        scan = Image.open(min(folder.iterdir()))
        turned = scan.rotate(67, Image.Resampling.BILINEAR, expand=True, fillcolor=(90, 140, 200))
        first, second = (portray(cut_out(encoded(np.array(each), "JPEG"))).opacity for each in (scan, turned))
        assert min(np.abs(first - view).sum() for view in both_ways_up(second)) < 0.15 * first.sum(), (
            folder.name
        )
