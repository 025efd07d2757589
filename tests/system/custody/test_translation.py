import re
import subprocess
import sys
from pathlib import Path

import pytest

from endgrain.console import translation

SWEDISH = """
msgid ""
msgstr "Content-Type: text/plain; charset=utf-8\\n"

msgid "Your token"
msgstr "Din nyckel på servern"

msgid "no known origin"
msgstr "okänt ursprung"

msgid "No forest origin"
msgstr "Inget skogsfoto"
"""


@pytest.fixture
def swedish(tmp_path, monkeypatch):
    (tmp_path / "sv.po").write_text(SWEDISH)
    monkeypatch.setattr(translation, "CATALOGUES", tmp_path)
    translation._catalogues.cache_clear()
    yield
    translation._catalogues.cache_clear()


def test_the_catalogue_holds_every_marked_text():
    script = Path(__file__).parents[3] / "infra" / "extract_messages.py"
    checked = subprocess.run([sys.executable, script, "--check"], capture_output=True, text=True)
    assert checked.returncode == 0, checked.stderr


def test_a_page_speaks_the_first_of_the_browsers_languages_that_has_a_catalogue(client, swedish):
    browser = client()
    for accepted, language, label in [
        ("fi, sv-SE;q=0.9, en;q=0.8", "sv", "Din nyckel på servern"),
        ("en-GB,sv", "en", "Your token"),
        ("../../x,;;,*", "en", "Your token"),
    ]:
        text = browser.get("/sign-in", headers={"Accept-Language": accepted}).text
        assert (f'lang="{language}"' in text, label in text, "Sign in" in text) == (True, True, True)


def test_no_page_has_a_word_that_is_not_marked():
    unmarked = {}
    for path in (translation.CATALOGUES.parent / "templates").glob("*.html"):
        markup = re.sub(
            r"{% trans.*?{% endtrans %}|{#.*?#}|{{.*?}}|{%.*?%}", " ", path.read_text(), flags=re.S
        )
        labels = re.findall(r'(?:alt|title|placeholder|label)="([^"]*)"', markup)
        text = re.sub(r"<code>.*?</code>|<[^>]*>", " ", markup)
        unmarked[path.name] = set(re.findall(r"[A-Za-z]{2,}", " ".join([text, *labels]))) - {
            "endgrain",
            "CSV",
        }
    assert {name: words for name, words in unmarked.items() if words} == {}


def test_results_and_labels_are_translated_on_a_page_and_not_in_the_api(desk, client, swedish):
    desk.see("sawmill")
    browser, asked = client("auditor"), {"Accept-Language": "sv"}
    assert "okänt ursprung" in browser.get("/photos", headers=asked).text
    assert "Inget skogsfoto" in browser.get("/flags", headers=asked).text
    assert browser.get("/api/photos/1", headers=asked).json()["faces"][0]["note"] == "no known origin"
