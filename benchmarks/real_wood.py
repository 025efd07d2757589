"""Holds the scores of different real logs against what a score promises, and compares neighbouring discs."""

import csv
import io
from itertools import combinations
from pathlib import Path

import cv2
import numpy as np
import typer
from matplotlib.figure import Figure
from PIL import Image

from endgrain.basics.domain import Stage
from endgrain.cli.output import print_json
from endgrain.evaluation.enrolment import Sample, sample_of
from endgrain.matching.policy import Policy
from endgrain.matching.trial import Trial
from endgrain.pair import compare_photos
from endgrain.pipelines import DEFAULT
from endgrain.vision import runtime

NEIGHBOURS = [("F02", "b", "c")] + [(tree, *pair) for tree in ("L03", "L07", "L09") for pair in ("bc", "de")]
LEVELS = (1, 2, 3, 4, 5)


def turned(rng: np.random.Generator, path: Path) -> bytes:
    """Handwriting and north marks must not line two discs up."""
    image, file = Image.open(path).convert("RGB"), io.BytesIO()
    image.rotate(rng.uniform(0, 360), Image.Resampling.BICUBIC, True, fillcolor="white").save(
        file, "JPEG", quality=95
    )
    return file.getvalue()


def discs(folder: Path, rng: np.random.Generator) -> list[Sample]:
    paths = sorted(folder.glob("*.jpg"))
    return [
        sample_of(turned(rng, path), path.stem, path.stem.split("-")[0], Stage.DISC) for path in 3 * paths
    ]


def poles(folder: Path) -> list[Sample]:
    labels, samples = list(csv.DictReader((folder / "faces.csv").open())), []
    for name in sorted({row["photo"] for row in labels}):
        for face in DEFAULT.find_faces((folder / name).read_bytes()):
            polygon = np.array(face.polygon, np.float32)
            inside = [
                row["log"]
                for row in labels
                if row["photo"] == name
                and cv2.pointPolygonTest(polygon, (float(row["x"]), float(row["y"])), False) > 0
            ]
            if face.patch and len(inside) == 1:
                samples.append(Sample(name, inside[0], Stage.FOREST, DEFAULT.make_templates([face.patch])[0]))
    return samples


def impostor_scores(samples: list[Sample], pairs: int) -> np.ndarray:
    trial = Trial(samples, Policy())
    compared = trial.compare(trial.impostor_pairs(pairs), "Different logs")
    return np.array([trial.policy.calibration.best(each) for each in compared.values()])


def draw(scores: dict[str, np.ndarray], path: Path) -> None:
    axes = Figure(figsize=(6.4, 4), layout="constrained").subplots()
    axes.plot((0, 5), (1, 1e-5), "k--", label="Promised")
    for name, own in scores.items():
        axes.step(np.sort(own), np.arange(len(own), 0, -1) / len(own), label=f"{name}, {len(own):,} pairs")
    axes.set(
        yscale="log", xlim=(0, 5), ylim=(1e-4, 1), xlabel="Score", ylabel="Share of pairs that score as much"
    )
    axes.legend()
    axes.figure.savefig(path, dpi=110)


def main(data: Path, pairs: int = 2000, seed: int = 1, plot: Path | None = None) -> None:
    runtime.configure("auto", 1)
    logs, rng = data / "logs", np.random.default_rng(seed)
    for tree, *sections in NEIGHBOURS:
        result = compare_photos(*(turned(rng, logs / f"discs/{tree}-{each}.jpg") for each in sections))
        judged = {
            "verdict": result.verdict,
            "score": result.evidence.score,
            "relation": result.evidence.relation,
        }
        print_json({"neighbours": f"{tree} {' '.join(sections)}", **judged})
    ends = [
        sample_of(path, path.name, path.stem, Stage.FOREST) for path in sorted(logs.glob("faces/test/*.jpg"))
    ]
    kinds = {"Discs": discs(logs / "discs", rng), "Poles": poles(logs / "bundle"), "Sawn ends": ends}
    scores = {name: impostor_scores(samples, pairs) for name, samples in kinds.items()}
    planed = [each for each in kinds["Discs"] if each.name[0] in "LF" and each.name[-1] in "cd"]
    scores["Planed pine discs"] = impostor_scores(planed, len(list(combinations(planed, 2))))
    for name, own in scores.items():
        counts = {f"from_{level}": int((own >= level).sum()) for level in LEVELS}
        print_json({"wood": name, "pairs": len(own), **counts, "top": round(float(own.max()), 2)})
    if plot:
        draw(scores, plot)


if __name__ == "__main__":
    typer.run(main)
