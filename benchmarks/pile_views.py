"""Counts one simulated pile from a video along it and from overlapping photos, through the commands."""

from collections import defaultdict
from pathlib import Path

import av
import numpy as np
import shapely
import typer
from homes import fresh_system

from endgrain.cli.output import print_json
from endgrain.simulate.camera import to_jpeg
from endgrain.simulate.pile import Pile, felled_logs
from walk import walk_frames

SIZE, PHOTOS = (1920, 1080), 4


def main(logs: int = 36, frames: int = 90, view_mm: int = 2100, seed: int = 1) -> None:
    """The camera sees `view_mm` of the pile's width. A larger view makes the faces too small to identify."""
    rng = np.random.default_rng(seed)
    pile = Pile(rng, felled_logs(rng, rng.uniform(230, 330, logs), side=384), 110 * logs, stagger=30)
    with fresh_system() as (user, scratch):
        truth = _write_video(scratch / "walk.mp4", walk_frames(rng, pile, SIZE, view_mm, frames))
        user.run("ingest", "walk.mp4", "--stage", "forest", "--wait", cwd=scratch)
        _report("video", logs, user.json("tally", "walk.mp4")[0], truth)
    with fresh_system() as (user, scratch):
        truth = {}
        for number, camera in enumerate(pile.walk(rng, SIZE, view_mm, PHOTOS)):
            (scratch / f"{number}.jpg").write_bytes(to_jpeg(pile.photograph(rng, camera)))
            truth[f"{number}.jpg"] = pile.outlines(camera)
        user.run("ingest", *truth, "--stage", "forest", "--wait", cwd=scratch)
        _report("photos", logs, user.json("tally", *truth)[0], truth)


def _write_video(path: Path, frames) -> dict[str, list]:
    truth = {}
    with av.open(str(path), "w") as container:
        options = {"preset": "ultrafast", "crf": "20"}
        stream = container.add_stream("libx264", rate=15, width=SIZE[0], height=SIZE[1], options=options)
        for number, (pixels, polygons) in enumerate(frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format="rgb24")))
            truth[f"{path.name}#{number}"] = polygons
        container.mux(stream.encode())
    return truth


def _report(source: str, logs: int, tally: dict, truth: dict[str, list]) -> None:
    true_logs = defaultdict(set)
    for photo in tally["photos"]:
        shapes = [shapely.Polygon(polygon) for polygon in truth[photo["photo"]]]
        for face in photo["faces"]:
            if face["log"]:
                distances = shapely.distance(shapely.Polygon(face["polygon"]).centroid, shapes)
                true_logs[face["log"]].add(int(distances.argmin()))
    print_json(
        {
            "source": source,
            "logs": logs,
            "photos": len(tally["photos"]),
            "faces": sum(len(photo["faces"]) for photo in tally["photos"]),
            "count": tally["count"],
            "at_least": tally["at_least"],
            "logs_identified": len(set().union(*true_logs.values())),
            "log_ids": len(true_logs),
            "wrong_links": sum(len(each) - 1 for each in true_logs.values()),
            "sentence": tally["sentence"],
        }
    )


if __name__ == "__main__":
    typer.run(main)
