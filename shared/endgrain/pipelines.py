"""The ways from a photo to a verdict. Each part loads on first use, so a matcher never imports torch."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from endgrain.basics.domain import PipelineName, Stage
from endgrain.basics.errors import EndgrainError
from endgrain.paper import weights
from endgrain.vision import version
from endgrain.vision.model_files import Model, ModelKind, models_in

if TYPE_CHECKING:
    from endgrain.imaging.decode import Picture
    from endgrain.matching.method import Method
    from endgrain.paper.embedder import Embedder
    from endgrain.vision.faces import Face, Segmenter


class Pipeline(ABC):
    name: ClassVar[PipelineName]
    keeps: ClassVar[tuple[ModelKind, ...]] = ()
    """The site's own models that stay in service when it is chosen again without them."""

    def __init__(self, models: Mapping[ModelKind, Model] | None = None) -> None:
        self.models = models or {}

    def model(self, role: ModelKind) -> Model:
        if role not in self.models:
            raise EndgrainError(f"The {self.name} pipeline has no {role} of its own.")
        return self.models[role]

    @property
    def version(self) -> str:
        """Of its templates. A new segmenter leaves them comparable."""
        return version.TEMPLATE_VERSION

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

        own = self.models.get(ModelKind.SEGMENTER)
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
    keeps = (ModelKind.SEGMENTER, ModelKind.EMBEDDER)

    def __init__(self, models: Mapping[ModelKind, Model] | None = None) -> None:
        own = dict(models or {})
        super().__init__(own if ModelKind.EMBEDDER in own else models_in(weights.FOLDER, self.name) | own)

    @property
    def version(self) -> str:
        return self.model(ModelKind.EMBEDDER).version

    @cached_property
    def segmenter(self) -> "Segmenter":
        if own := self.models.get(ModelKind.SEGMENTER):
            from endgrain.paper.mask_rcnn import MaskSegmenter

            return MaskSegmenter(own)
        return DEFAULT.segmenter  # a Mask R-CNN is too large to ship

    def make_templates(self, patches: Sequence[bytes]) -> list[bytes]:
        from endgrain.paper.distances import as_template
        from endgrain.paper.patch import view_of
        from endgrain.vision.template import Template

        embeddings = self._embedder.embed([view_of(patch) for patch in patches])
        if self.model(ModelKind.EMBEDDER).card.accepts is None:
            return [as_template(each) for each in embeddings]
        plain = map(Template.from_bytes, DEFAULT.make_templates(patches))
        return [replace(own, embedding=each).to_bytes() for own, each in zip(plain, embeddings, strict=True)]

    @cached_property
    def method(self) -> "Method[Any]":
        from endgrain.matching.calibration import Calibration
        from endgrain.paper.distances import UNCALIBRATED, DistanceMethod
        from endgrain.paper.veto import VetoMethod

        card = self.model(ModelKind.EMBEDDER).card
        if card.accepts is not None:
            return VetoMethod(card.accepts)
        fitted = card.calibration
        return DistanceMethod(Calibration.model_validate(fitted) if fitted else UNCALIBRATED)

    @cached_property
    def _embedder(self) -> "Embedder":
        from endgrain.paper.embedder import Embedder

        return Embedder.of(self.model(ModelKind.EMBEDDER))


PIPELINES: dict[PipelineName, type[Pipeline]] = {Default.name: Default, Paper.name: Paper}
DEFAULT = Default()


def load_pipeline(name: PipelineName | None, folder: Path | None) -> Pipeline:
    """With the models that `endgrain train` wrote to `folder`."""
    kind = PIPELINES[name or PipelineName.DEFAULT]
    return kind(models_in(folder, kind.name))
