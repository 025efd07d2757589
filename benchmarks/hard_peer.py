"""RootSIFT and MAGSAC beside endgrain on the hard trials: each sawmill photo is sought among the forest's.

The peer has no segmenter, so it gets endgrain's faces, cut out, at no cost. It has no threshold either, so it
gets the best that there is: just above the highest count that two different logs reach in any trial.
"""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from endgrain.basics.arrays import Array
from endgrain.basics.domain import Stage, Verdict
from endgrain.cli.labelled import labels_in
from endgrain.cli.output import track
from endgrain.cli.runtime import start_models
from endgrain.evaluation.enrolment import enrol
from endgrain.evaluation.labels import Labelled
from endgrain.matching.gallery import Gallery
from endgrain.matching.policy import Policy
from endgrain.pipelines import DEFAULT
from endgrain.vision.patch import SIDE, Patch

KEYPOINTS = 3000
CONTRAST = 0.01
"""A quarter of OpenCV's threshold, which finds too few keypoints on wood."""
RATIO = 0.9
TOLERANCE = 5
"""In pixels of the patch."""
TRIES = 10_000
SCALES = (1 / 3, 3)
"""Patches are of one size, so a homography that scales them more is a false one."""

Described = tuple[Array, Array]


@dataclass(frozen=True)
class Sought:
    """One sawmill photo's best scores against its own log and against any other."""

    own: float
    other: float
    core_seconds: float


def cut_out(photo: Labelled) -> Patch | None:
    faces = DEFAULT.find_faces(photo.path.read_bytes(), photo.stage)
    return Patch.from_bytes(faces[0].patch, "L") if faces and faces[0].patch else None


def root_sift(patch: Patch) -> Described:
    sift = cv2.SIFT.create(contrastThreshold=CONTRAST)  # its own limit would count keypoints off the face
    found = sift.detect(patch.grey, patch.outline.mask(patch.grey.shape).astype(np.uint8))
    keypoints, values = sift.compute(patch.grey, nlargest(KEYPOINTS, found, key=lambda each: each.response))
    return np.array([each.pt for each in keypoints]), np.sqrt(values / values.sum(axis=1, keepdims=True))


def inliers(ours: Described, theirs: Described) -> int:
    """Mutual nearest neighbours that pass the ratio test and fit one homography."""
    alike = ours[1] @ theirs[1].T
    rows, nearest, mutual = np.arange(len(alike)), alike.argmax(axis=1), alike.max(axis=0)
    best = alike[rows, nearest]
    alike[rows, nearest] = 0
    kept = (best == mutual[nearest]) & (1 - best < RATIO**2 * (1 - alike.max(axis=1)))
    if kept.sum() < 4:
        return 0
    mapping, fits = cv2.findHomography(
        ours[0][kept], theirs[0][nearest[kept]], cv2.USAC_MAGSAC, TOLERANCE, maxIters=TRIES
    )
    if mapping is None:
        return 0
    middle, *beside = cv2.perspectiveTransform(SIDE / 2 + np.array([[(0, 0), (1, 0), (0, 1)]]), mapping)[0]
    scales = np.linalg.svd(np.array(beside) - middle, compute_uv=False)
    return int(fits.sum()) if SCALES[0] < scales[1] <= scales[0] < SCALES[1] else 0


def _sought(photo: Labelled, scores: list[tuple[str, float]], began: float) -> Sought:
    own, other = (
        max((score for log, score in scores if (log == photo.log) is same), default=0)
        for same in (True, False)
    )
    return Sought(own, other, time.process_time() - began)


def by_the_peer(forest: list[Labelled], sawmill: list[Labelled]) -> Iterator[Sought]:
    gallery = [(photo.log, root_sift(patch)) for photo in forest if (patch := cut_out(photo))]
    for photo in track(sawmill, "RootSIFT"):
        patch, began = cut_out(photo), time.process_time()
        ours = root_sift(patch) if patch else None
        yield _sought(photo, [(log, inliers(ours, theirs)) for log, theirs in gallery if ours], began)


def by_endgrain(forest: list[Labelled], sawmill: list[Labelled]) -> Iterator[Sought]:
    """From the file, with its own search. Only a score that its own verdict makes a match counts."""
    gallery, templates = Gallery(), {}
    for key, photo in enumerate(forest):
        if template := enrol(photo).template:
            gallery.add(key, template)
            templates[key] = template
    key = len(forest)
    for photo in track(sawmill, "endgrain"):
        began, matches = time.process_time(), []
        if template := enrol(photo).template:
            search = gallery.search(key, template, templates.__getitem__, Policy())
            matches = [
                each for each in search.findings if each.verdict is Verdict.MATCH and each.first == key
            ]
        yield _sought(photo, [(forest[each.second].log, each.evidence.score) for each in matches], began)


def main(trials: Annotated[list[Path], typer.Argument(help="They share their forest photos.")]) -> None:
    start_models(threads=1)
    forest = [photo for photo in labels_in(trials[0]) if photo.stage is Stage.FOREST]
    known = {photo.log for photo in forest}
    asked = [
        (trial.name, photo)
        for trial in trials
        for photo in labels_in(trial)
        if photo.stage is Stage.SAWMILL and photo.log in known
    ]
    names, sawmill = [name for name, _ in asked], [photo for _, photo in asked]
    peer, ours = (list(method(forest, sawmill)) for method in (by_the_peer, by_endgrain))
    bar = max(each.other for each in peer)
    print(f"The peer needs over {bar} inliers. endgrain's wrong links: {sum(e.other > 0 for e in ours)}")
    print(
        "| Trial | Photos | Peer: first | Peer: linked | Core ms | endgrain: linked | Core ms |\n"
        + "|---" * 7
        + "|"
    )
    for name in [*dict.fromkeys(names), "All"]:
        theirs, own = (
            [e for e, of in zip(each, names, strict=True) if name in (of, "All")] for each in (peer, ours)
        )
        cells = (
            name,
            len(own),
            sum(each.own > each.other for each in theirs),
            sum(each.own > bar for each in theirs),
            round(1000 * np.mean([each.core_seconds for each in theirs])),
            sum(each.own > 0 for each in own),
            round(1000 * np.mean([each.core_seconds for each in own])),
        )
        print(f"| {' | '.join(map(str, cells))} |")


if __name__ == "__main__":
    typer.run(main)
