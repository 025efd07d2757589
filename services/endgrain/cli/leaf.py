"""The leaf commands: train, classify and evaluate."""

import tempfile
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.table import Table

from endgrain.cli.offline import start_models
from endgrain.cli.output import JsonOption, console, print_json, say, track
from endgrain.errors import EndgrainError
from endgrain.ingest.files import files_in
from endgrain.leaves.recipe import MIN_PHOTOS, RESNET_BLOCKS, Recipe
from endgrain.text import printable

if TYPE_CHECKING:
    from endgrain.leaves.backbones.base import Backbone
    from endgrain.leaves.collection import Skipped, Specimen
    from endgrain.leaves.model import LeafModel

leaf = typer.Typer(no_args_is_help=True, help="Name tree species from photos of their leaves.")

Folder = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Photos in a folder a species.")]
BackboneName = Annotated[
    str, typer.Option("--backbone", help="dinov2-mobilenet, dinov2, mobilenet, resnet50, resnet50-tuned.")
]
GateName = Annotated[str, typer.Option("--gate", help="residual, svdd or weighted-svdd.")]
Epochs = Annotated[int, typer.Option(min=1, help="For resnet50-tuned.")]
Blocks = Annotated[int, typer.Option(min=0, max=RESNET_BLOCKS, help="How many of its last blocks to tune.")]


def register(app: typer.Typer) -> None:
    app.add_typer(leaf, name="leaf")


@leaf.command()
def train(
    folder: Folder,
    model: Annotated[
        Path | None, typer.Option(dir_okay=False, help="The file to write. Without it, the system stores it.")
    ] = None,
    extend: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Add to this model, keeping its backbone and gate."),
    ] = None,
    backbone_name: BackboneName = Recipe.backbone,
    gate_name: GateName = Recipe.gate,
    epochs: Epochs = Recipe.epochs,
    tuned_blocks: Blocks = Recipe.tuned_blocks,
    as_json: JsonOption = False,
) -> None:
    """Learn the species in FOLDER/<species>/, from 8 or more photos of each."""
    from endgrain.leaves.format import describe_model

    if model:
        _check_replaceable(model)
    photos = _species_photos(folder)
    from endgrain.leaves.collection import Specimen, check_enough, worth_copying
    from endgrain.leaves.model import LeafModel

    base = _load(extend) if extend else None
    backbone = base.backbone if base else _backbone(Recipe(backbone_name, gate_name, epochs, tuned_blocks))
    earlier = base.specimens() if base else []
    offered = Counter([*(each.species for each in earlier), *photos.values()])
    check_enough(offered)
    leaves = _observed(folder, list(photos), backbone, worth_copying(list(photos.values())))
    specimens = earlier + [each for each in leaves if isinstance(each, Specimen)]
    check_enough(Counter({name: sum(each.species == name for each in specimens) for name in offered}))
    data = LeafModel.train(backbone, specimens).to_bytes()
    if model:
        _write(model, data)
    else:
        from endgrain.cli.leaf_service import store_model

        store_model(data)
    (print_json if as_json else _show_model)(describe_model(data))


@leaf.command()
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
    if missing := [name for name in photos if not Path(name).exists()]:
        raise EndgrainError(f"{missing[0]} does not exist.")
    paths = [
        given if path == Path(given) else str(path) for given in photos for path in files_in(Path(given))
    ]
    if not paths:
        raise EndgrainError(f"There are no photos in {', '.join(photos)}.")
    results: Iterable[dict[str, Any]]
    if model:
        results = _answers(_load(model), [paths] if together else [[path] for path in paths])
    else:
        from endgrain.cli.leaf_service import classify_on_queue

        results = classify_on_queue(paths, site, log)
    for result in results:
        (print_json if as_json else _show_answer)(result)


