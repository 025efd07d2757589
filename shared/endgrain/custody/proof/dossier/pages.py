"""A dossier's data and its readable report."""

from collections.abc import Collection, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from endgrain.custody.proof.dossier.archive import File
from endgrain.custody.proof.dossier.contents import Contents
from endgrain.custody.proof.dossier.pictures import Choice

templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)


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
