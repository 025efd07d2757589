import os
import subprocess
import sys

import pytest

from endgrain.basics.errors import EndgrainError


@pytest.mark.parametrize("words", [["segment"], ["leaf", "classify"]])
def test_a_command_with_no_photos_to_read_says_so(command, tmp_path, words):
    for place, cause in ((tmp_path, "There are no photos in"), (tmp_path / "a.jpg", "does not exist")):
        with pytest.raises(EndgrainError, match=cause):
            command(*words, place)


def test_the_demo_saves_no_photo_among_a_users_own(command, tmp_path):
    (tmp_path / "forest").mkdir()
    with pytest.raises(EndgrainError, match="is not empty"):
        command("demo", "--photos-only", tmp_path)


def test_a_name_with_letters_that_the_locale_lacks_is_shown_escaped(tmp_path):
    (tmp_path / "łąka.jpg").write_text("no picture")
    shown = subprocess.check_output(
        [sys.executable, "-m", "endgrain.cli", "segment", tmp_path],
        env=os.environ | {"PYTHONIOENCODING": "latin-1"},
    )
    assert rb"\u0142\u0105ka.jpg" in shown
