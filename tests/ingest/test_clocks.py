import random

import pytest

from endgrain.ingest.feeds.clocks import FileClock, StreamClock

NOW = 1.8e9


@pytest.mark.parametrize("drift", [-3600, -2, -0.9, 0, 0.9, 2, 3600])
def test_a_wrong_clock_is_learnt_from_two_files_and_remembered_for_a_backlog(tmp_path, drift):
    clock, chance = FileClock(tmp_path / "clock"), random.Random(drift)
    for log in range(10):
        written = NOW + 2 * log
        listed = written + chance.uniform(0, 0.2)
        taken = clock.time_of(written + drift, listed - 0.2, listed)
        assert log == 0 or taken == pytest.approx(written, abs=0.21)
    after_a_restart = FileClock(tmp_path / "clock").time_of(NOW + 50 + drift, 0, NOW + 100)
    assert after_a_restart == pytest.approx(NOW + 50, abs=1)


def test_files_that_come_late_keep_their_own_times(tmp_path):
    clock, written = FileClock(tmp_path / "clock"), [NOW - 60 + 0.1 * frame for frame in range(300)]
    assert [clock.time_of(each, NOW - 0.2, NOW) for each in written] == written
    assert clock.time_of(NOW + 1.9, NOW + 1.8, NOW + 2) == NOW + 1.9


def arrivals(clock, sent, stamps, busy=0.01):
    asked, times = sent[0], []
    for due, stamp in zip(sent, stamps, strict=True):
        arrived = max(due, asked)
        times.append(clock.time_of(stamp, asked, arrived))
        asked = arrived + busy
    return times


@pytest.mark.parametrize(("stall", "busy"), [(3, 0.01), (0, 0.15)], ids=["a stall", "a slow reader"])
def test_a_streams_frames_that_queue_up_keep_the_time_at_which_they_were_taken(stall, busy):
    taken = [frame / 10 for frame in range(100)]
    sent = [2 + stall if 2 <= each < 2 + stall else each for each in taken]
    assert arrivals(StreamClock(), sent, taken, busy) == pytest.approx(taken, abs=0.01)


def test_a_stream_whose_own_clock_is_slow_goes_by_arrival():
    sent = [frame / 10 for frame in range(1000)]
    assert arrivals(StreamClock(), sent, [0.9 * each for each in sent]) == pytest.approx(sent, abs=0.02)
