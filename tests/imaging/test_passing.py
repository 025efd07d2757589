import io

import cv2
import numpy as np
import pytest

from endgrain.imaging.decode import UnreadablePhoto
from endgrain.imaging.passing import Picker
from endgrain.imaging.video import video_frames
from endgrain.simulate.pile import Pile, felled_logs
from line import line_frames, log_sprites, write_video
from walk import walk_frames, whole_in

LOGS = 5


@pytest.fixture(scope="module")
def sprites():
    return list(log_sprites(LOGS, seed=1))


def picked(frames):
    """For each passage, the logs that are whole in its kept frames; and how many frames are kept."""
    passages = [each for each in Picker(2).pick(frames, lambda frame: frame[0]) if each.best]
    shown = [{log for view in passage.best for log in view.frame[1]} for passage in passages]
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


@pytest.mark.parametrize("seed", range(3))
def test_the_place_where_a_log_stood_in_the_first_frame_is_soon_learnt(sprites, seed):
    frames = list(line_frames(sprites, seed))
    start = next(number for number, (_, whole) in enumerate(frames) if whole)
    passages = [each for each in Picker(2).pick(frames[start:], lambda frame: frame[0]) if each.best]
    shown = [{log for view in each.best for log in view.frame[1]} for each in passages]
    assert shown[0] == {0}
    assert shown[-3:] == [{2}, {3}, {4}]
    assert all(each.may_be_empty for each, logs in zip(passages, shown, strict=True) if not logs)


def test_a_stopped_logs_passage_lasts_until_it_has_left_though_its_frames_come_early(sprites):
    frames = list(line_frames(sprites[:1], seed=2))
    stop = max(number for number, (_, whole) in enumerate(frames) if whole)
    timed = list(enumerate([*frames[:stop], *[frames[stop]] * 100, *frames[stop:]]))
    picked = Picker(2, lambda frame: frame[0]).pick(timed, lambda frame: frame[1][0])
    early, last = (each for each in picked if each.path)
    assert (early.number, bool(early.best), last.best) == (last.number, True, ())
    assert early.span[1] < stop + 30 and last.span[1] >= stop + 100
    assert len(last.path) < 20


def test_triggered_bursts_with_no_empty_frame_between_them_lose_no_log(sprites):
    frames = list(line_frames(sprites, seed=3, speed=20, gaps=(0, 1)))
    bursts = [[frame for frame in frames if frame[1] == [log]][3:8] for log in range(LOGS)]
    shown, kept = picked(frame for burst in bursts for frame in burst)
    assert set().union(*shown) == set(range(LOGS))
    assert kept < sum(map(len, bursts))


@pytest.fixture(scope="module")
def pile():
    rng = np.random.default_rng(5)
    return Pile(rng, felled_logs(rng, rng.uniform(180, 300, 45), side=96), width=4500)


@pytest.mark.parametrize("count", [41, 121], ids=["brisk", "slow"])
def test_a_walk_along_a_pile_keeps_a_few_frames_that_show_every_log_whole_and_sharp(pile, count):
    size = (480, 270)
    frames = walk_frames(np.random.default_rng(count), pile, size, 1900, count, blurred=0)
    half_blurred = [
        (cv2.blur(pixels, (7, 1)), []) if number % 2 == 0 else (pixels, whole_in(polygons, size))
        for number, (pixels, polygons) in enumerate(frames)
    ]
    shown, kept = picked(half_blurred)
    assert set().union(*shown) == set().union(*(whole for _, whole in half_blurred))
    assert len(set().union(*shown)) > 0.9 * len(pile.logs)
    assert kept <= 12
    assert shown[0], "the blurred first frame gives way to a sharp one"


def test_a_log_that_appears_at_once_after_a_pile_has_passed_is_kept(pile, sprites):
    walked = [
        (pixels, []) for pixels, _ in walk_frames(np.random.default_rng(0), pile, (480, 270), 1900, 25)
    ][:9]
    with_log = walked[-1][0].copy()
    with_log[60:180, 180:300] = sprites[0][0][::4, ::4]
    shown, _ = picked([*walked, walked[-1], (with_log, ["log"])])
    assert {"log"} in shown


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
