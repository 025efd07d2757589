"""A dossier's data and its readable report."""

import unicodedata
from collections.abc import Collection, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from endgrain.basics.text import without_overrides
from endgrain.custody.proof.dossier.archive import File
from endgrain.custody.proof.dossier.contents import Contents
from endgrain.custody.proof.dossier.pictures import Choice


def _kept_apart(value: object) -> object:
    """A right-to-left name would otherwise draw the figures beside it into its own order."""
    text = without_overrides(value)
    is_plain = isinstance(text, str) and not isinstance(text, Markup)
    if is_plain and any(unicodedata.bidirectional(char) in ("R", "AL") for char in str(text)):
        return Markup("<bdi>{}</bdi>").format(text)
    return text


templates = Environment(
    loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, finalize=_kept_apart
)


def texts_of(contents: Contents, choice: Choice, left_out: Collection[str] = ()) -> Iterator[File]:
    yield "dossier.json", contents.model_dump_json(indent=1).encode()
    report = templates.get_template("report.html").render(
        dossier=contents,
        pictures=choice.by_face,
        piles=[photo_id for (photo_id,) in choice.paths("answer")],
        overlays={pair: path for pair, path in choice.paths("link").items() if path not in left_out},
        is_brief=choice.is_brief,
    )
    yield "report.html", report.encode()
