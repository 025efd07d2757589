"""Cameras that refuse, stall or bend the rules, and cameras that are switched off."""

import io
import random
import time
from contextlib import contextmanager, suppress
from itertools import chain, islice
from urllib.parse import unquote, urlsplit
from uuid import uuid4

import av
import numpy as np
import pytest
from sqlalchemy import select

from endgrain.basics.errors import EndgrainError, LastingProblem, LoginRefused
from endgrain.custody.common.problems import Conflict
from endgrain.db.tables import cameras, photos
from endgrain.imaging import video
from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.stream_logins import with_escaped_login
from endgrain.imaging.video import video_frames
from endgrain.ingest.camera_file import Camera, Profile, read_cameras
from endgrain.ingest.cameras import receive_frame
from endgrain.ingest.feeds.feed import Feed
from endgrain.ingest.feeds.places import place_of
from endgrain.ingest.feeds.roster import Roster
from endgrain.ingest.feeds.spool import Label
from endgrain.monitoring.overview import camera_states
from endgrain.running import repeating
from endgrain.running.repeating import Repeater
from endgrain.running.settings import Settings
from harness import eventually, plain_picture, write_cameras
from mock_cameras import BOUNDARY, DigestCamera, listening, mjpeg, part, requests_of, stall

MILL = {"stage": "sawmill", "site": "Mill", "time_zone": "Europe/Stockholm"}
PICTURES = [plain_picture(shade, format="JPEG") for shade in (0, 100, 200)]


def starts(action, seconds, monkeypatch, since=0, refusals_file=None):
    """When a repeater would begin each try, on a clock that only its pauses and `action` move."""

    class Clock:
        now = since

        def monotonic(self):
            return self.now

        time = monotonic

        def wait(self, pause):
            self.now += pause

        def is_set(self):
            return self.now >= seconds

    def attempt():
        times.append(clock.now)
        action(clock)

    clock, times = Clock(), []
    monkeypatch.setattr(repeating, "time", clock)
    Repeater("stream", attempt, 0.5, clock, refusals_file).run()
    return times


@contextmanager
def roster_of(backend):
    """Gives a function that does one round of the ingest service's, and gives the cameras' states."""

    def states():
        roster.update()
        roster.report()
        with backend.database.snapshot() as connection:
            return {each["name"]: each for each in camera_states(connection)}

    roster = Roster(backend)
    try:
        yield states
    finally:
        write_cameras(backend.settings.home)
        eventually(lambda: not states() and not roster._feeds)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
def test_a_wrong_password_is_tried_three_times_in_half_an_hour(scheme, monkeypatch):
    with listening(camera := DigestCamera("new")) as place:
        url = f"{scheme}://viewer:hunter2@{place}/main"
        starts(lambda _: list(video_frames(url)), 1800, monkeypatch)
        assert camera.logins == [False] * 3
        with pytest.raises(LoginRefused, match="Correct the user and the password") as raised:
            list(video_frames(url))
    assert "hunter2" not in str(raised.value)


def test_only_a_success_ends_the_backing_off_and_a_dropped_connection_has_none(monkeypatch):
    def action(clock):
        if error := next(outcomes):
            clock.now += 100 * (error is ConnectionResetError)
            raise error

    outcomes = iter(
        [LoginRefused, OSError, LoginRefused, None, LoginRefused, ConnectionResetError, *[LastingProblem] * 9]
    )
    pauses = np.diff(starts(action, 830, monkeypatch)).tolist()
    assert pauses == [15, 1, 600, 0.5, 15, 100.5, 1, 2, 5, 10, 30, 30]


def test_a_restart_goes_on_with_the_pause_after_a_refused_login(tmp_path, monkeypatch):
    def refused(_):
        raise LoginRefused("Correct the password.")

    def tries(action, since, until):
        return starts(action, until, monkeypatch, since, tmp_path / "camera" / "refusals")

    crash_loop = [tries(refused, second, second + 10) for second in range(0, 2500, 10)]
    assert list(chain(*crash_loop)) == [0, 15, 615, 2415]
    assert tries(refused, -10_000, -8000) == [-8200], "a clock that is set back adds nothing to the pause"
    assert tries(lambda _: None, 9000, 9000.1) == [9000]
    assert tries(refused, 9001, 9020) == [9001, 9016]
    (tmp_path / "camera" / "refusals").write_text("{")
    assert tries(refused, 9020, 9021) == [9020]


