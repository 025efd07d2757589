"""Measuring a photo that is not stored."""

from pathlib import Path

from pydantic import BaseModel

from endgrain.cli.output import print_line
from endgrain.cli.pictures import save_picture
from endgrain.cli.size_views import show_sizes
from endgrain.cli.tables import counted
from endgrain.imaging.decode import read_photo
from endgrain.loads.diameters import measure_faces
from endgrain.loads.numbering import reading_order
from endgrain.loads.picture import LegendLine, Mark, answer_picture
from endgrain.loads.terms import Dimensions, ScaledBy
from endgrain.loads.volume import Piece, Sizes, sizes_of
from endgrain.pipelines import Pipeline

NO_SCALE = "No marker was found. Give --known-length or --scale, or print one with `endgrain marker`."


class MeasuredFace(BaseModel):
    number: int
    polygon: list[list[int]]
    diameter_mm: int | None


class Measured(BaseModel):
    photo: str
    reason: str | None
    """Why nothing was measured."""
    scaled_by: ScaledBy | None
    sizes: Sizes | None
    faces: list[MeasuredFace]

    @property
    def sentence(self) -> str:
        return counted(len(self.faces), "log") + (
            f", measured by {self.scaled_by.label}" if self.scaled_by else ""
        )


def measured(path: str, pipeline: Pipeline, given: Dimensions, pictures: Path | None) -> Measured:
    """Raises `UnreadablePhoto`."""
    data = read_photo(Path(path))
    polygons = [face.polygon for face in pipeline.find_faces(data)]
    found = measure_faces(data, polygons, given)
    diameters = found.millimetres if found else [None] * len(polygons)
    result = Measured(
        photo=path,
        reason=None if found else NO_SCALE if polygons else "No log end was found.",
        scaled_by=found.scaled_by if found else None,
        sizes=sizes_of([Piece(each, given.log_length_m, given.taper_mm_per_m) for each in diameters if each]),
        faces=[
            MeasuredFace(number=number, polygon=polygon, diameter_mm=diameter)
            for number, polygon, diameter in zip(reading_order(polygons), polygons, diameters, strict=True)
        ],
    )
    if pictures:
        save_picture(pictures, Path(path).name, _picture(data, result))
    return result


def show_measured(result: Measured) -> None:
    print_line(f"{result.photo}: {result.sentence}", "bold")
    if result.reason:
        print_line(result.reason, "yellow")
    show_sizes(result.sizes, len(result.faces))


def _picture(data: bytes, result: Measured) -> bytes:
    """Each face bears its diameter or, without a scale, its number."""
    if result.sizes is None:
        return answer_picture(
            data, [Mark(face.polygon, str(face.number)) for face in result.faces], result.sentence, []
        )
    marks = [Mark(face.polygon, str(face.diameter_mm or "?")) for face in result.faces]
    legend = [
        LegendLine(result.sizes.sentence(len(marks))),
        LegendLine("Each face bears its diameter in millimetres."),
    ]
    return answer_picture(data, marks, result.sentence, legend)