@leaf.command()
def evaluate(
    folder: Folder,
    known: Annotated[
        list[int] | None, typer.Option(min=2, help="How many species to teach. Default: a third, two thirds.")
    ] = None,
    splits: Annotated[int, typer.Option(min=1, help="How many random choices of those species.")] = 10,
    per_species: Annotated[
        int | None, typer.Option(min=MIN_PHOTOS, help="Train on at most this many.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The first split's seed.")] = 0,
    report: Annotated[Path, typer.Option(file_okay=False, help="The folder for the plots.")] = Path(
        "evaluation"
    ),
    backbone_name: BackboneName = Recipe.backbone,
    gate_name: GateName = Recipe.gate,
    epochs: Epochs = Recipe.epochs,
    tuned_blocks: Blocks = Recipe.tuned_blocks,
    as_json: JsonOption = False,
) -> None:
    """Teach some of the species, and measure how they are named and how the others are refused."""
    from endgrain.leaves import protocol
    from endgrain.leaves.collection import check_enough, distinct
    from endgrain.leaves.confusion import plot_confusion

    photos = {
        path: name
        for path, name in _species_photos(folder).items()
        if path.parent.resolve() != report.resolve()
    }
    count = len(set(photos.values()))
    cases = known or sorted({max(2, round(count * share)) for share in (1 / 3, 2 / 3)})
    if max(cases) >= count:
        raise EndgrainError(f"Teaching {max(cases)} species leaves none unknown: {folder} has {count}.")
    check_enough(Counter(photos.values()), protocol.MIN_TO_SPLIT)
    backbone = _backbone(Recipe(backbone_name, gate_name, epochs, tuned_blocks))
    report.mkdir(parents=True, exist_ok=True)
    leaves = distinct(_observed(folder, list(photos), backbone, range(len(photos))))
    species = [each.species for each in leaves]
    table = Table("Known", "", *protocol.MEASURES, caption=f"{splits} splits of {len(leaves)} photos")
    for case in cases:
        drawn = [protocol.draw_split(species, case, seed + n, per_species) for n in range(splits)]
        outcomes = [
            protocol.examine(protocol.train_on(split, backbone, leaves), split, leaves)
            for split in track(drawn, f"{case} known species")
        ]
        plot_confusion(outcomes, species, report / f"leaf-confusion-{case}.png")
        summary = protocol.summary(outcomes)
        for title, figures in summary.items():
            table.add_row(f"{case} of {count}", title, *(f"{value:.3f}" for value in figures.values()))
        if as_json:
            print_json({"known": case, "unknown": count - case, "splits": splits, **summary})
    if not as_json:
        console.print(table)
    say(f"The confusion plots are in {report}")


def _backbone(recipe: Recipe) -> "Backbone":
    from endgrain.leaves.backbones import backbone_for
    from endgrain.leaves.gates import gate_for

    gate_for(recipe)  # a misspelt name should fail before the photos are read
    start_models()
    return backbone_for(recipe)


def _load(path: Path) -> "LeafModel":
    if not path.exists():
        raise EndgrainError(f"There is no model at {path}. Make one: endgrain leaf train DIR --model {path}")
    from endgrain.leaves.model import LeafModel

    start_models()
    return LeafModel.from_bytes(path.read_bytes())


def _species_photos(folder: Path) -> dict[Path, str]:
    paths = list(files_in(folder))
    photos = {path: path.relative_to(folder).parts[0] for path in paths if path.parent != folder}
    if not photos:
        raise EndgrainError(f"{folder} needs a folder of photos for each species.")
    if len(photos) < len(paths):
        say(f"Files that are in no species' folder are left out: {len(paths) - len(photos)}.", "yellow")
    return photos


def _observed(
    folder: Path, paths: list[Path], backbone: "Backbone", copied: Container[int]
) -> list["Specimen | Skipped"]:
    import torch

    from endgrain.leaves.collection import Skipped, read_specimen

    copied = () if backbone.learns else copied
    pool = ThreadPoolExecutor(torch.get_num_threads())
    start_models(threads=1)  # a photo a thread keeps the cores busier than threads within a photo
    try:
        read = pool.map(
            lambda at: read_specimen(folder, paths[at], backbone.observe, at in copied), range(len(paths))
        )
        leaves = list(track(read, "Reading leaves", len(paths)))
    finally:
        pool.shutdown(cancel_futures=True)
    start_models()
    for each in leaves:
        if isinstance(each, Skipped):
            say(f"Cannot learn from {each.name}: {each.reason}", "yellow")
    return leaves


def _check_replaceable(path: Path) -> None:
    from endgrain.leaves.format import looks_like_model

    if path.exists() and path.stat().st_size and not looks_like_model(path.read_bytes()):
        raise EndgrainError(f"{path} exists and is not a leaf model, so it will not be overwritten.")
    path.parent.mkdir(parents=True, exist_ok=True)


def _write(path: Path, data: bytes) -> None:
    """Whole or not at all, so that an earlier model survives a full disk."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        written = Path(scratch, path.name)
        written.write_bytes(data)
        written.replace(path)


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
        text = f"unknown: {result['reason']}"
    console.print(printable(f"{result['photo']}: {text}"), soft_wrap=True)


def _show_model(facts: dict[str, Any]) -> None:
    table = Table("Species", "Photos", "Expected to be named", "Mistaken for")
    for row in facts["report"]:
        mistakes = ", ".join(f"{name} ({count})" for name, count in row["mistaken_for"].items())
        table.add_row(
            printable(row["species"]), str(row["photos"]), f"{row['accepted']:.0%}", printable(mistakes)
        )
    console.print(table)
    named = sum(row["accepted"] * row["photos"] for row in facts["report"]) / facts["photos"]
    console.print(
        f"Model {facts['version']} names {named:.0%} of its training leaves when they are held out."
    )