def test_a_refused_password_waits_through_a_restart_and_a_mended_one_does_not(bench, monkeypatch):
    monkeypatch.setattr(repeating, "LOGIN_PAUSES", (3600,))
    home, camera = bench.backend.settings.home, DigestCamera("new", pictures=PICTURES)
    with listening(camera) as place:
        with roster_of(bench.backend) as states:
            write_cameras(home, gate=(wrong := {"stream": f"http://viewer:old@{place}/"}))
            eventually(lambda: "refuses the login" in (states()["gate"]["problem"] or ""))
        with roster_of(bench.backend) as states:
            write_cameras(home, gate=wrong)
            eventually(lambda: "refuses the login" in (states()["gate"]["problem"] or ""))
            assert camera.logins == [False]
            write_cameras(home, gate=wrong | {"enabled": False})
            eventually(lambda: not (state := states()["gate"])["enabled"] and not state["problem"])
            write_cameras(home, gate=wrong)
            eventually(lambda: states() and len(camera.logins) == 2)
            write_cameras(home, gate={"stream": f"http://viewer:new@{place}/"})
            eventually(lambda: (state := states()["gate"])["last_frame"] and not state["problem"])
    assert camera.logins.count(False) == 2


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("offered", [("SHA-256",), ("MD5", "SHA-256")])
def test_a_login_by_sha256_is_told_from_a_wrong_password(scheme, offered):
    with (
        listening(camera := DigestCamera("hunter2", offered)) as place,
        pytest.raises(LastingProblem, match="to MD5 only") as raised,
    ):
        list(video_frames(f"{scheme}://viewer:hunter2@{place}/main?a=b"))
    assert camera.logins == []
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("scheme", ["rtsp", "http"])
@pytest.mark.parametrize("password", ["a#b", "12#b", "a@b", "a/b", "a?b", "a@b#c:d", "ä +b/", "100%#"])
def test_a_password_is_taken_as_it_is_typed(scheme, password):
    with listening(camera := DigestCamera(password)) as place:
        url = Camera(**MILL, stream=f"{scheme}://viewer:{password}@{place}/main").stream
        assert urlsplit(url).netloc.endswith(f"@{place}")
        with suppress(UnreadablePhoto):
            list(video_frames(url))
    assert set(camera.logins) == {True}


def test_an_address_is_left_alone_or_keeps_its_password_and_host():
    for sound in ("http://cam:88/v?user=a&pwd=p@ss", "rtsp://u:p%23@[::1]:554/a@b", "rtsp://u:p@cam/x#y"):
        assert with_escaped_login(sound) == sound
    rng = random.Random(28)
    for _ in range(500):
        password = "x" + "".join(rng.choices("a1#/?: ", k=6))
        escaped = with_escaped_login(f"rtsp://u:{password}@cam:554/main?x=1")
        parts = urlsplit(escaped)
        assert (unquote(parts.password), parts.hostname, parts.path) == (password, "cam", "/main")
        assert with_escaped_login(escaped) == escaped


def test_an_address_with_two_readings_gets_advice(tmp_path):
    write_cameras(tmp_path, a={"stream": "rtsp://viewer:hunter2#x@one/y@two/main"})
    with pytest.raises(EndgrainError, match="# as %23") as raised:
        read_cameras(Settings(home=tmp_path))
    assert "hunter2" not in str(raised.value)

    def not_found(client):
        next(requests_of(client))
        client.sendall(b"HTTP/1.0 404 Not Found\r\n\r\n")

    with listening(not_found) as place:
        for path, advice in (("/main", "no stream at that path"), (f"/hunter2@{place}/main", "/ as %2F")):
            with pytest.raises(LastingProblem, match=advice) as raised:
                list(video_frames(f"http://{place}{path}"))
            assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("answer", ["405 Method Not Allowed", "423 Locked", "429 Too Many Requests"])
def test_a_camera_that_turns_the_request_down_is_asked_less_and_less(answer, monkeypatch):
    def camera(client):
        next(requests_of(client))
        client.sendall(f"HTTP/1.0 {answer}\r\n\r\n".encode())

    with listening(camera) as place:
        assert starts(lambda _: list(video_frames(f"http://{place}/")), 30, monkeypatch) == [0, 1, 3, 8, 18]


@pytest.mark.parametrize("first", [BOUNDARY, b"", b"\r\n" + BOUNDARY])
def test_an_mjpeg_stream_gives_its_frames_however_it_begins(first):
    with listening(mjpeg(PICTURES, first)) as place:
        reds = [frame.preview()[0, 0, 0] for frame in islice(video_frames(f"http://{place}/"), 3)]
    assert reds == pytest.approx([0, 100, 200], abs=5)


