"""`endgrain leaf classify`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from endgrain.basics.errors import EndgrainError
from endgrain.cli.files import photos_in
from endgrain.cli.leaf.reading import load_model
from endgrain.cli.leaf.service import classify_on_queue
from endgrain.cli.output import JsonOption, print_json, print_line

if TYPE_CHECKING:
    from endgrain.leaves.model import LeafModel


def classify(
    photos: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    model: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Without it, the leaf worker's active model answers.")
    ] = None,
    together: Annotated[
        bool, typer.Option("--together", help="The photos are of one tree: give each their joint answer.")
    ] = False,
    site: Annotated[str | None, typer.Option(help="Attach the results to this harvest site.")] = None,
    log: Annotated[str | None, typer.Option(help="Attach the results to this log.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Name the species of each leaf, or say that it is unknown."""
    if model and (site or log):
        raise EndgrainError("--site and --log record results in the system, so they cannot go with --model.")
    if together and not model:
        raise EndgrainError("--together needs --model.")
    paths = photos_in(photos)
    results: Iterable[dict[str, Any]]
    if model:
        results = _answers(load_model(model), [paths] if together else [[path] for path in paths])
    else:
        results = classify_on_queue(paths, site, log)
    for result in results:
        (print_json if as_json else _show_answer)(result)


def _answers(model: "LeafModel", trees: Sequence[Sequence[str]]) -> Iterator[dict[str, Any]]:
    from endgrain.imaging.decode import UnreadablePhoto, read_photo
    from endgrain.leaves.cutout import NoLeaf

    for paths in trees:
        seen, refusals = [], {}
        for path in paths:
            try:
                seen.append(model.backbone.observe(read_photo(Path(path))))
            except (UnreadablePhoto, NoLeaf) as error:
                refusals[path] = model.refusal(str(error))
        answers = (dict.fromkeys(paths, model.judge(seen)) if seen else {}) | refusals
        yield from ({"photo": path} | asdict(answers[path]) for path in paths)


def _show_answer(result: dict[str, Any]) -> None:
    if result.get("species"):
        text = f"{result['species']}, score {result['score']:.2f}, like {', '.join(result['references'])}"
    elif result.get("closest"):
        text = f"unknown, score {result['score']:.2f}; the closest species is {result['closest']}"
    else:
        text = result["reason"]
    print_line(f"{result['photo']}: {text}")
