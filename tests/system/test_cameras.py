"""Cameras' feeds, driven by hand against real servers."""

import io
import os
import time
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from sqlalchemy import select

from endgrain.basics.errors import EndgrainError, ServerUnavailable
from endgrain.db.tables import jobs, photos
from endgrain.ingest.camera_file import Camera, read_cameras
from endgrain.ingest.cameras import UnknownCamera, receive_frame, register_cameras
from endgrain.ingest.feeds import spool, taking, watcher
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import Folder, place_of
from endgrain.ingest.feeds.running import RunningFeed
from endgrain.ingest.feeds.watcher import Watcher
from endgrain.monitoring.overview import camera_states
from endgrain.queues.steps import Urgency
from endgrain.running.settings import Settings
from endgrain.servers.backend import Backend
from endgrain.servers.storage import Shelf, s3_client
from endgrain.simulate.camera import to_jpeg
from harness import eventually, logs, plain_picture, write_cameras
from line import RtspCamera, line_frames, log_sprites, write_video

MILL = {"stage": "sawmill", "site": "Mill", "time_zone": "Europe/Stockholm"}


class Rig:
    """One camera, as after a start of the ingest service."""

    def __init__(self, backend, **camera):
        self.feed = Feed(backend, "line", Camera(**MILL | camera, settle_seconds=1e-9))
        self.watcher = Watcher(self.feed, place_of(self.feed.camera))

    def run(self, looks=4):
        for _ in range(looks):
            self.watcher.look()
            self.feed.forward()
        return self


@pytest.fixture
def no_waiting(monkeypatch):
    """Afterwards, any file that has been listed twice counts as no longer being written."""

    def start():
        for module in (taking, watcher):
            monkeypatch.setattr(module, "ABANDONED_SECONDS", 0)
        for name in ("VIDEO_SETTLE_SECONDS", "BURST_GAP_SECONDS"):
            monkeypatch.setattr(taking, name, 0)

    return start


def stored(bench):
    rows = bench.rows(select(photos).order_by(photos.c.id))
    return [(row.name, row.sha256 and bench.backend.store.get(Shelf.ORIGINALS, row.sha256)) for row in rows]


def test_half_written_renamed_and_overwritten_files_are_each_taken_once_and_whole(bench, tmp_path):
    jpeg, rig = plain_picture(format="JPEG"), Rig(bench.backend, folder=tmp_path, ignore=["overlay*"]).run()
    (tmp_path / "slow.jpg").write_bytes(jpeg[:-20])
    (tmp_path / "sized first.jpg").write_bytes(jpeg[:-20] + bytes(20))
    for name in ("camera_tmp.jpg", "a.jpg.part", "a.svg", "Overlay1.png", ".hidden.png"):
        (tmp_path / name).write_bytes(plain_picture(1))
    (tmp_path / "link.png").symlink_to("a.svg")
    rig.run()
    assert stored(bench) == []

    expected = []
    for name, data in [("slow.jpg", jpeg), ("same.png", plain_picture(2)), ("same.png", plain_picture(3))]:
        (tmp_path / name).write_bytes(data)
        rig.run()
        expected.append((f"line/{name}", data))
    (tmp_path / "camera_tmp.jpg").rename(tmp_path / "camera.jpg")
    rig.run()
    Rig(bench.backend, folder=tmp_path, ignore=["overlay*"]).run()
    assert stored(bench) == [*expected, ("line/camera.jpg", plain_picture(1))]
    assert (tmp_path / "slow.jpg").exists()


def test_a_file_is_removed_only_once_stored_and_an_outage_loses_no_overwritten_frame(
    bench, tmp_path, no_waiting
):
    no_waiting()
    rig = Rig(bench.backend, folder=tmp_path, remove=True).run()
    away = {"s3_secret_key": "wrong", "patience_seconds": 0.01}
    rig.feed.backend = Backend(bench.backend.settings.model_copy(update=away))
    (tmp_path / "broken.jpg").write_text("never finished")
    for shade in range(3):
        (tmp_path / "same.png").write_bytes(plain_picture(shade))
        for _ in range(3):
            rig.watcher.look()
        with pytest.raises(ServerUnavailable):
            rig.feed.forward()
    assert (tmp_path / "same.png").exists()

    Rig(bench.backend, folder=tmp_path, remove=True).run()
    frames = [("line/same.png", plain_picture(shade)) for shade in range(3)]
    assert sorted(stored(bench), key=lambda each: each[0]) == [("line/broken.jpg", None), *frames]
    assert os.listdir(tmp_path) == ["broken.jpg"]  # noqa: PTH208


