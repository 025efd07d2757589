"""The commands that look at photos without any server: segment and compare."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from endgrain.basics.domain import Stage, Verdict
from endgrain.basics.errors import EndgrainError
from endgrain.cli.files import photos_in
from endgrain.cli.output import JsonOption, print_json, print_line, say
from endgrain.cli.runtime import start_pipeline
from endgrain.cli.tables import counted
from endgrain.custody.answers.advice import advice_on, plain_reason, retake_note

if TYPE_CHECKING:
    from endgrain.pipelines import Pipeline

PhotoArgument = Annotated[Path, typer.Argument(exists=True, dir_okay=False)]


def register(app: typer.Typer) -> None:
    for command in (segment, compare):
        app.command()(command)


def segment(
    photos: Annotated[list[str], typer.Argument(help="Photos, or folders of them.")],
    as_json: JsonOption = False,
) -> None:
    """Find and count the log faces in photos."""
    paths = photos_in(photos)
    pipeline, _ = start_pipeline(threads=1)  # one small view is quickest on one thread
    for path in paths:
        (print_json if as_json else _show_faces)({"photo": path} | _faces(Path(path), pipeline))


def compare(
    first: PhotoArgument,
    second: PhotoArgument,
    picture: Annotated[
        Path | None, typer.Option(help="Save a picture of the evidence, as .jpg or .png.")
    ] = None,
    stages: Annotated[
        tuple[Stage, Stage] | None,
        typer.Option(help="Where the two were taken. By default their folders say, or else: forest sawmill."),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say whether the faces that two photos are aimed at are of one log."""
    if picture and picture.suffix.lower() not in (".jpg", ".jpeg", ".png"):
        raise EndgrainError("--picture must end in .jpg or .png.")
    if picture and picture.resolve() in (first.resolve(), second.resolve()):
        raise EndgrainError("--picture would overwrite one of the two photos.")
    from endgrain.imaging.decode import UnreadablePhoto, read_photo
    from endgrain.matching.picture import evidence_picture
    from endgrain.matching.policy import Policy
    from endgrain.pair import USUAL_STAGES, compare_patches

    pipeline, settings = start_pipeline(threads=1)
    policy, patches = Policy(settings.wrong_link_chance, pipeline.method.calibration), []
    for path in (first, second):
        try:
            patches.append(pipeline.largest_patch(read_photo(path)))
        except UnreadablePhoto as error:
            refusal = {"verdict": Verdict.UNUSABLE, "score": None, "reason": f"{path}: {error}"}
            return (
                print_json(refusal)
                if as_json
                else print_line(f"unusable: {path}: {plain_reason(str(error))}")
            )
    stages = stages or (_stage_of(first) or USUAL_STAGES[0], _stage_of(second) or USUAL_STAGES[1])
    pair = compare_patches(patches[0], patches[1], policy, pipeline, stages)
    evidence, threshold = pair.evidence, policy.threshold(1)
    if as_json:
        print_json(
            {"verdict": pair.verdict, **asdict(evidence), "threshold": threshold, "reason": pair.reason}
        )
    else:
        how = "" if pair.verdict is Verdict.NO_MATCH else f", by {evidence.basis}: {evidence.relation}"
        scores = f"score {evidence.score:.1f} (a match needs {threshold:.1f})"
        print_line(f"{pair.verdict}{how}, {scores}".replace("_", " "))
        if pair.reason:
            print_line(f"  {pair.reason}", "yellow")
    if picture:
        evidence_picture(pair.patches, pair.templates, evidence, (str(first), str(second))).save(picture)
        say(f"Saved {picture}")
    return None


def _stage_of(path: Path) -> Stage | None:
    folder = path.absolute().parent.name.lower()
    return Stage(folder) if folder in list(Stage) else None


def _faces(path: Path, pipeline: "Pipeline") -> dict[str, Any]:
    from endgrain.imaging.decode import UnreadablePhoto, read_photo

    try:
        faces = pipeline.find_faces(read_photo(path))
    except UnreadablePhoto as error:
        return {"faces": [], "reason": str(error)}
    described = [
        {
            "polygon": face.polygon,
            "confidence": face.confidence,
            "usable": face.patch is not None,
            "problems": [asdict(problem) for problem in face.problems],
        }
        for face in faces
    ]
    return {"faces": described, "reason": None}


def _show_faces(result: dict[str, Any]) -> None:
    faces = result["faces"]
    count = f"{len(faces)} found, {sum(face['usable'] for face in faces)} good enough to identify"
    print_line(f"{result['photo']}: {result['reason'] or count}")
    retakes = Counter(retake_note(face["problems"]) for face in faces if not face["usable"])
    for note, number in retakes.items():
        print_line(f"  {counted(number, 'face')}: {note}", "yellow")
    for advice in advice_on(faces[0]["problems"]) if faces and faces[0]["usable"] else ():
        print_line(f"  {advice}", "yellow")
