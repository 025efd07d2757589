"""Countries by their ISO 3166 codes and names."""

import gettext
from functools import cache

LANGUAGES = (
    *(
        "sv",
        "nb",
        "nb_NO",
        "da",
        "fi",
        "et",
        "lv",
        "lt",
        "pl",
        "cs",
        "sk",
        "de",
        "nl",
        "fr",
        "es",
        "pt",
        "it",
        "ro",
    ),
)
NOT_CODES = {"uk": "GB for the United Kingdom", "el": "GR for Greece"}
"""The European Union's own abbreviations, which its information system refuses."""


def country_code(text: str) -> str:
    """The two-letter code. Raises ValueError."""
    if code := _by_name().get(name := text.casefold().removeprefix("the ")) or _by_local_name().get(name):
        return code
    raise ValueError(f"it is not a country. Write its two-letter code, such as {NOT_CODES.get(name, 'SE')}")


@cache
def _by_name() -> dict[str, str]:
    import pycountry

    fields = ("alpha_2", "alpha_3", "name", "common_name", "official_name")
    return {
        name.casefold(): country.alpha_2
        for country in pycountry.countries
        for field in fields
        if (name := dict(country).get(field))
    }


@cache
def _by_local_name() -> dict[str, str]:
    """Without the names that are one country in one language and another in the next."""
    import pycountry

    codes: dict[str, set[str]] = {}
    for language in LANGUAGES:
        translated = gettext.translation(
            "iso3166-1", pycountry.LOCALES_DIR, [language], fallback=True
        ).gettext
        for country in pycountry.countries:
            codes.setdefault(translated(country.name).casefold(), set()).add(country.alpha_2)
    return {name: min(each) for name, each in codes.items() if len(each) == 1}