@pytest.mark.parametrize(
    ("before", "stage", "site"),
    [({"stage": "yard", "site": "Quay"}, "yard", "Quay"), ({"organisation": "Misspelt"}, "sawmill", "Mill")],
)
def test_a_spooled_frame_keeps_its_profile_unless_that_is_refused(bench, tmp_path, before, stage, site):
    login = {"url": "http://127.0.0.1:1", "name": "unused", "access_key": "a", "secret_key": "not for spools"}
    feed = Feed(bench.backend, "line", Camera(**MILL | before, bucket=login))
    feed.put(spool.Label(receipt=uuid4(), name="frame"), plain_picture())
    [waiting] = bench.backend.settings.spools.glob("line/*.frame")
    assert b"not for spools" not in waiting.read_bytes()

    Rig(bench.backend, folder=tmp_path).run()
    assert bench.rows(select(photos.c.stage, photos.c.site)) == [(stage, site)]


def test_a_full_disk_leaves_the_file_with_the_camera(bench, tmp_path, monkeypatch, no_waiting):
    no_waiting()
    (tmp_path / "a.png").write_bytes(plain_picture())
    rig = Rig(bench.backend, folder=tmp_path, remove=True)
    with monkeypatch.context() as patch, pytest.raises(EndgrainError, match="is full"):
        patch.setattr(spool, "HEADROOM_BYTES", 10**18)
        rig.run()
    assert (stored(bench), (tmp_path / "a.png").exists()) == ([], True)
    rig.run()
    assert stored(bench) == [("line/a.png", plain_picture())]


def test_a_bucket_prefix_is_watched(bench, no_waiting):
    no_waiting()
    settings = bench.backend.settings
    login = {
        "url": settings.s3_url,
        "access_key": settings.s3_access_key,
        "secret_key": settings.s3_secret_key,
    }
    client, name = s3_client(*login.values()), f"{settings.s3_bucket}-in"
    client.make_bucket(bucket_name=name)
    inbox = Backend(settings.model_copy(update={"s3_bucket": name})).store
    for shade, key in enumerate(["line 1/å.png", "line 2/b.png"]):
        inbox.write(key, plain_picture(shade))
    Rig(bench.backend, bucket={**login, "name": name, "prefix": "line 1/"}, remove=True).run()
    assert stored(bench) == [("line/line 1/å.png", plain_picture(0))]
    assert list(inbox.listing()) == ["line 2/b.png"]


def test_a_burst_gives_its_best_frames_and_each_log_once_with_its_diameter(bench, tmp_path, no_waiting):
    sprites = list(log_sprites(2, seed=21))
    for number, (pixels, _) in enumerate(line_frames(sprites, seed=21)):
        (tmp_path / f"{number:03}.jpg").write_bytes(to_jpeg(pixels))
    no_waiting()
    camera = {"folder": tmp_path, "burst": True, "millimetres_per_pixel": 0.8}
    Rig(bench.backend, **camera).run(8)
    results = bench.finish()
    assert len(results) <= 5 < number
    seen = {face["log"]: face["diameter_mm"] for result in results for face in result["faces"]}
    true = [0.8 * 2 * (shown.sum() / 3.1416) ** 0.5 for _, shown in sprites]
    assert list(seen.values()) == pytest.approx(true, rel=0.04)

    Rig(bench.backend, **camera, remove=True).run()
    assert len(bench.results()) == len(results)
    assert len(list(tmp_path.iterdir())) == number + 1 - len(results)
    Rig(bench.backend, **camera, remove_dropped=True).run()
    assert list(tmp_path.iterdir()) == []


