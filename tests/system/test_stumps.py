"""Stumps and flipped photos, through the real steps."""

from itertools import permutations

import numpy as np
import pytest

from endgrain.basics.domain import Stage
from endgrain.custody.answers.results import photos_numbered
from endgrain.custody.common.records import Site
from endgrain.custody.linking.settling import reading, writing
from endgrain.custody.registry.catalogue import save_sites
from endgrain.imaging.metadata import Capture
from endgrain.simulate.chain import log_photos
from endgrain.simulate.edits import edited
from trade import NORTH, plot


@pytest.fixture(scope="module")
def photos():
    return dict(log_photos(2601, 1, (Stage.FOREST, Stage.SAWMILL, Stage.STUMP)))


def flipped(jpeg):
    return edited(np.random.default_rng(0), jpeg, ["turn", "crop", "mirror", "tone"])


def faces_after(bench, arrivals):
    """By stage. Each photo is done before the next comes, and only the stump's has a position."""
    with writing(bench.backend.database, "manager") as connection:
        save_sites(connection, [Site(name="Ridge", plot=plot(NORTH))])
    sent = []
    for stage, jpeg in arrivals:
        sent.append(bench.send(jpeg, stage, device=Capture(None, *NORTH) if stage is Stage.STUMP else None))
        bench.finish()
    with reading(bench.backend.database) as connection:
        return {photo.stage: photo.faces[0] for photo in photos_numbered(connection, sent)}


@pytest.mark.parametrize("order", [*permutations((Stage.SAWMILL, Stage.STUMP))], ids=" then ".join)
def test_a_stump_proves_its_log(bench, photos, order):
    faces = faces_after(bench, [(stage, photos[stage]) for stage in order])
    received = faces[Stage.SAWMILL]
    assert (received.origin_grade, received.sites, received.flags) == ("proven", ["Ridge"], [])
    assert received.log == faces[Stage.STUMP].log


@pytest.mark.parametrize("source", [Stage.SAWMILL, Stage.FOREST])
@pytest.mark.parametrize("step", [1, -1], ids=["the copy comes last", "the copy comes first"])
def test_a_flipped_copy_proves_nothing(bench, photos, source, step):
    sent = {stage: photos[stage] for stage in (source, Stage.SAWMILL)} | {
        Stage.STUMP: flipped(photos[source])
    }
    faces = faces_after(bench, list(sent.items())[::step])
    received, stump = faces[Stage.SAWMILL], faces[Stage.STUMP]
    assert not received.origin_grade.needs_no_action
    assert (stump.log != received.log, stump.verdict, stump.flags) == (True, "review", ["reused_photo"])
