"""Counts the logs in a simulated video, from its file and from an RTSP stream that drops midway."""

import tempfile
from collections import Counter
from pathlib import Path

import typer
from homes import fresh_system

from endgrain.cli.output import print_json
from harness import eventually, write_cameras
from line import RtspCamera, line_frames, log_sprites, write_video


def main(logs: int = 50, seed: int = 7) -> None:
    with tempfile.TemporaryDirectory() as folder:
        video = Path(folder, "line.mp4")
        truth = write_video(video, line_frames(log_sprites(logs, seed), seed))
        print_json({"logs": logs, "frames": len(truth)})
        with fresh_system() as (user, _):
            _report("file", user.json("ingest", video, "--stage", "sawmill", "--wait"))
        with fresh_system() as (user, _):
            in_full_view = next(number for number, whole in enumerate(truth) if logs // 2 in whole)
            camera = RtspCamera(video, drop_at=in_full_view)
            write_cameras(user.home, line={"stream": camera.url})
            camera.finished.wait()

            def is_done() -> bool:
                status, spooled = user.status(), list(user.home.glob("spool/*/*.frame"))
                return (
                    "is down" in (status["cameras"][0]["problem"] or "")
                    and not spooled
                    and not status["backlog"]
                )

            eventually(is_done, 600, pause=5)
            _report(f"stream in {camera.connections} connections", user.json("photos"))


def _report(source: str, results: list[dict]) -> None:
    faces = [face for result in results for face in result["faces"]]
    print_json(
        {
            "source": source,
            "frames_kept": len(results),
            "verdicts": Counter(face["verdict"] for face in faces),
            "logs": len({face["log"] for face in faces} - {None}),
        }
    )


if __name__ == "__main__":
    typer.run(main)
