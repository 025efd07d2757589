import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from endgrain.basics.domain import Stage
from endgrain.basics.errors import EndgrainError
from endgrain.evaluation.labels import read_labels
from endgrain.evaluation.rates import Rate, equal_error_rate
from endgrain.ingest.files import files_in


def labels(folder, names, truth=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    if truth is not None:
        (folder / "truth.csv").write_bytes(truth)
    return [(photo.name, photo.log, photo.stage) for photo in read_labels(folder, files_in(folder))]


def test_the_equal_error_rate_is_what_theory_gives():
    rng = np.random.default_rng(0)
    rate = equal_error_rate(rng.normal(2, 1, 50_000), rng.normal(0, 1, 50_000))
    assert rate.low < stats.norm.sf(1) < rate.high < rate.low + 0.01
    assert equal_error_rate(np.array([5.0, 6]), np.array([1.0, 2])).value == 0
    assert equal_error_rate(np.zeros(4), np.zeros(4)).value == 0.5


@given(st.integers(0, 50), st.integers(1, 50))
def test_intervals_are_the_exact_binomial_ones(hits, misses):
    rate, exact = Rate.among(hits, hits + misses), stats.binomtest(hits, hits + misses).proportion_ci()
    assert (rate.low, rate.high) == pytest.approx(tuple(exact), abs=1e-6)


@pytest.mark.parametrize(
    "truth",
    [
        b"photo,log\nforest/a.jpg,1\nSawmill/b.jpg,2\n",
        b"\xef\xbb\xbfTrial 3;\r\n;\r\n Log ID ;File\r\n2;sawmill\\B.JPG\r\n\r\n1;a.jpg\r\n",
        b'photo\tnote\tlog\r"./forest/a.jpg"\t"x\ty"\t1\rphoto\tnote\tlog\rSawmill/b.jpg\t\t2',
    ],
)
def test_truth_reads_as_spreadsheets_save_it(tmp_path, truth):
    expected = [("forest/a.jpg", "1", Stage.FOREST), ("Sawmill/b.jpg", "2", Stage.SAWMILL)]
    assert labels(tmp_path, ["forest/a.jpg", "Sawmill/b.jpg"], truth) == expected


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        (b"a,b\n", "no header row"),
        (b"photo,log\nc.jpg,1\n", "line 2: no files are named 'c.jpg'"),
        (b"photo,log\na.jpg,1\n", "2 files are named"),
        (b"photo,log\nforest/a.jpg,\n", "has no log"),
        (b"photo,log\nforest/a.jpg,1,5\n", "more cells"),
        (b"photo,log\nforest/a.jpg,1\nforest/a.jpg,2\n", "listed before"),
        (b"photo,log,stage\nforest/a.jpg,1,harbour\n", "'harbour' is not one of"),
        (b"photo,log\nforest/a.jpg,\xe5\n", "CSV UTF-8"),
    ],
)
def test_doubtful_truth_names_its_cause(tmp_path, truth, cause):
    with pytest.raises(EndgrainError, match=cause):
        labels(tmp_path, ["forest/a.jpg", "disc/a.jpg"], truth)


def test_a_folder_for_each_log_takes_stages_from_the_path(tmp_path):
    found = labels(tmp_path, ["7/Sawmill_2.jpg", "disc/8/a.jpg", "7/b.jpg", "7/notes.txt", "loose.jpg"])
    assert [(log, stage) for _, log, stage in found] == [("7", "forest"), ("7", "sawmill"), ("8", "disc")]


def test_the_command_counts_misses_and_wrong_links_and_draws_its_report(command, trimmed_chain, tmp_path):
    folder, truth = trimmed_chain
    folder = shutil.copytree(folder, tmp_path / "photos", ignore=shutil.ignore_patterns("disc"))
    sawmill = {log: name for name, log in truth.items() if name.startswith("sawmill")}
    (folder / sawmill["log-0000"]).write_text("broken")
    claimed = truth | {sawmill["log-0001"]: "another log"}
    rows = [f"{name},{log}\n" for name, log in claimed.items() if not name.startswith("disc")]
    (folder / "truth.csv").write_text("photo,log\n" + "".join(rows))
    [figures] = command("evaluate", folder, "--report", tmp_path / "report")
    assert (figures["from"], figures["to"], figures["wrong_links"]) == ("forest", "sawmill", 1)
    assert figures["traced"] == figures["rank_1"]
    assert (figures["traced"]["value"], figures["traced"]["of"]) == (2 / 3, 3)
    written = {path.name for path in (tmp_path / "report").iterdir()}
    assert {"det.png", "cmc.png", "weakest-genuine-1.jpg", "strongest-impostor-1.jpg"} <= written
