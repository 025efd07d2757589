"""The ways from a photo to a verdict. Each part loads on first use, so a matcher never imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from endgrain.domain import PipelineName, Stage
from endgrain.errors import EndgrainError
from endgrain.models import Model, Role, models_in
from endgrain.vision import version

if TYPE_CHECKING:
    from torchvision.models import SqueezeNet

    from endgrain.imaging.decode import Picture
    from endgrain.matching.method import Method
    from endgrain.vision.faces import Face, Segmenter


class Pipeline(ABC):
    name: ClassVar[PipelineName]
    needs: ClassVar[tuple[Role, ...]] = ()
    """The models that do not ship with it."""

    def __init__(self, models: Mapping[Role, Model] | None = None) -> None:
        self._models = models or {}

    def model(self, role: Role) -> Model:
        if role not in self._models:
            raise EndgrainError(
                f"The {self.name} pipeline has no {role}. Make one with `endgrain train {role}`, "
                "and set ENDGRAIN_MODELS to its folder."
            )
        return self._models[role]

    def check(self) -> None:
        for role in self.needs:
            self.model(role)

    @property
    def version(self) -> str:
        """Of its templates. A new segmenter leaves them comparable."""
        return self.model(Role.EMBEDDER).version if Role.EMBEDDER in self.needs else version.TEMPLATE_VERSION

    def find_faces(
        self, photo: bytes, stage: Stage = Stage.FOREST, first: "Picture | None" = None
    ) -> list["Face"]:
        from endgrain.vision.faces import find_faces

        return find_faces(photo, self.segmenter, stage, first)

    def largest_patch(self, photo: bytes, stage: Stage = Stage.FOREST) -> bytes:
        from endgrain.vision.faces import largest_patch

        return largest_patch(photo, self.segmenter, stage)

    @cached_property
    @abstractmethod
    def segmenter(self) -> "Segmenter": ...

    @abstractmethod
    def make_templates(self, patches: Sequence[bytes]) -> list[bytes]: ...

    @cached_property
    @abstractmethod
    def method(self) -> "Method[Any]": ...


class Default(Pipeline):
    name = PipelineName.DEFAULT

    @cached_property
    def segmenter(self) -> "Segmenter":
        from endgrain.vision.segmenter.search import SHIPPED_SEGMENTER, FaceSearch

        own = self._models.get(Role.SEGMENTER)
        return FaceSearch(own.read) if own else SHIPPED_SEGMENTER

    def make_templates(self, patches: Sequence[bytes]) -> list[bytes]:
        from endgrain.vision.describing import make_templates

        return make_templates(patches)

    @cached_property
    def method(self) -> "Method[Any]":
        from endgrain.matching.keypoint_method import KEYPOINTS

        return KEYPOINTS


class Paper(Pipeline):
    name = PipelineName.PAPER
    needs = (Role.SEGMENTER, Role.EMBEDDER)

    @cached_property
    def segmenter(self) -> "Segmenter":
        from endgrain.paper.mask_rcnn import MaskSegmenter

        return MaskSegmenter(self.model(Role.SEGMENTER))

    def make_templates(self, patches: Sequence[bytes]) -> list[bytes]:
        from endgrain.paper.distances import as_template
        from endgrain.paper.patch import view_of
        from endgrain.paper.squeezenet import embed

        return [as_template(each) for each in embed(self._embedder, [view_of(patch) for patch in patches])]

    @cached_property
    def method(self) -> "Method[Any]":
        from endgrain.matching.calibration import Calibration
        from endgrain.paper.distances import UNCALIBRATED, DistanceMethod

        fitted = self.model(Role.EMBEDDER).card.calibration
        return DistanceMethod(Calibration.model_validate(fitted) if fitted else UNCALIBRATED)

    @cached_property
    def _embedder(self) -> "SqueezeNet":
        from endgrain.paper.squeezenet import load_squeezenet

        return load_squeezenet(self.model(Role.EMBEDDER).read())


PIPELINES: dict[PipelineName, type[Pipeline]] = {Default.name: Default, Paper.name: Paper}
DEFAULT = Default()


def load_pipeline(name: PipelineName | None, folder: Path | None) -> Pipeline:
    """With the models that `endgrain train` wrote to `folder`."""
    kind = PIPELINES[name or PipelineName.DEFAULT]
    return kind(models_in(folder, kind.name))