def only_sound(client):
    """MPEG-TS whose video ends while its sound goes on."""
    next(requests_of(client))
    client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    with av.open(file := io.BytesIO(), "w", format="mpegts", options={"max_interleave_delta": "1"}) as muxer:
        pictures = muxer.add_stream("mpeg2video", rate=25, width=64, height=48)
        sound = muxer.add_stream("mp2", rate=48000, layout="mono")
        for number in range(100_000):
            if number < 200:
                muxer.mux(pictures.encode(av.VideoFrame(64, 48, "yuv420p")))
            samples = av.AudioFrame.from_ndarray(np.zeros((1, 1920), np.int16), layout="mono")
            samples.sample_rate, samples.pts = 48000, number * 1920
            muxer.mux(sound.encode(samples))
            client.sendall(file.getvalue())
            file.seek(0), file.truncate()
            time.sleep(0.002 * (number > 200))
    raise AssertionError("the client never gave up")


def no_pictures(client):
    mjpeg([], first=b"")(client)
    while True:
        client.sendall(part(PICTURES[0][:20] + PICTURES[0][-2:]))
        time.sleep(0.002)


@pytest.mark.parametrize(
    ("scheme", "camera"),
    [
        ("rtsp", stall),
        *(("http", each) for each in (stall, mjpeg(PICTURES, then=stall), only_sound, no_pictures)),
    ],
    ids=["rtsp at once", "http at once", "after some frames", "with sound", "with damaged frames"],
)
def test_a_stalled_stream_says_so(scheme, camera, monkeypatch):
    monkeypatch.setattr(video, "STREAM_TIMEOUT_SECONDS", 0.3)
    with listening(camera) as place, pytest.raises(UnreadablePhoto, match=r"no video for 0\.3 s\. Check"):
        list(video_frames(f"{scheme}://{place}/"))


@pytest.mark.parametrize(
    ("wrong", "kind", "advice"),
    [
        ("access_key", LoginRefused, "Correct access_key and secret_key"),
        ("secret_key", LoginRefused, "Correct access_key and secret_key"),
        ("name", LastingProblem, "does not exist"),
    ],
)
def test_a_bucket_says_what_is_wrong_with_its_entry(spare_servers, wrong, kind, advice):
    bucket = {key: getattr(spare_servers, f"s3_{key}") for key in ("url", "access_key", "secret_key")}
    place = place_of(Camera(**MILL, bucket=bucket | {"name": spare_servers.s3_bucket, wrong: "hunter2"}))
    with pytest.raises(kind, match=advice) as raised:
        list(place.entries())
    assert "hunter2" not in str(raised.value)


def test_a_camera_that_is_switched_off_only_empties_its_spool(bench):
    backend, camera = bench.backend, DigestCamera("hunter2", pictures=PICTURES)
    Feed(backend, "gate", Camera(**MILL)).put(Label(receipt=uuid4(), name="spooled"), plain_picture())
    with listening(camera) as place, roster_of(backend) as states:
        entry = {"stream": f"http://viewer:hunter2@{place}/", "silent_seconds": 1e-6}
        write_cameras(backend.settings.home, gate=entry | {"enabled": False})
        eventually(lambda: states() and bench.rows(select(photos.c.name)) == [("spooled",)])
        with pytest.raises(Conflict, match="switched off"):
            receive_frame(backend, "gate", plain_picture(1), "upload")
        assert [states()["gate"][key] for key in ("enabled", "silent", "last_frame")] == [False, False, None]
        assert camera.connections == 0
        [(profile,)] = bench.rows(select(cameras.c.profile))
        assert (profile["source"], "hunter2" in str(profile)) == ("stream", False)

        write_cameras(backend.settings.home, gate=entry)
        eventually(lambda: states()["gate"]["last_frame"])


def test_a_camera_that_leaves_the_file_is_no_longer_read_while_its_spool_empties(bench, monkeypatch):
    def camera(client):
        try:
            DigestCamera("hunter2", pictures=PICTURES)(client)
        except OSError:
            hang_ups.append(client)

    hang_ups, home = [], bench.backend.settings.home
    with listening(camera) as place, roster_of(bench.backend) as states, monkeypatch.context() as patch:
        patch.setattr(Feed, "_store", lambda *_: 1 / 0)
        Feed(bench.backend, "gate", Camera(**MILL)).put(
            Label(receipt=uuid4(), name="spooled"), plain_picture()
        )
        write_cameras(home, gate={"stream": f"http://viewer:hunter2@{place}/"})
        eventually(lambda: states()["gate"]["last_frame"])
        write_cameras(home)
        eventually(lambda: not states() and hang_ups)
    assert ("spooled",) in bench.rows(select(photos.c.name))


def test_a_source_cannot_be_claimed_and_an_older_profile_is_switched_on():
    assert Profile.model_validate(MILL).enabled
    camera = Camera(**MILL, folder="/in")
    assert Camera.model_validate(camera.model_dump(mode="json")) == camera
    with pytest.raises(ValueError, match="only one of folder"):
        Camera(**MILL, source="stream")
