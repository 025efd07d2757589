"""Compares two photos in one call, with no servers."""

from dataclasses import dataclass

from endgrain.basics.domain import Evidence, Stage, Verdict
from endgrain.matching.policy import Policy, Stages
from endgrain.pipelines import DEFAULT, Pipeline

USUAL_STAGES = Stage.FOREST, Stage.SAWMILL


@dataclass(frozen=True)
class PairResult:
    verdict: Verdict
    evidence: Evidence
    patches: tuple[bytes, bytes]
    templates: tuple[bytes, bytes]
    reason: str | None = None
    """Why faces that agree are still for review."""


def compare_photos(
    first: bytes,
    second: bytes,
    policy: Policy | None = None,
    pipeline: Pipeline = DEFAULT,
    stages: Stages = USUAL_STAGES,
) -> PairResult:
    """Compares the face that each is aimed at. Raises `UnreadablePhoto` if one shows no usable face."""
    return compare_patches(
        pipeline.largest_patch(first), pipeline.largest_patch(second), policy, pipeline, stages
    )


def compare_patches(
    first: bytes,
    second: bytes,
    policy: Policy | None = None,
    pipeline: Pipeline = DEFAULT,
    stages: Stages = USUAL_STAGES,
) -> PairResult:
    """The verdict is the one that photos from these `stages` would get in a small gallery."""
    method = pipeline.method
    policy = policy or Policy(calibration=method.calibration)
    ours, theirs = pipeline.make_templates([first, second])
    evidence = method.compare(method.open(ours), method.open(theirs), policy.calibration).evidence()
    verdict, reason = policy.judge(evidence, 1, stages)
    return PairResult(verdict, evidence, (first, second), (ours, theirs), reason)
