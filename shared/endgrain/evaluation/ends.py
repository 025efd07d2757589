"""Labelled photos as the views that an embedder learns from."""

from endgrain.evaluation.labels import Labelled
from endgrain.imaging.decode import UnreadablePhoto, read_photo
from endgrain.paper.patch import VIEW, square_patch, view_of
from endgrain.pipelines import Pipeline
from endgrain.training.embedder import EndView
from endgrain.training.sources import NoFace, outline_on_black, read_rgb


def end_view(photo: Labelled, pipeline: Pipeline | None) -> EndView | str:
    """With no pipeline, the photo is a face on black. Text is the reason why there is no view."""
    try:
        if pipeline is not None:
            pixels = view_of(pipeline.largest_patch(read_photo(photo.path), photo.stage))
        else:
            cutout = read_rgb(photo.path, 2 * VIEW)
            pixels = square_patch(
                cutout, outline_on_black(cutout, photo.path), cutout.shape[1::-1], VIEW
            ).pixels
    except (UnreadablePhoto, NoFace) as error:
        return str(error)
    return EndView(photo.log, photo.end, pixels)
