import pytest

from endgrain.errors import EndgrainError


@pytest.mark.parametrize("words", [["segment"], ["leaf", "classify"]])
def test_a_command_with_no_photos_to_read_says_so(command, tmp_path, words):
    for place, cause in ((tmp_path, "There are no photos in"), (tmp_path / "a.jpg", "does not exist")):
        with pytest.raises(EndgrainError, match=cause):
            command(*words, place)
