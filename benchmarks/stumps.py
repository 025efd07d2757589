"""Lets real sections stand for stumps, and sends flipped photos as the stumps of their own ends."""

import io
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path

import numpy as np
import typer
from PIL import Image, ImageOps
from real_wood import NEIGHBOURS, turned

from endgrain.basics.domain import Evidence, Stage, Verdict
from endgrain.cli.output import print_json, track
from endgrain.evaluation.enrolment import Sample, sample_of
from endgrain.evaluation.labels import TRUTH, read_labels
from endgrain.ingest.files import files_in
from endgrain.matching.keypoint_method import KEYPOINTS
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.simulate.edits import EDITS, edited
from endgrain.vision import runtime

OTHER_EDITS = [name for name in EDITS if name != "mirror"]
POLICY, STAGES = Policy(), (Stage.SAWMILL, Stage.STUMP)


def mirrored(photo: bytes) -> bytes:
    ImageOps.mirror(Image.open(io.BytesIO(photo))).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def compared(first: Sample, second: Sample) -> Evidence:
    assert first.template and second.template
    opened = KEYPOINTS.open(first.template), KEYPOINTS.open(second.template)
    return KEYPOINTS.compare(*opened, POLICY.calibration).evidence()


def outcome(*arrivals: Sample) -> str:
    """What the matcher makes of the stump, when the photos come in this order."""
    if not all(each.template for each in arrivals):
        return "unusable"
    placed = Trial(arrivals, POLICY).search()
    stump, received = ([each.stage for each in arrivals].index(at) for at in (Stage.STUMP, Stage.SAWMILL))
    if placed[stump].group == placed[received].group:
        return "linked"
    return "review" if any(each.verdict is Verdict.REVIEW for each in placed.values()) else "no_match"


def sections(folder: Path, rng: np.random.Generator, turns: int) -> None:
    """Each section of a pair is the stump in turn, and the other is the received end.

    The two were photographed from the same side, as `as_taken` shows, so the stump's must be mirrored.
    """

    def section(name: str, stage: Stage, is_mirrored: bool = False) -> Sample:
        photo = turned(rng, folder / f"{name}.jpg")
        return sample_of(mirrored(photo) if is_mirrored else photo, name, name.split("-")[0], stage)

    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for tree, *letters in track(NEIGHBOURS, "Neighbours"):
        names = [f"{tree}-{letter}" for letter in letters]
        as_taken = compared(*(section(name, Stage.SAWMILL) for name in names)).relation
        own, scores = Counter[str](), []
        for ours, theirs in turns * list(permutations(names)):
            end = section(ours, Stage.SAWMILL)
            stump, wrong_side = (section(theirs, Stage.STUMP, each) for each in (True, False))
            scores.append(compared(end, stump).score)
            for kind, sample in (("mirrored", stump), ("unmirrored", wrong_side)):
                totals[f"{kind}, stump last"][outcome(end, sample)] += 1
                totals[f"{kind}, stump first"][outcome(sample, end)] += 1
            own[outcome(end, stump)] += 1
        print_json({"pair": names, "as_taken": as_taken, **own, "scores": sorted(scores)})
    for kind, counts in totals.items():
        print_json({"stumps": kind, **counts})

    names = sorted(path.stem for path in folder.glob("*.jpg"))
    ends, stumps = ([section(name, at, at is Stage.STUMP) for name in names] for at in STAGES)
    found = [compared(end, stump) for end in ends for stump in stumps if end.log != stump.log]
    verdicts = Counter(POLICY.judge(each, 1, STAGES)[0] for each in found)
    print_json({"stumps": "of other trees", **verdicts, "top": max(each.score for each in found)})


def flipped_copies(path: Path, rng: np.random.Generator, count: int) -> Iterator[Sample]:
    """The first is only flipped and saved again. Each of the others has up to three more edits."""
    for number in range(count):
        edits = {"mirror", *rng.choice(OTHER_EDITS, number and rng.integers(1, 4), replace=False).tolist()}
        in_order = [name for name in EDITS if name in edits]
        name = f"{path.name} {' '.join(in_order)}"
        yield sample_of(edited(rng, path.read_bytes(), in_order), name, path.name, Stage.STUMP)


def cheats(kind: str, ends: Iterable[Sequence[Path]], rng: np.random.Generator, copies: int) -> None:
    """Each of the `ends` is the photos of one end. Every order of arrival is a trial of its own."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    false_proofs = []
    for paths in track(list(ends), kind):
        received = {path: sample_of(path, path.name, path.name, Stage.SAWMILL) for path in paths}
        for path, source in received.items():
            others = [each for each in received.values() if each is not source]
            for copy in flipped_copies(path, rng, copies):
                trials = {"the source is the received photo": [source, copy]}
                if others:
                    other, on_record = others[rng.integers(len(others))], replace(source, stage=Stage.FOREST)
                    trials["the source is also on record"] = [on_record, other, copy]
                    totals["the source was never sent"][outcome(other, copy)] += 1
                for case, photos in trials.items():
                    for order in permutations(photos):
                        totals[case][found := outcome(*order)] += 1
                        false_proofs += [[each.name for each in order]] * (found == "linked")
    for case, counts in totals.items():
        print_json({"flipped": kind, "case": case, **counts})
    print_json({"flipped": kind, "false_proofs": false_proofs})


def ends_in(folder: Path) -> list[list[Path]]:
    """As its `truth.csv` groups them. Without one, photos are of one end if they are named `MILL_LOG_*`."""
    ends = defaultdict(list)
    if (folder / TRUTH).exists():
        for photo in read_labels(folder, files_in(folder)):
            ends[photo.log].append(photo.path)
    else:
        for path in sorted(folder.glob("*.jpg")):
            ends["_".join(path.stem.split("_")[:2])].append(path)
    return list(ends.values())


def main(data: Path, turns: int = 3, copies: int = 4, seed: int = 1) -> None:
    runtime.configure("auto", 1)
    logs, rng = data / "logs", np.random.default_rng(seed)
    sections(logs / "discs", rng, turns)
    for kind in ("oak", "sawmill", "faces/test", "discs"):
        cheats(kind, ends_in(logs / kind), rng, copies)


if __name__ == "__main__":
    typer.run(main)