def test_a_video_gives_each_log_once_from_a_file_and_from_a_stream_that_drops(bench, tmp_path, no_waiting):
    count = len(write_video(tmp_path / "line.mkv", line_frames(log_sprites(3, seed=22), seed=22)))
    camera = RtspCamera(tmp_path / "line.mkv", drop_at=count // 2)
    feed = RunningFeed(bench.backend, "stream", Camera(**MILL, stream=camera.url))
    feed.start()
    try:
        assert camera.finished.wait(60)
        eventually(lambda: "stream is down" in (feed.problem or "") and len(bench.results()) >= 6)
        assert "hunter2" not in feed.problem
    finally:
        eventually(feed.stop)
    feed.forward()
    streamed = logs(result for result in bench.finish() if result["faces"])
    assert (camera.connections, len(set(streamed.values()))) == (2, 3)

    no_waiting()
    for _ in range(2):
        Rig(bench.backend, video=tmp_path / "line.mkv").run()
    from_file = [result for result in bench.finish() if result["camera"] == "line"]
    assert len(from_file) <= 7
    assert set(logs(result for result in from_file if result["faces"]).values()) == set(streamed.values())


def test_a_camera_that_cannot_start_shows_why(bench):
    bucket = {"url": "http://127.0.0.1:port", "name": "frames", "access_key": "a", "secret_key": "b"}
    feed = RunningFeed(bench.backend, "line", Camera(**MILL, bucket=bucket))
    feed.start()
    try:
        eventually(lambda: "port" in (feed.problem or ""))
    finally:
        eventually(feed.stop)


def test_an_upload_takes_its_cameras_profile_and_ends_its_silence(bench):
    def silent():
        with bench.backend.database.connect() as connection:
            return {camera["name"]: camera["silent"] for camera in camera_states(connection)}

    with bench.backend.database.transaction() as connection:
        register_cameras(connection, {"a": Camera(**MILL, silent_seconds=1e-6), "b": Camera(**MILL)})
    exif = Image.Exif()
    exif[IFD.Exif] = {Base.DateTimeOriginal: "2026:07:01 12:00:00"}
    receive_frame(bench.backend, "b", plain_picture(format="JPEG", exif=exif), "frame.jpg")
    [photo] = bench.rows(select(photos))
    assert (photo.camera, photo.site, photo.stage, photo.utc_offset_seconds) == ("b", "Mill", "sawmill", 7200)
    assert silent() == {"a": True, "b": False}
    with pytest.raises(UnknownCamera):
        receive_frame(bench.backend, "c", plain_picture(), "frame.png")


def test_the_running_system_follows_its_camera_file(stack, tmp_path):
    def cameras():
        with stack.system().connect().database.snapshot() as connection:
            return camera_states(connection)

    write_cameras(stack.home, gate={"folder": str(tmp_path / "share"), "silent_seconds": 0.1})
    try:
        eventually(lambda: any("share mounted" in (each["problem"] or "") for each in cameras()))
        assert "silent" in stack.run("status").stdout
        assert "camera gate" in stack.run("doctor", status=1).stdout
        (tmp_path / "share").mkdir()
        (tmp_path / "share/a.png").write_bytes(plain_picture(77))
        eventually(
            lambda: [(bool(each["last_frame"]), each["problem"]) for each in cameras()] == [(True, None)]
        )
    finally:
        write_cameras(stack.home)
    eventually(lambda: cameras() == [])


@pytest.mark.parametrize(
    ("camera", "cause"),
    [
        ({"time_zone": "Sweden"}, "not a time zone"),
        ({"stage": "mill"}, "a.stage"),
        ({"site": " "}, "site is blank"),
        ({"foldr": "/in"}, "a.foldr"),
        ({"folder": "in"}, "whole path"),
        ({"folder": "/"}, "own data"),
        ({"folder": "/in", "video": "/a.mp4"}, "only one"),
        ({"stream": "ftp://user:hunter2@camera"}, "a.stream"),
    ],
)
def test_a_mistake_in_the_camera_file_is_named_without_its_passwords(tmp_path, camera, cause):
    write_cameras(tmp_path, a=camera)
    with pytest.raises(EndgrainError, match=cause) as raised:
        read_cameras(Settings(home=tmp_path))
    assert "hunter2" not in str(raised.value)


def test_a_closed_subfolder_and_a_bad_spool_file_hold_up_nothing_else(bench, tmp_path, monkeypatch):
    rig, listdir = Rig(bench.backend, folder=tmp_path).run(), os.listdir
    (tmp_path / "a closed").mkdir()
    (tmp_path / "b.png").write_bytes(plain_picture())
    monkeypatch.setattr(
        os, "listdir", lambda path: listdir(f"{path}/no" if Path(path).name == "a closed" else path)
    )
    for _ in range(2):
        with pytest.raises(OSError, match="a closed"):
            rig.watcher.look()
    (bench.backend.settings.spools / "line/0-0.frame").write_text("damaged")
    with pytest.raises(EndgrainError, match="cannot be stored"):
        rig.feed.forward()
    assert stored(bench) == [("line/b.png", plain_picture())]


def test_every_suffix_of_a_format_that_is_read_is_watched(bench, tmp_path):
    suffixes = "jpg jpeg jpe JFIF mpo png tif tiff bmp webp heic heif HIF avif ppm pgm pnm"
    names = [f"a.{suffix}" for suffix in suffixes.split()]
    for shade, name in enumerate([*names, "a.gif", "a.txt"]):
        (tmp_path / name).write_bytes(plain_picture(shade))
    Rig(bench.backend, folder=tmp_path).run()
    assert sorted(name for name, _ in stored(bench)) == sorted(f"line/{name}" for name in names)


def test_a_file_that_cannot_be_opened_does_not_hold_back_the_end_of_a_burst(
    bench, tmp_path, monkeypatch, no_waiting
):
    def all_but_one(folder, name):
        return opened(folder, f"{name}/no" if name == "closed.jpg" else name)

    no_waiting()
    rig, opened = Rig(bench.backend, folder=tmp_path, burst=True).run(), Folder.open
    monkeypatch.setattr(Folder, "open", all_but_one)
    for number, (pixels, whole) in enumerate(line_frames(log_sprites(1, seed=21), seed=21)):
        (tmp_path / f"{number:03}.jpg").write_bytes(to_jpeg(pixels))
        if whole:
            break
    (tmp_path / "closed.jpg").write_bytes(plain_picture(format="JPEG"))
    rig.watcher.look()
    for _ in range(2):
        with pytest.raises(OSError, match="closed"):
            rig.watcher.look()
    rig.feed.forward()
    assert f"line/{number:03}.jpg" in dict(stored(bench))


def test_after_a_restart_only_recent_files_are_live(bench, tmp_path):
    for shade, name in enumerate(["last week.png", "just now.png"]):
        (tmp_path / name).write_bytes(plain_picture(shade))
    os.utime(tmp_path / "last week.png", (0, time.time() - 7 * 86400))
    Rig(bench.backend, folder=tmp_path).run()
    lanes = dict(bench.rows(select(photos.c.name, jobs.c.urgency).join_from(jobs, photos)))
    assert lanes == {"line/just now.png": Urgency.CAMERA, "line/last week.png": Urgency.BULK}


def bitmap(seed, black_rows=0):
    pixels, file = np.random.default_rng(seed).integers(1, 256, (96, 128, 3), np.uint8), io.BytesIO()
    pixels[:black_rows] = 0
    Image.fromarray(pixels).save(file, "BMP")
    return file.getvalue()


@pytest.mark.parametrize("sizing", ["a hole", "zeros"])
def test_a_file_that_is_filled_in_place_is_taken_only_when_whole(bench, tmp_path, no_waiting, sizing):
    rig, data = Rig(bench.backend, folder=tmp_path).run(), bitmap(1)
    with (tmp_path / "a.bmp").open("wb", buffering=0) as file:
        file.truncate(len(data)) if sizing == "a hole" else file.write(bytes(len(data)))
        file.seek(0)
        file.write(data[:20_000])
        rig.run()
        assert stored(bench) == []
        if sizing == "a hole":
            no_waiting()
            rig.run()
            assert stored(bench) == [("line/a.bmp", None)], "however long its writer pauses"
        file.write(data[20_000:])
    rig.run()
    assert [each for each in stored(bench) if each[1]] == [("line/a.bmp", data)]


def test_a_black_backdrop_delays_a_file_and_does_not_stop_a_camera_that_overwrites(
    bench, tmp_path, no_waiting
):
    rig, frames = Rig(bench.backend, folder=tmp_path).run(), [bitmap(seed, 20 + seed) for seed in range(4)]
    (tmp_path / "own name.bmp").write_bytes(frames[0])
    for data in frames[1:]:
        (tmp_path / "same.bmp").write_bytes(data)
        rig.run()
    no_waiting()
    rig.run()
    assert [data for _, data in stored(bench)] == [*frames[2:], frames[0]]


def test_a_photo_that_grows_a_trailer_is_one_sighting(bench, tmp_path, no_waiting):
    rig, jpeg = Rig(bench.backend, folder=tmp_path, remove=True).run(), plain_picture(format="JPEG")
    with (tmp_path / "motion.jpg").open("wb", buffering=0) as file:
        for part in (jpeg, b"a clip", b" and more of it"):
            file.write(part)
            rig.run()
    Rig(bench.backend, folder=tmp_path).run()
    no_waiting()
    rig.run()
    assert (stored(bench), list(tmp_path.iterdir())) == ([("line/motion.jpg", jpeg)], [])


@pytest.mark.parametrize(
    ("stage", "name", "is_dated"),
    [
        ("sawmill", "a.png", True),
        ("forest", "20260324091500.png", True),
        ("forest", "copied here.png", False),
    ],
)
def test_a_snapshot_without_a_clock_is_dated_by_its_file(bench, tmp_path, stage, name, is_dated):
    (tmp_path / name).write_bytes(plain_picture())
    os.utime(tmp_path / name, (0, datetime(2026, 3, 24, 8, 15, tzinfo=UTC).timestamp()))
    Rig(bench.backend, folder=tmp_path, stage=stage).run()
    expected = (datetime(2026, 3, 24, 9, 15), 3600) if is_dated else (None, None)
    assert bench.rows(select(*photos.c["captured_at", "utc_offset_seconds"])) == [expected]
