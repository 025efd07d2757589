import io

import numpy as np
import pytest

from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.passing import Picker
from endgrain.imaging.video import video_frames
from line import line_frames, log_sprites, write_video

LOGS = 5


@pytest.fixture(scope="module")
def sprites():
    return list(log_sprites(LOGS, seed=1))


def picked(frames):
    """For each passage, the logs that are whole in its kept frames; and how many frames are kept."""
    passages = list(Picker(2).pick(frames, lambda frame: frame[0]))
    shown = [{log for _, whole in passage.best for log in whole} for passage in passages]
    return shown, sum(len(passage.best) for passage in passages)


@pytest.mark.parametrize(
    ("speed", "gaps"),
    [(70, (-330, 500)), (140, (0, 900)), (70, (-600, -500))],
    ids=["even", "fast", "nose to tail"],
)
def test_each_log_is_one_passage_with_a_whole_view(sprites, speed, gaps):
    shown, kept = picked(line_frames(sprites, speed, speed, gaps))
    assert shown == [set(), *({log} for log in range(LOGS))]
    assert kept <= 1 + 2 * LOGS


def test_no_log_is_lost_to_a_late_start_a_stopped_line_or_a_change_of_light(sprites):
    frames = list(line_frames(sprites, seed=2))
    whole_at = [next(n for n, (_, whole) in enumerate(frames) if log in whole) for log in range(LOGS)]
    dimmed = [((pixels * 0.7).astype(np.uint8), whole) for pixels, whole in frames[whole_at[3] - 5 :]]
    stopped = [frames[whole_at[1]]] * 300
    shown, kept = picked(
        frames[whole_at[0] : whole_at[1]] + stopped + frames[whole_at[1] : whole_at[3] - 5] + dimmed
    )
    assert set().union(*shown) == set(range(LOGS))
    assert kept < 4 * LOGS


def test_triggered_bursts_with_no_empty_frame_between_them_lose_no_log(sprites):
    frames = list(line_frames(sprites, seed=3, speed=20, gaps=(0, 1)))
    bursts = [[frame for frame in frames if frame[1] == [log]][3:8] for log in range(LOGS)]
    shown, kept = picked(frame for burst in bursts for frame in burst)
    assert set().union(*shown) == set(range(LOGS))
    assert kept < sum(map(len, bursts))


def test_a_video_that_is_cut_short_gives_the_frames_that_it_has(sprites, tmp_path):
    count = len(write_video(tmp_path / "line.ts", line_frames(sprites[:1], seed=4)))
    data = (tmp_path / "line.ts").read_bytes()
    assert len(list(video_frames(io.BytesIO(data)))) == count
    assert 0 < len(list(video_frames(io.BytesIO(data[: len(data) // 2])))) < count


@pytest.mark.parametrize("data", [b"", b"hello" * 100, b"ffconcat version 1.0\nfile line.ts\n"])
def test_what_is_no_video_is_refused_and_a_playlist_is_not_followed(sprites, tmp_path, monkeypatch, data):
    write_video(tmp_path / "line.ts", list(line_frames(sprites[:1], seed=4))[:2])
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UnreadablePhoto):
        list(video_frames(io.BytesIO(data)))
