import json
import shutil

import pytest
from typer.testing import CliRunner

from endgrain.basics.errors import EndgrainError
from endgrain.cli.leaf import leaf


def run(*arguments):
    result = CliRunner().invoke(leaf, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture(autouse=True)
def one_thread(monkeypatch):
    monkeypatch.setenv("ENDGRAIN_THREADS", "1")


@pytest.fixture
def model_file(model, tmp_path):
    (path := tmp_path / "trees.model").write_bytes(model.to_bytes())
    return path


def test_train_extend_and_classify(generated, tmp_path):
    folder, path, odd_name = tmp_path / "first", tmp_path / "new" / "trees.model", "[b]såg $x$"
    shutil.copytree(generated[0], folder)
    (tmp_path / "more").mkdir()
    (folder / "sawleaf").rename(tmp_path / "more" / odd_name)
    (folder / "waveleaf" / "notes.txt").write_text("not a photo")
    [first] = run("train", folder, "--model", path, "--backbone", "mobilenet")
    assert (first["species"], first["photos"]) == (["lanceleaf", "waveleaf"], 20)
    assert run("classify", generated[1], "--model", path)[0]["species"] is None
    [second] = run("train", tmp_path / "more", "--extend", path, "--model", path)
    known, unknown, text = run("classify", *generated[1:], folder / "waveleaf" / "notes.txt", "--model", path)
    assert (known["photo"], known["species"], known["model"]) == (
        str(generated[1]),
        odd_name,
        second["version"],
    )
    assert unknown["species"] is text["species"] is None
    assert "not a picture" in text["reason"]


def test_photos_of_one_tree_share_an_answer(generated, model_file):
    photos = [generated[1], generated[0] / "sawleaf" / "00.jpg"]
    first, second, unreadable = run("classify", *photos, model_file, "--model", model_file, "--together")
    assert first | {"photo": ""} == second | {"photo": ""}
    assert (first["species"], unreadable["species"]) == ("sawleaf", None)


def test_evaluate_measures_and_plots(generated, tmp_path):
    [result] = run("evaluate", generated[0], "--splits", 2, "--backbone", "mobilenet", "--report", tmp_path)
    assert (result["known"], result["unknown"]) == (2, 1)
    assert result["mean"]["auroc"] > 0.95
    assert result["worst"]["f1"] <= result["mean"]["f1"]
    assert (tmp_path / "leaf-confusion-2.png").stat().st_size > 1000


def test_training_never_overwrites_another_kind_of_file(generated):
    before = generated[1].read_bytes()
    with pytest.raises(EndgrainError, match="will not be overwritten"):
        run("train", generated[0], "--model", generated[1])
    assert generated[1].read_bytes() == before


def test_a_failed_training_keeps_the_earlier_model(generated, model_file, tmp_path):
    before = model_file.read_bytes()
    shutil.copytree(generated[0], tmp_path / "few", ignore=shutil.ignore_patterns("0[0-7].jpg"))
    with pytest.raises(EndgrainError, match="lanceleaf has 2"):
        run("train", tmp_path / "few", "--model", model_file)
    assert model_file.read_bytes() == before


def test_mistakes_say_what_to_do(generated, model_file, tmp_path):
    folder, photo, _ = generated
    mistakes = {
        "endgrain leaf train": ("classify", photo, "--model", tmp_path / "none"),
        "not a leaf model": ("classify", photo, "--model", photo),
        "does not exist": ("classify", tmp_path / "none.jpg", "--model", model_file),
        "cannot go with --model": ("classify", photo, "--model", model_file, "--site", "north"),
        "a folder of photos for each species": ("train", folder / "sawleaf", "--model", model_file),
        "Choose from: residual": ("train", folder, "--model", model_file, "--gate", "svd"),
        "leaves none unknown": ("evaluate", folder, "--known", 3),
    }
    for message, arguments in mistakes.items():
        with pytest.raises(EndgrainError, match=message):
            run(*arguments)
