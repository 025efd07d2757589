from hypothesis import given
from hypothesis import strategies as st

from endgrain.basics.text import printable, storable


@given(st.text(st.characters() | st.characters(categories=["Cs", "Cc"])))
def test_any_text_can_be_stored_and_shown(text):
    assert b"\0" not in storable(text).encode()
    assert printable(text).isprintable()


def test_only_what_cannot_be_stored_is_escaped():
    assert storable("såg \udce5 \ud83c \0") == r"såg \xe5 \ud83c \x00"
